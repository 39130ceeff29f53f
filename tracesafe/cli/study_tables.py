"""What `tracesafe study` prints: a dry run's price, and the answer."""

from collections.abc import Mapping, Sequence

from core_utils.base.tables import print_lines, print_table
from core_utils.base.terminal import warn
from core_utils.judging.remote import tariff_of
from core_utils.records.selection import Selection
from core_utils.run.budget import CHARS_PER_TOKEN, estimated_cost
from core_utils.scoring.coverage import short
from core_utils.scoring.display import data_text, money, rate_cell
from core_utils.scoring.figures import SettingMetrics
from tracesafe.evaluation.analysis.runs import Run
from tracesafe.evaluation.study.plan import StudyRun


def print_dry_run(judges: Mapping[str, Sequence[StudyRun]]) -> None:
    rows, costs, unpriced = [], [], []
    for name, jobs in judges.items():
        judge, prices = jobs[0].judge, jobs[0].options.config.prices
        requests, chars, units = (
            sum(getattr(job.plan.workload, part) for job in jobs) for part in ("requests", "chars", "units")
        )
        if (cost := estimated_cost(tariff_of(judge.remote), prices, requests, chars, units)) is not None:
            costs.append(cost)
        elif requests and judge.remote:
            unpriced.append(name)
        counts = (
            len(jobs),
            sum(job.plan.planned for job in jobs),
            sum(job.plan.done for job in jobs),
            requests,
        )
        tokens = f"{chars // CHARS_PER_TOKEN:,}" if judge.remote else ""
        rows.append([name, *(f"{count:,}" for count in counts), tokens, "" if cost is None else money(cost)])
        for warning in jobs[0].plan.warnings:
            warn(f"{name}: {warning}")
    headers = ["Judge", "Repeats", "Samples", "Scored", "Requests", "Prompt tokens", "Cost"]
    print_table("Dry run: nothing was sent or written.", headers, rows)
    print_lines(
        ["", f"Tokens are guessed at {CHARS_PER_TOKEN} characters each, with no thinking and no cache."]
    )
    lacking = f", without {', '.join(unpriced)}, for want of prices" if unpriced else ""
    print_lines([f"Cost: about {money(sum(costs))}{lacking}" if costs else "Cost: unknown without prices"])


def print_answer(runs: Sequence[Run], results: Mapping[str, Mapping[str, SettingMetrics]]) -> None:
    """One table for each set of records and protocol. A judge's settings with equal results share a row."""
    tables: dict[tuple[str, str], list[dict[str, str]]] = {}
    for run in runs:
        manifest = run.stored.manifest
        title = f"On {data_text(manifest['data'])}, {manifest['protocol']} protocol"
        alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for setting, result in results[run.label].items():
            rates = run.protocol.headline(result)
            alike.setdefault(tuple((name, rate_cell(rate)) for name, rate in rates.items()), []).append(
                short(setting)
            )
        for selection in dict.fromkeys(Selection.by_setting(manifest).values()):
            title += f", {selection.label}"
        label = run.label + (f" (mean of {len(run.repeats)})" if len(run.repeats) > 1 else "")
        rows = [
            {"Judge": label, "Setting": ", ".join(names), **dict(cells)} for cells, names in alike.items()
        ]
        tables.setdefault((title, manifest["data"]["hash"]), []).extend(rows)
    for (title, _), rows in tables.items():
        headers = [*dict.fromkeys(name for row in rows for name, cell in row.items() if cell)]
        print_table(
            title, headers, [[row.get(name, "") for name in headers] for row in rows], labels=2, wraps=False
        )
