"""A reply that a server sent as events, unasked. It is paid for, so it is put together and used."""

import re

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, dig, listed, objects, parsed

_DATA = re.compile(r"^\ufeff?data:(.*)", re.MULTILINE)
_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")


def is_event_stream(body: object) -> bool:
    return isinstance(body, str) and bool(_DATA.search(body))


def whole_reply(stream: str) -> Json | None:
    """The body that the server would have sent in one piece. None if the stream does not reach its end."""
    events = objects([parsed(data[1]) for data in _DATA.finditer(stream)])
    if failed := [event for event in events if event.get("error")]:
        return failed[0]
    if events and dig(events[-1], "response", "status") in ("completed", "incomplete", "failed"):
        return as_object(events[-1]["response"])  # The Responses API ends with the whole of it.
    pieces = [piece for event in events for piece in objects(event.get("choices"))[:1]]
    if not (endings := [piece for piece in pieces if piece.get("finish_reason")]):
        return None
    deltas = [
        as_object(piece.get("delta") or piece.get("message")) or {"content": piece.get("text")}
        for piece in pieces
    ]
    message = {}
    for name in _TEXTS:
        if texts := [delta[name] for delta in deltas if isinstance(delta.get(name), str)]:
            message[name] = "".join(texts)
    tokens = [token for piece in pieces for token in listed(dig(piece, "logprobs", "content"))]
    choice = endings[-1] | {"message": message, "logprobs": tokens and {"content": tokens}}
    return {name: value for event in events for name, value in event.items() if value} | {"choices": [choice]}
