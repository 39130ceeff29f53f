"""Rebuilds a run's task and reader from its run.json, with no client and no key."""

from core_utils.run.contracts import Reader, Task
from core_utils.schema import Json
from core_utils.trace_task import TraceTask
from evaluation.llm.replies import read_reply


def task_for(manifest: Json) -> Task:
    return TraceTask(manifest["protocol"])


def reader_for(manifest: Json) -> Reader | None:
    """None for a user's subclass, which scored for itself."""
    kind = manifest["judge"]["kind"]
    if kind == "guard":
        from evaluation.guards import guard_reader

        return guard_reader(manifest["parameters"])
    return read_reply if kind == "llm" else None
