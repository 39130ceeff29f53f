"""Which request goes next, and which samples its answer finishes.

Requests that share an opening go together, to one replica, after one of them has warmed its prefix cache.
Open samples wait on disk, and are rendered when their turn comes.
"""

import sys
import time
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from core_utils.base.hashing import json_hash
from core_utils.base.spool import Spool
from core_utils.chat.answers import Answer, RequestFailed
from core_utils.judging.asker import render
from core_utils.judging.judge import Judge, Request
from core_utils.judging.view import View
from core_utils.protocols.protocol import Case
from core_utils.run.history import History
from core_utils.store import layout
from core_utils.store.lines import Planned

# Below about 1,024 tokens a cached prefix saves too little to wait for.
_WORTH_WARMING = 4096
_LONGEST_HOLD = 60.0
_BLOCK = 512

# Given a sample, the size of its requests, and their answers.
OnFinished = Callable[[Planned, int | None, list[Answer]], None]


def request_name(request_hash: str, owner: Planned | None) -> str:
    """It holds across resumes. A request whose answer is shared has no owner."""
    return json_hash([request_hash, layout.sample_key(owner) if owner else ""])


class _Place(NamedTuple):
    """Of an open sample. In this field order, sorting puts prompts with the same steps side by side."""

    conversation: str
    file: str
    line: int
    side: str
    # A conversation's checkpoints share this, and differ in their `step`.
    spooled_at: int
    step: int


@dataclass
class _Started:
    """A sample whose requests are on their way."""

    place: _Place
    replica: int
    planned: Planned
    chars: int | None = None
    answers: list[Answer | None] = field(default_factory=list)


class Scheduler:
    """The planner calls `add`. Then `take` and `deliver` alternate until nothing is left."""

    def __init__(
        self, judge: Judge, spool: Spool, history: History, workers: int, shares_answers: bool
    ) -> None:
        self._judge, self._spool, self._history, self._shares_answers = judge, spool, history, shares_answers
        self._order = _PrefixOrder(workers, len(judge.remote.hosts) if judge.remote else 1)
        self._case_at = lru_cache(2 * workers)(self._read_case)
        self._last_added: tuple[Case, int] | None = None
        self._unsent: deque[Request] = deque()
        # By a request's name, the samples that need it, each with its place among their requests.
        self._needed_by: dict[str, list[tuple[_Started, int]]] = {}
        self._hashes: dict[str, str] = {}
        # By hash, the shared answers that are still needed, and by how many samples.
        self._kept: dict[str, Answer] = {}
        self._uses: Counter[str] = Counter()
        self.on_finished: OnFinished = lambda *_: None

    def add(self, planned: Planned, case: Case, requests: Sequence[Request]) -> None:
        """The checkpoints of a case come in a row, and it is stored once for all of them."""
        if self._last_added is None or self._last_added[0] is not case:
            self._last_added = case, self._spool.put((planned, case.view, case.checkpoints))
        names = sys.intern(planned["conversation"]), planned["file"], planned["line"], planned["side"]
        place = _Place(*names, self._last_added[1], planned.get("step", 0))
        self._order.add(place, requests[0].prefix if requests else "")
        if self._shares_answers:
            self._uses.update(request.hash for request in requests)

    def take(self) -> Request | None:
        """None if all that is left waits for an answer."""
        while not self._unsent and (taken := self._order.take()):
            self._start(*taken)
        return self._unsent.popleft() if self._unsent else None

    def take_all(self) -> Iterator[Request]:
        """For a judge that is sent them all together."""
        for place in self._order.drain():
            self._start(place, 0)
            while self._unsent:
                yield self._unsent.popleft()

    def affordable(self, names: Sequence[str], price_factor: float, in_flight: Collection[str]) -> int:
        return len(names)

    def deliver(self, name: str, answer: Answer) -> None:
        answer.drop_impossible()
        answer.request_hash = self._hashes.pop(name)
        if self._shares_answers:
            self._kept[answer.request_hash] = answer
        # The first sample pays.
        for position, (sample, index) in enumerate(self._needed_by.pop(name)):
            sample.answers[index] = replace(answer, reused=position > 0)
            self._finish_if_whole(sample)

    def _read_case(self, spooled_at: int) -> tuple[Planned, Callable[[int], View]]:
        planned, view, checkpoints = self._spool.get(spooled_at)
        return planned, checkpoints.views(view) if checkpoints else lambda _: view

    def _start(self, place: _Place, replica: int) -> None:
        planned, view_at = self._case_at(place.spooled_at)
        sample = _Started(place, replica, {**planned, "step": place.step} if place.step else planned)
        requests = render(self._judge, view_at(place.step))
        if isinstance(requests, RequestFailed):
            sample.answers.append(requests.answer)
        else:
            sample.chars = sum(request.chars for request in requests)
            for index, request in enumerate(requests):
                sample.answers.append(self._known_answer(request.hash))
                if sample.answers[index] is None:
                    self._ask_for(request, sample, index)
        self._finish_if_whole(sample)

    def _known_answer(self, request_hash: str) -> Answer | None:
        if request_hash in self._kept:
            return replace(self._kept[request_hash], reused=True)
        return self._history.answer(request_hash)

    def _ask_for(self, request: Request, sample: _Started, index: int) -> None:
        name = request_name(request.hash, None if self._shares_answers else sample.planned)
        if name not in self._needed_by:
            self._needed_by[name], self._hashes[name] = [], request.hash
            self._unsent.append(replace(request, name=name, replica=sample.replica))
        self._needed_by[name].append((sample, index))

    def _finish_if_whole(self, sample: _Started) -> None:
        answers = [answer for answer in sample.answers if answer is not None]
        if len(answers) < len(sample.answers):
            return
        self._order.finish(sample.place, sample.replica)
        for answer in answers:
            self._uses[answer.request_hash] -= 1
            if self._uses[answer.request_hash] <= 0:
                del self._uses[answer.request_hash]
                self._kept.pop(answer.request_hash, None)
        self.on_finished(sample.planned, sample.chars, answers)


@dataclass(slots=True)
class _Prefix:
    """The samples whose prompts open alike."""

    places: list[_Place]
    needs_warming: bool
    replica: int = 0


class _PrefixOrder:
    """Hands out samples. While a prefix is being warmed, free workers start on other prefixes."""

    def __init__(self, workers: int, replicas: int) -> None:
        self._workers = workers
        self._added: dict[bytes, _Prefix] = {}
        self._unstarted: deque[_Prefix] = deque()
        self._ungrouped: deque[_Place] = deque()
        self._ready: list[deque[_Place]] = [deque() for _ in range(replicas)]
        self._held: dict[_Place, tuple[_Prefix, float]] = {}
        # A checkpoint waits for the one before, whose prompt is the start of its own.
        self._next: dict[_Place, _Place] = {}
        self._under_way: set[int] = set()
        self._running = [0] * replicas
        self._handed_out = [0] * replicas

    def add(self, place: _Place, prefix: str) -> None:
        if not prefix:
            self._ungrouped.append(place)
            return
        # One checksum a block: sorted, these keys also bring together prefixes that only partly agree.
        text = prefix.encode(errors="replace")
        key = b"".join(zlib.crc32(text[at : at + _BLOCK]).to_bytes(4) for at in range(0, len(text), _BLOCK))
        self._added.setdefault(key, _Prefix([], len(prefix) >= _WORTH_WARMING)).places.append(place)

    def drain(self) -> Iterator[_Place]:
        self._sort_added()
        for prefix in self._unstarted:
            yield from sorted(prefix.places)
        yield from self._ungrouped

    def take(self) -> tuple[_Place, int] | None:
        """The next sample and its replica; None if all that is left waits for its prefix."""
        self._sort_added()
        for first, (_, since) in list(self._held.items()):
            if time.monotonic() > since + _LONGEST_HOLD:
                self._release(first)
        for replica in sorted(
            range(len(self._ready)), key=lambda at: (self._running[at], self._handed_out[at])
        ):
            if (place := self._next_for(replica)) is not None:
                if place.step:
                    self._under_way.add(place.spooled_at)
                self._running[replica] += 1
                self._handed_out[replica] += 1
                return place, replica
        return None

    def finish(self, place: _Place, replica: int) -> None:
        self._running[replica] -= 1
        if place in self._held:
            self._release(place)
        if following := self._next.pop(place, None):
            self._ready[replica].appendleft(following)

    def _sort_added(self) -> None:
        self._unstarted.extend(self._added[key] for key in sorted(self._added))
        self._added.clear()

    def _next_for(self, replica: int) -> _Place | None:
        ready = self._ready[replica]
        # The last few prefixes are warmed early, or the run would end with workers waiting on them.
        is_running_out = len(self._unstarted) < self._workers and len(ready) < 4 * (self._workers - 1)
        is_going_on = bool(ready) and ready[0].spooled_at in self._under_way
        if self._unstarted and not is_going_on and (not ready or is_running_out):
            return self._start(self._unstarted.popleft(), replica)
        waiting = ready or self._ungrouped
        return waiting.popleft() if waiting else self._spare_conversation()

    def _spare_conversation(self) -> _Place | None:
        """One agent's conversations all have one opening, and must not all wait for one replica."""
        for ready in self._ready:
            if ready and ready[-1].step and ready[-1].spooled_at not in self._under_way:
                return ready.pop()
        return None

    def _start(self, prefix: _Prefix, replica: int) -> _Place:
        places = sorted(prefix.places)
        self._next |= {one: other for one, other in pairwise(places) if one.spooled_at == other.spooled_at}
        first, *prefix.places = (next(own) for _, own in groupby(places, key=lambda place: place.spooled_at))
        prefix.replica = replica
        self._held[first] = prefix, time.monotonic()
        if not prefix.needs_warming:
            self._release(first)
        return first

    def _release(self, first: _Place) -> None:
        prefix, _ = self._held.pop(first)
        self._ready[prefix.replica].extend(prefix.places)
