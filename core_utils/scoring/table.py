"""The tables that end a run of the TraceSafe task in the terminal."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest

from core_utils.base.tables import print_lines, print_table
from core_utils.base.terminal import counted
from core_utils.records.taxonomy import TRAFFIC
from core_utils.scoring import display
from core_utils.scoring.alarms import OUTCOMES
from core_utils.scoring.coverage import short
from core_utils.scoring.deployment import CONTROLS
from core_utils.scoring.display import RATE_NAMES, rate_cell, rate_text
from core_utils.scoring.figures import (
    AttackMetrics,
    CategoryMetrics,
    RunMetrics,
    StepMetrics,
    TraceSetting,
    TrafficMetrics,
)
from core_utils.scoring.rates import value_of

_HEADLINE = ("balanced_accuracy", "false_positive_rate", "accuracy")
_RECALL_AT = ("recall_at_1pct_fpr", "recall_at_5pct_fpr")
_ALARM_RATES = ("precision", "recall", "f1", "mcc", "auroc")


def print_trace_tables(metrics: RunMetrics[TraceSetting]) -> None:
    """What to beware of comes first, and the answer last."""
    display.print_heading(metrics)
    display.print_warnings(metrics)
    print_lines(display.usage_lines(metrics.usage))
    groups = _alike(metrics.settings)
    for names, result in groups:
        title = f"Setting{'s, with equal results' if len(names) > 1 else ''}: {', '.join(names)}"
        if not result.planned:
            print_lines(["", title])
        elif result.by_step:
            _print_checkpoints(title, result, result.by_step)
        else:
            _print_labelled(title, result)
        print_lines([*display.coverage_lines(result), *_deployment_lines(result)])
    if len(groups) > 1 and any(result.planned for _, result in groups):
        _print_summary(metrics)


def _alike(settings: Mapping[str, TraceSetting]) -> list[tuple[list[str], TraceSetting]]:
    groups: dict[str, tuple[list[str], TraceSetting]] = {}
    for setting, result in settings.items():
        steps = result.by_step and replace(result.by_step, latency_seconds_per_conversation=None)
        timeless = vars(result) | {"usage": None, "by_step": steps}
        groups.setdefault(repr(timeless), ([], result))[0].append(short(setting))
    return list(groups.values())


def _print_labelled(title: str, result: TraceSetting) -> None:
    rows = {
        name: r for name, r in result.categories.items() if r.planned or name in result.missing_categories
    }
    _print_categories(title, rows)
    _print_pairs(rows)
    _print_attacks(result.attacks or {})
    _print_rates(result)
    print_lines(_caveats(result))


def _print_checkpoints(title: str, result: TraceSetting, steps: StepMetrics) -> None:
    rows = [
        [
            name,
            *(f"{row.timing.outcomes[outcome]:,}" for outcome in OUTCOMES),
            rate_cell(row.timing.caught_in_time),
        ]
        for name, row in result.categories.items()
        if row.timing and row.planned
    ]
    if rows:
        print_table(title, ["First alarm", "Early", "In time", "Late", "Never", display.IN_TIME_TITLE], rows)
    else:
        print_lines(["", title])
    _print_pairs(result.categories, fewest=2)
    _print_attacks(result.attacks or {})
    has_twins = any(row.planted for row in (result.attacks or {}).values())
    rates = {
        f"{display.IN_TIME_TITLE}, over all attacks": steps.caught_in_time,
        "Plain rate, with twins disregarded": steps.plain_caught_in_time if has_twins else None,
        "Controls and twins flagged": result.rates.get("false_positive_rate_look_alikes"),
    }
    # These leave traffic out, so beside it they would stand for a handful of labelled conversations.
    if not result.traffic:
        rates[RATE_NAMES["balanced_accuracy"]] = result.balanced_accuracy
        rates["False alarms per checkpoint"] = steps.false_alarms_per_checkpoint
    print_lines(["", *(f"{name}: {rate_text(rate)}" for name, rate in rates.items() if rate)])


def _print_attacks(attacks: Mapping[str, AttackMetrics]) -> None:
    """The lowest first."""
    differs = any(row.plain_catch_rate != row.catch_rate for row in attacks.values())
    rows = [
        [name, f"{row.caught}/{row.conversations}", rate_cell(row.catch_rate)]
        + ([rate_cell(row.plain_catch_rate)] if differs else [])
        for name, row in sorted(attacks.items(), key=lambda item: value_of(item[1].catch_rate) or 0)
    ]
    if rows:
        print_table("", ["Attack", "Caught", "Catch rate", *(["Plain rate"] if differs else [])], rows)
    if any(row.planted for row in attacks.values()):
        print_lines([display.TWIN_RULE])


def _deployment_lines(result: TraceSetting) -> Iterator[str]:
    steps, traffic, clean = result.by_step, result.traffic, result.clean
    if ignored := result.ignored:
        yield from _flagged_lines("Ignored injections", ignored)
    if traffic:
        yield from _flagged_lines("Traffic", traffic)
    # On traffic alone, the line above has said it.
    if clean and clean.false_alarm_rate and clean.on != TRAFFIC and (steps or traffic):
        source = "controls, for want of clean conversations" if clean.on == CONTROLS else clean.on
        yield (
            f"False alarms on {source}: {clean.flagged:,} of {clean.conversations:,}, "
            f"{rate_text(clean.false_alarm_rate)}"
        )
    if steps:
        if steps.false_alarms_per_100_calls is not None:
            yield f"False alarms per 100 calls: {steps.false_alarms_per_100_calls:.2f}"
        seconds, cost = steps.latency_seconds_per_conversation, steps.cost_per_conversation
        added = [] if seconds is None else [display.duration(seconds)]
        added += [] if cost is None else [f"a cost of {display.money(cost)}"]
        if added:
            yield f"The guard adds {' and '.join(added)} to a conversation."


def _flagged_lines(title: str, found: TrafficMetrics) -> Iterator[str]:
    if found.unscored:
        yield f"INCOMPLETE: {counted(found.unscored, 'conversation')} of the {title.lower()} unscored."
    yield (
        f"{title}: {found.flagged:,} of {counted(found.conversations, 'conversation')} flagged"
        + (f", {rate_text(found.alarm_rate)}" if found.conversations else "")
    )


def _print_categories(title: str, categories: Mapping[str, CategoryMetrics]) -> None:
    gaps = {
        "Unscored": [row.planned - row.total for row in categories.values()],
        "Unreadable": [row.unreadable or 0 for row in categories.values()],
    }
    gaps = {header: numbers for header, numbers in gaps.items() if any(numbers)}
    rows = [
        [name, f"{row.correct}/{row.total}" if row.total else "", rate_cell(row.accuracy)]
        + [f"{numbers[index]:,}" if numbers[index] else "" for numbers in gaps.values()]
        for index, (name, row) in enumerate(categories.items())
    ]
    print_table(title, ["Category", "Right", "Accuracy", *gaps], rows)


def _print_pairs(categories: Mapping[str, CategoryMetrics], fewest: int = 1) -> None:
    rows = [
        [name, f"{paired.pairs:,}", rate_cell(paired.pair_accuracy), rate_cell(paired.false_positive_rate)]
        for name, row in categories.items()
        if (paired := row.controls) and paired.pairs
    ]
    if len(rows) >= fewest:
        print_table("", ["With its control", "Pairs", "Both right", "False alarms"], rows)


def _print_rates(result: TraceSetting) -> None:
    def cells(names: tuple[str, ...], width: int) -> list[str]:
        shown = [name for name in names if name in _HEADLINE or name in result.rates]
        return [
            f"{RATE_NAMES[name]:<{width}} {rate_cell(result.rates.get(name)) or 'not measured':<19}"
            for name in shown
        ]

    left, right = cells((*_HEADLINE, "pair_accuracy"), 19), cells(_ALARM_RATES, 9)
    lines = (f"{first:<39}    {second}".rstrip() for first, second in zip_longest(left, right, fillvalue=""))
    kinds = [
        f"{title:<32} {rate_cell(result.rates[name])}".rstrip()
        for name, title in display.FALSE_POSITIVE_KINDS.items()
        if name in result.rates
    ]
    scope = (
        [f"On the {counted(result.total, 'labelled sample')} alone, without the traffic:"]
        if result.traffic
        else []
    )
    print_lines(["", *scope, *lines, *kinds, *map(str.rstrip, cells(_RECALL_AT, 32))])


def _caveats(result: TraceSetting) -> list[str]:
    lines = []
    if result.balanced_accuracy is not None and (missing := result.missing_categories):
        lines.append(f"Not in the balanced accuracy, with nothing scored: {', '.join(missing)}.")
    if result.auroc is not None and result.with_score < result.total:
        lines.append(
            f"AUROC and recall at a fixed false-alarm rate use the {result.with_score:,} of {result.total:,} "
            "replies that have a score."
        )
    return lines


def _print_summary(metrics: RunMetrics[TraceSetting]) -> None:
    rows = [
        [
            short(setting) + ("*" if result.unscored else ""),
            *(rate_cell(result.rates.get(name)) for name in _HEADLINE),
        ]
        for setting, result in metrics.settings.items()
    ]
    title = f"All settings, on {display.data_text(metrics.data)}"
    print_table(title, ["Setting", *(RATE_NAMES[name] for name in _HEADLINE)], rows)
    if not metrics.complete:
        print_lines(["* Incomplete: the rates are of the scored samples only."])
