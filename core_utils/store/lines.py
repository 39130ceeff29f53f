"""The lines of plan.jsonl and samples.jsonl. docs/run-folder.md says what each field means."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict, cast

from msgspec import Meta

from core_utils.base.errors import InputError
from core_utils.base.journal import read_journal
from core_utils.base.json_files import Json
from core_utils.base.stored_types import Count, Number, Share, damaged_field
from core_utils.protocols.protocol import Case
from core_utils.records.status import SCORED, Status
from core_utils.records.taxonomy import TRAFFIC
from core_utils.records.types import LogSource
from core_utils.scoring.facts import Facts, StageFacts
from core_utils.store.record_store import entry_at

# In seconds since 1970. Every platform can write a date up to it.
_Time = Annotated[int, Meta(ge=0, lt=2**34)]


class Planned(TypedDict):
    """What names a sample, in both files."""

    file: str
    line: Count
    setting: str
    side: str
    # The record's category, or `traffic`.
    mutator: str
    record_hash: str
    conversation: str
    # The checkpoint, where a trace is not judged whole.
    step: NotRequired[Count]


class PlanLine(Planned):
    left_out: NotRequired[str]
    source: NotRequired[LogSource]
    facts: Json


class StoredAnswer(TypedDict):
    reply: str | None
    finish_reason: str | None
    error: str | None
    prompt_tokens: Count | None
    completion_tokens: Count | None
    cached_tokens: Count | None
    units: Count | None
    seconds: Number | None
    price_factor: NotRequired[Number]
    model: NotRequired[str]
    extra: NotRequired[Json]


class Chunk(StoredAnswer):
    """One request of a sample."""

    request_hash: str
    status: Status
    verdict: str | None
    reused: NotRequired[bool]


class _Marks(TypedDict, total=False):
    """What the tasks measure beside `correct`."""

    place: str | None
    token_f1: Share | None
    quotes: Count
    not_in_text: Count
    problem: str


class Grade(TypedDict, total=False):
    correct: bool | None
    marks: Json


class Row(Planned, Chunk, Grade):
    """A finished sample, with the answer of its deciding request."""

    prompt_chars: Count | None
    score: Number | None
    reasoning: str | None
    categories: list[str]
    evidence: list[Any] | None
    time: _Time
    chunks: NotRequired[list[Chunk]]


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    for offset, row in read_journal(path):
        if field := damaged_field(row, Row) or _impossible_field(cast(Row, row)):
            raise _damage(path, offset, field, "Delete that line and run again.")
        yield offset, cast(Row, row)


def _impossible_field(row: Row) -> str | None:
    if row.get("correct") and row["status"] not in SCORED:
        return "correct"
    return "marks" if damaged_field(row.get("marks", {}), _Marks) else None


def _damage(path: Path, offset: int, field: str, cure: str) -> InputError:
    return InputError(f"{path}, line {line_numbers(path)[offset]} is damaged in its field {field}. {cure}")


def line_numbers(path: Path) -> dict[int, int]:
    """By the byte offset at which each line starts."""
    with path.open("rb") as file:
        return {start: number for number, start in enumerate(accumulate(map(len, file), initial=0), 1)}


def row_at(path: Path, offset: int) -> Row:
    return cast(Row, entry_at(path, offset))


def read_plan(path: Path) -> Iterator[PlanLine]:
    for offset, line in read_journal(path):
        field = damaged_field(line, PlanLine)
        # As a plain tuple, since a `Facts` would pass for what it is.
        if not field and damaged_field(_as_tuple(facts_from(line["facts"])), Facts):
            field = "facts"
        if field:
            raise _damage(path, offset, field, "Repeat the run's command to mend it.")
        yield cast(PlanLine, line)


def _as_tuple(facts: Facts) -> tuple[object, ...]:
    return (*facts[:-1], tuple(facts.stage))


def stored_facts(case: Case) -> Json:
    """Those that are not their defaults, in one flat object."""
    facts = case.facts._replace(stage=StageFacts())
    known = {
        name: value
        for part in (facts, case.facts.stage)
        for name, value in part._asdict().items()
        if value != part._field_defaults[name]
    }
    return known | ({TRAFFIC: True} if case.category is None else {})


def facts_from(stored: Json) -> Facts:
    own, stage = (
        {name: stored[name] for name in kind._fields if name in stored} for kind in (Facts, StageFacts)
    )
    return Facts(**own)._replace(stage=StageFacts(**stage))
