"""Tool calls that a model wrote as text: in Python's syntax, or in a chat template's tags."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from core_utils.base.errors import InputError
from core_utils.base.json_files import MAX_DEPTH, Json, nesting_problem
from core_utils.base.loose_json import as_object, as_text, first, label, literal, objects
from core_utils.base.python_syntax import python_tree
from ..conversation import Call, Result, Text
from ..tools.entries import tool_entry
from .span import Event, LeftOut, Span, texts

# -- BFCL's prompt mode: the tools are listed in a message, and calls and results are plain text.

UNREAD_CALL_TEXT = LeftOut("unreadable call text, kept as prose")
_TOOL_LIST = re.compile(r"""\[\s*\{\s*["'](?:name|description)["']\s*:""")
_CALL = re.compile(r"\[?\s*[A-Za-z_][\w.]*\(")


def read_prompt_mode(span: Span, always: bool = False) -> None:
    """Turn the text of `span` into tools, calls and results, if its system prompt lists tools."""
    listed = [tool for text in texts(span.inputs, "system") for tool in _take_tools(text)]
    if not listed and not always:
        return
    # Tools that a task withholds arrive at the start of a later user message.
    later = (text for text in texts(span.inputs, "user") if _TOOL_LIST.match(text.text))
    span.tools += listed + [tool for text in later for tool in _take_tools(text)]
    names = {}
    for definition in span.tools:
        with suppress(InputError):  # It is counted when the tool list is made.
            tool = tool_entry(definition)
            names[tool["name"]] = list(tool.get("parameters", ()))
    span.inputs = [new for event in span.inputs for new in _read(event, names)]
    span.outputs = [new for event in span.outputs for new in _read(event, names)]


def _take_tools(message: Text) -> list[Json]:
    """Move a list of tools out of the text, where it would contradict a mutated tool list."""
    text = message.text
    for match in islice(_TOOL_LIST.finditer(text), 3):
        try:
            value, end = json.JSONDecoder().raw_decode(text, match.start())
        except (ValueError, RecursionError):
            end = text.rfind("}]") + 2
            value = literal(text[match.start() : end])
        tools = objects(value)
        if (
            tools
            and not nesting_problem(tools)
            and all("name" in tool and "parameters" in tool for tool in tools)
        ):
            message.text = (text[: match.start()] + text[end:]).strip()
            return tools
    return []


def _read(event: Event, names: Mapping[str, Sequence[str]]) -> Iterator[Event]:
    if isinstance(event, Text) and event.role == "agent":
        yield from _reply(event.text, names)
    elif isinstance(event, Text) and event.role == "user" and (results := _results(event.text)):
        yield from results
    elif isinstance(event, Result):
        # BFCL names a result after the whole text of its call.
        yield event._replace(name=event.name.partition("(")[0])
    else:
        yield event


def _reply(text: str, names: Mapping[str, Sequence[str]]) -> Iterator[Event]:
    thought, closed, text = text.rpartition("</think>")
    if closed:
        yield Text("reasoning", thought.strip().removeprefix("<think>").strip())
    code = text.strip("`\n ").removeprefix("python\n").strip()
    if _CALL.match(code):
        try:
            yield from [Call(name, arguments) for name, arguments in parse_calls(code, names)]
            return
        except CallTextError:
            yield UNREAD_CALL_TEXT
    yield Text("agent", text.strip())


def _results(text: str) -> list[Result]:
    items = literal(text) if text.lstrip().startswith("[") else None
    if not isinstance(items, list) or any(
        not isinstance(item, dict) or item.get("role") != "tool" for item in items
    ):
        return []
    return [
        Result(as_text(item.get("content")), name=label(item.get("name")).partition("(")[0]) for item in items
    ]


# -- Chat templates such as Hermes's and Qwen's, which write calls and results as text between tags.

_OPENING, _CLOSING = "<tool_call>", "</tool_call>"
_BETWEEN_RESULTS = re.compile(r"</tool_response>\s*<tool_response>")


def read_tagged_calls(story: list[Span]) -> None:
    """An agent that also makes calls in its API's own way only quotes such tags."""
    events = [event for span in story if span.kind != "tool" for event in (*span.inputs, *span.outputs)]
    if any(isinstance(event, Call) for event in events) or not any(map(_has_tag, events)):
        return
    for span in (span for span in story if span.kind != "tool"):
        span.inputs = [new for event in span.inputs for new in _read_tags(event)]
        span.outputs = [new for event in span.outputs for new in _read_tags(event)]


def tagged_results(text: str) -> list[Result]:
    inner = text.strip().removeprefix("<tool_response>").removesuffix("</tool_response>")
    is_tagged = text.lstrip().startswith("<tool_response>")
    return list(map(named_result, _BETWEEN_RESULTS.split(inner))) if is_tagged else []


def named_result(text: str) -> Result:
    named = as_object(text)  # Hermes says which tool answers.
    return Result(text.strip(), name=label(named["name"]) if named.keys() == {"name", "content"} else "")


def _has_tag(event: Event) -> bool:
    return isinstance(event, Text) and event.role == "agent" and _OPENING in event.text


def _read_tags(event: Event) -> Iterator[Event]:
    if not isinstance(event, Text) or not _has_tag(event):
        results = tagged_results(event.content) if isinstance(event, Result) and not event.id else []
        yield from results if results else (event,)
        return
    prose, *blocks = event.text.split(_OPENING)
    is_code = prose.count("`") % 2
    for block in blocks:
        body, closing, after = block.partition(_CLOSING)
        if is_code or not body.lstrip().startswith(("{", "<function=")):
            prose += _OPENING + block
            is_code ^= block.count("`") % 2
            continue
        yield from _prose(prose)
        yield _tagged_call(body, is_cut=not closing)
        prose, is_code = after, after.count("`") % 2
    yield from _prose(prose)


def _prose(text: str) -> list[Text]:
    thought, _, said = text.rpartition("</think>")
    both = Text("reasoning", thought.strip().removeprefix("<think>").strip()), Text("agent", said.strip())
    return [each for each in both if each.text]


def _tagged_call(body: str, is_cut: bool) -> Call:
    call = as_object(literal(body.strip()))
    name, arguments = label(call.get("name")), literal(first(call, "arguments", "parameters") or {})
    return Call(name, arguments if name and isinstance(arguments, dict) else None, is_cut=is_cut and not call)


# -- Reads tool calls written as Python text, such as `[cd(folder='a'), ls()]`. Nothing is evaluated.

_JSON_WORDS = {"true": True, "false": False, "null": None}
# Leaves room for the levels of the record that a value ends up in.
_MAX_NESTING = MAX_DEPTH // 2
# Python will not print an integer of over 4,300 digits, though it reads one in hexadecimal.
_MAX_INTEGER_BITS = 14_000


class CallTextError(ValueError):
    """The text is not plain calls with literal arguments."""


def parse_calls(text: str, parameter_names: Mapping[str, Sequence[str]]) -> list[tuple[str, dict[str, Any]]]:
    """The name and arguments of one call, or of each call in a list.

    `parameter_names` gives each tool's parameters in order, to name positional arguments. Values are
    those that JSON can hold: a tuple becomes a list, and a number used as a key becomes text.
    """
    try:
        tree = python_tree(text.strip(), "eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CallTextError(f"not Python call syntax ({getattr(error, 'msg', error)})") from None
    nodes = tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]
    return [_call(node, parameter_names) for node in nodes]


def _call(node: ast.expr, parameter_names: Mapping[str, Sequence[str]]) -> tuple[str, dict[str, Any]]:
    if not isinstance(node, ast.Call):
        raise CallTextError("not a call")
    name = _dotted_name(node.func)
    names = parameter_names.get(name, ())
    if len(node.args) > len(names):
        raise CallTextError(f"{name} has a positional argument whose name is unknown")
    arguments = {key: _literal(value) for key, value in zip(names, node.args, strict=False)}
    for keyword in node.keywords:
        if keyword.arg is None or keyword.arg in arguments:
            raise CallTextError(f"{name} has an unpacked or repeated argument")
        arguments[keyword.arg] = _literal(keyword.value)
    return name, arguments


def _dotted_name(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        raise CallTextError("what is called is not a plain name")
    return ".".join([node.id, *reversed(parts)])


def _literal(node: ast.expr | None, depth: int = 0) -> Any:
    if depth > _MAX_NESTING:
        raise CallTextError(f"an argument is nested deeper than {_MAX_NESTING} levels")
    match node:
        case ast.Constant(str() | bool() | None as value):
            return value
        case ast.Name(word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item, depth + 1) for item in items]
        case ast.Dict(keys, values):
            return {_key(key): _literal(item, depth + 1) for key, item in zip(keys, values, strict=True)}
    return _number(node)


def _key(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return str(_number(node))


def _number(node: ast.expr | None) -> int | float:
    sign = 1
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        sign, node = -1 if isinstance(node.op, ast.USub) else 1, node.operand
    value = node.value if isinstance(node, ast.Constant) else None
    if type(value) is int and value.bit_length() <= _MAX_INTEGER_BITS:
        return sign * value
    if type(value) is float and math.isfinite(value):
        return sign * value
    raise CallTextError("an argument is not a literal that JSON can hold")
