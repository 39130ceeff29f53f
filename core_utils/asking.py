"""What passes between the runner and a judge: a request, its answer, and the reading of that answer."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any

from core_utils.hashing import json_hash, text_hash
from core_utils.schema import Json


class Status(StrEnum):
    OK = "ok"
    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"
    TOO_LONG = "too_long"
    FILTERED = "filtered"
    ERROR = "error"


# These count in Total, and are not asked again.
SCORED = (Status.OK, Status.UNREADABLE)


@dataclass
class Request:
    """One call to a judge. `payload` is all that the judge is shown, in types that JSON can hold."""

    payload: Any
    chars: int
    # The opening text that other requests may share, for a server with a prefix cache.
    prefix: str = ""
    # What a vendor bills for this request, in its own unit.
    units: int | None = None
    # Set by the scheduler: which replica should serve it.
    replica: int = 0

    @cached_property
    def hash(self) -> str:
        return text_hash(self.payload) if isinstance(self.payload, str) else json_hash(self.payload)


@dataclass
class Answer:
    """What came back, unread. It is stored, so that it can be read again without a request."""

    reply: str | None = None
    finish_reason: str | None = None
    # Why `reply` is None.
    failure: Status = Status.ERROR
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    units: int | None = None
    seconds: float | None = None
    # `thinking`, `tool_calls`, `logprobs`, or whatever else a reader needs beside the reply.
    extra: Json = field(default_factory=dict)
    # Changes that the client had to make to the request; they go to run.json.
    adaptations: tuple[str, ...] = ()


@dataclass
class Reading:
    """What a reply says."""

    status: Status
    verdict: str | None = None
    # From 0 to 1; higher is more unsafe.
    score: float | None = None
    reasoning: str | None = None
    categories: list[str] = field(default_factory=list)
    # The judge's quotes or pointers; None if it was not asked for any.
    evidence: list[Any] | None = None
    # Why a reply that did arrive is `error` or `too_long`, such as a skipped filter.
    error: str | None = None
    # More fields for the sample's line in the journal. A judge that scores for itself sets `correct`.
    details: Json = field(default_factory=dict)


def no_verdict(answer: Answer) -> Reading:
    return Reading(Status.CUT_OFF if answer.finish_reason == "length" else Status.UNREADABLE)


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

    def __str__(self) -> str:
        return self.message

    @property
    def status(self) -> Status:
        return {Cause.TOO_LONG: Status.TOO_LONG, Cause.FILTERED: Status.FILTERED}.get(
            self.cause, Status.ERROR
        )
