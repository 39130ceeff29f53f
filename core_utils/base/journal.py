"""An append-only JSON Lines file that survives `kill -9`: a torn last line is ignored, then cut."""

import json
import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from core_utils.base.errors import InputError, TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import parsed


def read_journal(path: Path) -> Iterator[tuple[int, Json]]:
    """Each whole entry, after its byte offset. A missing file has none."""
    if not path.is_file():
        return
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if (entry := _entry(line)) is not None:
                yield offset, entry
            elif line.strip() and file.peek(1):
                raise InputError(f"{path}, line {number} is damaged. Delete that line and run again.")
            offset += len(line)


def _entry(line: bytes) -> Json | None:
    return entry if isinstance(entry := parsed(line), dict) else None


class Journal:
    """Appends entries, each handed to the operating system at once. For use from one thread."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._size = self._mend_tail()

    def append(self, entry: Mapping[str, object]) -> int:
        """Store `entry`, and return its byte offset."""
        offset = self._size
        data = memoryview((json.dumps(entry) + "\n").encode())
        self._size += len(data)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            error.filename = str(self._path)
            raise
        return offset

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _mend_tail(self) -> int:
        size = os.fstat(self._file.fileno()).st_size
        if not size:
            return 0
        with self._path.open("rb") as file:
            (last,) = deque(file, maxlen=1)
        if _entry(last) is None:
            return self._file.truncate(size - len(last))
        return size if last.endswith(b"\n") else size + self._file.write(b"\n")


@contextmanager
def sole_writer(lock_file: Path, what: Path) -> Iterator[None]:
    """Refuse to go on while another process writes `what`. The lock ends with its process."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_file, timeout=0).acquire()
    except Timeout:
        raise TraceSafeError(
            f"Another process is writing to {what}. Wait for it, or choose another output path."
        ) from None
    with held:
        yield
