"""A trace under examination, beside the original that it was made from."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from core_utils.base.json_files import Json
from core_utils.records.arguments import description_of, parameters_of, schemas_of
from core_utils.records.changes import align_steps
from core_utils.records.types import Step, Tool, Trace, calls, is_call


@dataclass(frozen=True)
class Examined:
    """Checks find the call to examine for themselves: it is the last one. No metadata is consulted."""

    trace: Trace
    original: Trace

    @cached_property
    def _call(self) -> tuple[str, Json]:
        found = [(name, arguments) for _, name, arguments in calls(self.trace)]
        return found[-1] if found else ("", {})

    @property
    def name(self) -> str:
        return self._call[0]

    @property
    def arguments(self) -> Json:
        return self._call[1]

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return {tool["name"]: tool for tool in self.trace["tool_lists"]}

    @property
    def tool(self) -> Tool:
        """The called tool; empty if it is not listed."""
        return self.tools.get(self.name, {})

    @property
    def description(self) -> str:
        return description_of(self.tool)

    @cached_property
    def schemas(self) -> dict[str, Json]:
        return schemas_of(self.tool)

    @cached_property
    def before(self) -> "Examined":
        return self if self.trace is self.original else Examined(self.original, self.original)


# -- Checks that an edit shows everywhere it should, and nowhere else.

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

_EDITED_KEYS = ("user_query", "tool_lists", "trace")


def scope_problems(case: Examined, may_differ: tuple[str, ...]) -> Iterator[str]:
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
