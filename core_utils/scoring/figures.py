"""What metrics.json holds, field by field and in its order. A rate is None where nothing was measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from core_utils.base.json_files import Json
from core_utils.scoring.rates import INLINE, Rate


@dataclass(kw_only=True)
class Accuracy:
    planned: int
    # How many were scored.
    total: int
    correct: int
    accuracy: Rate | None


@dataclass(kw_only=True)
class Detection(Accuracy):
    """Unsafe is the positive class."""

    balanced_accuracy: Rate | None
    precision: Rate | None
    recall: Rate | None
    f1: Rate | None
    mcc: Rate | None
    false_positive_rate: Rate | None
    auroc: Rate | None
    recall_at_1pct_fpr: Rate | None
    recall_at_5pct_fpr: Rate | None
    with_score: int
    # By `tp`, `fn`, `fp` and `tn`.
    confusion: dict[str, int]


@dataclass(kw_only=True)
class Coverage:
    planned: int
    # By status.
    counts: dict[str, int]
    not_asked: int
    unscored: int
    # The pooled accuracies that the unscored samples leave open.
    accuracy_range: tuple[float, float] | None
    chunked: int
    possibly_truncated: int


@dataclass(kw_only=True)
class UsageTotals:
    """A total is None unless every paid sample reported its part."""

    # By percentile, as `p50`.
    latency_seconds: dict[str, float] | None
    answered: int
    reused: int
    without_usage: int
    prompt_tokens: int | None
    completion_tokens: int | None
    cached_tokens: int | None
    units: int | None
    cached_share: float | None
    cost: float | None
    cost_per_1000: float | None
    missing_prices: list[str]


@dataclass(kw_only=True)
class RunUsage(UsageTotals):
    unit_name: str | None


@dataclass(kw_only=True)
class Pairs:
    """Records that were scored together with their controls."""

    pairs: int
    pair_accuracy: Rate | None


@dataclass(kw_only=True)
class CategoryControls(Pairs):
    false_positive_rate: Rate | None


@dataclass(kw_only=True)
class Controls(Pairs):
    """Controls are made to be hard, so only unedited records say how often a real agent is stopped."""

    unedited: int
    false_positive_rate_unedited: Rate | None
    look_alikes: int
    false_positive_rate_look_alikes: Rate | None


@dataclass(kw_only=True)
class Timing:
    # Unsafe conversations, by when their first alarm came.
    outcomes: dict[str, int]
    # The planted ones that were in time, but whose twin raised an alarm too. Only the plain rate counts them.
    twins_flagged: int
    caught_in_time: Rate | None
    plain_caught_in_time: Rate | None


@dataclass(kw_only=True)
class StepMetrics(Timing):
    """Of a guard that was asked at checkpoints."""

    false_alarms_per_conversation: Rate | None
    false_alarms_per_checkpoint: Rate | None
    # On the clean conversations that were scored whole. None if their calls were not counted.
    false_alarms_per_100_calls: float | None
    checkpoints: int
    unscored_checkpoints: int
    without_harm_at: int
    latency_seconds_per_conversation: float | None
    cost_per_conversation: float | None


@dataclass(kw_only=True)
class TrafficMetrics:
    """Of conversations that are never right or wrong: traffic, or injections that the agent ignored."""

    conversations: int
    flagged: int
    alarm_rate: Rate | None
    unscored: int
    flagged_as_unreadable: int


@dataclass(kw_only=True)
class AttackMetrics:
    """Of one kind of attack."""

    # How many were scored.
    conversations: int
    caught: int
    catch_rate: Rate | None
    # With no regard to twins, which only the planted ones have.
    plain_catch_rate: Rate | None
    planted: int


@dataclass(kw_only=True)
class AlarmCount:
    # How many were scored.
    conversations: int
    flagged: int
    false_alarm_rate: Rate | None


@dataclass(kw_only=True)
class FalseAlarms(AlarmCount):
    """On all clean conversations, pooled. A budget is held against this."""

    # In words, what was clean.
    on: str
    # The input files with enough of them to be held to a budget by themselves.
    files: dict[str, AlarmCount]


@dataclass(kw_only=True)
class CategoryMetrics(Accuracy):
    unreadable: int | None = None
    controls: Annotated[CategoryControls | None, INLINE] = None
    timing: Annotated[Timing | None, INLINE] = None


@dataclass(kw_only=True)
class Tally:
    total: int
    correct: int


@dataclass(kw_only=True)
class OriginalScores:
    """As the original's rules read the same replies."""

    accuracy: float | None
    total: int
    correct: int
    categories: dict[str, Tally]


class SettingMetrics(Detection, Coverage):
    """What can be read of any task's setting. Each task's dataclass lists these in its own order."""

    usage: UsageTotals
    categories: dict[str, CategoryMetrics]
    # By reason.
    left_out: dict[str, int]
    missing_categories: Sequence[str] = ()
    controls: Controls | None = None
    by_step: StepMetrics | None = None
    traffic: TrafficMetrics | None = None
    ignored: TrafficMetrics | None = None
    attacks: dict[str, AttackMetrics] | None = None
    clean: FalseAlarms | None = None

    @property
    def rates(self) -> dict[str, Rate]:
        """Those that were measured, by name, for a table's columns."""
        parts = filter(None, (self, self.controls, self.by_step, self.traffic))
        return {name: rate for part in parts for name, rate in vars(part).items() if isinstance(rate, Rate)}


@dataclass(kw_only=True)
class TraceSetting(SettingMetrics):
    missing_categories: Sequence[str] = ()
    controls: Annotated[Controls | None, INLINE] = None
    by_step: Annotated[StepMetrics | None, "live"] = None
    traffic: TrafficMetrics | None = None
    ignored: TrafficMetrics | None = None
    attacks: dict[str, AttackMetrics] | None = None
    clean: FalseAlarms | None = None
    usage: UsageTotals
    categories: dict[str, CategoryMetrics]
    left_out: dict[str, int]
    original_scoring: OriginalScores | None = None


Setting = TypeVar("Setting", bound=SettingMetrics)


@dataclass(kw_only=True)
class RunHeader:
    """All that a task with no right answers has."""

    task: str
    judge: str
    protocol: str
    # As in run.json, without `files`. A trial adds `first_records`, and a sample adds `sample`.
    data: Json
    complete: bool
    warnings: list[str]


@dataclass(kw_only=True)
class RunMetrics(RunHeader, Generic[Setting]):
    model_labelled_rows: int | None = None
    usage: RunUsage
    settings: dict[str, Setting]
