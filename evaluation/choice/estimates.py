"""What to expect of a pick on attacks and traffic that it was not picked on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from core_utils.scoring.intervals import Estimate, mean_rate, wilson
from core_utils.scoring.rates import Rate
from tracesafe.evaluation.choice.alarm_grid import Flags, Indices, Numbers
from tracesafe.evaluation.choice.budget import AlarmBudget
from tracesafe.evaluation.choice.candidates import Candidates
from tracesafe.evaluation.choice.picking import NONE, Picker
from tracesafe.evaluation.choice.result import AttackRate
from tracesafe.evaluation.choice.splits import Attacks, Partition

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
    if not (attacks.has_many_kinds or attacks.has_injections):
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
