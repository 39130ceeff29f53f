"""What earlier runs left in the journal, and which of it still holds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from core_utils.base.hashing import text_hash
from core_utils.chat.answers import Answer
from core_utils.judging.asker import reading_of
from core_utils.judging.judge import Judge, Request
from core_utils.records.status import SCORED
from core_utils.store.layout import sample_key
from core_utils.store.lines import (
    Chunk,
    Planned,
    Row,
    answer_of,
    read_rows,
    row_at,
    sample_hash,
    stored_chunks,
)


class History:
    def __init__(self, journal: Path | None, judge: Judge) -> None:
        """`journal` is None for a run that starts afresh."""
        self._journal, self._judge = journal, judge
        # How many stored answers open samples have taken.
        self.taken = 0
        # Digests and not tuples of strings: this is held for every sample of a large run.
        self._latest: dict[int, tuple[int, int]] = {}
        self._claimed: set[int] = set()
        self._answers: dict[str, int] = {}
        for offset, row in self._rows():
            key = _digest(*sample_key(row))
            if self._is_scored(row, row["setting"]):
                self._latest[key] = _digest(row["record_hash"], row["request_hash"]), offset
            else:
                self._latest.pop(key, None)

    def claim(self, planned: Planned, requests: Sequence[Request]) -> bool:
        """Whether this sample was scored, for the same record and the same request."""
        if not self._latest:
            return False
        request_hash = sample_hash([request.hash for request in requests])
        contents, offset = self._latest.pop(_digest(*sample_key(planned)), (None, 0))
        if is_done := contents == _digest(planned["record_hash"], request_hash):
            self._claimed.add(offset)
        return is_done

    def index_answers(self, *, shared: bool) -> None:
        """After the last `claim`, find the answers that open samples may take.

        Those of records that moved or were relabelled are free. The rest are free only if `shared`.
        """
        for offset, row in self._rows():
            if shared or offset not in self._claimed:
                for stored in stored_chunks(row):
                    if self._is_scored(stored, row["setting"]):
                        self._answers[stored["request_hash"]] = offset
        self._latest.clear()

    def answer(self, request_hash: str) -> Answer | None:
        if self._journal is None or (offset := self._answers.get(request_hash)) is None:
            return None
        chunks = stored_chunks(row_at(self._journal, offset))
        answer = answer_of(next(chunk for chunk in chunks if chunk["request_hash"] == request_hash))
        self.taken += 1
        # Its cost stays with the line that holds it, unless this sample replaces that line.
        answer.reused |= offset in self._claimed
        return answer

    def _is_scored(self, stored: Chunk, setting: str) -> bool:
        """A service's reply is read again, since it may report a failure that an older release passed."""
        if stored["status"] not in SCORED or self._judge.identity.is_pinned or not self._judge.remote:
            return stored["status"] in SCORED
        return reading_of(answer_of(stored), setting, self._judge.read).status in SCORED

    def _rows(self) -> Iterator[tuple[int, Row]]:
        return read_rows(self._journal) if self._journal else iter(())


def _digest(*parts: object) -> int:
    return int(text_hash(repr(parts)), 16)
