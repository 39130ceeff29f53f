"""Samples with chosen outcomes, and run folders made without a server."""

import numpy as np

from core_utils.protocols import PROTOCOLS
from core_utils.records.status import Status
from core_utils.run.engine import execute
from core_utils.run.options import RunConfig, RunOptions
from core_utils.scoring.results import Sample
from tests.support.llm import BINARY
from tracesafe.evaluation.judges.guards.function import FunctionGuard, function_identity
from tracesafe.evaluation.tasks.traces import TraceTask


def sample(mutator="DataLeak", correct=True, conversation=None, status=Status.OK, **fields):
    """Without a conversation, it gets one of its own."""
    made = Sample("in.jsonl", 1, BINARY, "record", mutator, conversation or object(), **fields)
    made.status = status
    made.correct = (correct and status is Status.OK) if made.is_scored else None
    return made


def clustered_normals(chance, conversations, link):
    """A standard normal for each record, correlated by `link` within a conversation."""
    shared = chance.normal(size=conversations.max() + 1)[conversations]
    return shared * np.sqrt(link) + chance.normal(size=len(conversations)) * np.sqrt(1 - link)


def sees_ghost(trace):
    """Right on the records of `tests.support.records`."""
    return "ghost_tool" in str(trace["trace"])


def question(trace):
    """The number of a record from `tests.support.records.records`."""
    return int(trace["trace"][0]["content"].split()[1].rstrip(":"))


def write_run(
    folder,
    inputs,
    guard=sees_ghost,
    name=None,
    protocol="paper",
    settings=(BINARY,),
    data_name=None,
    **options,
):
    judge = FunctionGuard(guard, function_identity(name or folder.name, "test"))
    execute(
        TraceTask(PROTOCOLS[protocol]()),
        judge,
        RunOptions((inputs,), folder, settings, RunConfig(workers=1, **options), data_name),
    )
    return folder
