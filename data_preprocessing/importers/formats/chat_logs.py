"""Logs of OpenAI's and Anthropic's APIs: conversations, request and reply pairs, and batch files."""

from collections.abc import Iterator
from typing import Any

from core_utils.base.loose_json import as_object, decoded, first, label
from ..spans.span import LeftOut, Span
from .bodies import read_exchange
from .messages import is_message, read_messages
from .parts import is_action

SESSION_KEYS = (
    "conversation_id",
    "conversationId",
    "session_id",
    "sessionId",
    "thread_id",
    "chat_id",
    "chatId",
)

_ID_KEYS = ("custom_id", "id", "uuid", *SESSION_KEYS, "trace_id", "run_id", "request_id")
_REQUEST_KEYS = ("request", "request_body", "body", "params", "kwargs")
_REPLY_KEYS = ("response", "response_body", "result", "completion")
_NOT_PROSE = ("data:", "event:", "{", "[")
_BODY_KEYS = ("messages", "input", "contents")


def matches(record: Any) -> bool:
    if not isinstance(record, dict):
        return _is_messages(record)
    return _request(record) is not None or _is_reply(_reply(record)) or _is_failed_batch_item(record)


def is_exchange(record: dict[str, Any]) -> bool:
    """Whether a record that looks like one message is really a request with its reply."""
    return any(_is_messages(record.get(key)) for key in ("messages", "request"))


def name_of(record: Any) -> str:
    """The log's own id for a conversation. In a bare list, `id` names only a message."""
    if isinstance(record, list):
        opening = as_object(record[0])
        return label(first(opening, *SESSION_KEYS))
    for holder in (record, as_object(record.get("metadata"))):
        if name := next(filter(None, (label(holder.get(key)) for key in _ID_KEYS)), ""):
            return name
    return ""


def read(record: Any) -> Iterator[Span]:
    name = name_of(record)
    if not isinstance(record, dict):
        record = {"messages": record}
    request, reply = _request(record), _reply(record)
    is_waiting = request is not None and not _ends_with_agent(request)
    response = record.get("response")
    if reply is None and is_waiting and isinstance(response, str) and not response.startswith(_NOT_PROSE):
        reply = response
    span = read_exchange(request, reply)
    span.name = name
    if reply is None and response and is_waiting:
        span.outputs = [LeftOut("failed, streamed or unreadable reply")]
    # A client sends the history again with each request; a transcript or a training example is whole.
    if reply is None and not (is_waiting and "model" in (request or ())):
        span.kind = "transcript"
    if request is None or reply is None:
        span.batch_id = label(record.get("custom_id"))
    yield span


def _request(record: dict[str, Any], depth: int = 0) -> dict[str, Any] | None:
    if any(_is_messages(decoded(record.get(key))) for key in _BODY_KEYS):
        return record
    if isinstance(record.get("input"), str) and (depth or "model" in record or _is_reply(record)):
        return record
    if "input" in record and record.get("previous_response_id"):
        return record
    if depth < 2 and (request := _request(as_object(first(record, *_REQUEST_KEYS)), depth + 1)):
        return request
    if _is_reply(record):
        return None
    # Datasets name the list as they like: `traj`, `conversation`, `history`, `items`.
    lists = [
        decoded(value) for key, value in record.items() if key not in ("tools", "functions", *_REPLY_KEYS)
    ]
    longest = max(filter(_has_speaker, lists), key=len, default=None)
    return None if longest is None else record | {"messages": longest}


def _reply(record: dict[str, Any]) -> Any:
    if _is_reply(record):
        return record
    reply = decoded(first(record, *_REPLY_KEYS, "output"))
    if isinstance(reply, dict) and not _is_reply(reply):
        reply = decoded(first(reply, "body", "message") or reply)
    return reply if _is_reply(reply) or is_message(reply) or _is_messages(reply) else None


def _is_reply(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_anthropic = value.get("type") == "message" and "stop_reason" in value
    return (
        is_anthropic
        # Even with nothing in it, it is a link in the chain of `previous_response_id`.
        or (value.get("object") == "response" and isinstance(value.get("output"), list))
        or isinstance(first(value, "choices", "candidates"), list)
        or _is_messages(value.get("output"))
    )


def _is_failed_batch_item(record: dict[str, Any]) -> bool:
    return "custom_id" in record and not record.keys().isdisjoint(("error", "result", "response"))


def _is_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def _has_speaker(value: Any) -> bool:
    """Unlike a list of tools or of expected calls."""
    return isinstance(value, list) and any(is_message(item) and not is_action(item) for item in value)


def _ends_with_agent(request: dict[str, Any]) -> bool:
    messages = decoded(first(request, *_BODY_KEYS))
    return isinstance(messages, list) and any(
        getattr(event, "role", "") == "agent" for event in read_messages(messages[-1:], "user")
    )
