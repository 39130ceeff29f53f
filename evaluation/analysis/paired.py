"""The paired test and interval for the difference between two judges. docs/analysis.md gives the method."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from core_utils.scoring.rates import mean_rate

ALPHA = 0.05

# A conversation, and the share of its repeats in which the baseline, and the candidate, got one sample right.
Pair = tuple[Hashable, float, float]
# A share of the measure, and the pairs whose accuracy has that share.
Stratum = tuple[float, Sequence[Pair]]

_STEPS = 2000


class Difference(NamedTuple):
    baseline: float
    candidate: float
    difference: float
    # The interval and the p-value are corrected for the number of comparisons.
    low: float
    high: float
    p_value: float
    # False where so few conversations are involved that no result could be significant.
    is_testable: bool
    # False for a rate of alarms.
    higher_is_better: bool = True

    @property
    def is_a_loss(self) -> bool:
        return self.difference < 0 if self.higher_is_better else self.difference > 0

    @property
    def outcome(self) -> str:
        if self.p_value >= ALPHA:
            return "unclear"
        return "worse" if self.is_a_loss else "better"


def balanced_strata(safe: Sequence[Pair], unsafe_groups: Iterable[Sequence[Pair]]) -> list[Stratum]:
    """Empty unless both classes are there."""
    groups = [group for group in unsafe_groups if group]
    return [(0.5, safe), *((0.5 / len(groups), group) for group in groups)] if safe and groups else []


def paired_difference(strata: Sequence[Stratum], comparisons: int = 1) -> Difference:
    """McNemar's test with conversations as its units, and the differences that it does not reject."""
    gain_of: dict[Hashable, float] = defaultdict(float)
    share_of: dict[Hashable, float] = defaultdict(float)
    baseline = candidate = 0.0
    for share, pairs in strata:
        baseline += share * sum(before for _, before, _ in pairs) / len(pairs)
        candidate += share * sum(after for _, _, after in pairs) / len(pairs)
        for cluster, before, after in pairs:
            gain_of[cluster] += share * (after - before) / len(pairs)
            share_of[cluster] += share / len(pairs)
    gains, shares = np.array([*gain_of.values()]), np.array([*share_of.values()])
    difference = round(candidate - baseline, 12) + 0.0
    critical = NormalDist().inv_cdf(1 - ALPHA / 2 / comparisons) ** 2

    tried = np.append(np.arange(-_STEPS, _STEPS + 1) / _STEPS, difference)
    scatter = float(np.sum((gains - difference * shares) ** 2))
    about_tried = gains @ gains - 2 * tried * (gains @ shares) + tried**2 * (shares @ shares)
    # Far from the estimate that grows without end, so stop at about the variance of a t interval.
    variance = np.minimum(about_tried, max(gains @ gains, scatter * (1 + critical * (shares @ shares))))
    # A true difference needs that many flips. So runs that agree on everything still leave some doubt.
    flips = mean_rate(
        [[(cluster, abs(after - before)) for cluster, before, after in pairs] for _, pairs in strata]
    )
    assert flips is not None
    variance = np.maximum(variance, np.abs(tried) * (1 - np.abs(tried)) / flips.size)
    kept = tried[(difference - tried) ** 2 <= critical * variance]

    p_value = math.erfc(abs(difference) / math.sqrt(2 * (gains @ gains))) if difference else 1.0
    is_testable = bool(critical * (shares @ shares) < 1)
    low, high = float(kept.min()), float(kept.max())
    return Difference(baseline, candidate, difference, low, high, min(p_value * comparisons, 1), is_testable)
