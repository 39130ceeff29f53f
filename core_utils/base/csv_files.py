"""Reads a table as people type it or a spreadsheet saves it, with any usual delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from core_utils.base.errors import InputError
from core_utils.base.text_files import read_text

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
