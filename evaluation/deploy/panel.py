"""One guard or a pair, with their thresholds and windows: what a deployed check and its measuring share."""

from typing import NamedTuple

from core_utils.chat.answers import RequestFailed
from core_utils.chat.retry import RetryPolicy
from core_utils.judging.asker import Asker, render
from core_utils.judging.judge import Judge, Reading
from core_utils.judging.readings import reading_of, reading_of_all
from core_utils.judging.view import Checkpoints, View
from core_utils.records.status import SCORED, Status, is_alarm
from core_utils.records.types import only
from core_utils.scoring.alarm_rule import alarm_at
from core_utils.scoring.coverage import has_too_few_tokens
from tracesafe.evaluation.deploy.choice_file import GuardEntry
from tracesafe.evaluation.judges.chat_judge import ChatJudge

_SHORTENED = "Its server counted too few tokens to have read the whole prompt. Raise the server's context."


class Opinion(NamedTuple):
    """What one guard said of one view."""

    name: str
    threshold: float | None
    reading: Reading

    @property
    def alarm(self) -> bool | None:
        """None for a failure. A reply that cannot be read is an alarm, as it was for the false alarms."""
        reading = self.reading
        if reading.status is not Status.OK:
            return True if reading.status in SCORED else None
        return alarm_at(self.threshold, is_alarm(reading.status, reading.verdict) is not False, reading.score)


class Member:
    """One guard of a choice, ready to be asked."""

    def __init__(self, guard: GuardEntry, judge: Judge, policy: RetryPolicy) -> None:
        self._guard, self.judge, self.asker = guard, judge, Asker(judge, policy)

    def view(self, whole: View) -> View:
        """From a view with all that a guard may see, the one that this guard was measured on."""
        view, shown, window = whole, self.judge.shown, self._guard["window"]
        if shown is not None:
            view = view._replace(trace=only(view.trace, shown[view.setting]))
        if not (window and view.judges_last_step):
            return view
        cut = Checkpoints((), window=window).view(view, len(view.trace["trace"]))
        return cut._replace(has_gap=cut.has_gap or view.has_gap)

    def opinion(self, reading: Reading) -> Opinion:
        return Opinion(self._guard["name"], self._guard["threshold"], reading)

    def ask(self, whole: View) -> Opinion:
        """With no run to count it, a prompt that the server shortened can only be a failure."""
        view = self.view(whole)
        requests = render(self.judge, view)
        if isinstance(requests, RequestFailed):
            return self.opinion(reading_of(requests.answer, view.setting, self.judge.read))
        answers = [self.asker(request) for request in requests]
        opinion = self.opinion(reading_of_all(answers, view.setting, self.judge.read))
        is_shortened = isinstance(self.judge, ChatJudge) and any(
            answer.prompt_tokens and has_too_few_tokens(request.chars, answer.prompt_tokens)
            for request, answer in zip(requests, answers, strict=True)
        )
        if is_shortened and opinion.alarm is False:
            return self.opinion(Reading(Status.TOO_LONG, error=_SHORTENED))
        return opinion
