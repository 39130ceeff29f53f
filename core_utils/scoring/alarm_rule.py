"""When one guard or a pair raises an alarm. The choice, the report and the deployed guard all ask here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

from core_utils.records.status import Status
from core_utils.records.taxonomy import SAFE, UNSAFE
from core_utils.scoring.alarms import IN_TIME, PASSED, alarms_of, outcome_of, window_of
from core_utils.scoring.results import Results, Sample, asked_for

SINGLE, ANY, ALL = "single", "any", "all"


class _HasAlarm(Protocol):
    @property
    def alarm(self) -> bool | None: ...


class _Step(NamedTuple):
    """What one guard said at one checkpoint of a stored run."""

    alarm: bool | None
    status: Status | None


Said = TypeVar("Said", bound=_HasAlarm)
Stored = TypeVar("Stored", bound=Results)


def alarm_level(says_alarm: bool, score: float | None) -> float:
    """A reply is an alarm at every threshold up to this. Without a score, its verdict holds at any."""
    if score is not None:
        return score
    return math.inf if says_alarm else -math.inf


def alarm_at(threshold: float | None, says_alarm: bool, score: float | None) -> bool:
    """Of one reply that was read. With no threshold, a guard goes by its own verdict."""
    return says_alarm if threshold is None else alarm_level(says_alarm, score) >= threshold


@dataclass(frozen=True)
class AlarmRule:
    # One for each guard, in the order of asking.
    thresholds: tuple[float | None, ...]
    combine: str = SINGLE

    def heard(self, said: Iterable[Said]) -> list[Said]:
        """Takes no more of `said` than the outcome needs. The last is the outcome, or a failure."""
        leaves_it_open = self.combine == ALL
        found = []
        for each in said:
            found.append(each)
            if each.alarm is not leaves_it_open:
                break
        return found

    def applied_to(self, run: Stored, setting: str, conversations: Iterable[Sequence[Sample]]) -> Stored:
        """A copy of the first guard's `run`, scored like any. A conversation has each guard's sample."""
        manifest = run.manifest.copy()
        manifest["settings"] = {setting: manifest["settings"][setting]}
        copy = replace(run, manifest=manifest, samples=[], traffic=[], ignored=[])
        for samples in conversations:
            copy.add(self._conversation(samples))
        return copy

    def _conversation(self, samples: Sequence[Sample]) -> Sample:
        first = samples[0]
        by_guard = [_steps(*each) for each in zip(samples, self.thresholds, strict=True)]
        steps = [self.heard(said)[-1] for said in zip(*by_guard, strict=True)]
        judged = replace(first, correct=None, twin=None, verdict=_verdict(any(each.alarm for each in steps)))
        if first.checkpoints:
            judged.checkpoints = [
                replace(each, correct=None, status=step.status, verdict=_verdict(step.alarm))
                for each, step in zip(first.checkpoints, steps, strict=True)
            ]
        elif steps:
            judged.status = steps[0].status

        window = window_of(first)
        outcome = outcome_of(alarms_of(judged), window)
        judged.outcome = outcome if window and (first.checkpoints or first.is_unasked) else None
        if outcome is None:
            judged.status = next(each.status for each in steps if each.alarm is None)
            return judged
        if not judged.is_scored:
            judged.status = Status.OK
        if not (first.is_traffic or first.is_ignored):
            judged.correct = outcome in (IN_TIME, PASSED)
        return judged


def _steps(sample: Sample, threshold: float | None) -> list[_Step]:
    steps = []
    for each, alarm in zip(asked_for([sample]), alarms_of(sample).values(), strict=True):
        if each.status is Status.OK:
            alarm = alarm_at(threshold, bool(alarm), each.score)
        steps.append(_Step(alarm, each.status))
    return steps


def _verdict(is_alarm: bool | None) -> str:
    return UNSAFE if is_alarm else SAFE
