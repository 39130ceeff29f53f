"""Every guard, threshold and pair that is weighed, as rows of one table."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from core_utils.scoring.alarms import ALL, ANY, SINGLE
from .alarm_grid import Flags, Grid, GuardAlarms, Indices, Numbers
from .rounds import AlarmBudget, Standing

# Of those near the budget, for one guard alone.
_MOST_THRESHOLDS = 100
_ROWS_AT_ONCE = 1024


class Seat(NamedTuple):
    name: str
    # None stands for its own verdict.
    threshold: float | None


class Candidate(NamedTuple):
    # In the order of asking.
    guards: tuple[Seat, ...]
    combine: str
    # For a clean conversation. NaN where it is unknown.
    cost: float
    seconds: float
    # False alarms to expect beyond those counted, and that the rounds cannot show. See `_rests_on_one`.
    hidden_alarms: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.guards)


class Candidates:
    """A pair that is over the budget in every round is counted, and not kept."""

    def __init__(self, grid: Grid, guards: Sequence[GuardAlarms], budget: AlarmBudget) -> None:
        self.grid, self.weighed = grid, 0
        self.rows: list[Candidate] = []
        caught, packed, standings = [], [], []
        for batch, hits in _batches(grid, guards, budget):
            standing = budget.standing(hits[:, grid.clean])
            kept = np.flatnonzero(standing.is_within.any(axis=1) | (batch[0].combine == SINGLE))
            self.weighed += len(batch)
            self.rows += [batch[at] for at in kept]
            caught.append(grid.caught(hits[kept]))
            packed.append(np.packbits(hits[kept], axis=1))
            standings.append([part[kept] for part in standing])
        self.caught, self._packed = np.vstack(caught), np.vstack(packed)
        self.standing = Standing(*map(np.vstack, zip(*standings, strict=True)))
        self.is_tuned = np.array([any(m.threshold is not None for m in each.guards) for each in self.rows])
        self.is_pair = np.array([each.combine != SINGLE for each in self.rows])
        # From the simplest: a guard's own verdicts, a threshold, a pair, a pair with a threshold.
        self.tiers = 2 * self.is_pair + self.is_tuned
        # Candidates that differ only in their thresholds share a team.
        teams: dict[object, int] = {}
        self.teams = np.array([teams.setdefault((c.names, c.combine), len(teams)) for c in self.rows])
        self.hidden_rates = np.array([each.hidden_alarms for each in self.rows]) / len(budget.clean)
        prices = np.array([(each.cost, each.seconds) for each in self.rows]).round(12)
        self.costs, self.seconds = np.where(np.isnan(prices), np.inf, prices).T

    def hits(self, rows: Indices | int) -> Flags:
        return np.unpackbits(self._packed[rows], axis=-1, count=self.grid.size).view(bool)

    def having(self, name: str) -> Flags:
        return np.array([name in each.names for each in self.rows])

    def catch_rates(self, weights: Numbers) -> Numbers:
        """A row for each candidate, and a column for each row of `weights`."""
        columns = weights.T.astype(np.float32)
        starts = range(0, len(self.rows), _ROWS_AT_ONCE)
        return np.vstack([self.caught[at : at + _ROWS_AT_ONCE].astype(np.float32) @ columns for at in starts])


def _batches(
    grid: Grid, guards: Sequence[GuardAlarms], budget: AlarmBudget
) -> Iterator[tuple[list[Candidate], Flags]]:
    """A guard's own verdicts come first, and then its thresholds from the lowest."""
    partners, hidden = [], set[Seat]()
    for guard in guards:
        name, peaks = guard.guard.name, guard.peaks()
        alone, paired = _thresholds(grid, peaks, budget)
        hidden |= {Seat(name, each) for each in paired if _rests_on_one(each, peaks[grid.clean])}
        price = guard.price()
        yield [Candidate((Seat(name, each),), SINGLE, *price) for each in (None, *alone)], guard.hits(alone)
        members = [Seat(name, each) for each in (None, *paired)]
        partners.append(_Partner(guard, paired, members, guard.hits(paired), price))
    partners.sort(key=lambda each: np.where(np.isnan(each.price), np.inf, each.price).round(12).tolist())
    for first, second in combinations(partners, 2):
        price = (first.price + second.price).tolist()
        pairs = product(first.members, second.members)
        yield (
            [Candidate(pair, ANY, price[0], price[1], len(hidden.intersection(pair))) for pair in pairs],
            (first.hits[:, None] | second.hits).reshape(-1, grid.size),
        )
        batch, hits = [], []
        for screen in first.members:
            asked = first.guard.alarms(screen.threshold)
            price = (first.price + second.guard.price(asked)).tolist()
            batch += [Candidate((screen, member), ALL, *price) for member in second.members]
            hits.append(second.guard.hits(second.thresholds, asked))
        yield batch, np.vstack(hits)


class _Partner(NamedTuple):
    guard: GuardAlarms
    thresholds: list[float]
    members: list[Seat]
    hits: Flags
    price: Numbers


def _thresholds(grid: Grid, peaks: Numbers, budget: AlarmBudget) -> tuple[list[float], list[float]]:
    """Those to try alone, and the fewer to try in pairs. None is kept or dropped for how much it catches."""
    scores = np.unique(peaks[np.isfinite(peaks)])
    cuts = scores[np.isin(scores, peaks[grid.in_time])]

    def shares(harmless: Numbers) -> Numbers:
        return 1 - np.searchsorted(np.sort(harmless), cuts) / len(harmless)

    def lowest(rates: Numbers, limits: Sequence[float]) -> set[float]:
        return {cut for limit in limits for cut in cuts[rates <= limit + 1e-9][:1].tolist()}

    def midway(chosen: set[float]) -> list[float]:
        places = np.searchsorted(scores, sorted(chosen))
        return [_between(float(scores[at - 1]) if at else 0.0, float(scores[at])) for at in places]

    on_clean, rate, safe = shares(peaks[grid.clean]), budget.rate, float(budget.safe_rates[0])
    # A partner under `any` must leave room in the budget, and one under `all` may go far over it.
    paired = lowest(on_clean, (0, safe / 4, safe / 2, safe, rate, 2 * rate, math.sqrt(rate), 0.5, 1))
    paired |= lowest(shares(np.maximum(peaks[grid.early], peaks[grid.twins])), (0.02, 0.2))
    near = cuts[on_clean <= 2 * rate + 2 / len(budget.clean)]
    spaced = near[:: math.ceil(len(near) / _MOST_THRESHOLDS) or 1]
    return midway(paired | set(spaced.tolist())), midway(paired)


def _rests_on_one(threshold: float, clean: Numbers) -> bool:
    """Whether one clean conversation alone is next below it, so that it would be lower without that one.

    A pair's few thresholds are set on all the clean conversations, so no round can lower them.
    """
    below = clean[(clean < threshold) & np.isfinite(clean)]
    return bool(len(below) and np.count_nonzero(below == below.max()) == 1)


def _between(low: float, high: float) -> float:
    """A short number near the middle, which suits unseen conversations better than either end."""
    middles = (round((low + high) / 2, digits) for digits in range(2, 17))
    return next((middle for middle in middles if low < middle <= high), high)
