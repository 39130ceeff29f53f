"""Codex's rollouts. Their `user` messages include text that Codex adds; events hold what the person typed."""

import re
from collections.abc import Iterator

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_list, as_object, dig, label, objects
from ..conversation import Text
from ..spans.span import BOOKKEEPING, NOTICE, SUB_AGENT, Event, LeftOut, Span
from ..spans.user_text import without_context
from .bodies import tools_among
from .messages import read_messages
from .parts import is_action
from .results import unknown

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_ADDED = ("<", "# AGENTS.md instructions")
_AROUND_IMAGE = ("<image", "</image>")
_HEARTBEAT = re.compile(r"\s*<heartbeat>.*</heartbeat>\s*", re.DOTALL)
_SCHEDULED = LeftOut("scheduler's heartbeat")


def owns(line: Json, earlier: list[Json]) -> bool:
    if "payload" in line:
        return line.get("type") in _LINES or (bool(earlier) and "type" in line)
    # The first releases wrote a header, and then the items with no envelope.
    is_early = bool(earlier) and "payload" not in earlier[0]
    return _is_early_header(line) or (is_early and not line.keys().isdisjoint(("type", "record_type")))


def continues(earlier: list[Json], line: Json) -> bool:
    """A fork's own header is followed at once by its parent's."""
    is_header = line.get("type") == "session_meta" or _is_early_header(line)
    return not is_header or earlier[-1].get("type") == "session_meta"


def needed(line: Json) -> Json:
    is_bookkeeping = line.get("type") in ("compacted", "event_msg") and not _typed(
        as_object(line.get("payload"))
    )
    return line | {"payload": {}} if is_bookkeeping else line


def read(lines: list[Json]) -> Iterator[Span]:
    def payloads(kind: str) -> list[Json]:
        return [as_object(line.get("payload")) for line in lines if line.get("type") == kind]

    header = next(iter(payloads("session_meta")), lines[0])
    instructions = dig(header, "base_instructions", "text") or header.get("instructions")
    span = Span("transcript", [Text("system", label(instructions))], name=label(header.get("id")))
    typed = {without_context(text).strip() for event in payloads("event_msg") for text in _typed(event)}
    beats = {text for item in payloads("response_item") for text in _marked_as_heartbeat(item)}
    has_begun = False
    for line in lines:
        item = as_object(line.get("payload", line))
        if line.get("type") == "event_msg" and (texts := _typed(item)):
            text = "\n".join(texts)
            span.inputs.append(
                _SCHEDULED if text in beats or _HEARTBEAT.fullmatch(text) else Text("user", text)
            )
        elif line.get("type") != "response_item" and ("payload" in line or "type" not in line):
            span.inputs.append(BOOKKEEPING)
        elif item.get("type") == "agent_message":
            span.inputs.append(LeftOut("another agent's message"))
        elif marked := _marked_as_heartbeat(item):
            span.inputs += [] if marked[0].strip() in typed else [_SCHEDULED]
        elif item.get("role") in ("user", "developer", "system"):
            span.inputs += _given(item, typed, has_begun)
        elif "role" in item or is_action(item):
            span.inputs += read_messages(item, "agent")
            span.tools += tools_among([item])
            has_begun = True
        else:
            span.inputs.append(unknown(item, NOTICE))
    span.model = next((label(turn["model"]) for turn in payloads("turn_context") if "model" in turn), "")
    if "subagent" in as_object(header.get("source")):
        span.unusable = SUB_AGENT
    yield span


def _is_early_header(line: Json) -> bool:
    return {"id", "timestamp", "instructions"} <= line.keys() <= {"id", "timestamp", "instructions", "git"}


def _typed(event: Json) -> list[str]:
    if event.get("type") == "user_message":
        return [label(event.get("message"))]
    if event.get("type") == "item_completed" and dig(event, "item", "type") == "UserMessage":
        return [label(part["text"]) for part in objects(event["item"].get("content")) if "text" in part]
    return []


def _marked_as_heartbeat(item: Json) -> list[str]:
    kinds = dig(item, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    return (
        [label(part.get("text")) for part in objects(item.get("content"))]
        if kinds == ["user.heartbeat"]
        else []
    )


def _given(message: Json, typed: set[str], has_begun: bool) -> Iterator[Event]:
    """What Codex adds before the agent's first step, such as AGENTS.md, is part of the system prompt."""
    for part in as_list(message.get("content")):
        for event in read_messages({"role": message["role"], "content": [part]}, "user"):
            if not isinstance(event, Text) or (not typed and _seems_typed(event)):
                yield event
            elif without_context(event.text).strip() in typed:
                continue
            elif _HEARTBEAT.fullmatch(event.text):
                yield _SCHEDULED
            else:
                yield (
                    NOTICE
                    if has_begun or event.text.startswith(_AROUND_IMAGE)
                    else Text("system", event.text)
                )


def _seems_typed(text: Text) -> bool:
    """For a rollout that has no events."""
    return text.role == "user" and not without_context(text.text).lstrip().startswith(_ADDED)
