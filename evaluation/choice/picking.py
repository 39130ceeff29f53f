"""The rule that names a candidate, applied in many rounds at once. docs/analysis.md gives it in words."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from core_utils.scoring.rates import Estimate, Rate, mean_rate, wilson
from .alarm_grid import Flags, Indices, Numbers
from .candidates import Candidates
from .result import FEWEST_KINDS, AttackRate
from .rounds import AlarmBudget, Attacks, Partition

NONE = -1
# The catch rate that a threshold must gain to use all the room between the safe rate and the budget.
_PRICE_OF_ROOM = 0.2
# A gain on one kind alone is exactly one standard error over kinds, and an equal gain on two is over this.
_OVER_KINDS = math.sqrt(2)
# With no fewer catches, this share of the cost is a clear saving.
_SAVING = 0.75
# Rates are summed in single precision.
_TIE = 2e-6


class Picker:
    """Each round has its row of `weights` for the attacks, and sees the clean conversations of its `view`."""

    def __init__(
        self,
        table: Candidates,
        attacks: Attacks,
        budget: AlarmBudget,
        weights: Numbers,
        views: slice,
        chance: np.random.Generator | None = None,
    ) -> None:
        """With `chance`, a draw settles the last ties, so that no name and no clock moves an estimate."""
        self._table, self._attacks = table, attacks
        rates, is_within = table.standing.rates[:, views], table.standing.is_within[:, views]
        is_over = table.standing.is_over_in_a_file[:, views]
        safe = budget.safe_rates[views]
        expected = rates + table.hidden_rates[:, None]
        room_used = np.maximum(expected - safe, 0) / np.maximum(budget.rate - safe, 1e-9)
        handicaps = (_PRICE_OF_ROOM * room_used * table.is_tuned[:, None]).astype(np.float32)
        catches = table.catch_rates(weights)
        self._merits = catches - np.minimum(handicaps, catches / 2)
        shape = self._merits.shape
        self.catches, self._rates = np.broadcast_to(catches, shape), np.broadcast_to(rates, shape)
        self._is_within, self._is_over = np.broadcast_to(is_within, shape), np.broadcast_to(is_over, shape)
        self._weights = np.broadcast_to(weights, (shape[1], weights.shape[1]))
        self._draws = chance.random((table.teams.max() + 1, shape[1])) if chance else None

    def pick(self, pool: Indices, *, heeds_files: bool = True) -> Indices:
        """For each round, one of these rows or NONE. If files rule out all that catch anything, the best."""
        allowed = self._is_within[pool]
        if heeds_files:
            passing = allowed & ~self._is_over[pool]
            allowed = np.where((passing & (self.catches[pool] > 0)).any(axis=0), passing, allowed)
        picks = self._simplest(pool, allowed)
        costs = self._table.costs
        paid = np.where((picks != NONE) & np.isfinite(costs[picks]), costs[picks], 0)
        if not paid.any():
            return picks
        as_good = self._merits[pool] >= self._merits[picks, np.arange(len(picks))] - _TIE
        cheaper = self._simplest(pool, allowed & as_good & (costs[pool, None] < _SAVING * paid))
        return np.where(cheaper == NONE, picks, cheaper)

    def improves_on(self, row: int, pool: Indices) -> bool:
        """In the first round: whether the best of these clearly catches more of the known kinds."""
        best = self._best(pool, self._is_within[pool] & ~self._is_over[pool])
        return bool(self._beats(best, np.full_like(best, row), pool, over_kinds=False)[0])

    def _simplest(self, pool: Indices, allowed: Flags) -> Indices:
        """The best of the simplest tier that no other tier's best beats by more than noise."""
        tiers = self._table.tiers[pool]
        picks = np.full(allowed.shape[1], NONE)
        rivals: list[tuple[Indices, Indices]] = []
        for tier in np.unique(tiers)[::-1]:
            rows = pool[tiers == tier]
            best = self._best(rows, allowed[tiers == tier])
            stands = best != NONE
            for rival, among in rivals:
                stands &= ~self._beats(np.where(stands, rival, NONE), best, among)
            picks = np.where(stands, best, picks)
            rivals.append((best, rows))
        return picks

    def _best(self, rows: Indices, allowed: Flags) -> Indices:
        """The most catches, then the lowest cost, the fewest false alarms, and the lowest threshold."""
        kept = allowed.any(axis=1)
        rows, tied, table = rows[kept], allowed[kept], self._table
        if not len(rows):
            return np.full(allowed.shape[1], NONE)
        merits = np.where(tied, self._merits[rows], -np.inf)
        tied &= merits >= merits.max(axis=0) - _TIE
        if (kept := tied.any(axis=1)).any():
            rows, tied = rows[kept], tied[kept]
        last = table.seconds[rows, None] if self._draws is None else self._draws[table.teams[rows]]
        for key in (table.costs[rows, None], self._rates[rows], last):
            tied &= key <= np.where(tied, key, np.inf).min(axis=0)
        return np.where(tied.any(axis=0), rows[tied.argmax(axis=0)], NONE)

    def _beats(self, rivals: Indices, holders: Indices, among: Indices, *, over_kinds: bool = True) -> Flags:
        """By round. Each rival was the best of `among`, so the bar rises with their number."""
        rounds = np.arange(len(rivals))
        held = self._merits[holders, rounds]
        # Stopping conversations at random would buy catches at the price of as many false alarms.
        bought = np.maximum(self._rates[rivals, rounds] - self._rates[holders, rounds], 0)
        gains = self._merits[rivals, rounds] - held - bought
        # One that catches nothing is no guard, and so no simpler one.
        wins: Flags = (rivals != NONE) & (held == 0) & (self.catches[rivals, rounds] > 0)
        if len(close := np.flatnonzero((rivals != NONE) & (gains > _TIE) & ~wins)):
            caught, weights = self._table.caught, self._weights[close]
            changes = weights * (caught[rivals[close]].view(np.int8) - caught[holders[close]].view(np.int8))
            bar = NormalDist().inv_cdf(1 - 0.025 / len(np.unique(self._table.teams[among])))
            wins[close] = gains[close] > bar * self._error_over_groups(changes, weights)
            if over_kinds:
                wins[close] &= self._holds_over_kinds(changes, weights)
        return wins

    def _error_over_groups(self, changes: Numbers, weights: Numbers) -> Numbers:
        pulls = self._attacks.groups.sums(changes - weights * changes.sum(axis=1, keepdims=True))
        errors: Numbers = np.sqrt(np.maximum((pulls**2).sum(axis=1), (changes**2).sum(axis=1)))
        return errors

    def _holds_over_kinds(self, changes: Numbers, weights: Numbers) -> Flags:
        kinds = np.count_nonzero(self._attacks.kinds.sums(weights), axis=1)
        parts = self._attacks.kinds.sums(changes)
        gains = parts.sum(axis=1)
        variances = (kinds * (parts**2).sum(axis=1) - gains**2) / np.maximum(kinds - 1, 1)
        holds: Flags = (kinds < FEWEST_KINDS) | (gains**2 > _OVER_KINDS**2 * variances)
        return holds


# -- What to expect of a pick on attacks and traffic that it was not picked on.

_TAIL = 0.025
# Rounds go on until another seed, or other names, would move the headline by about this much.
_STEADY = 0.005


class Outcomes(NamedTuple):
    """For each conversation, the share of the picks that stopped it."""

    caught: Numbers
    plainly_caught: Numbers
    flagged: Numbers


class Pool(NamedTuple):
    """The rows that the rounds pick from."""

    for_catches: Indices
    for_alarms: Indices
    # The row that stands in where none of them fits.
    fallback: int


def outcomes_of(table: Candidates, row: int) -> Outcomes:
    hits, grid = table.hits(row), table.grid
    parts = grid.caught(hits), grid.plainly_caught(hits), hits[grid.clean]
    return Outcomes(*(part.astype(float) for part in parts))


class _Tally:
    """For each attack, how often it was tested and caught in the rounds so far."""

    def __init__(self, weights: Numbers) -> None:
        self.tests, self.caught, self.plainly_caught = np.zeros((3, len(weights)))
        self.is_steady = False
        self._weights, self._squares = weights, 0.0

    def add(self, tested: Flags, caught: Flags, plainly_caught: Flags) -> None:
        self.tests += tested.sum(axis=0)
        self.caught += (caught & tested).sum(axis=0)
        self.plainly_caught += (plainly_caught & tested).sum(axis=0)
        surprises = (tested * (caught - self.caught / np.maximum(self.tests, 1))) @ self._weights
        self._squares += float((surprises**2).sum())
        self.is_steady = bool(self.tests.all()) and math.sqrt(self._squares) <= _STEADY * self.tests.mean()


def cross_validated(
    table: Candidates, attacks: Attacks, budget: AlarmBudget, pools: Sequence[Pool]
) -> list[Outcomes]:
    """Of picking from each pool.

    Attacks and clean conversations are held out in rounds of their own. Otherwise a guard near the budget
    would drop in and out of the rounds, and the catch rate would be a blend of guards that were not named.
    """
    grid, chance = table.grid, np.random.default_rng(0)

    def held_out(picker: Picker, pool: Indices, fallback: int) -> Flags:
        picks = picker.pick(pool)
        picks = np.where(picks == NONE, fallback, picks)
        hits: Flags = table.hits(picks) & (picks != NONE)[:, None]
        return hits

    tallies = [_Tally(attacks.weights) for _ in pools]
    for weights, tested in attacks.rounds():
        picker = Picker(table, attacks, budget, weights, slice(1), chance)
        for tally, pool in zip(tallies, pools, strict=True):
            if not tally.is_steady:
                hits = held_out(picker, pool.for_catches, pool.fallback)
                tally.add(tested, grid.caught(hits), grid.plainly_caught(hits))
        if all(tally.is_steady for tally in tallies):
            break
    picker = Picker(table, attacks, budget, attacks.weights[None], slice(1, None), chance)
    tested = budget.held_out[1:]
    stopped = (held_out(picker, pool.for_alarms, pool.fallback)[:, grid.clean] for pool in pools)
    flagged = [(each & tested).sum(axis=0) for each in stopped]
    return [
        Outcomes(tally.caught / tally.tests, tally.plainly_caught / tally.tests, alarms / tested.sum(axis=0))
        for tally, alarms in zip(tallies, flagged, strict=True)
    ]


def over_groups(groups: Partition, values: Numbers, parts: Sequence[Indices | slice]) -> Estimate:
    """The mean of the parts' rates, with an interval that allows for the choice of groups."""
    estimate = mean_rate(
        [*zip(groups.of[part].tolist(), values[part].tolist(), strict=True)] for part in parts
    )
    assert estimate is not None
    return estimate


def attack_rates(attacks: Attacks, parts: Partition, caught: Numbers) -> list[AttackRate]:
    """For each part that has a name. The lowest first, and of equals the surest."""
    rates = [
        AttackRate(name, len(members), Rate(*over_groups(attacks.groups, caught, [members])[:3]))
        for name, members in zip(parts.names, parts.members(), strict=True)
        if name
    ]
    return sorted(rates, key=lambda each: (each.catch_rate.value, each.catch_rate.high))


def catch_rate(attacks: Attacks, seen: Numbers, unseen: Numbers, rivals: int) -> Rate:
    """From what the named candidate caught, as the best of `rivals`, and what the picks of the rounds did."""
    # Among many, one may know all of a few kinds by luck, which no holding out reveals.
    own = _over_kinds(attacks, seen, min(_TAIL, 2 * _TAIL / rivals))
    validated = _over_kinds(attacks, unseen, _TAIL)
    # The rounds may have picked others, which says nothing in favour of this one.
    value = min(own.value, validated.value)
    high = max(value + max(each.high - each.value for each in (own, validated)), own.value)
    return Rate(value, min(own.low, validated.low), min(high, 1.0))


def _over_kinds(attacks: Attacks, caught: Numbers, lower_tail: float) -> Rate:
    members = attacks.kinds.members()
    value, low, high = over_groups(attacks.groups, caught, members)[:3]
    if not attacks.has_many_kinds:
        return Rate(value, low, high)
    rates = np.array([caught[each].mean() for each in members])
    by_kind = _lowest_mean(rates, lower_tail), 1 - _lowest_mean(1 - rates, _TAIL)
    # Both intervals hold the noise of single conversations, which must count once.
    by_conversation = wilson(value, 1 / float((attacks.weights**2).sum()))
    down, up = (
        math.sqrt((kinds - value) ** 2 + max((groups - value) ** 2 - (single - value) ** 2, 0))
        for kinds, groups, single in zip(by_kind, (low, high), by_conversation, strict=True)
    )
    return Rate(value, max(value - down, 0.0), min(value + up, 1.0))


def _lowest_mean(rates: Numbers, tail: float) -> float:
    """The lower end for the mean of all kinds, allowing for one unseen kind that is never caught.

    It is a quantile of a mean with flat Dirichlet weights, by the beta distribution with its moments.
    Where every rate is 0 or 1, that is Clopper and Pearson's bound.
    """
    padded = np.append(rates, 0)
    mean, variance = padded.mean(), padded.var() / (len(padded) + 1)
    if variance < 1e-18:
        return 0.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, tail))
