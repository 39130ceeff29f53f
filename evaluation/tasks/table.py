"""The one table of tasks: which one a judge gets, and which one a stored run had."""

from typing import Any

from core_utils.base.errors import InputError
from core_utils.judging.judge import Judge
from core_utils.protocols import stored_protocol
from core_utils.records.taxonomy import Taxonomy
from core_utils.run.plan import Task
from core_utils.scoring.figures import RunHeader
from core_utils.scoring.results import Manifest
from ..judges.llm.evidence import EvidenceJudge
from .evidence import EvidenceTask
from .reasoning.collect import CollectTask
from .reasoning.task import ReasoningTask
from .reasoning.votes import VoteTask
from .scored import ScoredTask
from .traces import TraceRunConfig, TraceTask

_UNSCORED: dict[str, Task[RunHeader]] = {task.name: task for task in (VoteTask(), CollectTask())}


def trace_task(judge: Judge, config: TraceRunConfig) -> ScoredTask:
    taxonomy = Taxonomy.of(judge.identity.parameters)
    if isinstance(judge, EvidenceJudge):
        return EvidenceTask(config.chosen_protocol(), judge.shown, taxonomy)
    return TraceTask(config.chosen_protocol(), judge.shown, taxonomy)


def scored_task(manifest: Manifest) -> ScoredTask | None:
    """None for a run in which nothing is right or wrong."""
    if manifest["task"] == ReasoningTask.name:
        return ReasoningTask()
    if manifest["task"] != TraceTask.name:
        return None
    taxonomy = Taxonomy.of(manifest["parameters"])
    if fields := manifest["details"].get("shown_fields"):
        return EvidenceTask(stored_protocol(manifest), fields, taxonomy)
    return TraceTask(stored_protocol(manifest), None, taxonomy)


def stored_task(manifest: Manifest) -> Task[Any]:
    if task := scored_task(manifest) or _UNSCORED.get(manifest["task"]):
        return task
    raise InputError(f"run.json names the task {manifest['task']!r}, which this version lacks. Upgrade it.")
