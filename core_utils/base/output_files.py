"""Files that are written whole or not at all, under names that are safe to create."""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from core_utils.base.hashing import text_hash
from core_utils.base.terminal import printable

# What a spreadsheet takes for a formula, for a date or a time, or for a number that it writes another way.
_REREAD = re.compile(r"\s*[-=+@]|(?:0\d+|\d{12,}|\d+[eE]\d+|\d{1,4}[-/:]\d{1,2}(?:[-/:]\d{1,4})?)\Z")


def new_draft(path: Path) -> Path:
    """A hidden name beside `path`. The drafts that killed processes left for it are removed."""
    prefix = f".{path.name}."
    for old in path.parent.glob(f"{glob.escape(prefix)}*.tmp"):
        import psutil

        pid = old.name.removeprefix(prefix).removesuffix(".tmp")
        if pid.isdecimal() and not psutil.pid_exists(int(pid)):
            with suppress(OSError):
                shutil.rmtree(old) if old.is_dir() else old.unlink()
    return path.with_name(f"{prefix}{os.getpid()}.tmp")


@contextmanager
def atomic_write(path: Path) -> Iterator[TextIO]:
    """Open `path` for text. Readers see the old file until the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming over a device or a pipe, such as /dev/stdout, would replace it.
    in_place = path.exists() and not path.is_file()
    draft = path if in_place else new_draft(path)
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if not in_place and path.exists():
                shutil.copymode(path, draft)
            yield file
        if not in_place:
            draft.replace(path)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_jsonl(path: Path, values: Iterable[object]) -> None:
    with atomic_write(path) as file:
        file.writelines(json.dumps(value) + "\n" for value in values)


def safe_name(text: str) -> str:
    """One harmless path component for untrusted text, such as a model's name."""
    name = re.sub(r"[^\w.+\-]+", "_", text).strip("._-") or "unnamed"
    if len(name.encode()) <= 150:
        return name
    return f"{name.encode()[:140].decode(errors='ignore')}-{text_hash(text)[:8]}"


def csv_cell(value: object) -> object:
    """Text stays text: no spreadsheet runs it or rounds it, and its control characters are spelt out."""
    if not isinstance(value, str):
        return value
    return ("'" if _REREAD.match(value) else "") + printable(value)


def from_csv_cell(cell: str) -> str:
    """Without the apostrophe of `csv_cell`, which one spreadsheet keeps and another takes off."""
    return cell[1:] if cell.startswith("'") and _REREAD.match(cell[1:]) else cell
