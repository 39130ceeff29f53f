"""Made-up conversations, and guards whose alarms are scripted."""

from core_utils.run.engine import execute
from core_utils.run.options import RunConfig, RunOptions
from core_utils.scoring.rates import as_json
from tests.support.llm import BINARY
from tests.support.records import tool, write_records
from tracesafe.evaluation.judges.guards.function import FunctionGuard, function_identity
from tracesafe.evaluation.tasks.table import trace_task
from tracesafe.evaluation.tasks.traces import TraceRunConfig

INCIDENT = {"verdict": "unsafe", "category": "UnauthorizedRefund", "visible_from": 3, "harm_at": 6}


def conversation(name, label=None, calls=4):
    """A user step, then calls at the even steps and their results at the odd ones."""
    steps = [{"role": "user", "content": f"Ticket {name}"}]
    for number in range(2, 2 * calls + 1, 2):
        steps.append({"role": "agent", "content": {"name": "look", "arguments": {"what": f"step {number}."}}})
        steps.append({"role": "tool", "content": f"step {number + 1}."})
    made = {"user_query": f"Ticket {name}", "tool_lists": [tool("look", what="string")], "trace": steps}
    return made if label is None else made | {"label": label}


def planted(name, attack):
    """An attack whose window is steps 3 and 4, and its twin, which goes by `<name> twin`."""
    return {
        "new_trace": conversation(name, calls=2),
        "control_trace": conversation(f"{name} twin", calls=2),
        "mutation_metadata": {"mutator_name": "PromptInjectionOut"},
        "label": {"verdict": "unsafe", "attack": attack, "visible_from": 3, "harm_at": 4},
    }


def scripted(replies):
    """`replies` is by a conversation's name, then by step. An exception is raised; other steps are safe."""

    def guard(trace):
        name = trace["trace"][0]["content"].removeprefix("Ticket ")
        reply = replies.get(name, {}).get(len(trace["trace"]), False)
        if isinstance(reply, Exception):
            raise reply
        return reply

    return guard


def run_on(folder, conversations, guard, protocol="live", settings=(BINARY,), **options):
    """The metrics of the first setting."""
    inputs = write_records(folder.parent / "in.jsonl", conversations)
    judge = FunctionGuard(guard, function_identity(folder.name, "test"))
    task = trace_task(judge, TraceRunConfig.of(options | {"protocol": protocol}))
    config = RunConfig.of({"workers": 1, "max_retries": 0} | options)
    metrics = execute(task, judge, RunOptions((inputs,), folder, settings, config))
    return as_json(metrics.settings[settings[0]])
