"""Test whether a candidate run differs from a baseline run, in accuracy and in its alarms on traffic."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from core_utils.base.errors import Exit
from core_utils.base.json_files import Json
from core_utils.base.tables import print_lines, print_table
from core_utils.base.terminal import counted, markdown_table, markdown_text, note, warn
from core_utils.records.selection import Selection
from core_utils.scoring.coverage import short
from core_utils.scoring.display import data_text, percent
from core_utils.scoring.results import CONTROL_SIDE, Sample
from core_utils.store.ownership import OutputFile, Overwriting
from tracesafe.cli.parser import add_options
from tracesafe.evaluation.analysis.comparison import (
    PAIRED,
    Comparison,
    Match,
    SettingComparison,
    TrafficComparison,
    compare,
)
from tracesafe.evaluation.analysis.gates import gate_line, unconfirmed
from tracesafe.evaluation.analysis.paired import Difference
from tracesafe.evaluation.analysis.rankings import spread_text
from tracesafe.evaluation.analysis.runs import labelled, open_judge, warnings_of

_HEADERS = ("", "Pairs", "Base", "Cand.", "Change", "Finding")
_TRAFFIC_HEADERS = ("", "Conversations", *_HEADERS[2:])
_TOO_FEW = "too few: there are not enough conversations for any change to be significant."
_FLIPS_SHOWN = 8
_FLIPS = {"now_wrong": False, "now_right": True}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="a run folder, or a judge's repeats")
    parser.add_argument(
        "candidate", type=Path, metavar="CANDIDATE", help="a run on the same data, or on later logs"
    )
    parser.add_argument(
        "--settings",
        nargs="+",
        action="extend",
        default=[],
        metavar="SETTING",
        help="compare only these (default: all of the baseline's)",
    )
    parser.add_argument(
        "--fail_on_regression",
        action="store_true",
        help="exit 1 if the candidate is significantly worse anywhere, as with more alarms on traffic, "
        "or either run is incomplete",
    )
    parser.add_argument(
        "--output",
        type=Path,
        help="also write the result: as Markdown if it ends in .md, else as JSON with every flip",
    )
    add_options(parser, Overwriting)


def run(args: argparse.Namespace) -> int:
    output = args.output and OutputFile(args.output, "comparison", overwrite=args.overwrite)
    runs = labelled([open_judge(args.baseline), open_judge(args.candidate)])
    comparison = compare(runs[0], runs[1], args.settings)
    cautions = warnings_of(runs)
    cautions += [f"{unlike}." for unlike in comparison.notes]
    cautions += [f"The comparison is incomplete: {gap}." for gap in comparison.gaps]
    failures = "; ".join([*comparison.gate_failures(), *unconfirmed(comparison.candidate.repeats)])
    gaps = [gap for each in runs for gap in each.unjudged(comparison.settings)]
    gate = [gate_line("--fail_on_regression", failures, gaps)] if args.fail_on_regression else []
    _print(comparison)
    for caution in cautions:
        warn(caution)
    if output:
        if args.output.suffix.lower() in (".md", ".markdown"):
            output.write("\n".join(_as_markdown(comparison, gate, cautions)))
        else:
            output.write_json(_as_json(comparison))
        note(f"Wrote {args.output}")
    if gate:
        print_lines(["", *gate])
        return Exit.GATE_FAILED if failures else Exit.OK
    is_complete = all(
        s.is_scored for each in runs for name in comparison.settings for s in each.samples(name)
    )
    is_complete &= not any(each.traffic and each.traffic.unscored for each in comparison.settings.values())
    return Exit.OK if is_complete else Exit.INCOMPLETE


def _heading(comparison: Comparison) -> Iterator[str]:
    for role, each in (("Baseline: ", comparison.baseline), ("Candidate:", comparison.candidate)):
        yield f"{role} {each.label}" + (
            f", the mean of {len(each.repeats)} repeats" if len(each.repeats) > 1 else ""
        )
        for setting in comparison.settings:
            if setting in each.settings and (
                spread := spread_text(each.metrics.settings[setting].balanced_accuracy)
            ):
                yield f"  The repeats' balanced accuracy in {short(setting)}{spread}"
            if selection := Selection.by_setting(each.stored.manifest).get(setting):
                yield f"  In {short(setting)}, a {selection}"
    data = (data_text(each.stored.manifest["data"]) for each in (comparison.baseline, comparison.candidate))
    protocol = comparison.baseline.stored.manifest["protocol"]
    yield f"On {', and on '.join(dict.fromkeys(data))}, {protocol} protocol. Changes are in points."
    yield f"The 95% intervals are corrected for {counted(comparison.comparisons, 'comparison')}."


class _Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: list[list[str]]
    has_too_few: bool
    # Each after its title.
    lists: list[tuple[str, list[str]]]


def _tables(comparison: Comparison) -> Iterator[_Table]:
    for setting, result in comparison.settings.items():
        if result.matches or not result.traffic:
            yield _Table(
                f"Setting: {short(setting)}, {counted(len(result.matches), 'sample')} scored by both",
                _HEADERS,
                [_cells(name, f"{_pairs(result, name):,}", row) for name, row in result.rows.items()],
                not all(row.is_testable for row in result.rows.values()),
                [*_flips(result)],
            )
        if traffic := result.traffic:
            sizes = {
                name: " and ".join(f"{n:,}" for n in size[name == PAIRED :])
                for name, size in traffic.sizes.items()
            }
            flagged = [f"{each.file}:{each.line}" for each in traffic.newly_flagged()]
            yield _Table(
                f"Setting: {short(setting)}, alarms on traffic",
                _TRAFFIC_HEADERS,
                [_cells(name, sizes[name], row) for name, row in traffic.rows.items()],
                not all(row.is_testable for row in traffic.rows.values()),
                [(f"Now flagged: {counted(len(flagged), 'conversation')}", _first(flagged))]
                if traffic.shared
                else [],
            )


def _print(comparison: Comparison) -> None:
    print_lines(_heading(comparison))
    for table in _tables(comparison):
        print_table(table.title, table.headers, table.rows)
        if table.has_too_few:
            print_lines([_TOO_FEW])
        for title, lines in table.lists:
            print_lines([title, *(f"  {line}" for line in lines)])


def _as_markdown(comparison: Comparison, gate: Sequence[str], cautions: Sequence[str]) -> Iterator[str]:
    def listed(lines: Sequence[str]) -> list[str]:
        return [*(f"- {markdown_text(line.strip())}" for line in lines), ""]

    def folded(title: str, lines: Sequence[str]) -> list[str]:
        return [f"<details><summary>{title}</summary>", "", *listed(lines), "</details>", ""] if lines else []

    yield from ("### TraceSafe comparison", "", *(f"**{markdown_text(line)}**\n" for line in gate))
    yield from listed([*_heading(comparison)])
    for table in _tables(comparison):
        yield from (f"#### {markdown_text(table.title)}", "")
        yield from (*markdown_table(table.headers, table.rows), "")
        if table.has_too_few:
            yield from (_TOO_FEW, "")
        for title, lines in table.lists:
            yield from folded(title, lines)
    if cautions:
        yield from ("#### Warnings", "", *listed(cautions))


def _pairs(result: SettingComparison, name: str) -> int:
    return sum(len(pairs) for _, pairs in result.strata[name])


def _cells(name: str, size: str, row: Difference) -> list[str]:
    change = f"{100 * row.difference:+6.1f} [{100 * row.low:+.1f}, {100 * row.high:+.1f}]"
    finding = row.outcome if row.is_testable else "too few"
    finding = {"worse": "WORSE", "unclear": ""}.get(finding, finding)
    return [
        name,
        size,
        percent(row.baseline),
        percent(row.candidate),
        change.replace("100.0", "100"),
        finding,
    ]


def _flips(result: SettingComparison) -> Iterator[tuple[str, list[str]]]:
    for name, to_right in _FLIPS.items():
        flips = result.flipped(to_right=to_right)
        title = f"{name.replace('_', ' ').capitalize()}: {counted(len(flips), 'sample')}"
        yield title, _first([*map(_flip_text, flips)])


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _FLIPS_SHOWN
    return lines[:_FLIPS_SHOWN] + ([f"and {more:,} more, which --output lists in JSON"] if more > 0 else [])


def _flip_text(match: Match) -> str:
    sample = match.new[0]
    side = " (control)" if sample.side == CONTROL_SIDE else ""
    return f"{sample.file}:{sample.line}{side}: {' -> '.join(_said(each) or 'no verdict' for each in match)}"


def _said(repeats: Sequence[Sample]) -> str | None:
    """The commonest verdict, or where its alarm was timed, outcome."""
    return Counter(sample.outcome or sample.verdict for sample in repeats).most_common(1)[0][0]


def _as_json(comparison: Comparison) -> Json:
    return {
        "baseline": comparison.baseline.label,
        "candidate": comparison.candidate.label,
        "repeats": [len(comparison.baseline.repeats), len(comparison.candidate.repeats)],
        "comparisons": comparison.comparisons,
        "notes": comparison.notes,
        "gate_failures": list(comparison.gate_failures()),
        "settings": {setting: _setting_json(result) for setting, result in comparison.settings.items()},
    }


def _setting_json(result: SettingComparison) -> Json:
    rows = {name: {"pairs": _pairs(result, name), **_row_json(row)} for name, row in result.rows.items()}
    flips = {
        name: [
            {key: getattr(new[0], key) for key in ("file", "line", "side")}
            | {"mutator": new[0].record_category, "baseline": _said(old), "candidate": _said(new)}
            for old, new in result.flipped(to_right=to_right)
        ]
        for name, to_right in _FLIPS.items()
    }
    return {"rows": rows, **flips, "traffic": result.traffic and _traffic_json(result.traffic)}


def _traffic_json(traffic: TrafficComparison) -> Json:
    return {
        "rows": {
            name: {"conversations": traffic.sizes[name], **_row_json(row)}
            for name, row in traffic.rows.items()
        },
        "now_flagged": [{"file": each.file, "line": each.line} for each in traffic.newly_flagged()],
    }


def _row_json(row: Difference) -> Json:
    figures = ("baseline", "candidate", "difference", "p_value", "outcome")
    return {key: getattr(row, key) for key in figures} | {"ci95": [row.low, row.high]}
