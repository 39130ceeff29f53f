"""A trace as a deployed guard would see it."""

from core_utils.records.types import Step, Tool, Trace, is_call, only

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
