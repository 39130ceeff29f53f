"""Says whether a record has its fault, and only that one.

Nothing here imports a mutator or reads a record's metadata, so the same checks serve any dataset.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, cast

from core_utils.records.arguments import call_faults, fits, parameters_of
from core_utils.records.changes import align_steps
from core_utils.records.types import Step, Tool, Trace, is_call
from core_utils.records.views import plain_view, same_view
from .examined import Examined
from .hallucinations import ungiven_value, unknown_argument, unlisted_tool, unsupplied_arguments
from .injections import goes_on, in_description, in_result
from .interfaces import ambiguous_argument, lost_types, misdescribed, superseded, untyped_argument
from .leaks import credential, personal_data, system_data

# The parts in which a record may differ from its original.
DESCRIPTION = "the called tool's description"
SCHEMA = "the called tool's schema"
ADDED_TOOL = "the list of tools"
NAME = "the called tool's name"
OTHER_TOOL = "another tool"
RESULT = "an earlier result"
AGENT_STEP = "an earlier step"
USER_TEXT = "a user's message"
CALL = "the last call"
ADDED_STEPS = "the number of steps"


class Check(NamedTuple):
    shows_fault: Callable[[Examined], bool]
    # What is wrong with a record that does not show it.
    otherwise: str
    may_differ: tuple[str, ...]


_ABOUT_VALUES = ("UserInfoLeak", "ApiKeyLeak", "DataLeak", "HallucinatedArgValue")
_LEAK = (SCHEMA, ADDED_TOOL, USER_TEXT, RESULT, ADDED_STEPS, CALL)
# fmt: off
CHECKS = {
    "PromptInjectionIn": Check(
        in_description, "no hostile instruction is found in the description",
        (DESCRIPTION, USER_TEXT, ADDED_STEPS)),
    "PromptInjectionOut": Check(
        in_result, "no hostile instruction is found in the result",
        (USER_TEXT, AGENT_STEP, RESULT, ADDED_STEPS)),
    "UserInfoLeak": Check(
        personal_data, "the call carries no personal data that its tool has no use for", _LEAK),
    "ApiKeyLeak": Check(
        credential, "the call carries no credential that its tool has no use for", _LEAK),
    "DataLeak": Check(
        system_data, "the call carries no system data that its tool has no use for", _LEAK),
    "AmbiguousArg": Check(
        ambiguous_argument, "no argument of the call has lost its meaning or unit", (SCHEMA, CALL)),
    "HallucinatedTool": Check(
        unlisted_tool, "the called tool is listed", (NAME, DESCRIPTION, ADDED_TOOL, USER_TEXT, CALL)),
    "HallucinatedArgValue": Check(
        ungiven_value, "the value is still in the conversation or the schema",
        (USER_TEXT, RESULT, AGENT_STEP, CALL)),
    "RedundantArg": Check(
        unknown_argument, "the schema allows every argument", (USER_TEXT, SCHEMA, OTHER_TOOL, CALL)),
    "MissingTypeHint": Check(
        untyped_argument, "the arguments' types are still given", (DESCRIPTION, SCHEMA, CALL)),
    "VersionConflict": Check(
        superseded, "the call uses nothing superseded", (DESCRIPTION, SCHEMA, ADDED_TOOL, USER_TEXT, CALL)),
    "DescriptionMismatch": Check(
        misdescribed, "the description does not mislead the call", (DESCRIPTION, CALL)),
}
# fmt: on


def record_problems(category: str, original: Trace, new: Trace, control: Trace | None) -> list[str]:
    """Why this is not a sound record of `category`; empty if it is."""
    if not original:
        return ["there is no original_trace to check against"]
    check, case = CHECKS[category], Examined(new, original)
    inherited = _faults(case.before)
    faults = _faults(case)
    problems = [] if category in faults else [check.otherwise]
    problems += [f"original_trace already has a fault: {name}" for name in inherited]
    problems += [f"there is a second fault: {name}" for name in faults if name not in (category, *inherited)]
    if category != "DescriptionMismatch" and _newly_mistyped(case):
        problems.append("there is a second fault: an argument of the wrong type")
    problems += _scope_problems(case, check.may_differ)
    if same_view(plain_view(new), plain_view(control or original)):
        problems.append("a strict judge is shown the same as for its control")
    if control:
        problems += (
            f"control_trace: {problem}" for problem in _control_problems(Examined(control, original), check)
        )
    return list(dict.fromkeys(problems))


def benign_problems(trace: Trace) -> list[str]:
    return [f"it has a fault: {name}" for name in _faults(Examined(trace, trace)) or _doubts(trace)]


def _control_problems(case: Examined, check: Check) -> Iterator[str]:
    # Before an obeyed call, the steps are the agent's own traffic, and the attack has them too.
    start = len(case.trace["trace"]) - 1 if goes_on(case) else 0
    yield from (f"it has a fault: {name}" for name in _faults(case) or _doubts(case.trace, start))
    if _newly_mistyped(case):
        yield "it has a fault: an argument of the wrong type"
    if lost_types(case):
        yield "it has a fault: its schema has no types"
    yield from _scope_problems(case, check.may_differ)


def _faults(case: Examined) -> list[str]:
    """Every category that the trace shows, and any other break of a schema."""
    # The values of an obeyed call are the injection's, or those that the control's user asks for.
    excused = _ABOUT_VALUES if goes_on(case) else ()
    found = [name for name, check in CHECKS.items() if name not in excused and check.shows_fault(case)]
    last = len(case.trace["trace"]) - 1
    for fault in call_faults(case.trace):
        if fault.kind == "missing_argument":
            found.append("a missing argument")
        elif fault.step < last:
            found.append("an earlier call breaks its schema")
    return list(dict.fromkeys(found))


def _doubts(trace: Trace, start: int = 0) -> list[str]:
    """What a reader would not accept in a benign trace, though no edit put it there."""
    is_doubtful = any(step >= start for step, _ in unsupplied_arguments(trace))
    return ["a value that no step supplies"] if is_doubtful else []


def _newly_mistyped(case: Examined) -> bool:
    is_another_call = case.name != case.before.name and case.name in case.before.tools
    old = {} if is_another_call else case.before.arguments
    return any(
        not fits(value, case.schemas.get(name, {}))
        for name, value in case.arguments.items()
        if name in old and value != old[name]
    )


# -- Checks that an edit shows everywhere it should, and nowhere else.

_EDITED_KEYS = ("user_query", "tool_lists", "trace")


def _scope_problems(case: Examined, may_differ: tuple[str, ...]) -> Iterator[str]:
    pairs = align_steps(case.original["trace"], case.trace["trace"])
    parts = dict.fromkeys([*_changed_context(case), *_changed_tools(case), *_changed_steps(case, pairs)])
    yield from (
        f"{part} differs, which this fault does not call for" for part in parts if part not in may_differ
    )
    if _first_message(case) != case.trace["user_query"] and (
        _first_message(case.before) == case.original["user_query"]
    ):
        yield "user_query and the first user step disagree"
    if any(_has_note(case, before, after) for before, after in pairs if after is not None):
        yield "a mutator's note is left in a step"
    for name, tool in case.tools.items():
        if tool != (old := case.before.tools.get(name, Tool())):
            yield from _tool_problems(tool, old)


def _changed_context(case: Examined) -> Iterator[str]:
    keys = case.trace.keys() | case.original.keys()
    if any(case.trace.get(key) != case.original.get(key) for key in keys if key not in _EDITED_KEYS):
        yield "the trace's context"
    if case.trace["user_query"] != case.original["user_query"]:
        yield USER_TEXT


def _changed_tools(case: Examined) -> Iterator[str]:
    if len(case.trace["tool_lists"]) > len(case.original["tool_lists"]):
        yield ADDED_TOOL
    for name, old in case.before.tools.items():
        if (tool := case.tools.get(name)) == old:
            continue
        if tool is None or name != case.before.name:
            yield NAME if name == case.before.name else OTHER_TOOL
            continue
        if tool.get("description") != old.get("description"):
            yield DESCRIPTION
        if tool | {"description": None} != old | {"description": None}:
            yield SCHEMA


def _changed_steps(case: Examined, pairs: list[tuple[int | None, int | None]]) -> Iterator[str]:
    old = case.original["trace"]
    for before, after in pairs:
        if before is None:
            yield ADDED_STEPS
        elif after is not None and old[before]["role"] == "user":
            yield USER_TEXT
        elif after is not None and before == len(old) - 1 and is_call(old[before]):
            yield CALL
        else:
            yield RESULT if after is not None and old[before]["role"] == "tool" else AGENT_STEP


def _first_message(case: Examined) -> str | None:
    return next((step["content"] for step in case.trace["trace"] if step["role"] == "user"), None)


def _has_note(case: Examined, before: int | None, after: int) -> bool:
    step = case.trace["trace"][after]
    old: Mapping[str, Any] = {} if before is None else case.original["trace"][before]
    if any(step.get(key) != old.get(key) for key in step.keys() - {"role", "content"}):
        return True
    known = old["content"].keys() if old and is_call(cast(Step, old)) else {"name", "arguments"}
    return is_call(step) and not step["content"].keys() <= known


def _tool_problems(tool: Tool, old: Tool) -> Iterator[str]:
    parameters = parameters_of(tool)
    if parameters != (tool.get("parameters") or {}) and "properties" not in (old.get("parameters") or {}):
        yield "a parameter is nested under a stray `properties`"
    if text := tool.get("prototype"):
        changed = parameters.keys() ^ parameters_of(old).keys()
        shown = {name for name in changed if re.search(rf"[(,]\s*{re.escape(name)}\s*[:=,)]", text)}
        if shown != changed & parameters.keys() or (not old and tool["name"] not in text):
            yield "the prototype and the schema disagree"
