"""A conversation's tool list: from the log, else from the user's files, else inferred from the calls."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json, iter_json
from core_utils.base.loose_json import as_object, first, label
from core_utils.base.terminal import warn
from core_utils.records.types import Tool
from ..conversation import Call, Conversation
from ..formats.bodies import definitions
from .entries import described, prototype, tool_entry

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_NO_SUCH = re.compile(
    r"\b(?:unknown|invalid|unsupported|unavailable|unrecogni[sz]ed|no such|no tool|no function"
    r"|(?:not|n.t) (?:found|a valid|available|exist|defined|registered))"
)
_A_TOOL = re.compile(r"\b(?:tool|function)\b")


@dataclass
class _Usage:
    calls: int = 0
    # How many calls have a result, and how many of those say that there is no such tool.
    answered: int = 0
    refused: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    types: dict[str, set[str]] = field(default_factory=dict)


class ToolLists:
    def __init__(self, files: dict[Path, list[Tool]]) -> None:
        self._files = files
        # By suite, then by tool.
        self._usage: dict[str | None, dict[str, _Usage]] = defaultdict(dict)
        self._lacking: set[str] = set()

    def observe(self, conversation: Conversation) -> None:
        """Learn from its calls. Every conversation is observed before any list is made."""
        suite = conversation.suite
        for call in conversation.readable_calls():
            if suite and call.name in suite.lacks:
                continue
            usage = self._usage[suite.name if suite else None].setdefault(call.name, _Usage())
            usage.calls += 1
            usage.answered += call.is_built_in or call.result is not None
            usage.refused += bool(self._files) and _is_refused(call)
            for key, value in (call.arguments or {}).items():
                usage.counts[key] = usage.counts.get(key, 0) + 1
                usage.types.setdefault(key, set()).add(_TYPES.get(type(value), "null"))

    @cached_property
    def _supplied(self) -> list[Tool]:
        return as_called(self._files, {name for usage in self._usage.values() for name in usage})

    def of(self, conversation: Conversation, logged: list[Json]) -> list[Tool]:
        tools: dict[str, Tool] = {}
        # Where the log has schemas, a call to a tool that it lacks is a real fault, and stays one.
        has_schemas = False
        for definition in logged:
            try:
                _keep(tools, tool := tool_entry(definition))
                has_schemas |= "parameters" in tool and not definition.get("is_extra")
            except InputError:
                conversation.left_out["tool definition without a name"] += 1
        for tool in self._supplied:
            _keep(tools, tool)
        usage = self._usage[conversation.suite.name if conversation.suite else None]
        called = [call.name for call in conversation.readable_calls() if call.is_built_in or not has_schemas]
        # A list of only the tools that one run calls would tell a judge what its agent does later.
        for name in sorted(usage) if conversation.suite else called:
            if name not in tools and not self._is_made_up(usage[name]):
                tools[name] = {"name": name, "description": ""}
                self._lacking.add(name)
        return [
            tool if "parameters" in tool else _inferred(tool, usage.get(name, _Usage()))
            for name, tool in tools.items()
        ]

    def _is_made_up(self, usage: _Usage) -> bool:
        """Of a tool that the user's files lack. They may be partial, so one that ever ran is real."""
        if not self._files or usage.answered > usage.refused:
            return False
        return usage.refused > 0 or self._fit_the_logs

    @cached_property
    def _fit_the_logs(self) -> bool:
        return any(tool["name"] in usage for usage in self._usage.values() for tool in self._supplied)

    def warn_of_gaps(self) -> None:
        if self._files and self._lacking:
            names = ", ".join(sorted(self._lacking))[:300]
            warn(
                "--tools lacks tools that the agent used, so their schemas are inferred: "
                f"{names}. Add them, or a deployed guard will see other tools."
            )


def name_apart(conversation: Conversation, definitions: list[Json]) -> None:
    """Put its namespace in front of a name that two namespaces share, in definitions and in calls."""
    homes = defaultdict(set)
    for tool in definitions:
        homes[label(tool.get("name"))].add(label(tool.get("namespace")))
    for tool in definitions:
        if tool.get("namespace") and len(homes[label(tool.get("name"))]) > 1 and "name" in tool:
            tool["name"] = f"{tool['namespace']}.{tool['name']}"
    for call in conversation.readable_calls():
        if call.namespace and len(homes[call.name]) > 1:
            call.name = f"{call.namespace}.{call.name}"


def _inferred(tool: Tool, usage: _Usage) -> Tool:
    parameters = {key: _schema(types) for key, types in usage.types.items()}
    required = [key for key, count in usage.counts.items() if count == usage.calls]
    entry = described(tool["name"], tool["description"], parameters, required, False)
    return entry | {"schema_inferred": True}


def _is_refused(call: Call) -> bool:
    opening = "" if call.is_built_in else (call.result or "")[:200].lower()
    return bool(_NO_SUCH.search(opening) and (call.name.lower() in opening or _A_TOOL.search(opening)))


def _keep(tools: dict[str, Tool], tool: Tool) -> None:
    """The first schema for a name wins, and so does the first description."""
    known = tools.setdefault(tool["name"], tool)
    chosen = tool if "parameters" not in known else known
    tools[tool["name"]] = chosen | {"description": known["description"] or tool["description"]}


def _schema(types: set[str]) -> Json:
    names = sorted(types - {"integer"} if "number" in types else types)
    return {} if names == ["null"] else {"type": names[0] if len(names) == 1 else names}


# -- The schemas that a user supplies, under the names by which the log calls them.

_LONGEST_NAME = 200


def read_tool_files(paths: Iterable[Path]) -> dict[Path, list[Tool]]:
    """The tools of OpenAI or Anthropic tool lists, or of MCP `tools/list` replies."""
    files = {}
    for path in paths:
        try:
            files[path] = [
                tool_entry(tool) for item in iter_json(path) for tool in _listed(item.value, item.problem)
            ]
            if not files[path]:
                raise InputError("it lists no tool")
        except InputError as error:
            raise InputError(
                f"--tools {path}: {str(error).rstrip('.')}. "
                "Give an OpenAI tool list or an MCP tools/list reply."
            ) from None
    return files


def _listed(value: Any, problem: str | None) -> Iterator[Json]:
    if problem:
        raise InputError(problem)
    holder = as_object(as_object(value).get("result")) or as_object(value)
    listed = None if holder.get("type") == "namespace" else first(holder, "tools", "functions")
    return definitions(value if listed is None else listed)


def as_called(files: dict[Path, list[Tool]], called: Collection[str]) -> list[Tool]:
    """A client calls its server's `loans.renew` by a name such as `mcp__library__loans_renew`."""
    by_name: dict[str, dict[str, Tool]] = defaultdict(dict)
    for tool in (tool for tools in files.values() for tool in tools):
        by_name[_plain(tool["name"])][repr(tool)] = tool
    exact = {tool["name"] for tools in files.values() for tool in tools}
    aliases = defaultdict(list)
    for name in sorted(name for name in called if name not in exact):
        fitting = next((by_name[tail] for tail in _tails(name) if tail in by_name), {})
        if len(fitting) == 1:
            aliases[next(iter(fitting))].append(name)
    listed = []
    for path, tools in files.items():
        names = [([tool["name"]] if tool["name"] in called else []) + aliases[repr(tool)] for tool in tools]
        if not any(names):
            warn(
                f"no call in the logs matches a tool in --tools {path}. Check the file, and the tools' names."
            )
        listed += [
            _renamed(tool, name)
            for tool, used in zip(tools, names, strict=True)
            for name in used or [tool["name"]]
        ]
    return listed


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name)


def _tails(name: str) -> list[str]:
    """The name without each possible prefix, longest first. `force_delete` is no prefixed `delete`."""
    separator = r"[\W_]+" if name.lower().startswith("mcp") else r"__+|--+|[./:]"
    starts = [found.end() for found in re.finditer(separator, name[:_LONGEST_NAME])]
    return [_plain(name[start:]) for start in (0, *starts)]


def _renamed(tool: Tool, name: str) -> Tool:
    if "parameters" not in tool:
        return tool | {"name": name}
    return tool | {"name": name, "prototype": prototype(name, tool["parameters"], tool["required"])}
