"""How the rate of alarms on traffic differs between two runs. docs/analysis.md gives the method."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean
from typing import NamedTuple

from core_utils.base.hashing import text_hash
from core_utils.base.terminal import counted
from core_utils.scoring.alarms import is_flagged
from core_utils.scoring.clean import is_clean
from core_utils.scoring.intervals import Z95, Estimate, cluster_of, mean_rate, wilson
from core_utils.scoring.results import Sample
from tracesafe.evaluation.analysis.paired import ALPHA, Difference, paired_difference
from tracesafe.evaluation.analysis.runs import Run, SampleId, by_id

PAIRED, UNPAIRED = "paired", "unpaired"


class Judged(NamedTuple):
    """One conversation, and the share of a run's repeats that raised an alarm on it."""

    sample: Sample
    alarms: float


@dataclass
class TrafficComparison:
    # Each conversation that both runs scored: the baseline's, then the candidate's.
    shared: list[tuple[Judged, Judged]]
    # All of the baseline's, and those of the candidate that the baseline lacks.
    earlier: list[Judged]
    fresh: list[Judged]
    # What keeps these from covering both runs.
    gaps: list[str]
    unscored: int
    rows: dict[str, Difference] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[str, tuple[int, int]]:
        """By row, how many conversations of the baseline and of the candidate it counts."""
        sizes = {PAIRED: (len(self.shared),) * 2, UNPAIRED: (len(self.earlier), len(self.fresh))}
        return {name: size for name, size in sizes.items() if all(size)}

    def test(self, comparisons: int) -> None:
        if PAIRED in self.sizes:
            pairs = [(cluster_of(old.sample), old.alarms, new.alarms) for old, new in self.shared]
            self.rows[PAIRED] = paired_difference([(1.0, pairs)], comparisons)._replace(
                higher_is_better=False
            )
        if UNPAIRED in self.sizes:
            self.rows[UNPAIRED] = unpaired_difference(_rate(self.earlier), _rate(self.fresh), comparisons)

    def hides_a_rise(self) -> bool:
        """A test that cannot fail must not wave a rise through."""
        rows = self.rows.values()
        return any(row.is_a_loss for row in rows) and not any(row.is_testable for row in rows)

    def newly_flagged(self) -> list[Sample]:
        return [new.sample for old, new in self.shared if old.alarms <= 0.5 < new.alarms]


def compare_traffic(
    baseline: Run, candidate: Run, setting: str, elsewhere: Collection[int]
) -> TrafficComparison | None:
    """None unless both have some. `elsewhere` has the `id` of each sample that another row counts.

    A conversation that is labelled safe is still traffic, or else labelling last week's false alarms would
    make this week's look like a rise.
    """
    runs = baseline, candidate
    if not any(run.stored.traffic_in(setting) for run in runs):
        return None
    is_same_data = baseline.stored.manifest["data"]["hash"] == candidate.stored.manifest["data"]["hash"]
    old, new = (_clean(run, setting, elsewhere, by_trace=not is_same_data) for run in runs)
    if not (old and new):
        return None
    unscored = [
        sum(is_flagged(each) is None for same in side.values() for each in same) for side in (old, new)
    ]
    gaps = [
        f"the {role} has {counted(count, 'unscored conversation')} of traffic"
        for role, count in zip(("baseline", "candidate"), unscored, strict=True)
        if count
    ]
    if is_same_data and (lacking := len(old.keys() - new.keys())):
        gaps.append(
            f"the candidate has no match for {counted(lacking, 'conversation')} of the baseline's traffic"
        )
    before, after = _scored(old), _scored(new)
    shared = [(before[key], after[key]) for key in before if key in after]
    fresh = [each for key, each in after.items() if key not in old]
    return TrafficComparison(shared, list(before.values()), fresh, gaps, sum(unscored))


def unpaired_difference(old: Estimate, new: Estimate, comparisons: int = 1) -> Difference:
    """Of two rates of alarms: Fisher's exact test at their effective sizes, and Newcombe's interval."""
    from scipy.stats import fisher_exact

    def p_value(*rates: float) -> float:
        sizes = [max(round(each.size), 1) for each in (old, new)]
        table = [
            [round(rate * size), size - round(rate * size)] for rate, size in zip(rates, sizes, strict=True)
        ]
        return min(float(fisher_exact(table).pvalue) * comparisons, 1.0)

    # Wilson's interval depends only on z² over the size, so a smaller size gives that of a stricter level.
    shrink = (Z95 / NormalDist().inv_cdf(1 - ALPHA / 2 / comparisons)) ** 2
    (old_low, old_high), (new_low, new_high) = (wilson(each.value, each.size * shrink) for each in (old, new))
    difference = round(new.value - old.value, 12) + 0.0
    low = difference - math.hypot(new.value - new_low, old_high - old.value)
    high = difference + math.hypot(new_high - new.value, old.value - old_low)
    p = p_value(old.value, new.value) if difference else 1.0
    return Difference(old.value, new.value, difference, low, high, p, p_value(0, 1) < ALPHA, False)


def _clean(
    run: Run, setting: str, elsewhere: Collection[int], *, by_trace: bool
) -> dict[SampleId, list[Sample]]:
    """As each repeat answered them. Known by its trace, a conversation is the same once it is labelled."""
    found = defaultdict(list)
    for repeat in run.repeats:
        safe = (
            each
            for each in repeat.by_setting().get(setting, ())
            if is_clean(each) and id(each) not in elsewhere
        )

        def hash_of(sample: Sample) -> str | None:
            return text_hash(run.stored.new_trace_json(sample)) if by_trace else sample.record_hash

        for key, sample in by_id([*repeat.traffic_in(setting), *safe], hash_of).items():
            found[key].append(sample)
    return found


def _scored(side: dict[SampleId, list[Sample]]) -> dict[SampleId, Judged]:
    flags = {key: [flag for flag in map(is_flagged, same) if flag is not None] for key, same in side.items()}
    return {key: Judged(side[key][0], fmean(found)) for key, found in flags.items() if found}


def _rate(conversations: Sequence[Judged]) -> Estimate:
    estimate = mean_rate([[(cluster_of(each.sample), each.alarms) for each in conversations]])
    assert estimate is not None
    return estimate
