"""What the user's code is and holds, as digests that change when it does."""

import ast
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from core_utils.base.hashing import json_hash
from core_utils.base.own_keys import odd_characters
from core_utils.base.python_syntax import python_tree
from core_utils.chat.given_keys import environment_keys, keys_in, without_scheme
from core_utils.judging.source_files import is_installed

_OUR_PACKAGES = ("tracesafe", "core_utils")
# Their objects differ in every process, and decide no verdict.
_PLUMBING = {
    *("logging", "threading", "_thread", "queue", "_queue", "asyncio", "_asyncio", "concurrent", "os"),
    *("multiprocessing", "io", "_io", "socket", "ssl", "tempfile", "weakref", "tqdm", "loguru"),
}
_VARIABLE = re.compile(r"""["']([A-Za-z_]\w{2,})["']""")
_DEEPEST = 100


class Fingerprint(NamedTuple):
    # Of the user's modules, and the environment variables that they name.
    source: str
    # Of the code and the values that can be reached from the things themselves.
    held: str
    # The keys among those values.
    keys: list[str]


def fingerprint(things: Iterable[Any], home: ModuleType | None = None) -> Fingerprint:
    """`home` is the module that names them. Its package counts as the user's even if it is installed."""
    walk = _Walk(home)
    held = json_hash([walk.described(thing) for thing in things])
    texts = _sources(walk.modules.values(), walk.package)
    variables = [walk.variable(name) for name in sorted({*_VARIABLE.findall("".join(texts))} & {*os.environ})]
    return Fingerprint(json_hash([texts, [*filter(None, variables)]])[:16], held[:16], walk.keys)


def source_texts(modules: Iterable[ModuleType], package: str | None) -> list[str]:
    """Of these modules and of the user's modules that they import, whatever ends their lines."""
    return sorted(text.replace("\r\n", "\n") for text in _sources(modules, package))


class _Walk:
    def __init__(self, home: ModuleType | None) -> None:
        self.keys: list[str] = []
        # A new key does not make a new guard.
        self._ambient = set(environment_keys())
        self._classes: dict[type, bool] = {}
        self.modules = {home.__name__: home} if home else {}
        self.package = home.__name__.partition(".")[0] if home else None
        # The objects are kept, so that no id is used twice.
        self._seen: dict[int, tuple[int, Any]] = {}

    def variable(self, name: str) -> list[str]:
        value = os.environ.get(name) if len(name) > 2 and name.isidentifier() else None
        return [] if value is None or value in self._ambient else [name, value]

    def described(self, value: Any, name: str = "", depth: int = _DEEPEST) -> Any:
        """In types that JSON can hash. `name` is what the value is called."""
        if isinstance(value, str):
            # A guard may well hold a word under the name `password`.
            self.keys += filter(odd_characters, keys_in(value, name) if name else ())
            return None if without_scheme(value) in self._ambient else [value, self.variable(value)]
        if isinstance(value, int | float | None):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if not isinstance(value, tuple | frozenset):  # Python shares equal constants, or not, as it likes.
            if id(value) in self._seen:
                return self._seen[id(value)][0]
            self._seen[id(value)] = len(self._seen), value
        # Anything may go wrong in an object's own methods.
        with suppress(Exception):
            if depth:
                return [
                    type(value).__name__,
                    *(self.described(*part, depth - 1) for part in self._parts(value)),
                ]
        return type(value).__name__

    def _parts(self, value: Any) -> Iterator[tuple[Any, str]]:
        """What a value consists of, each part before its name."""
        kind = type(value)
        if isinstance(value, ModuleType):
            yield from _unnamed([] if self._is_users(value.__name__) else [_release(value.__name__)])
        elif isinstance(value, FunctionType):
            yield from self._of_function(value)
        elif isinstance(value, type):
            yield from self._of_class(value)
        elif isinstance(value, CodeType):
            yield from _unnamed([value.co_code, value.co_names, value.co_consts])
        elif isinstance(value, partial):
            yield from _unnamed([value.func, value.args, value.keywords])
        elif inspect.ismethod(value) or inspect.isbuiltin(value) or inspect.ismethodwrapper(value):
            yield from _unnamed(
                [getattr(value, "__self__", None), getattr(value, "__func__", value.__name__)]
            )
        elif isinstance(value, property):
            yield value.fget, ""
        elif isinstance(value, re.Pattern):  # Its `repr` is cut short.
            yield from _unnamed([value.pattern, value.flags])
        elif kind.__module__.partition(".")[0] not in _PLUMBING or self._is_users_class(kind):
            yield from self._of_object(value)

    def _of_function(self, function: FunctionType) -> Iterator[tuple[Any, str]]:
        # A decorator's wrapper takes the name of another module, but not its globals.
        if self._is_users(function.__globals__.get("__name__")):
            code = function.__code__
            yield from _unnamed([code, function.__defaults__, function.__kwdefaults__])
            yield from self._used(function.__globals__, dict.fromkeys(_names(code)), set())
        else:
            yield from _unnamed([function.__qualname__, _release(function.__module__)])
        yield vars(function), ""
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It is not yet assigned.
                yield cell.cell_contents, name

    def _used(
        self, space: dict[str, Any], names: Mapping[str, None], met: set[str]
    ) -> Iterator[tuple[Any, str]]:
        """The globals that a function names, and likewise the attributes of the user's modules among them."""
        for name in (name for name in names if name in space and not name.startswith("__")):
            yield (found := space[name]), name
            if isinstance(found, ModuleType) and found.__name__ not in met and self._is_users(found.__name__):
                met.add(found.__name__)
                yield from self._used(vars(found), names, met)

    def _of_class(self, kind: type) -> Iterator[tuple[Any, str]]:
        if not self._is_users_class(kind):
            yield from _unnamed([kind.__qualname__, _release(kind.__module__)])
            return
        yield kind.__bases__, ""
        for name, item in list(vars(kind).items()):
            if name != "_abc_impl" and (callable(item) or not name.startswith("__")):
                yield from ((name, ""), (item, name))

    def _of_object(self, value: Any) -> Iterator[tuple[Any, str]]:
        kind = type(value)
        is_users = self._is_users_class(kind)
        slots = [
            name for name in dir(kind) if inspect.ismemberdescriptor(getattr(kind, name, None))
        ] * is_users
        every = {name: getattr(value, name, None) for name in slots} | dict(getattr(value, "__dict__", {}))
        # A library's private attributes are where it keeps its caches and connections.
        attributes = {name: item for name, item in every.items() if is_users or not name.startswith("_")}
        yield from _unnamed([kind, getattr(value, "__wrapped__", None)])
        if isinstance(value, Mapping):
            for key, item in list(value.items()):
                yield from ((key, ""), (item, key if isinstance(key, str) else ""))
        elif isinstance(value, set | frozenset):
            yield from _unnamed(sorted(value, key=_text))
        elif isinstance(value, list | tuple):
            yield from _unnamed(list(value))
        elif hasattr(kind, "tobytes") and getattr(value, "dtype", None) != "O":
            yield value.tobytes(), ""
        elif not is_users and (hasattr(kind, "tolist") or hasattr(kind, "to_dict")):
            yield value.tolist() if hasattr(kind, "tolist") else value.to_dict(), ""
        elif not attributes:
            yield _text(value), ""
        for name, item in attributes.items():
            yield from ((name, ""), (item, name))

    def _is_users_class(self, kind: type) -> bool:
        """A class that `exec` made names one of Python's own modules, and its methods name none."""
        if kind not in self._classes:
            methods = (each for each in vars(kind).values() if isinstance(each, FunctionType))
            is_made = kind.__module__ in ("builtins", "abc") and any(
                "__name__" not in each.__globals__ for each in methods
            )
            self._classes[kind] = is_made or self._is_users(kind.__module__)
        return self._classes[kind]

    def _is_users(self, name: str | None) -> bool:
        """Of a module's name. The user's are noted, for their source."""
        module = sys.modules.get(name or "")
        if module is None:  # Its code was typed in, or loaded by its path.
            return True
        package, file = module.__name__.partition(".")[0], vars(module).get("__file__")
        if package not in ("__main__", self.package) and (
            is_installed(file) if file else package in sys.stdlib_module_names
        ):
            return False
        self.modules[module.__name__] = module
        return True


def _unnamed(values: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    return ((value, "") for value in values)


def _text(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _release(module: str | None) -> str:
    package = sys.modules.get((module or "").partition(".")[0])
    is_versioned = package and package.__name__ not in _OUR_PACKAGES
    return f"{module} {vars(package).get('__version__') if is_versioned else ''}"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _sources(modules: Iterable[ModuleType], package: str | None) -> list[str]:
    """The text of these modules, and of the user's modules that they import, even in a function."""
    texts: dict[str, str] = {}
    waiting = [(each.__name__, file) for each in modules if (file := vars(each).get("__file__"))]
    while waiting:
        name, file = waiting.pop()
        if file in texts or not Path(file).is_file():
            continue
        data = Path(file).read_bytes()
        # A script also says what to run and where, so only the code that is reached in it counts.
        texts[file] = "" if name == "__main__" else data.decode("latin-1")
        parts = name.split(".") + ["__init__"] * (Path(file).stem == "__init__")
        root = str(Path(file).absolute().parents[len(parts) - 1])
        for imported in _imports(data, parts):
            found = _files_of(imported, root)
            waiting += [each for each in found if imported[0] == package or not is_installed(each[1])]
    return sorted(texts.values())


def _imports(source: bytes, importer: list[str]) -> Iterator[list[str]]:
    try:
        tree = python_tree(source.decode("latin-1"), "exec")
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importer[: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def _files_of(parts: list[str], root: str) -> Iterator[tuple[str, str]]:
    """The name and file of a module and of each package above it. Nothing is imported."""
    places = [root, *sys.path]
    for count in range(1, len(parts) + 1):
        name = ".".join(parts[:count])
        spec = getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(
            parts[count - 1], places
        )
        if spec and spec.origin and spec.has_location:
            yield name, spec.origin
        if not spec or not (places := list(spec.submodule_search_locations or ())):
            return
