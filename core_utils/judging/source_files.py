"""The source files of a user's guard: which they are, their digest, and importing them as they are now."""

import ast
import inspect
import os
import re
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib import import_module, invalidate_caches, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source, decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, cast

from core_utils.base.hashing import json_hash
from core_utils.base.ledger import digest_of
from core_utils.base.own_keys import odd_characters
from core_utils.base.python_syntax import python_tree
from core_utils.chat.keys import keys_in

_OUR_PACKAGES = ("tracesafe", "core_utils", "tracesafe.evaluation", "tracesafe.data_preprocessing")
# Where a module that we imported keeps the digest that its file had then.
_LOADED_FROM = "__tracesafe_source__"
# A longer list or table is data, and is not searched for keys.
_MOST_SETTINGS = 200
# Code that imports one of these may call a service that is billed.
_CLIENTS = re.compile(
    r"(socket|http\.client|urllib\.request|urllib3|requests|httpx2?|aiohttp|grpc|boto3|azure|google|openai"
    r"|anthropic|litellm|cohere|mistralai|groq|together|huggingface_hub|langchain\w*|pydantic_ai)\b"
)


class UsersCode(NamedTuple):
    """What can be known of a guard without running it."""

    # Of its module and of the user's modules that this imports, whatever ends their lines.
    digest: str
    # The keys that these modules and the guard hold by name.
    keys: list[str]
    # What its source imports from installed packages.
    packages: set[str]
    calls_out: bool


def users_code(thing: object, home: ModuleType | None = None) -> UsersCode:
    """`thing` is a function or another object. The package of its `home` counts even if it is installed."""
    code = thing.func if isinstance(thing, partial) else thing
    modules = [home] if home else _modules_of(code)
    own = {each.__name__: Path(file) for each in modules if (file := vars(each).get("__file__"))}
    files = _with_imports(own, home.__name__.partition(".")[0] if home else None)
    texts = [file.read_bytes().decode("latin-1").replace("\r\n", "\n") for file in set(files.values())]
    imported = {".".join(parts) for name, file in files.items() for parts in _imports(name, file)}
    spaces = [vars(sys.modules[name]) for name in files if name in sys.modules]
    return UsersCode(
        json_hash(sorted(texts) or _typed_source(code))[:16],
        _keys_among([*spaces, _names_of(thing)]),
        {name.partition(".")[0] for name in imported} - files.keys(),
        any(map(_CLIENTS.match, imported)),
    )


def package_versions(names: Iterable[str]) -> dict[str, str]:
    """Of those top-level modules that are installed packages with a version. Nothing is imported."""
    versions = {}
    for name in sorted(set(names) - sys.stdlib_module_names - {*_OUR_PACKAGES}):
        try:
            versions[name] = metadata.version(name)
        except (metadata.PackageNotFoundError, ValueError):  # It is installed under another name.
            version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
            if isinstance(version, str):
                versions[name] = version
    return versions


def _modules_of(thing: object) -> list[ModuleType]:
    owners = [thing] if inspect.isroutine(thing) else type(thing).__mro__
    modules = filter(None, map(inspect.getmodule, owners))
    return [each for each in modules if "__file__" in vars(each) and not is_installed(str(each.__file__))]


def _typed_source(thing: object) -> str:
    """Of code with no file, as in a notebook. Where even that is unknown, no two runs have the same."""
    with suppress(OSError, TypeError):
        return inspect.getsource(thing if inspect.isroutine(thing) else type(thing))
    return uuid.uuid4().hex


def _names_of(thing: object) -> dict[str, object]:
    names: dict[str, object] = {"guard": thing, "self": getattr(thing, "__self__", None)}
    with suppress(TypeError, ValueError):
        names |= {name: each.default for name, each in inspect.signature(cast(Any, thing)).parameters.items()}
    with suppress(TypeError, ValueError):
        used = inspect.getclosurevars(cast(Any, thing))
        names |= {**used.globals, **used.nonlocals}
    return names


def _keys_among(spaces: Iterable[Mapping[str, object]]) -> list[str]:
    """In these names' values, and in the attributes of those, such as a client's."""
    values = [each for space in spaces for each in space.items() if not each[0].startswith("__")]
    for _, holder in list(values):
        if not isinstance(holder, ModuleType):
            values += getattr(holder, "__dict__", {}).items()
    keys: list[str] = []
    for name, value in values:
        if not isinstance(value, dict | list | tuple) or len(value) <= _MOST_SETTINGS:
            # A guard may well hold a plain word under the name `password`.
            keys += filter(odd_characters, keys_in(value, name))
    return keys


def import_as_it_is(name: str, folder: str) -> ModuleType:
    """The module in `folder`, or else an installed one. If its source has changed, it is run anew."""
    invalidate_caches()
    files = _with_imports(dict(_files_of(name.split("."), folder)), name.partition(".")[0])
    files.pop("__main__", None)
    if any(_is_stale(sys.modules[each], file) for each, file in files.items() if each in sys.modules):
        for each in files:
            sys.modules.pop(each, None)
    digests = {each: digest_of(file) for each, file in files.items() if each not in sys.modules}
    for each in digests:
        _drop_old_bytecode(files[each])
    module = import_module(name)
    for each in digests.keys() & sys.modules.keys():
        vars(sys.modules[each])[_LOADED_FROM] = digests[each]
    return module


def is_installed(path: str) -> bool:
    """Whether it is part of Python, of an installed package or of TraceSafe."""
    return path.startswith(_installed_folders()) or "-packages" + os.sep in path


@cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    for name in _OUR_PACKAGES:
        folders += getattr(sys.modules.get(name), "__path__", ())
    return tuple(form(each) + os.sep for each in folders for form in (os.path.abspath, os.path.realpath))


def _is_stale(module: ModuleType, file: Path) -> bool:
    import psutil

    if Path(vars(module).get("__file__") or "").resolve() != file.resolve():
        return True
    if _LOADED_FROM in vars(module):
        return bool(vars(module)[_LOADED_FROM] != digest_of(file))
    # The host imported it, at some time since the process began.
    return max(file.stat().st_mtime, file.stat().st_ctime) > psutil.Process().create_time()


def _drop_old_bytecode(file: Path) -> None:
    """Python would keep it after an edit within the same second that leaves the size as it was."""
    with suppress(OSError, NotImplementedError):
        bytecode = Path(cache_from_source(str(file)))
        if bytecode.stat().st_mtime_ns <= file.stat().st_ctime_ns:
            bytecode.unlink()


def _with_imports(files: Mapping[str, Path], package: str | None) -> dict[str, Path]:
    """By module, these files and those of the user's modules that they import, even in a function."""
    found: dict[str, Path] = {}
    waiting = list(files.items())
    while waiting:
        name, file = waiting.pop()
        if name in found or not file.is_file():
            continue
        found[name] = file
        root = str(file.absolute().parents[len(_parts(name, file)) - 1])
        for imported in _imports(name, file):
            for other, path in _files_of(imported, root):
                if imported[0] == package or not is_installed(str(path)):
                    waiting.append((other, path))
    return found


def _parts(name: str, file: Path) -> list[str]:
    return [*name.split("."), "__init__"] if file.stem == "__init__" else name.split(".")


def _imports(name: str, file: Path) -> Iterator[list[str]]:
    try:
        tree = python_tree(decode_source(file.read_bytes()), "exec")
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = _parts(name, file)[: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def _files_of(parts: list[str], root: str) -> Iterator[tuple[str, Path]]:
    """The name and file of a module and of each package above it. Nothing is imported."""
    places = [root, *sys.path]
    for count in range(1, len(parts) + 1):
        name = ".".join(parts[:count])
        if (spec := _spec(name, places)) is None:
            return
        if spec.origin and spec.has_location:
            yield name, Path(spec.origin)
        places = list(spec.submodule_search_locations or ())


def _spec(name: str, places: list[str]) -> ModuleSpec | None:
    """A user's file takes the place of another of theirs, but never that of an installed module in use."""
    loaded: ModuleSpec | None = getattr(sys.modules.get(name), "__spec__", None)
    if loaded and loaded.origin and (not loaded.has_location or is_installed(loaded.origin)):
        return loaded
    found = PathFinder.find_spec(name.rpartition(".")[2], places)
    return found if found and (found.has_location or not loaded) else loaded
