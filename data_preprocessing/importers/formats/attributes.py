"""Span attributes, which exporters write with dotted keys, as nested objects, or as a mix."""

import re
from datetime import UTC, datetime
from typing import Any

from core_utils.base.json_files import MAX_DEPTH, Json
from core_utils.base.loose_json import as_object, decoded, dig, label
from ..conversation import Call, Result
from ..spans.span import LeftOut, Span
from .messages import is_known_part, is_message, read_messages
from .parts import read_arguments
from .results import holds_parts, read_result

_PARTS_TEXT = re.compile(r'\[\{"(?:type": ?"(?:text|input_text|image|tool_)|tool_use_id")')
# The OpenAI Agents SDK's span for a transfer, whose call the model's own span has.
_HANDOFF = re.compile(r"handoff to .+")


def lookup(attributes: Json, *keys: str) -> Any:
    """The value of the first of these dotted keys that is set. `a.0.b` and `a.1.b` make `a` a list."""
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
        prefix = f"{key}."
        if below := {
            name[len(prefix) :]: item for name, item in attributes.items() if name.startswith(prefix)
        }:
            return undotted(below)
        head, _, rest = key.partition(".")
        if (
            rest
            and isinstance(inner := attributes.get(head), dict)
            and (value := lookup(inner, rest)) is not None
        ):
            return value
    return None


def undotted(flat: Json, depth: int = 0) -> Any:
    groups: dict[str, Json] = {}
    tree = {}
    for key, value in flat.items():
        head, dot, rest = key.partition(".")
        if dot and depth < MAX_DEPTH // 4:
            groups.setdefault(head, {})[rest] = value
        else:
            tree[key] = value
    tree |= {head: undotted(group, depth + 1) for head, group in groups.items()}
    if indexes := [key for key in tree if key.isdecimal()]:
        return [tree[key] for key in sorted(indexes, key=lambda key: (len(key), key))]
    return tree


def with_parts(messages: Any) -> Any:
    """An attribute holds only text, so a message's list of parts stands in it as JSON."""
    if not isinstance(listed := decoded(messages), list):
        return messages
    return [_with_parts(each) if isinstance(each, dict) else each for each in listed]


def _with_parts(message: Json) -> Json:
    if isinstance(inner := message.get("message"), dict):
        return message | {"message": _with_parts(inner)}
    text = message.get("content")
    if not (isinstance(text, str) and text.startswith("[{")):
        return message
    parts = decoded(text)
    if isinstance(parts, list) and all(map(is_known_part, parts)):
        return message | {"content": parts}
    is_cut = parts is text and _PARTS_TEXT.match(text) and "}]" not in text[-4:]
    return (
        message | {"content": [{"type": "cut_short"}]}
        if is_cut and message.get("role") != "tool"
        else message
    )


def seconds(time: Any) -> float:
    """An ISO time, or a count of seconds, milli-, micro- or nanoseconds since 1970. 0 if it is neither."""
    try:
        if isinstance(time, list):  # JavaScript's [seconds, nanoseconds]
            return float(time[0]) + float(time[1]) / 1e9
        if isinstance(time, str) and not time.replace(".", "").isdecimal():
            moment = datetime.fromisoformat(time)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        number = float(time or 0)
    except (ValueError, TypeError, LookupError, OverflowError):
        return 0
    return next((number / scale for scale in (1, 1e3, 1e6) if number / scale < 1e11), number / 1e9)


def tool_span(name: Any, given: Any, output: Any, call_id: Any = None, **definition: Any) -> Span:
    """One run of a tool. `given` and `output` are None where the log does not record them."""
    if _HANDOFF.fullmatch(label(name)):
        return Span("agent")
    names = list(as_object(dig(definition, "parameters", "properties")))
    call = Call(label(name), _tool_arguments(given, names) if name else None, label(call_id))
    span = Span("tool", outputs=[call], tools=[{"name": call.name, **definition}] if call.name else [])
    if output is not None:
        message = decoded(output)
        events = read_messages(message, "user") if is_message(message) else []
        if [type(event) for event in events if not isinstance(event, LeftOut)] != [Result]:
            events = list(read_result(message if holds_parts(message) else output))
        result = next(event for event in events if isinstance(event, Result))
        call.result, call.id = result.content, call.id or result.id
        span.inputs = [event for event in events if isinstance(event, LeftOut)]
    return span


def _tool_arguments(given: Any, names: list[str]) -> Json | None:
    """`names` are the tool's parameters, in order."""
    if given is None:
        return None
    arguments = read_arguments(given)
    if arguments is None:
        # A tool of one parameter is often logged with the bare value.
        return None if isinstance(given, str) and given.lstrip().startswith("{") else {"input": given}
    # Decorators and wrappers log the function's own arguments one level down.
    placed = arguments.get("args") or []
    if isinstance(arguments.get("kwargs"), dict) and isinstance(placed, list):
        named = dict(zip(names, placed, strict=False)) if len(placed) <= len(names) else {"args": placed}
        return named | dict(arguments["kwargs"])
    if list(arguments) == ["input"] and isinstance(arguments["input"], dict):
        return arguments["input"]
    if arguments.get("type") == "tool_call" and isinstance(arguments.get("args"), dict):
        return dict(arguments["args"])
    return arguments
