"""What a task with right answers tells the commands, the analyses and the report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from core_utils import config
from core_utils.base.output_files import safe_name
from core_utils.judging.judge import Judge
from core_utils.run.options import RunOptions
from core_utils.run.plan import Task
from core_utils.scoring.figures import RunMetrics
from core_utils.scoring.results import Results, Sample
from .inputs import Dataset, EvaluationConfig, resolved_inputs


class ScoredTask(Task[RunMetrics[Any]], Protocol):
    dataset: Dataset
    # Keeps its default run folder apart from the same judge's others.
    folder_ending: str
    # The leaderboard's columns after balanced accuracy and false positives.
    rates: tuple[str, ...]

    def default_settings(self, judge: Judge) -> tuple[str, ...]: ...

    def metrics(self, run: Results) -> RunMetrics[Any]:
        """What metrics.json holds, without writing anything."""

    def is_unsafe(self, sample: Sample) -> bool: ...

    def category(self, sample: Sample) -> str:
        """Its category in the record browser."""

    def group(self, sample: Sample) -> str:
        """Balanced accuracy gives each such group of unsafe samples one weight."""


def default_folder(name: str) -> Path:
    return config.EVAL_RESULTS_DIR / safe_name(name)


@contextmanager
def run_options(task: ScoredTask, judge: Judge, chosen: EvaluationConfig) -> Iterator[RunOptions]:
    """With the defaults filled in. The starter set lasts as long as the block."""
    folder = chosen.output_dir or default_folder(judge.identity.folder_name + task.folder_ending)
    settings = tuple(dict.fromkeys(chosen.settings or task.default_settings(judge)))
    with resolved_inputs(chosen.input_dirs, task.dataset) as (inputs, data_name):
        yield RunOptions(inputs, folder, settings, chosen, data_name)
