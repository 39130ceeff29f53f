"""Makes one conversation of a trace's spans, in which a call may be recorded many times over."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from data_preprocessing.traces.conversation import Call, Conversation, OpenCalls, Text
from data_preprocessing.traces.span_tree import speakers_and_tools
from data_preprocessing.traces.spans import Event, LeftOut, Result, Span

Entry = Text | Call

_OBSERVATION = re.compile(r"(?:Call id: \S+\s+)?Observation:\s*")


def merge(spans: list[Span]) -> Conversation:
    speakers, runs = speakers_and_tools(spans)
    timeline = _Timeline()
    for span in speakers:
        timeline.add(span)
    entries = timeline.with_tool_runs(runs)
    left_out = timeline.left_out
    left_out.update(event.kind for run in runs for event in run.inputs if isinstance(event, LeftOut))
    models = Counter(span.model for span in speakers if span.model) or Counter(
        span.model for span in spans if span.model
    )
    return Conversation(
        max(models, key=models.__getitem__, default="unknown"), entries=entries, left_out=left_out
    )


def _keys(event: Event) -> list[Hashable]:
    """The ways to recognise another record of `event`, the surest first."""
    if isinstance(event, Text):
        return [(event.role, "".join(event.text.split()))]
    if not isinstance(event, Call):
        return [event]
    same = ("call", event.name, json.dumps(event.arguments, sort_keys=True))
    return [(*same, event.id), ("id", event.name, event.id), same] if event.id else [same]


class _Earlier:
    """Finds earlier records of events. Each is found once, so what truly happened twice stays twice."""

    def __init__(self, index: dict[Hashable, list[Event]]) -> None:
        self._index = index
        self._unseen: dict[Hashable, Iterator[Event]] = {}
        self._taken: set[int] = set()

    def take(self, keys: list[Hashable]) -> Event | None:
        for key in keys:
            if key not in self._unseen:
                self._unseen[key] = iter(list(self._index.get(key, ())))
            for event in self._unseen[key]:
                if id(event) not in self._taken:
                    self.ignore(event)
                    return event
        return None

    def ignore(self, event: Event) -> None:
        self._taken.add(id(event))


class _Timeline:
    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self._entries: list[tuple[float, Entry]] = []
        self._index: dict[Hashable, list[Event]] = defaultdict(list)
        self._open = OpenCalls()
        self._ids: dict[str, Call] = {}
        # Calls known only from a request's history, with the time by which they had run.
        self._run_by: dict[Call, float] = {}
        self._last: Span | None = None

    def add(self, span: Span) -> None:
        earlier = _Earlier({} if span.follows else self._index)
        self._read(list(self._without_echoes(span.inputs)), earlier, span.start, is_history=True)
        self._open.end_batch()
        if not self._repeats_last(span):
            acts = any(isinstance(event, Call) for event in span.outputs)
            self._read(span.outputs, _Earlier({}), span.start if acts else span.end, is_history=False)
            self._last = span

    def _repeats_last(self, span: Span) -> bool:
        """Two instrumentations of one request give spans that overlap in time and have the same reply."""
        last = self._last
        if last is None or span.start >= last.end or len(span.outputs) != len(last.outputs):
            return False
        for one, other in zip(span.outputs, last.outputs, strict=True):
            ids = {event.id for event in (one, other) if isinstance(event, Call) and event.id}
            if len(ids) > 1 or _keys(one)[-1] != _keys(other)[-1]:
                return False
        return True

    def _read(self, events: list[Event], earlier: _Earlier, time: float, is_history: bool) -> None:
        waiting, originals = OpenCalls(), {}
        for event in events:
            if isinstance(event, Result) and (copy := waiting.take(event.id, event.name)):
                if originals[copy].result is None:
                    originals[copy].result = event.content
                continue
            keys = _keys(event)
            known = earlier.take(keys)
            if known is None or (isinstance(event, Result) and not event.id):
                earlier.ignore(known := self._append(event, keys, time))
                if is_history and isinstance(known, Call):
                    self._run_by[known] = time
            if isinstance(event, Call) and isinstance(known, Call):
                originals[event] = known
                if event.result is None:
                    waiting.add(event)
            elif isinstance(event, Text) and event.role == "user":
                waiting.end_batch()

    def _append(self, event: Event, keys: list[Hashable], time: float) -> Event:
        if isinstance(event, Result):
            self._answer(event)
        elif isinstance(event, LeftOut):
            event = LeftOut(event.kind)  # An object of its own, since `_Earlier` goes by identity.
            self.left_out[event.kind] += 1
        else:
            self._entries.append((time, event))
            if isinstance(event, Call):
                self._open.add(event)
                self._ids[event.id] = event
        for key in keys:
            self._index[key].append(event)
        return event

    def _answer(self, result: Result) -> None:
        while call := self._open.take(result.id, result.name):
            if call.result is None:
                call.result = result.content
                return
        self.left_out["result without a call"] += 1

    def _without_echoes(self, events: list[Event]) -> Iterator[Event]:
        """smolagents replays a call as prose that quotes its id, and the result as a user's message."""
        echoed: list[Call] = []
        for event in events:
            if isinstance(event, Text) and event.role == "agent" and "Calling tools:" in event.text:
                ids = re.findall(r"'id': '([^']+)'", event.text)
                if echoed := [replace(self._ids[key], result=None) for key in ids if key in self._ids]:
                    yield from echoed
                    continue
            if echoed and isinstance(event, Text) and (start := _OBSERVATION.match(event.text)):
                event = Result(event.text[start.end() :], echoed[0].id)
            echoed = []
            yield event

    def with_tool_runs(self, runs: list[Span]) -> list[Entry]:
        """Give each tool span's result to its call. One whose call no model span shows is a call too."""
        unclaimed: dict[Hashable, list[Call]] = defaultdict(list)
        for _, entry in self._entries:
            if isinstance(entry, Call):
                for key in _run_keys(entry):
                    unclaimed[key].append(entry)
        claimed: set[Call] = set()
        left = [(run.start, call) for run in runs if isinstance(call := run.outputs[0], Call)]
        for rank in range(_RUN_RANKS):
            left = [(time, run) for time, run in left if not self._claim(run, time, rank, unclaimed, claimed)]
        return [entry for _, entry in heapq.merge(self._entries, left, key=lambda timed: timed[0])]

    def _claim(
        self, run: Call, time: float, rank: int, calls: dict[Hashable, list[Call]], claimed: set[Call]
    ) -> bool:
        if rank < 2 and not run.id:
            return False
        for call in calls[_run_keys(run)[rank]]:
            is_other = rank == _RUN_RANKS - 1 and call.id and run.id
            if call not in claimed and not is_other and time <= self._run_by.get(call, time):
                claimed.add(call)
                # A result in a later request is what the model really saw.
                call.result = run.result if call.result is None else call.result
                return True
        return False


_RUN_RANKS = 4


def _run_keys(call: Call) -> list[Hashable]:
    same = _keys(call)[-1]
    return [(same, call.id), ("id", call.id), same, ("name", call.name)]
