"""How long a call takes, and a limit on it."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

Result = TypeVar("Result")

# To the microsecond, since a plain function may take only a few.
SECONDS_DIGITS = 6


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return call(), round(time.perf_counter() - started, SECONDS_DIGITS)


# -- A limit on a whole call. A socket's own timeout starts again with every byte, and a function has none.

# A queue and not a `Future`, whose locks cost several times as much.
_Outcome = SimpleQueue[tuple[Any, BaseException | None]]
_Jobs = SimpleQueue[tuple[Callable[[], Any], _Outcome] | None]
_LONGEST_WAIT = threading.TIMEOUT_MAX / 2

_per_thread = threading.local()
if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's helpers.
    os.register_at_fork(after_in_child=lambda: vars(_per_thread).clear())


class Overdue(Exception):
    """The call did not end in time. Python cannot stop it, so it runs on and its result is dropped."""


class _Helper:
    """One thread for all of a caller's calls, so that what they keep for each thread still serves."""

    def __init__(self) -> None:
        self.jobs: _Jobs = SimpleQueue()
        # A daemon, unlike a pool's threads, so that a call which never ends cannot keep the process alive.
        threading.Thread(target=_serve, args=(self.jobs,), daemon=True).start()
        weakref.finalize(self, self.jobs.put, None)


def _serve(jobs: _Jobs) -> None:
    for call, outcome in iter(jobs.get, None):
        try:
            outcome.put((call(), None))
        except BaseException as error:
            outcome.put((None, error))


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """What `call` returns or raises, or `Overdue`."""
    if not hasattr(_per_thread, "helper"):
        _per_thread.helper = _Helper()
    outcome: _Outcome = SimpleQueue()
    _per_thread.helper.jobs.put((call, outcome))
    try:
        result, error = outcome.get(timeout=min(seconds, _LONGEST_WAIT))
    except Empty:
        del _per_thread.helper
        raise Overdue from None
    if error is not None:
        raise error
    return cast(Result, result)
