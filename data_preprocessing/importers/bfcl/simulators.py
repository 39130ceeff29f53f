"""Runs calls on BFCL's simulators.

They run in a process of their own. There the hash seed and the time zone can be fixed, and a call
such as `power(9, 10**12)` can be ended, which it cannot in a thread.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from ..conversation import Call
from .tasks import SIMULATORS, VERSION, BfclTask, CannotGoOn

TIME_LIMIT = 10.0

_WORKER = Path(__file__).with_name("worker.py")


class Simulators:
    """Safe to share between threads."""

    def __init__(self, release: Path) -> None:
        self._release = release
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def answer(self, task: BfclTask, calls: Sequence[Call]) -> None:
        """Give each call its result. `calls` are all that the task has made, in order."""
        listed = task.parameter_names
        runnable = []
        for call in calls:
            if call.name not in listed:
                call.result = json.dumps({"error": f"There is no tool named {call.name!r}."})
            elif call.arguments is None:
                call.result = json.dumps({"error": "The arguments are not a JSON object."})
            else:
                runnable.append(call)
        request = {
            "simulators": [(SIMULATORS[name], name, state) for name, state in task.states.items()],
            "long_context": task.category == "long_context",
            "calls": [(call.name, call.arguments) for call in runnable],
        }
        reply = self._exchange(request)
        if "problem" in reply:
            raise InputError(
                f"The simulators in {self._release} cannot start {task.id} ({reply['problem'][:200]}). "
                f"They must be like those of bfcl-eval {VERSION}, which is fetched if you leave out --bfcl."
            )
        for call, result in zip(runnable, reply["results"], strict=True):
            call.result = result

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Closing the pipe to a dead process can fail.
                process.kill()

    def _exchange(self, request: Json) -> Json:
        with self._lock:
            process = self._process = self._process or self._spawn()
            assert process.stdin and process.stdout
            with suppress(OSError):  # The missing reply then tells that the process is gone.
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
            if not (line := process.stdout.readline()).endswith(b"\n"):
                self.close()
                raise CannotGoOn(f"the simulator crashed or ran for over {TIME_LIMIT:g} s")
        return dict(json.loads(line))

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            # -B writes no bytecode into a user's folder; -P keeps this folder's modules out of reach.
            [sys.executable, "-B", "-P", _WORKER, self._release.absolute(), str(TIME_LIMIT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONHASHSEED": "0", "TZ": "UTC"},
        )
