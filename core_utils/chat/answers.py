"""What one attempt at a request gives: an answer, or a failure and its cause."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from core_utils.base.json_files import Json
from core_utils.records.status import Status, Usage


@dataclass
class Answer(Usage):
    """What came back, unread. It is stored, so that it can be read again without a request."""

    reply: str | None = None
    finish_reason: str | None = None
    # Why `reply` is None.
    failure: Status = Status.ERROR
    error: str | None = None
    # The same request would fail in the same way.
    recurs: bool = False
    # `thinking`, `tool_calls`, `logprobs`, or whatever else a reader needs beside the reply.
    extra: Json = field(default_factory=dict)
    # The model that the reply says it came from.
    model: str | None = None
    # Changes that the client had to make to the request; they go to run.json.
    adaptations: tuple[str, ...] = ()
    # Set by a run: the hash of the request, and whether another sample paid for the answer.
    request_hash: str = ""
    reused: bool = False
    # False once it has been read back from a journal.
    is_fresh: bool = True

    @property
    def is_cut(self) -> bool:
        """Whether the reply is known to have been broken off, by its budget, a filter or a fault."""
        return broken_off_by(self.finish_reason) is not None


class Cause(Enum):
    """Why an attempt failed. The first three are tried again."""

    TRANSIENT = auto()
    THROTTLED = auto()
    UNREACHABLE = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    REJECTED = auto()


class RequestFailed(Exception):
    """One request failed. The message is stored and shown, so it must hold no key."""

    def __init__(self, cause: Cause, message: str, retry_after: float | None = None) -> None:
        super().__init__(cause, message, retry_after)
        self.cause, self.message, self.retry_after = cause, message, retry_after
        # What came with a reply that failed: its usage, which is billed all the same, and any text.
        self.remains = Answer()

    def __str__(self) -> str:
        return self.message

    @property
    def answer(self) -> Answer:
        return replace(
            self.remains, failure=self.status, error=self.message, recurs=self.cause is Cause.REJECTED
        )

    @property
    def status(self) -> Status:
        return {Cause.TOO_LONG: Status.TOO_LONG, Cause.FILTERED: Status.FILTERED}.get(
            self.cause, Status.ERROR
        )


_NORMAL = re.compile(
    r"stop(_sequence)?|end(_turn)?|eos(_token)?|completed?|tool_(calls|use)|function_call", re.IGNORECASE
)
# The first that matches counts.
_BROKEN_OFF = {
    Status.TOO_LONG: re.compile(r"context", re.IGNORECASE),
    Status.CUT_OFF: re.compile(r"length|max_?(\w+_)?tokens", re.IGNORECASE),
    Status.FILTERED: re.compile(
        r"filter|sensitive|safety|refusal|recitation|prohibited|block|spii|guardrail|moderat|toxic", re.I
    ),
    Status.ERROR: re.compile(r"error|abort|fail|cancel|resource|time_?out|overload", re.IGNORECASE),
}


def is_normal(finish_reason: str | None) -> bool:
    """Whether the model is known to have said all that it meant to."""
    return bool(_NORMAL.fullmatch(finish_reason or ""))


def broken_off_by(finish_reason: str | None) -> Status | None:
    """None for a normal ending, and for one that is not known."""
    return next((status for status, words in _BROKEN_OFF.items() if words.search(finish_reason or "")), None)
