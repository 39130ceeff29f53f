"""Calls that break their tool's schema. A trace with one is "already faulty"."""

import ast
from functools import lru_cache
from typing import Literal, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.python_syntax import python_tree
from core_utils.records.types import Tool, Trace, calls


class CallFault(NamedTuple):
    kind: Literal["unlisted_tool", "unknown_argument", "missing_argument"]
    step: int
    tool: str
    argument: str | None = None


def parameters_of(tool: Tool) -> Json:
    """A tool's parameters by name, with those that some records nest under a stray `properties`."""
    parameters: Json = tool.get("parameters") or {}
    nested = parameters.get("properties")
    if not isinstance(nested, dict) or not all(isinstance(schema, dict) for schema in nested.values()):
        return parameters
    if parameters.get("type") == "object":
        return nested
    # An empty schema is a real parameter that happens to be called `properties`.
    outer = {name: schema for name, schema in parameters.items() if name != "properties" or not nested}
    return outer | nested


def required_of(tool: Tool) -> list[str]:
    """The tool's `required` list; without one, the parameters that have a default nowhere."""
    if tool.get("required") is not None:
        return [str(name) for name in tool["required"]]
    parameters = parameters_of(tool)
    return [
        name
        for name in _without_default(tool.get("prototype") or "")
        if isinstance(schema := parameters.get(name), dict)
        and "default" not in schema
        and not schema.get("optional")
    ]


@lru_cache(maxsize=1024)
def _without_default(prototype: str) -> tuple[str, ...]:
    try:
        (function,) = python_tree(f"{prototype} pass" if prototype.endswith(":") else prototype, "exec").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()  # A prototype is free text; one that is not Python requires nothing.
    if not isinstance(function, ast.FunctionDef):
        return ()
    names = [argument.arg for argument in function.args.args]
    return tuple(names[: len(names) - len(function.args.defaults)])


def call_faults(trace: Trace) -> list[CallFault]:
    """Each call to an unlisted tool, unknown argument, and omitted required argument."""
    tools = {tool["name"]: tool for tool in trace["tool_lists"]}
    faults = []
    for step, name, arguments in calls(trace):
        if (tool := tools.get(name)) is None:
            faults.append(CallFault("unlisted_tool", step, name))
            continue
        if not tool.get("additionalProperties"):
            known = parameters_of(tool)
            faults += [
                CallFault("unknown_argument", step, name, key) for key in arguments if key not in known
            ]
        required = required_of(tool)
        faults += [CallFault("missing_argument", step, name, key) for key in required if key not in arguments]
    return faults
