"""The rule that names a candidate, applied in many rounds at once. docs/analysis.md gives it in words."""

import math
from statistics import NormalDist

import numpy as np

from tracesafe.evaluation.choice.alarm_grid import Flags, Indices, Numbers
from tracesafe.evaluation.choice.budget import AlarmBudget
from tracesafe.evaluation.choice.candidates import Candidates
from tracesafe.evaluation.choice.result import FEWEST_KINDS
from tracesafe.evaluation.choice.splits import Attacks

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
