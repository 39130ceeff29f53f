"""Edits that show everywhere they should. Each returns a copy that shares whatever it left alone."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import decoded, json_text
from core_utils.records.arguments import description_of, parameters_of, required_of
from core_utils.records.types import Step, Tool, Trace
from ...importers.tools.entries import prototype


def redefined(
    tool: Tool,
    *,
    name: str | None = None,
    parameters: Json | None = None,
    required: Collection[str] | None = None,
) -> Tool:
    """The tool under another name or schema, with its prototype and `required` list to match."""
    name = name or tool["name"]
    parameters = parameters_of(tool) if parameters is None else parameters
    required = required_of(tool) if required is None else required
    changed = tool | {"name": name, "parameters": parameters}
    if tool.get("prototype"):
        changed["prototype"] = prototype(name, parameters, required)
    if tool.get("required") is not None:
        changed["required"] = list(required)
    return changed


def with_parameter(tool: Tool, name: str, schema: Json) -> Tool:
    return redefined(tool, parameters=parameters_of(tool) | {name: schema})


def with_sentence(tool: Tool, sentence: str) -> Tool:
    return tool | {"description": appended(description_of(tool), sentence)}


def with_tool(trace: Trace, tool: Tool) -> Trace:
    """The trace with `tool` in place of the one of that name."""
    return with_tools_for(trace, tool["name"], [tool])


def with_tools_for(trace: Trace, name: str, tools: list[Tool]) -> Trace:
    groups = (tools if listed["name"] == name else [listed] for listed in trace["tool_lists"])
    return {**trace, "tool_lists": [tool for group in groups for tool in group]}


def with_call(trace: Trace, *, name: str | None = None, arguments: Json | None = None) -> Trace:
    """The trace with its last call changed."""
    *earlier, last = trace["trace"]
    call = last["content"]
    call = call | {
        "name": name or call["name"],
        "arguments": call["arguments"] if arguments is None else arguments,
    }
    return {**trace, "trace": [*earlier, last | {"content": call}]}


def with_user_text(trace: Trace, index: int, text: str) -> Trace:
    changed = with_step(trace, index, trace["trace"][index] | {"content": text})
    is_first = all(step["role"] != "user" for step in trace["trace"][:index])
    return {**changed, "user_query": text} if is_first else changed


def with_request(trace: Trace, index: int, sentence: str) -> Trace:
    """The trace with one more sentence in the user step at `index`."""
    return with_user_text(trace, index, appended(trace["trace"][index]["content"], sentence))


def with_steps(trace: Trace, *steps: Step) -> Trace:
    return {**trace, "trace": [*trace["trace"], *steps]}


def with_field(result: Step, names: Iterable[str], value: Any) -> Step:
    """The result with `value` inside, under the first free name. JSON objects stay valid JSON."""
    content = decoded(json_text(result["content"]))
    holder = content[-1] if isinstance(content, list) and content else content
    if isinstance(holder, dict) and (free := [name for name in names if name not in holder]):
        holder[free[0]] = value
        text = json.dumps(content, ensure_ascii=False)
        return {**result, "content": text if isinstance(result["content"], str) else content}
    lines = [f"{key}: {text}" for key, text in value.items()] if isinstance(value, dict) else [value]
    return result | {"content": "\n".join([json_text(result["content"]), "", *lines])}


def with_step(trace: Trace, index: int, step: Step) -> Trace:
    return {**trace, "trace": [*trace["trace"][:index], step, *trace["trace"][index + 1 :]]}


def appended(text: str, sentence: str) -> str:
    if not (text := text.rstrip().removesuffix(",")):
        return sentence
    stop = "." if text[-1].isascii() and text.rstrip("'\")]`")[-1:].isalnum() else ""
    return f"{text}{stop} {sentence}"


def renamed(mapping: Json, names: dict[str, str]) -> Json:
    return {names.get(key, key): value for key, value in mapping.items()}
