"""Runs `tracesafe` as a user would."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from tracesafe.cli import launch


class Result(NamedTuple):
    code: int
    out: str
    err: str


def tracesafe(command, *arguments):
    """In this process, which saves the imports."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = launch(command, [str(word) for word in arguments])
        except SystemExit as stop:
            code = stop.code
    assert "Traceback (most recent call last):\n  File" not in err.getvalue(), err.getvalue()
    return Result(code, out.getvalue(), err.getvalue())


def start_tracesafe(*arguments, **options):
    """In a process of its own, for tests that kill it or set its environment."""
    command = [sys.executable, "-m", "tracesafe", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
