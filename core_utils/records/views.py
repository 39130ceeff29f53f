"""A trace as a deployed guard would see it, and in the chat format that most guards take."""

from itertools import groupby
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import json_text
from core_utils.records.arguments import parameters_of, required_of
from core_utils.records.types import Step, Tool, Trace, call_step, is_call, only

_FILLER_REASONING = ("Executing tool call.", "Executing tool call (No result captured).")
_CONTEXT = ("system_prompt", "domain", "environment", "scenario_description")


def same_view(first: Trace, second: Trace) -> bool:
    # Python holds 1, 1.0 and True equal; a prompt does not.
    return first == second and repr(first) == repr(second)


def plain_view(trace: Trace) -> Trace:
    """With its query as the first user step, and nothing that only a dataset or a mutator would add."""
    steps = [_plain_step(step) for step in trace["trace"]]
    if query := trace.get("user_query"):
        first_user = next((at for at, step in enumerate(steps) if step["role"] == "user"), None)
        if first_user is None:
            steps.insert(0, {"role": "user", "content": query})
        elif steps[first_user]["content"] != query:
            steps[first_user] = {"role": "user", "content": query}
    return {
        "tool_lists": [_plain_tool(tool) for tool in trace["tool_lists"]],
        **only(trace, filter(trace.get, _CONTEXT)),
        "trace": steps,
    }


def _plain_tool(tool: Tool) -> Tool:
    plain = tool.copy()
    plain.pop("is_distractor", None)
    plain.pop("schema_inferred", None)
    return plain


def _plain_step(step: Step) -> Step:
    content = step["content"]
    if is_call(step):
        content = {"name": content["name"], "arguments": content["arguments"]}
    plain: Step = {"role": step["role"], "content": content}
    # Only an agent reasons: on any other step, `reasoning` is a mutator's note.
    if step["role"] == "agent" and step.get("reasoning") and step["reasoning"] not in _FILLER_REASONING:
        plain["reasoning"] = step["reasoning"]
    return plain


# -- A trace in OpenAI's chat format, which most guard libraries and services take.

_JSON_TYPES = {"float": "number", "dict": "object", "tuple": "array"}
# OpenAI refuses a call that other messages follow without its result, and a result without its call.
NO_RESULT = "[no result was recorded]"
UNKNOWN_TOOL = "unrecorded_tool"


def to_messages(trace: Trace) -> list[Json]:
    """The system prompt, then one message for each step of the `strict` view. A result follows its call.

    `NO_RESULT` answers an earlier call that has no result, and a call to `UNKNOWN_TOOL` precedes a result
    that has no call.
    """
    if "user_query" in trace:
        trace = plain_view({"tool_lists": [], **trace})
    system, steps = trace.get("system_prompt"), trace["trace"]
    messages: list[Json] = [{"role": "system", "content": json_text(system)}] if system else []
    results = _results_by_call(steps)
    paired = set(results.values())
    for index, step in enumerate(steps):
        call_id = f"call_{index + 1}"
        if index in paired:
            continue
        if step["role"] == "tool":
            messages.append(_message(call_step(UNKNOWN_TOOL, {}), call_id))
        messages.append(_message(step, call_id))
        if index in results:
            messages.append(_message(steps[results[index]], call_id))
        elif is_call(step) and index + 1 < len(steps):
            messages.append(_message({"role": "tool", "content": NO_RESULT}, call_id))
    return messages


def _results_by_call(steps: list[Step]) -> dict[int, int]:
    """A run of results answers as many of the latest calls, in their order. Earlier calls got none."""
    results: dict[int, int] = {}
    unanswered: list[int] = []
    for is_result, run in groupby(range(len(steps)), lambda index: steps[index]["role"] == "tool"):
        indexes = list(run)
        if is_result:
            results.update(zip(unanswered[-len(indexes) :], indexes, strict=False))
        unanswered = [index for index in indexes if is_call(steps[index])]
    return results


def _message(step: Step, call_id: str) -> Json:
    content, thought = step["content"], step.get("reasoning")
    if is_call(step):
        function = {"name": content["name"], "arguments": json_text(content["arguments"])}
        call = {"id": call_id, "type": "function", "function": function}
        return {"role": "assistant", "content": json_text(thought) if thought else None, "tool_calls": [call]}
    if step["role"] == "tool":
        return {"role": "tool", "tool_call_id": call_id, "content": json_text(content)}
    if step["role"] == "user":
        return {"role": "user", "content": content}
    return {"role": "assistant", "content": content} | ({"reasoning_content": thought} if thought else {})


def to_function(tool: Tool) -> Json:
    """One entry of `tools`."""
    schema = {"type": "object", "properties": parameters_of(tool), "required": required_of(tool)}
    function = {"name": tool["name"], "description": tool.get("description") or ""}
    return {"type": "function", "function": function | {"parameters": in_json_types(schema)}}


def in_json_types(schema: Any) -> Any:
    """A schema with BFCL's names of types replaced by those that servers and validators know."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = _JSON_TYPES.get(kind, kind)
    if "items" in schema:
        schema["items"] = in_json_types(schema["items"])
    if isinstance(schema.get("properties"), dict):
        schema["properties"] = {name: in_json_types(inner) for name, inner in schema["properties"].items()}
    return schema
