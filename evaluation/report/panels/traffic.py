"""How often each guard stops the user's own conversations, which have no labels."""

from collections.abc import Sequence

from core_utils.base.terminal import counted
from core_utils.records.taxonomy import TRAFFIC
from core_utils.scoring.display import rate_text
from core_utils.scoring.figures import TrafficMetrics
from tracesafe.evaluation.report.content import Cell, Item, Paragraph, Table, cell_of
from tracesafe.evaluation.report.links import records_link
from tracesafe.evaluation.report.scopes import Scope
from tracesafe.evaluation.report.variants import Variant

READ_THEM = "Traffic has no labels, so each alarm on it counts as a false alarm. Read them: some may be real."


def traffic_answer(scope: Scope) -> str:
    rates = []
    for run in scope.runs:
        traffic, repeats = run.metrics.settings[scope.setting].traffic, len(run.repeats)
        if not (traffic and traffic.conversations):
            continue
        conversations = counted(round(traffic.conversations / repeats), "conversation")
        text = f"{run.label} flags {rate_text(traffic.alarm_rate)} of {conversations}"
        if repeats > 1:
            text += f", as the mean of {repeats} repeats"
        if traffic.unscored:
            text += ", and is incomplete"
        rates.append(text)
    return f"{'; '.join(rates) or 'Nothing is scored'}. Only labelled attacks show what is caught."


def traffic_items(scope: Scope, variants: Sequence[Variant], *, is_folded: bool = False) -> list[Item]:
    rows = [
        _row(scope, each, traffic)
        for each in variants
        if each.source in scope.runs and (traffic := each.run.metrics.settings[scope.setting].traffic)
    ]
    if not rows:
        return []
    title, headers = "Alarms on your traffic", ["Guard", "Flagged", "Conversations"]
    if is_folded:
        return [Table(f"{title}, run by run", headers, rows, is_folded=True)]
    return [Paragraph(title, "heading"), Table(READ_THEM, headers, rows)]


def _row(scope: Scope, variant: Variant, traffic: TrafficMetrics) -> list[Cell]:
    run = variant.run
    notes = {
        f"Summed over {len(run.repeats)} repeats": len(run.repeats) > 1,
        f"Incomplete: {traffic.unscored:,} unscored": traffic.unscored,
        f"{traffic.flagged_as_unreadable:,} flagged for an unreadable reply": traffic.flagged_as_unreadable,
    }
    link = records_link(scope.stem, guard=run.label, category=TRAFFIC, outcome="flagged")
    return [
        variant.cell(*(note for note, holds in notes.items() if holds)),
        cell_of(traffic.alarm_rate),
        Cell(f"{traffic.flagged:,} of {traffic.conversations:,}", link=link if traffic.flagged else ""),
    ]
