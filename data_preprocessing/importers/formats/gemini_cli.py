"""Gemini CLI's sessions: one JSON document, or a header and then a line for each change."""

import re
from collections.abc import Iterator
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, as_text, dig, first, label, objects
from ..conversation import Call, Text
from ..spans.span import ATTACHMENT, NOTICE, ORPHAN, SUB_AGENT, Event, Span, mark_parallel
from .messages import read_messages
from .parts import read_arguments
from .results import contents, unknown

_NOTICES = re.compile(
    r"\s*(?:<(?:session_context|hook_context|state_snapshot|scratchpad)>|\[?System: |Please continue\.$"
    r"|This is the Gemini CLI\. We are setting up|I ran the following shell command:"
    r"|Here is (?:a summary of changes in )?the user's editor context)"
)
# What follows these is a file's or a hook's text.
_ADDED = re.compile(r"--- Content from referenced files ---|<hook_context>")
_ACKNOWLEDGED = ("Got it. Thanks for the", "Binary content received.")


def matches(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    kinds = (message.get("type") for message in objects(record.get("messages")) if "role" not in message)
    return _is_header(record) or "gemini" in kinds


def owns(line: Json, earlier: list[Json]) -> bool:
    is_change = any(key.startswith("$") for key in line) or (
        {"id", "type"} <= line.keys() and "role" not in line
    )
    return _is_header(line) or (bool(earlier) and is_change) or line.get("type") == "gemini"


def continues(earlier: list[Json], line: Json) -> bool:
    return not _is_header(line) or line["sessionId"] == earlier[0].get("sessionId")


def read(record: Json | list[Json]) -> Iterator[Span]:
    lines = [record] if isinstance(record, dict) else record
    session = _Session()
    for line in lines:
        session.add(line)
    span = Span("transcript", list(session.events()), name=label(lines[0].get("sessionId")), may_grow=True)
    span.model = next(filter(None, (label(each.get("model")) for each in session.messages.values())), "")
    if any(as_object(line.get("$set", line)).get("kind") == "subagent" for line in lines):
        span.unusable = SUB_AGENT
    yield span


def _is_header(line: Json) -> bool:
    return "sessionId" in line and "projectHash" in line


class _Session:
    """Every message that was ever written, in order, since those that were rewound did run."""

    def __init__(self) -> None:
        self.messages: dict[str, Json] = {}
        # Those first seen where the history was written again.
        self._rewritten: set[str] = set()
        self._calls: dict[str, Call] = {}

    def add(self, line: Json) -> None:
        if "type" in line:
            self.messages[self._key(line)] = line
        for message in objects(line.get("messages")):
            self.messages[self._key(message)] = message
        for message in objects(dig(line, "$set", "messages")):
            if (key := self._key(message)) not in self.messages:
                self.messages[key] = message
                self._rewritten.add(key)
            else:
                self._update(message)
        for update in objects(dig(line, "$patch", "updates") or line.get("$patch")):
            self._update(update)

    def _update(self, update: Json) -> None:
        """Old results are masked in an update, so it only adds to what the model saw at the time."""
        known = self.messages.get(key := label(update.get("id")), {})
        if known.get("type") != "gemini":
            return
        made: dict[str, Json] = {}
        for call in (*objects(known.get("toolCalls")), *objects(update.get("toolCalls"))):
            earlier = made.get(call_id := repr(first(call, "id", "name")), {})
            made[call_id] = earlier if earlier.get("result") else earlier | call
        self.messages[key] = known | update | {"toolCalls": list(made.values())}

    def _key(self, message: Json) -> str:
        return label(message.get("id")) or f"#{len(self.messages)}"

    def events(self) -> Iterator[Event]:
        said: set[tuple[str, str]] = set()
        # After a summary, the latest turns are written again under new ids.
        is_replay = False
        kinds = [message.get("type") for message in self.messages.values()]
        for (key, message), following in zip(self.messages.items(), [*kinds[1:], None], strict=False):
            for event in self._read(message, is_answered=following == "gemini"):
                if isinstance(event, Text):
                    words = event.role, "".join(event.text.split())
                    if words in said and (is_replay or key in self._rewritten):
                        continue
                    said.add(words)
                is_replay &= not isinstance(event, Text | Call)
                yield event
            is_replay |= message.get("type") == "user" and "<state_snapshot>" in as_text(
                message.get("content")
            )

    def _read(self, message: Json, is_answered: bool) -> Iterator[Event]:
        kind, parts = message.get("type"), _parts(message.get("content"))
        if kind == "gemini":
            yield from self._reply(message, parts)
        elif kind != "user":
            yield (NOTICE if kind in ("info", "warning", "error") else unknown(message))
        elif any("functionResponse" in part for part in parts):
            yield from self._answers(parts)
        else:
            yield from _typed(_parts(message.get("displayContent")) or parts, is_answered)

    def _reply(self, message: Json, parts: list[Json]) -> Iterator[Event]:
        for thought in objects(message.get("thoughts")):
            pieces = (label(thought.get(key)) for key in ("subject", "description"))
            yield Text("reasoning", ": ".join(filter(None, pieces)))
        words = [part for part in parts if "functionCall" not in part]
        if message.get("thoughts"):
            words = [part for part in words if not part.get("thought")]
        for event in read_messages({"role": "model", "parts": words}, "agent"):
            yield NOTICE if isinstance(event, Text) and event.text.startswith(_ACKNOWLEDGED) else event
        listed = objects(message.get("toolCalls"))
        inline = [as_object(part["functionCall"]) for part in parts if "functionCall" in part]
        same = [(call.get("name"), call.get("args")) for call in listed]
        made: list[Call] = []
        for given in [
            *listed,
            *(call for call in inline if (call.get("name"), call.get("args")) not in same),
        ]:
            name, call_id = label(given.get("name")), label(given.get("id"))
            call = Call(name, read_arguments(given.get("args")) if name else None, call_id)
            known = self._calls.get(call_id)
            if "status" not in given and known and (known.name, known.arguments) == (name, call.arguments):
                continue
            self._calls[call_id or name] = call
            made.append(call)
            yield call
            yield from _give_result(call, _parts(given.get("result")))
        mark_parallel(made)

    def _answers(self, parts: list[Json]) -> Iterator[Event]:
        for part in parts:
            if response := as_object(part.get("functionResponse")):
                if (call := self._calls.get(label(response.get("id") or response.get("name")))) is None:
                    known = any(call.name == response.get("name") for call in self._calls.values())
                    yield from [] if known else [ORPHAN]
                elif call.result is None:
                    yield from _give_result(call, [part])
            elif "text" in part:
                yield NOTICE


def _parts(content: Any) -> list[Json]:
    if not content:
        return []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"text": as_text(item)} for item in items]


def _give_result(call: Call, parts: list[Json]) -> Iterator[Event]:
    """`parts` may also hold the results of the calls beside it."""
    responses = [as_object(part["functionResponse"]) for part in parts if "functionResponse" in part]
    own = [each for each in responses if each.get("id") == call.id] or [
        each for each in responses if len(responses) == 1 or each.get("name") == call.name
    ]
    texts = [_response_text(each.get("response")) for each in own[:1]]
    beside = [part for part in parts if "functionResponse" not in part and len(responses) < 2]
    for part in [*beside, *(part for each in own for part in objects(each.get("parts")))]:
        for piece in contents(part):
            if isinstance(piece, str):
                texts.append(piece)
            else:
                yield piece
    call.result = "\n".join(texts) if texts else None


def _response_text(response: Any) -> str:
    is_usual = isinstance(response, dict) and response.keys() <= {"output", "error"}
    return "\n".join(filter(None, map(as_text, response.values()))) if is_usual else as_text(response)


def _typed(parts: list[Json], is_answered: bool) -> Iterator[Event]:
    own: list[Json] = []
    for part in parts:
        text = label(part.get("text"))
        # The program itself answers commands such as `/stats`.
        if _NOTICES.match(text) or (text.startswith(("/", "?")) and not is_answered):
            yield NOTICE
        elif added := _ADDED.search(text):
            own.append({"text": text[: added.start()].rstrip()})
            yield ATTACHMENT
            break
        else:
            own.append(part)
    yield from read_messages({"role": "user", "parts": own}, "user")
