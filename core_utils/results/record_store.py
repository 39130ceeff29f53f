"""records.jsonl: each input record once, under its hash, and read back one at a time."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from core_utils.errors import InputError
from core_utils.hashing import text_hash
from core_utils.schema import Json

_LINE_START = '{"hash": "'
_HASH = slice(len(_LINE_START), len(_LINE_START) + 32)


def entry_at(path: Path, offset: int) -> Json:
    with path.open("rb", buffering=1 << 16) as file:
        file.seek(offset)
        entry: Json = json.loads(file.readline())
    return entry


def _lines(path: Path) -> Iterator[tuple[str, bytes]]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.startswith(_LINE_START.encode()) and line.rstrip().endswith(b"}}"):
                yield line[_HASH].decode(), line
            else:
                raise InputError(f"{path}, line {number} is damaged. Delete the file and repeat the run.")


class RecordWriter:
    def __init__(self, file: TextIO | None) -> None:
        """With no file, as in a dry run, records are only hashed."""
        self._file = file
        self._written: set[str] = set()

    def add(self, record: Json, *, keep: bool) -> str:
        """The record's hash."""
        text = json.dumps(record, check_circular=False)
        record_hash = text_hash(text)
        if keep:
            self._write(record_hash, f'{_LINE_START}{record_hash}", "record": {text}}}\n')
        return record_hash

    def carry_over(self, earlier: Path) -> None:
        """Keep the records that older lines of the journal refer to."""
        for record_hash, line in _lines(earlier):
            self._write(record_hash, line.decode())

    def _write(self, record_hash: str, line: str) -> None:
        if self._file and record_hash not in self._written:
            self._written.add(record_hash)
            self._file.write(line)


class RecordStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        offset = 0
        for record_hash, line in _lines(path):
            self._offsets[record_hash] = offset
            offset += len(line)
        self.get = lru_cache(maxsize=32)(self._read)

    def _read(self, record_hash: str) -> Json:
        if record_hash not in self._offsets:
            raise InputError(f"{self._path} lacks a record of this run. Repeat the run's command to mend it.")
        record: Json = entry_at(self._path, self._offsets[record_hash])["record"]
        return record
