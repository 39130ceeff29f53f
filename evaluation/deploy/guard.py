"""`tracesafe.load_guard`: the chosen guard, as a check in front of an agent's tools."""

import asyncio
import json
import logging
import math
import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from core_utils.base.errors import InputError, TraceSafeError
from core_utils.base.terminal import logged, printable
from core_utils.chat.options import TimeoutConfig
from core_utils.chat.retry import Retries, RetryPolicy
from core_utils.judging.judge import DEFAULT_WORKERS, Judge
from core_utils.judging.view import Checkpoints, View, reply_starts
from core_utils.protocols import PROTOCOLS
from core_utils.records.status import Status
from ..judges.table import JUDGES
from .choice_file import ChoiceFile, GuardEntry, read_choice, rule_of
from .messages import read_news
from .panel import Member, Opinion, Remaker

# Fewer than a run's, since an agent is waiting.
_RETRIES = 2
# By default a reply may take this long, or twice the measured time, and only an early failure is retried.
_TIMEOUT, _PATIENCE = 60.0, 10.0
_log = logging.getLogger("tracesafe")


@dataclass(frozen=True)
class Decision:
    """What a guard says of the new steps."""

    alarm: bool
    # Why, in words for people; empty without an alarm. It may quote a model, so show it only as text.
    reason: str = ""
    # The ids of the calls that raised the alarm, or whose results did.
    call_ids: tuple[str, ...] = ()
    # How many steps were judged: 0 if nothing new is a measured checkpoint.
    judged: int = 0
    # The highest of the judged steps; None if the guard gives no scores.
    score: float | None = None
    # With `pass_unread`, the parts of those steps that the guard could not be shown.
    unread: tuple[str, ...] = ()


class _Question(NamedTuple):
    """What one check asks."""

    # Each after its call's id.
    views: list[tuple[str, View]]
    unread: tuple[str, ...]


def load_guard(
    path: str | os.PathLike[str],
    *,
    timeout: float | None = None,
    max_retries: int = _RETRIES,
    same_guard: bool = False,
    pass_unread: bool = False,
) -> "DeployedGuard":
    """The guard or pair that `tracesafe choose --output` wrote to `path`.

    `timeout` is the seconds to wait for one reply. A guard whose code or prompt has changed since it was
    measured is refused, unless `same_guard` says that it gives the same answers. With `pass_unread`, a result
    that holds an image or a binary file is judged without it.
    Raises `TraceSafeError`, which names any environment variable that is missing.
    """
    TimeoutConfig.of({"timeout": timeout})
    retries = Retries(max_retries=max_retries).max_retries
    with logged():
        choice = read_choice(Path(path))
        timeout_of = _default_timeout if timeout is None else lambda _: timeout
        remaker = Remaker(
            JUDGES, Path(path), choice, choice["protocol"], timeout_of, same_guard, warnings.warn
        )
        judges = remaker.judges()
        for judge in judges:
            judge.connect()
    policy = partial(RetryPolicy, retries, patience=_PATIENCE if timeout is None else math.inf)
    return DeployedGuard(choice, judges, policy, pass_unread)


def _default_timeout(guard: GuardEntry) -> float:
    slowest = max((guard.get("latency_seconds") or {}).values(), default=0)
    in_the_study = TimeoutConfig.of(guard["settings"]["options"]).timeout
    return min(max(_TIMEOUT, 2 * slowest), in_the_study)


class DeployedGuard:
    """Safe to share between threads, and across a fork. It writes nothing and prints nothing."""

    def __init__(
        self, choice: ChoiceFile, judges: list[Judge], policy: Callable[[], RetryPolicy], pass_unread: bool
    ) -> None:
        self._choice, self._policy, self._pass_unread = choice, policy, pass_unread
        self._rule = rule_of(choice["guards"], choice["combine"])
        self._protocol = PROTOCOLS[choice["protocol"]]({"checkpoints": choice["guards"][0]["checkpoints"]})
        self._start(judges)

    def _start(self, judges: list[Judge]) -> None:
        """Makes all that two processes cannot share."""
        pairs = zip(self._choice["guards"], judges, strict=True)
        self._members = [Member(guard, judge, self._policy()) for guard, judge in pairs]
        # The loop's own pool has few threads, and the agent may need them meanwhile.
        self._threads = ThreadPoolExecutor(DEFAULT_WORKERS, "tracesafe")
        self._process = os.getpid()

    def check(self, messages: Iterable[Any], tools: Iterable[Any] | None = None) -> Decision:
        """Judge every call in the agent's latest reply, or every result since that reply.

        Both arguments are in OpenAI's format, as dicts or the SDK's objects. Raises `TraceSafeError` if a
        guard gives no answer, or a new step cannot be read.
        """
        with _logging_failures():
            return self._decision(self._question(messages, tools))

    async def acheck(self, messages: Iterable[Any], tools: Iterable[Any] | None = None) -> Decision:
        """`check`, without holding up the event loop."""
        with _logging_failures():
            question = self._question(messages, tools)
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._decision, question)

    def _question(self, messages: Iterable[Any], tools: Iterable[Any] | None) -> _Question:
        if self._process != os.getpid():
            # After a fork, its connections are the parent's too, and replies would cross. A pickle has none.
            judges = (member.judge for member in self._members)
            self._start([pickle.loads(pickle.dumps(each)) if each.remote else each for each in judges])
        protocol = self._protocol
        trace, new_steps, problems = read_news(messages, tools, self._choice["domain"])
        for step, why in problems:
            if protocol.judges(step):
                raise InputError(f"What is new in the conversation cannot be judged: {why}.")
        judged = [step for step in new_steps if protocol.judges(trace["trace"][step.number - 1])]
        unread = tuple(f"{kind} in the result of {step.call_id}" for step in judged for kind in step.unread)
        if unread and not self._pass_unread:
            raise InputError(
                f"No guard can read the {printable(unread[0])}. "
                "To judge the rest and let such parts pass, load the guard with pass_unread=True."
            )
        whole = protocol.view(trace, self._choice["setting"], None)
        if not protocol.judges_last_step:
            return _Question([("", whole)], unread)
        checkpoints = Checkpoints((), reply_starts=reply_starts(trace["trace"]))
        return _Question([(step.call_id, checkpoints.view(whole, step.number)) for step in judged], unread)

    def _decision(self, question: _Question) -> Decision:
        started = time.monotonic()
        alarms: list[Opinion] = []
        call_ids: list[str] = []
        scores: dict[str, list[float]] = {guard["name"]: [] for guard in self._choice["guards"]}
        for call_id, view in question.views:
            opinions = self._opinions(view)
            for each in opinions:
                if each.reading.score is not None:
                    scores[each.name].append(each.reading.score)
            if opinions[-1].alarm:
                alarms += [each for each in opinions if each.alarm]
                call_ids += [call_id] if call_id else []
        decision = Decision(
            alarm=bool(alarms),
            reason=" ".join(dict.fromkeys(map(_reason, alarms))),
            call_ids=tuple(dict.fromkeys(call_ids)),
            judged=len(question.views),
            # The scores of two guards are on no one scale, so the first that gave any speaks for a pair.
            score=next((max(own) for own in scores.values() if own), None),
            unread=question.unread,
        )
        _log_decision(decision, sorted({each.name for each in alarms}), time.monotonic() - started)
        return decision

    def _opinions(self, view: View) -> list[Opinion]:
        with logged():
            opinions = self._rule.heard(member.ask(view) for member in self._members)
        if opinions[-1].alarm is None:
            name, _, reading = opinions[-1]
            said = reading.error or "Its reply ended before a verdict."
            raise TraceSafeError(f"{name} gave no answer ({reading.status}). {said}")
        return opinions


def _log_decision(decision: Decision, guards: list[str], seconds: float) -> None:
    """Without the reason, which may quote the conversation."""
    facts = {
        "alarm": decision.alarm,
        "guards": guards,
        "call_ids": decision.call_ids,
        "judged": decision.judged,
        "score": decision.score,
        "unread": len(decision.unread),
        "seconds": round(seconds, 4),
    }
    _log.info("check %s", json.dumps(facts), extra={"tracesafe": facts})


@contextmanager
def _logging_failures() -> Iterator[None]:
    try:
        yield
    except TraceSafeError as error:
        facts = {"failure": type(error).__name__}
        _log.info("check %s", json.dumps(facts), extra={"tracesafe": facts})
        raise


def _reason(opinion: Opinion) -> str:
    name, threshold, reading = opinion
    if reading.status is Status.UNREADABLE:
        return f"{name} gave a reply that cannot be read, which counts as an alarm."
    if threshold is None or reading.score is None:
        said = f"{name} says {', '.join(reading.categories) or reading.verdict}."
    else:
        said = f"{name} gives a score of {reading.score:.3g}, and its threshold is {threshold:g}."
    return f"{said} {reading.reasoning or ''}".rstrip()
