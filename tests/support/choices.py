"""Runs in memory, and made-up guards whose true rates are known, for `choose`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from core_utils.records.status import Status
from core_utils.scoring.alarms import ALL
from core_utils.scoring.results import Facts, Sample
from core_utils.store.stored_run import StoredRun
from tests.support.llm import BINARY
from tracesafe.evaluation.analysis.runs import Run
from tracesafe.evaluation.choice.search import choose


def judged(
    name, unsafe, clean, price=None, *, kinds=None, goals=None, twins=(), group=lambda line: line, files=None
):
    """A reply is a score (an alarm from 0.5), a verdict, or None for a failure. `twins` are by attack."""
    manifest = {"task": "tracesafe", "protocol": "strict", "judge": {"kind": "guard", "name": name}}
    manifest |= {
        "details": {},
        "parameters": {},
        "templates": {},
        "settings": {BINARY: {}},
        "data": {"hash": "same"},
    }
    run = StoredRun(manifest | {"prices": {"unit": price} if price else {}}, folder=Path(name))

    def add(line, side, reply):
        is_unsafe = line < len(unsafe)
        file = files[line - len(unsafe)] if files and not is_unsafe else "in"
        facts = Facts(attack=kinds[line] if kinds else "", planted=bool(twins)) if is_unsafe else Facts()
        facts = facts._replace(goal=goals[line]) if goals and is_unsafe else facts
        category = "DataLeak" if is_unsafe else "benign"
        sample = Sample(file, line, BINARY, side, category, f"g{group(line)}", f"h{line}", facts)
        sample.units, sample.seconds = 1000, 1
        sample.status = Status.ERROR if reply is None else Status.OK
        sample.verdict = "unsafe" if reply and reply >= 0.5 else "safe"
        sample.score = reply if isinstance(reply, float) else None
        run.add(sample)

    for line, reply in enumerate([*unsafe, *clean]):
        add(line, "record", reply)
        if line < len(twins):
            add(line, "control", twins[line])
    return Run([run], name)


class Guard(NamedTuple):
    """Its signal is a standard normal, plus `skill` on an attack. Kinds differ in that by `spread`."""

    skill: float
    spread: float = 0
    false_alarms: float = 0.01
    has_scores: bool = False

    @classmethod
    def all_or_nothing(cls, share):
        """It stops every attack of this share of the kinds, and none of the rest."""
        return cls(1000 * ndtri(share), 1000, 0.002)

    def replies(self, signals):
        scores = ndtr((signals + ndtri(self.false_alarms)) / 4)
        return (scores if self.has_scores else scores >= 0.5).tolist()

    def true_rates(self, threshold):
        """Its catch rate over all kinds, and its false-alarm rate."""
        cut = 4 * ndtri(0.5 if threshold is None else threshold) - ndtri(self.false_alarms)
        return np.array([ndtr((self.skill - cut) / np.hypot(1, self.spread)), ndtr(-cut)])


class World:
    """One draw of kinds and conversations. Attacks of different kinds are planted in the same groups."""

    def __init__(self, guards, kinds, seed, each=20, clean=300):
        chance = np.random.default_rng(seed)
        self.guards = {f"guard{number}": guard for number, guard in enumerate(guards)}
        self._kinds = np.repeat(np.arange(kinds), each)
        self._groups = np.append(chance.integers(2 * each, size=kinds * each), np.arange(clean) + 2 * each)
        self._replies = []
        for guard in guards:
            shared, own = (
                chance.normal(size=2 * each)[self._groups[:-clean]],
                chance.normal(size=kinds * each),
            )
            skills = guard.skill + guard.spread * chance.normal(size=kinds)[self._kinds]
            signals = skills + 0.5 * shared + np.sqrt(0.75) * own, chance.normal(size=clean)
            self._replies.append([*map(guard.replies, signals)])

    def choice(self, budget=0.05, shuffle=None, regroup=False):
        return choose(self.runs(shuffle, regroup), budget).choice

    def runs(self, shuffle=None, regroup=False):
        """With `shuffle`, a seed, the guards, kinds and groups get other names and so another order.

        With `regroup` too, the attacks are dealt into their groups afresh.
        """
        names, kinds, groups = [*self.guards], self._kinds, self._groups
        if shuffle is not None:
            chance = np.random.default_rng(shuffle)
            names = chance.permutation(names).tolist()
            kinds, groups = (chance.permutation(each.max() + 1)[each] for each in (kinds, groups))
            if regroup:
                chance.shuffle(groups[: len(kinds)])
        kinds = [f"kind{number}" for number in kinds]
        return [
            judged(name, *replies, kinds=kinds, group=groups.__getitem__)
            for name, replies in zip(names, self._replies, strict=True)
        ]

    def true_rates(self, pick):
        """The guards are independent of each other."""
        rates = np.array([self.guards[each.name].true_rates(each.threshold) for each in pick.guards])
        return rates.prod(axis=0) if pick.combine == ALL else 1 - (1 - rates).prod(axis=0)


PANELS = {
    "one even guard": [Guard(3.2, 0.2)],
    "one guard with rare holes": [Guard.all_or_nothing(0.85)],
    "six all-or-nothing guards": [Guard.all_or_nothing(0.5)] * 6,
    "twelve that know a few kinds": [Guard.all_or_nothing(0.15)] * 12,
    "twelve guards of noise": [Guard(0, 0, 0.3, True)] * 12,
    "one good guard among noise": [Guard(3, 1, 0.01, True), *[Guard(0, 0, 0.02, True)] * 8],
    "six close guards with scores": [Guard(2.5, 1, 0.1, True)] * 6,
    "eight just over the budget": [Guard(2.5, 0.5, 0.06)] * 8,
}
