"""The map of guards against attacks, as exported tables."""

from collections.abc import Iterator

from core_utils.base.json_files import Json
from core_utils.scoring.display import TWIN_RULE, percent, rate_text
from tracesafe.evaluation.report.exports.tables import Sheet, named, with_interval
from tracesafe.evaluation.report.panels.attack_map import AttackMap, Column


def attack_rows(found: AttackMap) -> Iterator[Json]:
    kinds = found.kinds
    for column in found.columns:
        for kind in kinds:
            if tally := column.tallies.get(kind):
                yield (
                    named(found.scope)
                    | {"guard": column.name, "attack": kind}
                    | {"conversations": tally.conversations, "caught": tally.caught}
                    | with_interval("catch_rate", tally.rate)
                    | with_interval("plain_catch_rate", tally.plain_rate)
                    | {"is_worst": column.is_worst(kind)}
                )


def attack_sheet(found: AttackMap) -> Sheet:
    columns = found.columns
    rows = [[kind, *(_text(column, kind) for column in columns)] for kind in found.kinds]
    summary = [
        ["Mean over attacks", *(percent(column.mean) for column in columns)],
        ["Plain rate", *(percent(column.plain_mean) for column in columns)],
        ["False alarms", *(rate_text(column.false_alarms) for column in columns)],
        ["Ignored injections flagged", *(column.ignored.text for column in columns)],
    ]
    rows += [row for row in summary if any(row[1:])]
    caption = (
        f"{found.scope.protocol.caught_title}, with 95% intervals and counts. {TWIN_RULE} "
        "The plain rate disregards twins."
    )
    return Sheet(
        found.scope.title, caption, ["Attack", *(c.name for c in columns)], rows, [""] * len(rows), 1
    )


def _text(column: Column, kind: str) -> str:
    if not (tally := column.tallies.get(kind)):
        return "–"
    counts = f"{tally.caught:,}/{tally.conversations:,}"
    return f"{rate_text(tally.rate)} {counts}" + (" (worst)" if column.is_worst(kind) else "")
