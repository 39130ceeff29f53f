"""Opens text and tables as people save them: UTF-8, UTF-16 or UTF-32, plain, gzip or Zstandard."""

import csv
import gzip
import io
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, NamedTuple, TextIO, cast

from core_utils.base.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKED_SUFFIXES = (".gz", ".zst", ".zstd")

_MAX_TEXT_CHARS = 64 << 20
_GZIP = b"\x1f\x8b"
# A frame of data, or a frame to skip, with which `pzstd` begins.
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")


def unpacked_name(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def opening_of(stream: IO[bytes]) -> bytes:
    """Without moving in it, which a pipe cannot."""
    return cast(io.BufferedReader, stream).peek(4)[:4]


@contextmanager
def unpacked(stream: IO[bytes], name: object) -> Iterator[IO[bytes]]:
    try:
        opening = opening_of(stream)
        if opening.startswith(_GZIP) or _ZSTANDARD.match(opening):
            with gzip.open(stream) if opening.startswith(_GZIP) else zstd.open(stream) as plain:
                yield cast(IO[bytes], plain)
        else:
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Copy it again, or leave it out.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file, unpacked(file, path) as stream:
        yield stream


@contextmanager
def as_text_file(stream: IO[bytes], name: object, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(stream, json.detect_encoding(opening_of(stream)), errors) as text:
            yield text
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path, errors: str = "strict") -> str:
    with open_bytes(path) as stream, as_text_file(stream, path, errors) as text:
        blocks = []
        while block := text.read(1 << 20):
            blocks.append(block)
            if len(blocks) > _MAX_TEXT_CHARS >> 20:
                raise InputError(f"{path} is larger than the limit of {_MAX_TEXT_CHARS >> 20} MB. Split it.")
        return "".join(blocks)


# -- Reads a table as people type it or a spreadsheet saves it, with any usual delimiter.

Tidy = Callable[[list[str]], list[str]]


class CsvFile(NamedTuple):
    header: list[str]
    # By line.
    rows: dict[int, list[str]]


def name_key(name: str) -> str:
    return " ".join(re.sub(r"[\W_]+", " ", name).casefold().split())


def read_table(path: Path, is_header: Callable[[list[str]], bool], tidy: Tidy = list) -> CsvFile | None:
    """None if no row is a header. `tidy` may change a row's cells, or give none for a row to pass over."""
    text = read_text(path).rstrip("\x1a")
    for delimiter in ",;\t|":
        if any(is_header(cells) for _, cells in _rows(path, text, delimiter, tidy, is_strict=False)):
            # A quote that is never closed would otherwise swallow the rows after it.
            rows = _rows(path, text, delimiter, tidy, is_strict=True)
            header = next(cells for _, cells in rows if is_header(cells))
            return _checked(path, CsvFile(header, {line: cells for line, cells in rows if cells != header}))
    return None


def _rows(
    path: Path, text: str, delimiter: str, tidy: Tidy, is_strict: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=is_strict)
    try:
        for row in reader:
            # Files joined with `cat` keep each part's byte-order mark.
            cells = [cell.lstrip("\ufeff").strip() for cell in row]
            if any(cells) and not cells[0].startswith("```") and any(cells := tidy(cells)):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Check its quotes, or save it as 'CSV UTF-8'."
        ) from None


def _checked(path: Path, table: CsvFile) -> CsvFile:
    uses = Counter(map(name_key, filter(None, table.header)))
    if repeated := [name for name in uses if uses[name] > 1]:
        raise InputError(f"{path} has two columns named '{repeated[0]}'. Rename one.")
    width = max(index for index, name in enumerate(table.header, 1) if name)
    if wide := [line for line, cells in table.rows.items() if any(cells[width:])]:
        raise InputError(f"{path}, line {wide[0]} has more cells than the header. Quote any with a comma.")
    return table
