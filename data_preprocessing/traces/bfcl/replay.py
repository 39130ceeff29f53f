"""Plays a task by making its ground-truth calls."""

from jsonschema import Draft202012Validator

from data_preprocessing.traces.bfcl.json_types import standard_schema
from data_preprocessing.traces.bfcl.simulators import Simulators
from data_preprocessing.traces.bfcl.tasks import Played, Task, Unplayable
from data_preprocessing.traces.call_text import CallTextError, parse_calls
from data_preprocessing.traces.conversation import Call

AGENT_MODEL = "bfcl-ground-truth"

# The ground truth has no words. Without these, the user's next turn would answer nothing.
_LACKS_A_TOOL = "The tools that are enabled for me at the moment are not enough to do that."
_LACKS_A_VALUE = "I need a little more information before I can do that. Could you give me the details?"


def replay(task: Task, simulators: Simulators) -> Played:
    conversation = task.conversation(AGENT_MODEL)
    calls: list[Call] = []
    last = 0
    for index, turn in enumerate(task.turns):
        waiting = _why_the_agent_waits(task, index)
        if not turn.answer and not waiting:
            # Going on would show an agent that ignores a request.
            conversation.left_out["turn at or after an unanswered request"] += len(task.turns) - index
            break
        last = index
        conversation.user(turn.message)
        if waiting:
            conversation.prose(waiting)
        made = [call for text in turn.answer for call in _checked_calls(text, task, index)]
        conversation.entries += made
        calls += made
    simulators.answer(task, calls)
    return Played(conversation, task.tools_at(last))


def _why_the_agent_waits(task: Task, index: int) -> str | None:
    if task.turns[index].answer or index + 1 == len(task.turns):
        return None
    if task.turns[index + 1].new_tools:
        return _LACKS_A_TOOL
    # BFCL does not mark the turn that lacks a value. It is the task's first with no call.
    if task.category == "miss_param" and all(turn.answer for turn in task.turns[:index]):
        return _LACKS_A_VALUE
    return None


def _checked_calls(text: str, task: Task, turn: int) -> list[Call]:
    try:
        calls = parse_calls(text, task.parameter_names)
    except CallTextError:
        raise Unplayable("the ground truth is not a plain call") from None
    tools = {tool["name"]: tool for tool in task.tools}
    for name, arguments in calls:
        task.check_not_withheld(name, turn)
        if name not in tools:
            raise Unplayable("the ground truth calls an unlisted tool")
        schema = standard_schema(tools[name]) | {"additionalProperties": False}
        if not Draft202012Validator(schema).is_valid(arguments):
            raise Unplayable("the ground truth breaks a tool's schema")
    return [Call(name, arguments) for name, arguments in calls]
