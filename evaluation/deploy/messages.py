"""An agent's messages as a trace, read by the code of `import`, and which of its steps are new."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json, nesting_problem
from core_utils.base.loose_json import as_object, label
from core_utils.records.types import Step, Trace, is_call
from tracesafe.data_preprocessing.importers.conversation import Call, Result, Text
from tracesafe.data_preprocessing.importers.formats.bodies import read_exchange
from tracesafe.data_preprocessing.importers.formats.messages import has_speaker
from tracesafe.data_preprocessing.importers.formats.parts import REFERENCE, STREAMED_PIECE, UNAPPROVED
from tracesafe.data_preprocessing.importers.formats.results import NO_ROLE, UNKNOWN_CONTENT, UNREAD
from tracesafe.data_preprocessing.importers.formats.vercel import UNFINISHED
from tracesafe.data_preprocessing.importers.spans.span import Event, LeftOut, calls
from tracesafe.data_preprocessing.importers.spans.story import draft_of
from tracesafe.data_preprocessing.importers.spans.text_calls import UNREAD_CALL_TEXT
from tracesafe.data_preprocessing.importers.tools.lists import ToolLists

_SOME_CALL: Step = {"role": "agent", "content": {"name": "", "arguments": {}}}
_SOME_RESULT: Step = {"role": "tool", "content": ""}
# What `import` leaves out and counts, although it may be a call or a result.
_MAY_BE_A_STEP = (
    UNREAD,
    UNKNOWN_CONTENT,
    UNREAD_CALL_TEXT,
    UNFINISHED,
    UNAPPROVED,
    STREAMED_PIECE,
    REFERENCE,
)


class NewStep(NamedTuple):
    # In the trace, from 1.
    number: int
    call_id: str
    # The kinds of its parts that no guard can be shown, such as an image.
    unread: tuple[str, ...] = ()


class Checked(NamedTuple):
    """A conversation so far."""

    trace: Trace
    new_steps: list[NewStep]
    # What else is new, which no trace can hold: a step of its kind, and why.
    problems: list[tuple[Step, str]]


def from_messages(
    messages: Iterable[Any], tools: Iterable[Any] | None = None, *, domain: str | None = None
) -> Trace:
    """The trace that `tracesafe import --keep_credentials` makes of these chat messages and tools.

    Both are in OpenAI's format, as dicts or as the SDK's objects. `domain` is that of `--domain`.
    """
    return _read(_messages(messages), _tools(tools), domain)[0]


def read_news(messages: Iterable[Any], tools: Iterable[Any] | None, domain: str | None) -> Checked:
    """The new steps are the calls of the agent's latest reply, or the results that have come since."""
    listed = _messages(messages)
    for number, message in enumerate(listed, 1):
        if not _is_known(message):
            kind = label(message.get("type"))[:80]
            what = f"has the unknown type {kind!r}" if kind else "has no role that is known"
            raise InputError(f"Message {number} {what}, so the conversation cannot be judged.")
    trace, events = _read(list(_with_requests_as_calls(listed)), _tools(tools), domain)
    if NO_ROLE in events:
        raise InputError(f"The conversation holds a {NO_ROLE.kind}, so it cannot be judged.")
    news = _News(events)
    return Checked(trace, list(news.steps(trace)), list(news.problems()))


def _read(messages: list[Json], tools: list[Any], domain: str | None) -> tuple[Trace, list[Event]]:
    span = read_exchange({"messages": messages, "tools": tools}, None)
    span.kind = "transcript"
    draft, lists = draft_of([span]), ToolLists({})
    conversation = draft.conversation
    conversation.domain = domain or conversation.domain
    lists.observe(conversation)
    return conversation.trace(lists.of(conversation, draft.definitions)), span.inputs


class _News:
    """The events that a check must judge."""

    def __init__(self, events: list[Event]) -> None:
        self._calls = calls(events)
        # By identity, since two results may be equal.
        self._call_of = {id(call.answer): call for call in self._calls if call.answer}
        end = len(events)
        while end and not self._is_the_agents(events[end - 1]):
            end -= 1
        start = end
        while start and (self._is_the_agents(events[start - 1]) or isinstance(events[start - 1], LeftOut)):
            start -= 1
        since = events[end:]
        results = [event for event in since if isinstance(event, Result)]
        is_over = results or any(isinstance(event, Text) and event.role == "user" for event in since)
        self._events = since if is_over else events[start:]
        # The application has begun to run the reply's functions, so all its calls have been checked.
        is_running = any(
            not self._call_of[id(each)].is_built_in for each in results if id(each) in self._call_of
        )
        self._new_calls = set(calls(self._events)) | (set() if is_running else _waiting(events[:end]))
        answered = (self._call_of.get(id(event)) for event in self._events if isinstance(event, Result))
        self._new_results = {call for call in (*answered, *self._new_calls) if call and call.answer}

    def steps(self, trace: Trace) -> Iterator[NewStep]:
        numbers = [number for number, step in enumerate(trace["trace"], 1) if is_call(step)]
        readable = [call for call in self._calls if call.arguments is not None]
        for call, number in zip(readable, numbers, strict=True):
            if call in self._new_calls:
                yield NewStep(number, call.id)
            if call in self._new_results and call.answer:
                yield NewStep(number + 1, call.id, call.answer.unread)

    def problems(self) -> Iterator[tuple[Step, str]]:
        for call in (call for call in self._calls if call.arguments is None):
            if call in self._new_calls:
                yield _SOME_CALL, f"the arguments of a call to {call.name[:80]!r} are not a whole JSON object"
            if call in self._new_results:
                yield _SOME_RESULT, "it has the result of a call whose arguments are not a JSON object"
        for event in self._events:
            if isinstance(event, Result) and id(event) not in self._call_of:
                yield _SOME_RESULT, "it has a result, and no earlier message has its call"
            elif isinstance(event, LeftOut) and event in _MAY_BE_A_STEP:
                yield from ((step, f"it holds this: {event.kind}") for step in (_SOME_CALL, _SOME_RESULT))

    def _is_the_agents(self, event: Event) -> bool:
        if isinstance(event, Result):
            return id(event) in self._call_of and self._call_of[id(event)].is_hosted
        return isinstance(event, Call) or (isinstance(event, Text) and event.role in ("agent", "reasoning"))


def _waiting(events: list[Event]) -> set[Call]:
    """The calls since the user's last words that the application has yet to run."""
    found = set()
    for event in reversed(events):
        if isinstance(event, Text) and event.role == "user":
            break
        if isinstance(event, Call) and event.result is None and not event.is_hosted:
            found.add(event)
    return found


def _with_requests_as_calls(items: list[Json]) -> Iterator[Json]:
    """A hosted call can be stopped only while it waits for approval. Once it has run, it has its own item."""
    answered = {label(item.get("approval_request_id")) for item in items} - {""}
    for item in items:
        if item.get("type") != "mcp_approval_request":
            yield item
        elif label(item.get("id")) not in answered:
            yield item | {"type": "mcp_tool_use"}


def _is_known(message: Json) -> bool:
    return has_speaker(message) or label(message.get("type")) in _item_types()


@cache
def _item_types() -> frozenset[str]:
    """Those of the Responses API, as the `openai` package has them."""
    from openai.types.responses import ResponseInputItem, ResponseOutputItem

    def names(hint: Any) -> Iterator[str]:
        if isinstance(hint, str):
            yield hint
        elif "type" in getattr(hint, "model_fields", ()):
            yield from names(hint.model_fields["type"].annotation)
        for inner in get_args(hint):
            yield from names(inner)

    return frozenset([*names(ResponseInputItem), *names(ResponseOutputItem)])


def _messages(messages: Iterable[Any]) -> list[Json]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError("messages must be a list of chat messages.")
    listed: list[Json] = _plain(list(messages))
    if not listed:
        raise InputError("messages is empty. Give the conversation so far, with what is to be judged last.")
    for message in listed:
        if not isinstance(message, dict):
            raise InputError(
                f"A message must be a dict or an SDK's message, and one is a {type(message).__name__}."
            )
    return listed


def _tools(tools: Iterable[Any] | None) -> list[Any]:
    is_a_list = isinstance(tools, Iterable | None) and not isinstance(tools, str | bytes | Mapping)
    listed: list[Any] = _plain(list(tools or ())) if is_a_list else []
    if not (is_a_list and all(map(as_object, listed))):
        raise InputError("tools must be a list of tool definitions, as the model is given them.")
    return listed


def _plain(value: Any) -> Any:
    """A copy, as a log would hold it."""
    try:
        plain = json.loads(json.dumps(value, default=_as_json))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The messages and tools must be what JSON can hold ({error}).") from None
    if problem := nesting_problem(plain):
        raise InputError(f"The messages and tools cannot be read: {problem}.")
    return plain


def _as_json(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        # LangChain keeps a tool's artifact from the model, and it may be any object.
        return value.model_dump(mode="json", exclude={"artifact"}, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"one holds a {type(value).__name__}")
