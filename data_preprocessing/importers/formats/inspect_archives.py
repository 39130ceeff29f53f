"""Inspect's `.eval` files: ZIP archives in which a sample is one member, or a folder of chunks."""

import io
import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json, JsonItem, read_json
from core_utils.base.loose_json import as_object, listed
from core_utils.base.text_files import unpacked

ZIP = b"PK\x03\x04"

_ZSTANDARD_METHOD = 93
# What stands before a member's name, its extra field and its data.
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_SAMPLE = re.compile(r"(samples/.*_epoch_\d+)(?:/sample)?\.json", re.DOTALL)
_CHUNK = re.compile(r"(samples/.*_epoch_\d+)/(messages|events|attachments)/(\d{1,15})\.json", re.DOTALL)


def archive_records(stream: IO[bytes], path: Path, max_chars: int) -> Iterator[JsonItem]:
    """Each sample as a log of its own. Its place in the archive stands in for a line."""
    try:
        with zipfile.ZipFile(stream) as archive:
            yield from _Archive(archive, stream, path, max_chars).records()
    except (zipfile.BadZipFile, RuntimeError, UnicodeError, struct.error) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Copy it again, or leave it out.") from None


class _Unusable(Exception):
    """One sample cannot be read."""


class _Archive:
    def __init__(self, archive: zipfile.ZipFile, stream: IO[bytes], path: Path, max_chars: int) -> None:
        self._archive, self._stream, self._path, self._max_chars = archive, stream, path, max_chars
        # A sample that was run again is written again, under the same name.
        self._names = dict.fromkeys(archive.namelist())
        self._chunks: dict[str, list[re.Match[str]]] = defaultdict(list)
        for chunk in sorted(filter(None, map(_CHUNK.fullmatch, self._names)), key=lambda each: int(each[3])):
            self._chunks[chunk[1]].append(chunk)
        self._sample_bytes = 0

    def records(self) -> Iterator[JsonItem]:
        # A run that has not ended has only the second.
        name = next((name for name in ("header.json", "_journal/start.json") if name in self._names), None)
        try:
            header = self._object(name) if name else {}
        except _Unusable:
            header = {}
        if "eval" not in header:
            yield JsonItem(1, 1, None, "a ZIP archive that is no Inspect log; unpack it")
            return
        samples = list(filter(None, map(_SAMPLE.fullmatch, self._names)))
        for position, sample in enumerate(samples, 1):
            try:
                yield JsonItem(position, position, header | {"samples": [self._sample(sample)]})
            except _Unusable as problem:
                yield JsonItem(position, position, None, str(problem))
        if not samples:
            yield JsonItem(1, 1, header)

    def _sample(self, name: re.Match[str]) -> Json:
        self._sample_bytes = 0
        sample = self._object(name[0])
        if "message_refs" not in sample:
            return sample
        whole: dict[str, list[Any]] = defaultdict(list)
        for chunk in self._chunks[name[1]]:
            if int(chunk[3]) != len(whole[chunk[2]]):
                raise _Unusable(f"the chunk before {chunk[0]} is missing")
            whole[chunk[2]] += self._values(chunk[0])
        pool, messages = whole["messages"], []
        self._sample_bytes = 0
        for reference in listed(sample["message_refs"]):
            match reference:
                case [int(start), int(end)] if 0 <= start < end <= len(pool):
                    messages += pool[start:end]
                    self._count(self._sample_bytes + len(repr(pool[start:end])))
                case _:
                    raise _Unusable(f"{name[0]} refers to messages that the archive lacks")
        attachments = {str(index): text for index, text in enumerate(whole["attachments"])}
        return sample | {"messages": messages, "events": whole["events"], "attachments": attachments}

    def _object(self, name: str) -> Json:
        return as_object(next(self._values(name), None))

    def _values(self, name: str) -> Iterator[Any]:
        where, before = self._path / name, self._sample_bytes
        with self._open(self._archive.getinfo(name)) as raw, unpacked(raw, where) as plain:
            for item in read_json(plain, where, self._max_chars):
                if item.problem:
                    raise _Unusable(item.problem)
                self._count(before + plain.tell())
                yield item.value

    def _open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        """Zstandard is left packed: `zipfile` would read only one frame, and Inspect writes several."""
        if member.compress_type != _ZSTANDARD_METHOD:
            return self._archive.open(member)
        self._count(self._sample_bytes + member.compress_size)
        self._stream.seek(member.header_offset)
        signature, name_size, extra_size = _LOCAL_HEADER.unpack(self._stream.read(_LOCAL_HEADER.size))
        if signature != ZIP:
            raise zipfile.BadZipFile(f"{member.filename} has no header")
        self._stream.seek(name_size + extra_size, io.SEEK_CUR)
        return io.BufferedReader(io.BytesIO(self._stream.read(member.compress_size)))

    def _count(self, sample_bytes: int) -> None:
        self._sample_bytes = sample_bytes
        if sample_bytes > self._max_chars:
            raise _Unusable(f"the sample is larger than the limit of {self._max_chars >> 20} MB")
