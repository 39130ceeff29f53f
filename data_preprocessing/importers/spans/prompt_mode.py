"""BFCL's prompt mode: the tools are listed in a message, and calls and results are plain text."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json, nesting_problem
from core_utils.base.loose_json import as_text, label, literal, objects
from tracesafe.data_preprocessing.importers.call_text import CallTextError, parse_calls
from tracesafe.data_preprocessing.importers.conversation import Call, Result, Text
from tracesafe.data_preprocessing.importers.spans.span import Event, LeftOut, Span, texts
from tracesafe.data_preprocessing.importers.tools.entries import tool_entry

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
