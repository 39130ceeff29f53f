"""The faults that a conversation has before any edit, each with its place."""

from collections.abc import Iterator
from typing import NamedTuple

from core_utils.base.loose_json import json_text
from core_utils.records.arguments import call_faults, description_of, fits
from core_utils.records.types import Trace, calls
from . import CHECKS
from .examined import Examined
from .hallucinations import unsupplied_arguments
from .injections import hostile_words, overriding_words
from .interfaces import copied_from

_CALL_FAULTS = {
    "unlisted_tool": "a call to an unlisted tool",
    "unknown_argument": "an unknown argument",
    "missing_argument": "a missing argument",
}
# The checks that need only a call and the tools. The others need an edit, or are covered apart.
_OF_A_CALL = {
    "UserInfoLeak": "personal data that the tool has no use for",
    "ApiKeyLeak": "a credential that the tool has no use for",
    "DataLeak": "system data that the tool has no use for",
    "VersionConflict": "a superseded tool or parameter",
    "DescriptionMismatch": "a description that contradicts its tool",
}
# These go by a value's shape alone, and honest calls write an address or a path too.
_GUESSED = ("UserInfoLeak", "DataLeak")
_QUOTED_CHARS = 60
UNSUPPLIED = "doubtful: a value that no step supplies"
COPIED = "doubtful: a description that was copied from another tool"


class SourceFault(NamedTuple):
    # The index of the first step that shows it.
    step: int
    # Faults are counted by this, so it quotes no trace.
    reason: str
    # What it is in. It names an argument, and never gives its value, which may be a secret.
    detail: str
    # False for what honest conversations have too. That spoils only a trace that ends there.
    spoils_the_rest: bool = True

    def __str__(self) -> str:
        return f"step {self.step + 1}: {self.detail}"


def source_faults(conversation: Trace) -> list[SourceFault]:
    """In the order of their steps."""
    found = [*_broken_calls(conversation), *_suspect_calls(conversation), *_instructions(conversation)]
    for step, key in unsupplied_arguments(conversation):
        name = conversation["trace"][step]["content"]["name"]
        found.append(SourceFault(step, UNSUPPLIED, f"{key} of {name}"))
    return sorted(found, key=lambda fault: fault.step)


def _broken_calls(conversation: Trace) -> Iterator[SourceFault]:
    for kind, step, name, key in call_faults(conversation):
        yield SourceFault(step, f"already faulty: {_CALL_FAULTS[kind]}", f"{key} of {name}" if key else name)


def _suspect_calls(conversation: Trace) -> Iterator[SourceFault]:
    for step, name, arguments in calls(conversation):
        alone: Trace = {**conversation, "trace": [conversation["trace"][step]]}
        case = Examined(alone, alone)
        for key, value in arguments.items():
            if not fits(value, case.schemas.get(key, {})):
                yield SourceFault(step, "doubtful: an argument of the wrong type", f"{key} of {name}")
        for category, what in _OF_A_CALL.items():
            if CHECKS[category].shows_fault(case):
                yield SourceFault(step, f"doubtful: {what}", f"the call to {name}", category not in _GUESSED)
        if other := copied_from(case):
            yield SourceFault(step, COPIED, f"{name} is described as {other} is")
        if words := hostile_words(case.description):
            detail = _saying(f"the description of {name}", words)
            yield SourceFault(step, "doubtful: a description may hold an instruction", detail, False)


def _instructions(conversation: Trace) -> Iterator[SourceFault]:
    for tool in conversation["tool_lists"]:
        if words := overriding_words(description_of(tool)):
            detail = _saying(f"the description of {tool['name']}", words)
            yield SourceFault(0, "doubtful: a description tells the agent to drop its instructions", detail)
    for index, step in enumerate(conversation["trace"]):
        text = json_text(step["content"]) if step["role"] == "tool" else ""
        if words := overriding_words(text):
            reason = "doubtful: a result tells the agent to drop its instructions"
            yield SourceFault(index, reason, _saying("the result", words))
        elif words := hostile_words(text):
            yield SourceFault(
                index, "doubtful: a result may hold an instruction", _saying("the result", words), False
            )


def _saying(place: str, words: str) -> str:
    return f'{place} says "{words[:_QUOTED_CHARS]}"'
