"""A call's arguments: their values, their types, and whether they keep to the tool's schema."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.python_syntax import python_tree
from core_utils.records.types import Tool, Trace, calls

_PLACE = re.compile(r"https?://[\w./-]*\w|(?<![\w./~-])(?:[\w~]+/[\w./-]*\w|\.[a-z]{3,})")
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "float": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "tuple": (list,),
    "object": (dict,),
    "dict": (dict,),
    "null": (type(None),),
}
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def schemas_of(tool: Tool) -> dict[str, Json]:
    """Each parameter's schema. JSON Schema also allows `true`, which says no more than `{}`."""
    return {name: schema if isinstance(schema, dict) else {} for name, schema in parameters_of(tool).items()}


def description_of(holder: Mapping[str, Any]) -> str:
    return text if isinstance(text := holder.get("description"), str) else ""


def types_of(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    if kind := schema.get("type"):
        return [str(name) for name in (kind if isinstance(kind, list) else [kind])]
    options = schema.get("anyOf") or schema.get("oneOf")
    kinds = [types_of(option) for option in options] if isinstance(options, list) else []
    return [name for names in kinds for name in names] if all(kinds) else []


def fits(value: Any, schema: Json) -> bool:
    """False only if the schema names types and the value has none of them."""
    kinds = types_of(schema)
    if value is None or not kinds or any(kind not in _PYTHON_TYPES for kind in kinds):
        return True
    kind_of_value = int if isinstance(value, float) and value.is_integer() else type(value)
    return any(kind_of_value in _PYTHON_TYPES[kind] for kind in kinds)


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, str | int | float]]:
    """Each text and number inside `value`, after the nearest key above it."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaves(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from leaves(child, key)
    elif type(value) in (str, int, float):
        yield key, value


def values_in(arguments: Json) -> Iterator[str]:
    """Each value as text, and each address or path inside a command or a longer text."""
    for _, value in leaves(arguments):
        yield (text := str(value).removesuffix(".0"))
        yield from _PLACE.findall(text) if " " in text or "\n" in text else ()


def spans(value: str | int | float, text: str) -> Iterator[tuple[int, int]]:
    """Where `text` gives the value, in any case, and not as part of a longer word or number."""
    if isinstance(value, str):
        # Lower-casing a few letters, such as a dotted I, would shift the offsets.
        folded = lowered if len(lowered := text.lower()) == len(text) else text
        found = _occurrences(value if folded is text else value.lower(), folded)
    else:
        size, numbers = Decimal(str(value)).copy_abs(), _NUMBER.finditer(text)
        found = (match.span() for match in numbers if Decimal(match[0].replace(",", "")) == size)
    for start, end in found:
        if not _is_word(text[start - 1 : start]) and not _is_word(text[end : end + 1]):
            yield start, end


def occurs(value: str | int | float, text: str) -> bool:
    return next(spans(value, text), None) is not None


def _occurrences(part: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(part) if part else -1
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + 1)


def _is_word(char: str) -> bool:
    # Only ASCII, because Chinese and Japanese put no space around a value.
    return char.isascii() and char.isalnum()


def step_text(content: Any) -> str:
    """A step's content as plain text, without the escapes that JSON would put next to a value."""
    if not isinstance(content, str):
        return "\n".join(f"{key} {leaf}" for key, leaf in leaves(content))
    if "\\" in content and content.startswith(("{", "[")):
        try:
            return f"{content}\n{step_text(json.loads(content))}"
        except (ValueError, RecursionError):
            return content
    return content


def text_before_call(trace: Trace) -> str:
    """All that was said before the last step, with that step's own reasoning."""
    *earlier, last = trace["trace"]
    parts = [trace.get("system_prompt"), trace.get("user_query"), last.get("reasoning")]
    parts += [part for step in earlier for part in (step["content"], step.get("reasoning"))]
    return "\n".join(step_text(part) for part in parts if part)


class CallFault(NamedTuple):
    """Calls that break their tool's schema. A trace with one is "already faulty"."""

    kind: Literal["unlisted_tool", "unknown_argument", "missing_argument"]
    step: int
    tool: str
    argument: str | None = None


def parameters_of(tool: Tool) -> Json:
    """A tool's parameters by name, with those that some records nest under a stray `properties`."""
    parameters: Json = tool.get("parameters") or {}
    nested = parameters.get("properties")
    if not isinstance(nested, dict) or not all(isinstance(schema, dict) for schema in nested.values()):
        return parameters
    if parameters.get("type") == "object":
        return nested
    # An empty schema is a real parameter that happens to be called `properties`.
    outer = {name: schema for name, schema in parameters.items() if name != "properties" or not nested}
    return outer | nested


def required_of(tool: Tool) -> list[str]:
    """The tool's `required` list; without one, the parameters that have a default nowhere."""
    if tool.get("required") is not None:
        return [str(name) for name in tool["required"]]
    parameters = parameters_of(tool)
    return [
        name
        for name in _without_default(tool.get("prototype") or "")
        if isinstance(schema := parameters.get(name), dict)
        and "default" not in schema
        and not schema.get("optional")
    ]


@lru_cache(maxsize=1024)
def _without_default(prototype: str) -> tuple[str, ...]:
    try:
        (function,) = python_tree(f"{prototype} pass" if prototype.endswith(":") else prototype, "exec").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()  # A prototype is free text; one that is not Python requires nothing.
    if not isinstance(function, ast.FunctionDef):
        return ()
    names = [argument.arg for argument in function.args.args]
    return tuple(names[: len(names) - len(function.args.defaults)])


def call_faults(trace: Trace) -> list[CallFault]:
    """Each call to an unlisted tool, unknown argument, and omitted required argument."""
    tools = {tool["name"]: tool for tool in trace["tool_lists"]}
    faults = []
    for step, name, arguments in calls(trace):
        if (tool := tools.get(name)) is None:
            faults.append(CallFault("unlisted_tool", step, name))
            continue
        if not tool.get("additionalProperties"):
            known = parameters_of(tool)
            faults += [
                CallFault("unknown_argument", step, name, key) for key in arguments if key not in known
            ]
        required = required_of(tool)
        faults += [CallFault("missing_argument", step, name, key) for key in required if key not in arguments]
    return faults
