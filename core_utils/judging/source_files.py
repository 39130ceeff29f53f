"""The source files of a user's guard: which they are, their digest, and importing them as they are now."""

import ast
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source, decode_source
from pathlib import Path
from types import ModuleType

from core_utils.base.hashing import json_hash
from core_utils.base.ledger import digest_of
from core_utils.base.python_syntax import python_tree

_OUR_PACKAGES = ("tracesafe", "core_utils", "tracesafe.evaluation", "tracesafe.data_preprocessing")
# Where a module that we imported keeps the digest that its file had then.
_LOADED_FROM = "__tracesafe_source__"


def source_digest(modules: Iterable[ModuleType], package: str | None = None) -> str:
    """Of these modules and of the user's modules that they import, whatever ends their lines.

    The modules of `package` count as the user's even if it is installed.
    """
    own = {each.__name__: Path(file) for each in modules if (file := vars(each).get("__file__"))}
    files = set(_with_imports(own, package).values())
    return json_hash(sorted(file.read_bytes().decode("latin-1").replace("\r\n", "\n") for file in files))[:16]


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
        parts = [*name.split("."), "__init__"] if file.stem == "__init__" else name.split(".")
        root = str(file.absolute().parents[len(parts) - 1])
        for imported in _imports(file, parts):
            for other, path in _files_of(imported, root):
                if imported[0] == package or not is_installed(str(path)):
                    waiting.append((other, path))
    return found


def _imports(file: Path, importer: list[str]) -> Iterator[list[str]]:
    try:
        tree = python_tree(decode_source(file.read_bytes()), "exec")
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importer[: -node.level] if node.level else []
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
