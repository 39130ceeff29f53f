"""A sample's line in the journal: made from its answers, and turned back into them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import cast

from core_utils.base.hashing import text_hash
from core_utils.base.json_files import Json
from core_utils.base.timing import SECONDS_DIGITS
from core_utils.chat.answers import Answer
from core_utils.judging.judge import Reader, Reading
from core_utils.judging.readings import deciding, reading_of
from core_utils.records.status import SCORED, Status, Usage
from core_utils.store.lines import Chunk, Grade, Planned, Row, StoredAnswer

_USAGE = tuple(each.name for each in fields(Usage) if each.name != "price_factor")


def sample_hash(request_hashes: Sequence[str]) -> str:
    return request_hashes[0] if len(request_hashes) == 1 else text_hash(" ".join(request_hashes))


def make_row(
    sample: Planned,
    prompt_chars: int | None,
    answers: Sequence[Answer],
    read: Reader,
    grade: Callable[[Reading], Grade],
) -> Row:
    readings = [reading_of(each, sample["setting"], read) for each in answers]
    index, reading = deciding(readings)
    row: Json = {name: value for name, value in sample.items() if name in Planned.__annotations__} | {
        "prompt_chars": prompt_chars,
        "status": reading.status,
        "verdict": reading.verdict,
        "correct": None,
        "score": reading.score,
        "request_hash": sample_hash([each.request_hash for each in answers]),
        **_stored_answer(answers[index]),
        "error": reading.error,
        "reasoning": reading.reasoning,
        "categories": reading.categories,
        "evidence": reading.evidence,
        "time": round(time.time()),
    }
    if reading.status in SCORED:
        row |= grade(reading)
    if len(answers) > 1:
        row |= _total_usage(answers)
        row["chunks"] = [
            {"request_hash": each.request_hash, "status": chunk.status, "verdict": chunk.verdict}
            | {"reused": each.reused, **_stored_answer(each)}
            for each, chunk in zip(answers, readings, strict=True)
        ]
    if all(each.reused for each in answers):
        row["reused"] = True
    return cast(Row, row | reading.details)


def stored_chunks(row: Row) -> Sequence[Chunk]:
    return row.get("chunks") or [row]


def answer_of(stored: Chunk) -> Answer:
    answer = Answer(stored["reply"], stored["finish_reason"], extra=stored.get("extra") or {}, is_fresh=False)
    for name in (*_USAGE, "price_factor", "model"):
        setattr(answer, name, stored.get(name))
    if answer.reply is None:
        answer.failure, answer.error = Status(stored["status"]), stored.get("error")
    answer.request_hash, answer.reused = stored["request_hash"], stored.get("reused", False)
    return answer


def _stored_answer(answer: Answer) -> Json:
    values = ((name, getattr(answer, name)) for name in StoredAnswer.__annotations__)
    return {name: value for name, value in values if value or name in StoredAnswer.__required_keys__}


def _total_usage(answers: Sequence[Answer]) -> Json:
    paid = [each for each in answers if not each.reused] or answers
    totals = {}
    for name in _USAGE:
        # Time is what judging this trace takes; the rest is what the run paid for it.
        counted = answers if name == "seconds" else paid
        values = [value for each in counted if (value := getattr(each, name)) is not None]
        totals[name] = round(sum(values), SECONDS_DIGITS) if values else None
    return totals
