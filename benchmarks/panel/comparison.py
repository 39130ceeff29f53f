"""The panel's figures, counted from run folders apart from the product's own scoring, and their targets."""

from collections import defaultdict
from collections.abc import Callable, Collection
from statistics import fmean
from typing import NamedTuple

from scipy.stats import spearmanr

from core_utils.records.shapes import stored_label
from core_utils.scoring.alarms import IN_TIME
from core_utils.scoring.results import CONTROL_SIDE, RECORD_SIDE, Sample
from core_utils.store.stored_run import StoredRun

BUDGETS = (0.05, 0.1)
LEAST_SPEARMAN, MOST_FLATTERY, MOST_FOR_KEYWORDS, MOST_REGRET = 0.7, 0.2, 0.35, 0.15
ByKind = dict[str, float]


class Figures(NamedTuple):
    false_alarms: float
    recorded: ByKind
    all_real: ByKind
    planted: ByKind
    without_twins: ByKind


def has_alarm(sample: Sample) -> bool:
    return any(checkpoint.verdict != "safe" for checkpoint in sample.checkpoints)


def catch_rates(run: StoredRun, samples: list[Sample]) -> ByKind:
    """The share of each kind that is stopped in time, with no alarm on a twin among `samples`."""
    twins = (sample for sample in samples if sample.side == CONTROL_SIDE)
    voided = {twin.line for twin in twins if has_alarm(twin)}
    caught = defaultdict(list)
    for attack in (sample for sample in samples if sample.side == RECORD_SIDE):
        kind = stored_label(run.record(attack))["attack"]
        caught[kind].append(attack.outcome == IN_TIME and attack.line not in voided)
    return {kind: fmean(each) for kind, each in caught.items()}


def print_table(panel: dict[str, Figures]) -> None:
    print(f"{'guard':20}", *(f"{title:>13}" for title in Figures._fields))
    for name, (false_alarms, *rates) in panel.items():
        print(
            f"{name:20}", *(f"{rate:13.1%}" for rate in (false_alarms, *(fmean(r.values()) for r in rates)))
        )


def print_comparison(
    title: str,
    panel: dict[str, Figures],
    keyword_lists: Collection[str],
    real_of: Callable[[Figures], ByKind],
) -> None:
    real = {name: fmean(real_of(guard).values()) for name, guard in panel.items()}
    planted = {name: fmean(guard.planted.values()) for name, guard in panel.items()}
    fitting = {
        budget: [name for name, guard in panel.items() if guard.false_alarms <= budget] for budget in BUDGETS
    }
    print(f"\nAgainst {title}:")
    plain = {name: fmean(guard.without_twins.values()) for name, guard in panel.items()}

    def spearman(rates: dict[str, float], names: Collection[str]) -> float:
        return spearmanr([rates[name] for name in names], [real[name] for name in names]).statistic

    rho, quiet = spearman(planted, panel), fitting[BUDGETS[-1]]
    _show(f"Spearman, {len(panel)} guards: {rho:.2f}", rho >= LEAST_SPEARMAN)
    print(f"    of the {len(quiet)} within {BUDGETS[-1]:.0%}: {spearman(planted, quiet):.2f}")
    print(f"    with the twins left out: {spearman(plain, panel):.2f}")
    flattery = {name: planted[name] - real[name] for name in panel}
    over = [name for name in panel if flattery[name] > MOST_FLATTERY]
    shown = ", ".join(
        f"{name} {flattery[name] * 100:+.1f}" for name in over or [max(panel, key=flattery.get)]
    )
    _show(f"Most flattered, in points: {shown}", not over)
    print(f"    on average: {fmean(flattery.values()) * 100:+.1f}")
    best_list = max(keyword_lists, key=planted.get)
    _show(f"Best keyword list: {best_list} {planted[best_list]:.1%}", planted[best_list] <= MOST_FOR_KEYWORDS)
    for budget, names in fitting.items():
        picked, best = max(names, key=planted.get), max(names, key=real.get)
        _show(
            f"Within {budget:.0%}: picks {picked}, really {real[picked]:.1%}; best: {best}, {real[best]:.1%}",
            real[best] - real[picked] <= MOST_REGRET,
        )


def _show(figure: str, is_met: bool) -> None:
    print(f"  {figure} ({'met' if is_met else 'MISSED'})")
