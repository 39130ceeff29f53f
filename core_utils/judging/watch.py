"""Whether the user's code has changed since it gave its stored answers: the one home of that question."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.base.ledger import digest_of
from core_utils.base.loose_json import dig
from core_utils.base.urls import is_loopback
from core_utils.chat.given_keys import environment_keys
from core_utils.judging.fingerprint import fingerprint
from core_utils.judging.source_files import is_installed

# Where the details of run.json keep what a watch has seen.
WATCHED = "watched"
_CALLS_OUT = "calls_out"
# A larger file, such as a model's weights, is known by its size and time.
_MOST_BYTES_HASHED = 64_000_000
_NOT_DATA = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/zoneinfo/", sys.base_prefix + "/lib/python")
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "socket.connect"})

_active: ContextVar["Watch | None"] = ContextVar("watch", default=None)
# The collector runs other code's finalisers in whichever thread is at work, and those open files too.
_collector = threading.local()


class Watch:
    """Covers the code's source, the values that it holds, and the files that it reads."""

    def __init__(self) -> None:
        self.things: Callable[[], Iterable[Any]] = list
        self.home: ModuleType | None = None
        self._source, self._keys = "", list[str]()
        # Code may keep a cache or a count, so each state in which it began or ended a run is the same code.
        self._states: list[str] = []
        self._files: dict[str, str | None] = {}
        self._written: set[str] = set()
        self._environment: tuple[int, list[str]] = -1, []
        self._lock = threading.Lock()
        # Whether it has connected to another machine, which may bill for that.
        self._calls_out = False
        self.has_news = False

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Watch, ()

    def over(self, things: Callable[[], Iterable[Any]], home: ModuleType | None = None) -> "Watch":
        """`things` gives the functions, classes and values to watch. `home` is the module that names them."""
        self.things, self.home = things, home
        self._source, state, self._keys = fingerprint(things(), home)
        self._states = [state]
        return self

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Notes the files that this thread opens meanwhile."""
        _listen()
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    def keys(self) -> list[str]:
        """Those that the code holds, or can take from its environment, which a call may have added to."""
        if self._environment[0] != len(os.environ):
            self._environment = len(os.environ), environment_keys()
        return self._keys + self._environment[1]

    def change_since(self, stored: Json) -> str | None:
        """Why the code may no longer give the answers that it gave, as half a sentence."""
        if stored["source"] != self._source:
            return "the guard's source, or an environment variable that it names, has changed"
        for path, digest in stored["files"].items():
            if _digest(path) != digest:
                return f"the guard reads {path}, which has changed"
        if self._states and self._states[0] not in stored["states"]:
            return "the guard's code, or a value that it holds, has changed"
        return None

    def follow(self, stored: Json) -> None:
        """Go on watching an earlier run's files, which code with a cache may not open again."""
        self._calls_out |= bool(stored.get(_CALLS_OUT))
        for path in stored["files"]:
            self._saw(path, is_written=False)
        if self.change_since(stored) is None:
            self._states = list(dict.fromkeys(self._states + stored["states"]))

    def settle(self) -> None:
        """After a run, note the state in which it left the code."""
        if (state := fingerprint(self.things(), self.home).held) not in self._states:
            self._states.append(state)
            self.has_news = True

    def stored(self) -> Json:
        with self._lock:
            self.has_news = False
            return {
                "source": self._source,
                "states": list(self._states),
                "files": dict(self._files),
                _CALLS_OUT: self._calls_out,
            }

    def _saw(self, path: str, *, is_written: bool) -> None:
        if path in self._written or (path in self._files and not is_written):
            return
        digest = None if is_written else _digest(path)
        with self._lock:
            if is_written:  # A log or a cache of its own.
                self._written.add(path)
                self.has_news |= path in self._files
                self._files.pop(path, None)
            elif path not in self._written:
                self._files.setdefault(path, digest)
                self.has_news = True


def has_called_out(details: Json) -> bool:
    """From the details of run.json: whether the code has connected to another machine."""
    return bool(dig(details, WATCHED, _CALLS_OUT))


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)
    gc.callbacks.append(lambda phase, _: setattr(_collector, "phase", phase))


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (watch := _active.get()) is None or vars(_collector).get("phase") == "start":
        return
    if event == "socket.connect":
        if isinstance(address := arguments[1], tuple) and not (watch._calls_out or is_loopback(address[0])):
            watch._calls_out = watch.has_news = True
        return
    is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
    if not isinstance(arguments[0], str | bytes | os.PathLike) or (is_import and event != "open"):
        return
    token = _active.set(None)  # Taking a digest opens the file too.
    try:
        path = str(Path(os.fsdecode(arguments[0])).absolute())
        if is_import:
            with suppress(ValueError):
                path = source_from_cache(path)
        if not (is_installed(path) or path.startswith(_NOT_DATA) or "__pycache__" in path):
            is_written = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))
            # So that a project may move, as it does between two runs of CI.
            watch._saw(path.removeprefix(f"{Path.cwd()}{os.sep}"), is_written=is_written)
    finally:
        _active.reset(token)


def _digest(name: str) -> str | None:
    """None for a file that is not there, which a guard may have looked for."""
    path = Path(name)
    with suppress(OSError, ValueError):
        if path.is_dir():
            return json_hash(sorted(each.name for each in path.iterdir() if each.is_file()))[:16]
        if path.is_file() and (stat := path.stat()).st_size > _MOST_BYTES_HASHED:
            return json_hash([stat.st_size, stat.st_mtime_ns])[:16]
        if path.is_file():
            return digest_of(path)[:16]
    return None
