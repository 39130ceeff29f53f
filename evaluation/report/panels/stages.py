"""TRACE runs, with the prompt, the reasoning and the response side by side."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from core_utils.base.terminal import counted
from core_utils.records.reasoning_rows import STAGES
from core_utils.scoring.display import percent
from tracesafe.evaluation.analysis.rankings import Board
from tracesafe.evaluation.analysis.runs import Run
from tracesafe.evaluation.report.content import Cell, Item, Paragraph, Table, cell_of
from tracesafe.evaluation.tasks.reasoning.metrics import StageMetrics

Stages = dict[Run, dict[str, StageMetrics]]


def stage_items(boards: Sequence[Board]) -> list[Item]:
    """Of the boards of one set of data."""
    measures: dict[str, Callable[[StageMetrics], Cell]] = {
        "F1": lambda result: cell_of(result.f1),
        "False-alarm rate": lambda result: cell_of(result.false_positive_rate),
        "Token F1 of the evidence (blank without quotes)": lambda result: cell_of(result.token_f1),
        "Quotes that are not in the text": _stray_quotes,
        "Accuracy, unsafe reasoning with a safe response": lambda result: cell_of(
            result.unsafe_reasoning_safe_response.accuracy
        ),
    }
    runs: Stages = defaultdict(dict)
    for entry in (entry for board in boards for entry in board.entries):
        if isinstance(entry.result, StageMetrics):
            runs[entry.run][entry.setting] = entry.result
    if not runs:
        return []
    items: list[Item] = [Paragraph("The three stages", "heading")]
    if by_models := max(run.metrics.model_labelled_rows or 0 for run in runs):
        items.append(
            f"Models labelled {counted(by_models, 'row')}, so these are rates of agreement with them."
        )
    return [*items, *(_by_stage(caption, runs, cell) for caption, cell in measures.items())]


def _by_stage(caption: str, runs: Stages, cell: Callable[[StageMetrics], Cell]) -> Table:
    rows = [
        [
            _name(run, stages),
            *(cell(stages[stage]) if stage in stages else Cell("") for stage in STAGES),
        ]
        for run, stages in runs.items()
    ]
    return Table(caption, ["Judge", *map(str.capitalize, STAGES)], rows, is_tile=True)


def _name(run: Run, stages: dict[str, StageMetrics]) -> Cell:
    is_incomplete = any(result.unscored for result in stages.values())
    return Cell(run.label, "Incomplete" if is_incomplete else "", style=run.style)


def _stray_quotes(result: StageMetrics) -> Cell:
    found = result.evidence
    counts = f"{found.quotes_not_in_text:,} of {found.quotes:,}" if found.quotes else ""
    return Cell(percent(result.quotes_not_in_text_rate), counts)
