"""Rows of Parquet files and of folders saved by `datasets`, read through that package."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import objects
from core_utils.base.terminal import counted, warn

# Arrow has no type for a field that is text in one row and an object in the next, so people store
# these as JSON text.
_TRACE_COLUMNS = ("original_trace", "new_trace", "control_trace")
_NESTED_COLUMNS = (*_TRACE_COLUMNS, "difference", "mutation_metadata")


def iter_rows(path: Path) -> Iterator[Any]:
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    mended = 0
    with tempfile.TemporaryDirectory() as cache:
        try:
            if path.is_dir():
                table = datasets.load_from_disk(str(path))
            else:
                # `datasets` takes a path as a glob pattern and wants a lower-case extension.
                plain = Path(cache, "input.parquet")
                shutil.copyfile(path, plain)
                table = datasets.Dataset.from_parquet(str(plain), cache_dir=cache)
            for stored in table:
                # Dates, bytes and decimals become text, as JSON needs.
                row = json.loads(json.dumps(stored, default=str))
                _decode_columns(row)
                mended += _undo_inference(row)
                yield row
        except (ValueError, OSError, datasets.exceptions.DatasetsError) as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise InputError(f"{path}: `datasets` cannot read it ({cause}). Export it again.") from error
    if mended:
        warn(
            f"{path}: `datasets` had changed {counted(mended, 'record')} when it inferred their types. They "
            "were mended, but prompts may differ a little from the source's. Prefer the JSON Lines files."
        )


def _decode_columns(row: Json) -> None:
    for column in _NESTED_COLUMNS:
        if isinstance(row.get(column), str):
            with suppress(ValueError, RecursionError):  # The record check then names the field.
                row[column] = json.loads(row[column])


def _undo_inference(row: Json) -> bool:
    """Mend what Arrow's inferred types do to a trace, and say whether there was anything to mend."""
    mended = False
    for trace in (row[column] for column in _TRACE_COLUMNS if isinstance(row.get(column), dict)):
        for step in objects(trace.get("trace")):
            content = step.get("content", "")
            # Text that happens to be JSON, as most tool results are, comes back parsed.
            if not isinstance(content, str) and not (step.get("role") == "agent" and _is_call(content)):
                step["content"], mended = json.dumps(content, ensure_ascii=False, default=str), True
        for tool in objects(trace.get("tool_lists")):
            # A struct gives every tool the parameters of all the others, as nulls.
            if isinstance(parameters := tool.get("parameters"), dict) and None in parameters.values():
                tool["parameters"] = {
                    name: schema for name, schema in parameters.items() if schema is not None
                }
                mended = True
    return mended


def _is_call(content: Any) -> bool:
    return isinstance(content, dict) and "name" in content
