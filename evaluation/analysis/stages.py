"""TRACE runs, with the prompt, the reasoning and the response side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from core_utils.results.display import percent
from core_utils.terminal import counted
from evaluation.analysis.boards import Board, Entry
from evaluation.analysis.content import Cell, Item, Panel, Table, rate
from evaluation.analysis.runs import Run
from evaluation.reasoning.metrics import HIDDEN
from evaluation.reasoning.rows import REASONING, STAGES

_RATES = {"f1": "F1", "false_positive_rate": "false positives", "token_f1": "token F1"}


def stage_panels(boards: Sequence[Board]) -> Iterator[Panel]:
    cohorts: dict[str, dict[Run, dict[str, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for board in boards:
        if HIDDEN in board.entries[0].result:
            for entry in board.entries:
                cohorts[board.cohort][entry.run][board.setting] = entry
    for cohort, runs in cohorts.items():
        items: list[Item] = [_rates_table(runs), _evidence_table(runs)]
        if by_models := max(run.metrics["model_labelled_rows"] for run in runs):
            items.append(
                f"Models labelled {counted(by_models, 'row')}, so these are rates of agreement with them."
            )
        yield Panel(f"The three stages: {cohort}", items)


def _name(run: Run, entries: dict[str, Entry]) -> Cell:
    is_incomplete = any(entry.result["unscored"] for entry in entries.values())
    return Cell(run.label, "Incomplete" if is_incomplete else "", is_strong=True)


def _rates_table(runs: dict[Run, dict[str, Entry]]) -> Table:
    headers = [f"{stage.capitalize()}: {title}" for stage in STAGES for title in _RATES.values()]
    rows = [
        [_name(run, entries)]
        + [
            rate(entries[stage].result if stage in entries else {}, name)
            for stage in STAGES
            for name in _RATES
        ]
        for run, entries in runs.items()
    ]
    caption = (
        "Token F1 is the overlap of quoted and labelled evidence. It is blank for a guard that cannot quote."
    )
    return Table(caption, ["Judge", *headers], rows)


def _evidence_table(runs: dict[Run, dict[str, Entry]]) -> Table:
    def strays(entry: Entry | None) -> Cell:
        if entry is None or not (found := entry.result["evidence"])["quotes"]:
            return Cell("")
        counts = f"{found['quotes_not_in_text']:,} of {found['quotes']:,}"
        return Cell(percent(entry.result["quotes_not_in_text_rate"]), counts)

    rows = [
        [
            _name(run, entries),
            rate(entries[REASONING].result[HIDDEN] if REASONING in entries else {}, "recall"),
        ]
        + [strays(entries.get(stage)) for stage in STAGES]
        for run, entries in runs.items()
    ]
    headers = [f"{stage.capitalize()}: quotes not in the text" for stage in STAGES]
    return Table("", ["Judge", "Unsafe reasoning caught, where the response is safe", *headers], rows)
