"""The schemas that a user supplies, under the names by which the log calls them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json, iter_json
from core_utils.base.loose_json import as_object, first
from core_utils.base.terminal import warn
from core_utils.records.types import Tool
from tracesafe.data_preprocessing.importers.formats.bodies import definitions
from tracesafe.data_preprocessing.importers.tools.entries import prototype, tool_entry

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
