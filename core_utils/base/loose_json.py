"""Reads JSON of no fixed shape, as in logs and replies, where it is often stored as text."""

import ast
import json
from typing import Any

from core_utils.base.json_files import Json, nesting_problem
from core_utils.base.python_syntax import python_tree


def decoded(value: Any) -> Any:
    """The object or list that `value` holds as JSON, however often it was encoded; else `value`."""
    inner = value
    while isinstance(inner, str):
        if not inner.lstrip().startswith(("{", "[", '"')):
            return value
        try:
            inner = json.loads(inner, strict=False)
        except (ValueError, RecursionError):
            return value
        if nesting_problem(inner):
            return value
    return inner


def literal(value: Any) -> Any:
    """Like `decoded`, but it also reads the `repr` of a Python dict or list. Nothing is run."""
    value = decoded(value)
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        parsed = json.loads(json.dumps(ast.literal_eval(python_tree(value.strip(), "eval"))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return value
    return value if nesting_problem(parsed) else parsed


def json_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_text(value: Any) -> str:
    return "" if value is None else json_text(value)


def as_object(value: Any) -> Json:
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    value = decoded(value)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def first(holder: Json, *keys: str) -> Any:
    """The value of the first of `keys` that is present and not null."""
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def label(value: Any) -> str:
    """An id, name or type as text; empty for anything that cannot be one."""
    return str(value) if isinstance(value, (str, int, float)) else ""


def parsed(reply: str | bytes | None) -> Any:
    """A reply's JSON value; None if it is not JSON."""
    try:
        return json.loads(reply or "")
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *keys: str) -> Any:
    """The value under `keys` in nested objects; None where the reply has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
