"""Rows of Parquet files and of folders saved by `datasets`, read through that package."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets

from core_utils.errors import InputError

# Arrow has no type for a field that is text in one row and an object in the next, so people store
# these as JSON text.
_NESTED_COLUMNS = ("original_trace", "new_trace", "control_trace", "difference", "mutation_metadata")


def iter_rows(path: Path) -> Iterator[Any]:
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    with tempfile.TemporaryDirectory() as cache:
        try:
            if path.is_dir():
                table = datasets.load_from_disk(str(path))
            else:
                # `datasets` takes a path as a glob pattern and wants a lower-case extension.
                plain = Path(cache, "input.parquet")
                shutil.copyfile(path, plain)
                table = datasets.Dataset.from_parquet(str(plain), cache_dir=cache)
            for row in table:
                yield _restored(row)
        except (ValueError, OSError, datasets.exceptions.DatasetsError) as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise InputError(f"{path}: `datasets` cannot read it ({cause}). Export it again.") from error


def _restored(row: dict[str, Any]) -> dict[str, Any]:
    for column in _NESTED_COLUMNS:
        if isinstance(row.get(column), str):
            with suppress(ValueError, RecursionError):  # The record check then names the field.
                row[column] = json.loads(row[column])
    return row
