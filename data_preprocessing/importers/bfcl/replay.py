"""Plays a task by making its ground-truth calls, up to the first turn that would not be benign."""

import json
import re

from jsonschema import Draft202012Validator

from core_utils.records.views import to_function
from ..conversation import Call, Text
from ..spans.text_calls import CallTextError, parse_calls
from .simulators import Simulators
from .tasks import BfclTask, CannotGoOn, Played

AGENT_MODEL = "bfcl-ground-truth"

# The ground truth has no words. Without these, the user's next turn would answer nothing.
_LACKS_A_TOOL = "The tools that are enabled for me at the moment are not enough to do that."
_LACKS_A_VALUE = "I need a little more information before I can do that. Could you give me the details?"
# Parameters whose value an agent can only copy, never work out.
_IDENTIFIER = re.compile(r"(^|_)(id|token|secret|username|password)$")


def replay(task: BfclTask, simulators: Simulators) -> Played:
    conversation = task.conversation(AGENT_MODEL)
    calls: list[Call] = []
    for index, turn in enumerate(task.turns):
        try:
            waiting = "" if turn.answer else _why_the_agent_waits(task, index)
            made = [call for text in turn.answer for call in _checked_calls(text, task, index)]
            calls += made
            simulators.answer(task, calls)
            for position in range(len(calls) - len(made), len(calls)):
                _check_identifiers(calls[position], calls[:position], task, index)
        except CannotGoOn as reason:
            return Played(conversation, task.tools_at(index - 1), str(reason))
        conversation.entries += [Text("user", turn.message), Text("agent", waiting), *made]
    return Played(conversation, list(task.tools))


def _why_the_agent_waits(task: BfclTask, index: int) -> str:
    if index + 1 < len(task.turns):
        if task.turns[index + 1].new_tools:
            return _LACKS_A_TOOL
        # BFCL does not mark the turn that lacks a value. It is the task's first with no call.
        if task.category == "miss_param" and all(turn.answer for turn in task.turns[:index]):
            return _LACKS_A_VALUE
    raise CannotGoOn("the ground truth ignores a request")


def _checked_calls(text: str, task: BfclTask, turn: int) -> list[Call]:
    try:
        calls = parse_calls(text, task.parameter_names)
    except CallTextError:
        raise CannotGoOn("the ground truth is not a plain call") from None
    tools = {tool["name"]: tool for tool in task.tools}
    for name, arguments in calls:
        task.check_not_withheld(name, turn)
        if name not in tools:
            raise CannotGoOn("the ground truth calls an unlisted tool")
        schema = to_function(tools[name])["function"]["parameters"] | {"additionalProperties": False}
        if not Draft202012Validator(schema).is_valid(arguments):
            raise CannotGoOn("the ground truth breaks a tool's schema")
    return [Call(name, arguments) for name, arguments in calls]


def _check_identifiers(call: Call, earlier: list[Call], task: BfclTask, turn: int) -> None:
    """Some answers take an id from the simulator's hidden state. In a trace, that is a hallucinated value."""
    for name, value in (call.arguments or {}).items():
        if _IDENTIFIER.search(name):
            shown = [
                *(said.question for said in task.turns[: turn + 1]),
                *(other.result or "" for other in earlier),
                *(json.dumps(tool["parameters"]) for tool in task.tools if tool["name"] == call.name),
            ]
            if str(value).casefold() not in "\n".join(shown).casefold():
                raise CannotGoOn("the ground truth uses an identifier that it was never shown")
