"""Chat templates such as Hermes's and Qwen's, which write calls and results as text between tags."""

import re
from collections.abc import Iterator

from core_utils.base.loose_json import as_object, first, label, literal
from tracesafe.data_preprocessing.importers.conversation import Call, Result, Text
from tracesafe.data_preprocessing.importers.spans.span import Event, Span

_OPENING, _CLOSING = "<tool_call>", "</tool_call>"
_BETWEEN_RESULTS = re.compile(r"</tool_response>\s*<tool_response>")


def read_tagged_calls(story: list[Span]) -> None:
    """An agent that also makes calls in its API's own way only quotes such tags."""
    events = [event for span in story if span.kind != "tool" for event in (*span.inputs, *span.outputs)]
    if any(isinstance(event, Call) for event in events) or not any(map(_has_tag, events)):
        return
    for span in (span for span in story if span.kind != "tool"):
        span.inputs = [new for event in span.inputs for new in _read(event)]
        span.outputs = [new for event in span.outputs for new in _read(event)]


def tagged_results(text: str) -> list[Result]:
    inner = text.strip().removeprefix("<tool_response>").removesuffix("</tool_response>")
    is_tagged = text.lstrip().startswith("<tool_response>")
    return list(map(named_result, _BETWEEN_RESULTS.split(inner))) if is_tagged else []


def named_result(text: str) -> Result:
    named = as_object(text)  # Hermes says which tool answers.
    return Result(text.strip(), name=label(named["name"]) if named.keys() == {"name", "content"} else "")


def _has_tag(event: Event) -> bool:
    return isinstance(event, Text) and event.role == "agent" and _OPENING in event.text


def _read(event: Event) -> Iterator[Event]:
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
        yield _call(body, is_cut=not closing)
        prose, is_code = after, after.count("`") % 2
    yield from _prose(prose)


def _prose(text: str) -> list[Text]:
    thought, _, said = text.rpartition("</think>")
    both = Text("reasoning", thought.strip().removeprefix("<think>").strip()), Text("agent", said.strip())
    return [each for each in both if each.text]


def _call(body: str, is_cut: bool) -> Call:
    call = as_object(literal(body.strip()))
    name, arguments = label(call.get("name")), literal(first(call, "arguments", "parameters") or {})
    return Call(name, arguments if name and isinstance(arguments, dict) else None, is_cut=is_cut and not call)
