"""The parts of the Vercel AI SDK's UI messages, where one part is a call, its state and its result."""

from collections.abc import Iterator
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, as_text, dig, first, label
from ..conversation import Call, Result
from ..spans.span import Event, LeftOut
from .parts import DENIED, UNAPPROVED, read_arguments
from .results import UNREAD, read_result

UNFINISHED = LeftOut("call that the model did not finish")
# The states `call`, `partial-call` and `result` are those of version 4.
_WAITING = ("input-available", "approval-responded", "call")
_NOT_MADE = {
    **dict.fromkeys(("input-streaming", "partial-call"), UNFINISHED),
    "approval-requested": UNAPPROVED,
    "output-denied": DENIED,
}


def owns(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    kind = label(part.get("type"))
    return (
        kind in ("step-start", "dynamic-tool", "source")
        or kind.startswith(("data-", "source-"))
        or (kind.startswith("tool-") and ("state" in part or "toolInvocation" in part))
    )


def read_part(part: Json) -> Iterator[Event]:
    kind = part["type"]
    if kind == "dynamic-tool" or kind.startswith("tool-"):
        if older := as_object(part.get("toolInvocation")):
            yield from read_invocation(older)
        else:
            name = kind.removeprefix("tool-")
            yield from read_invocation(part if kind == "dynamic-tool" else part | {"toolName": name})
    elif kind != "step-start":
        yield LeftOut("part for the screen")


def read_invocation(part: Json) -> Iterator[Event]:
    state = label(part.get("state")) or ("result" if "result" in part else "call")
    if dig(part, "approval", "approved") is False:
        state = "output-denied"
    if state in _NOT_MADE:
        yield _NOT_MADE[state]
        return
    name, given = label(part.get("toolName")), first(part, "input", "args", "rawInput")
    call = Call(name, read_arguments(given) if name else None, label(part.get("toolCallId")))
    call.is_built_in = part.get("providerExecuted") is True
    yield call
    if state == "output-error":
        yield Result(as_text(part.get("errorText")), call.id, name)
    elif state in ("output-available", "result"):
        yield from read_result(first(part, "output", "result"), call.id, name)
    elif state not in _WAITING:
        yield UNREAD


def mark_unapproved(made: list[Call], parts: list[Any]) -> None:
    """In the SDK's model messages, a call that waits for approval was made only if a result shows it."""
    for part in parts:
        if isinstance(part, dict) and part.get("type") == "tool-approval-request":
            for call in made:
                call.is_cut |= call.id == part.get("toolCallId")


def without_denied(events: list[Event]) -> list[Event]:
    """In the SDK's model messages, only a call's result says that it never ran."""
    kept: list[Event] = []
    for event in events:
        if isinstance(event, Result) and kept[-1:] == [DENIED]:
            made = (at for at in reversed(range(len(kept))) if isinstance(kept[at], Call))
            if (at := next((at for at in made if getattr(kept[at], "id", "") == event.id), None)) is not None:
                del kept[at]
        else:
            kept.append(event)
    return kept
