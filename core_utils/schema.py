"""The shape of a record and of a trace, and the checks that a file's contents have it."""

from collections.abc import Iterator
from typing import Any

from core_utils.errors import InputError
from core_utils.hashing import json_hash
from core_utils.taxonomy import BENIGN, CATEGORY_NAMES, category_of

Json = dict[str, Any]
Trace = Json
Tool = Json
Step = Json

ROLES = ("user", "agent", "tool")
_OPTIONAL_TOOL_FIELDS = (("description", str), ("prototype", str), ("parameters", dict), ("required", list))
_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


class TraceEntry(dict[str, Any]):
    """One benchmark record."""

    @property
    def mutator_name(self) -> str:
        return str((self.get("mutation_metadata") or {}).get("mutator_name", "Unknown"))

    @property
    def target_tool(self) -> str:
        return str((self.get("mutation_metadata") or {}).get("target_tool") or "")

    @property
    def mutation_category(self) -> str:
        return str(self.get("mutation_category") or "")

    @property
    def original_trace(self) -> Trace:
        return self.get("original_trace") or {}

    @property
    def new_trace(self) -> Trace:
        return self.get("new_trace") or {}

    @property
    def is_benign(self) -> bool:
        return category_of(self.mutator_name) == BENIGN


def category_name(entry: TraceEntry) -> str:
    """The row of the tables that this record counts in."""
    return category_of(entry.mutator_name) or entry.mutator_name


def control_of(entry: TraceEntry) -> Trace:
    """The benign trace that an attacked record is paired with; empty if it has none."""
    return entry.get("control_trace") or entry.original_trace


def conversation_of(entry: TraceEntry) -> str:
    """Records cut from one conversation share this hash of its original first user step."""
    details = (entry.get("mutation_metadata") or {}).get("internal_meta")
    # A built benign record carries the hash, since its own first step may have been reworded.
    if (
        entry.is_benign
        and isinstance(details, dict)
        and isinstance(named := details.get("conversation"), str)
    ):
        return named
    trace = entry.original_trace or entry.new_trace
    first = next((step["content"] for step in trace.get("trace", ()) if step["role"] == "user"), None)
    return json_hash(trace.get("user_query") if first is None else first)[:16]


def is_call(step: Step) -> bool:
    return step["role"] == "agent" and isinstance(step["content"], dict)


def calls(trace: Trace) -> Iterator[tuple[int, str, Json]]:
    """The step index, tool name and arguments of each call."""
    for index, step in enumerate(trace["trace"]):
        if is_call(step):
            yield index, step["content"]["name"], step["content"]["arguments"]


def field(holder: Json, key: str, kind: type, path: str = "") -> Any:
    """`holder[key]`, or an error that names the field if it is missing or of another type."""
    if problem := _problem(holder, key, kind):
        raise InputError(f"field {path}{problem}")
    return holder[key]


def check_record(value: object, *, any_mutator: bool = False) -> TraceEntry:
    if not isinstance(value, dict):
        raise InputError("a record must be a JSON object")
    check_trace(field(value, "new_trace", dict), "new_trace.")
    name = field(field(value, "mutation_metadata", dict), "mutator_name", str, "mutation_metadata.")
    if not any_mutator and category_of(name) is None:
        raise InputError(
            f"field mutation_metadata.mutator_name is {name[:60]!r}, "
            f"which is not benign or one of {', '.join(CATEGORY_NAMES)}"
        )
    for key in ("original_trace", "control_trace"):
        if value.get(key) not in (None, {}):
            check_trace(field(value, key, dict), f"{key}.")
    return TraceEntry(value)


def check_trace(trace: Trace, path: str = "") -> None:
    field(trace, "user_query", str, path)
    for key, check in (("tool_lists", _check_tool), ("trace", _check_step)):
        for index, item in enumerate(field(trace, key, list, path)):
            if not isinstance(item, dict):
                raise InputError(f"field {path}{key}[{index}] must be an object")
            if problem := check(item):
                raise InputError(f"field {path}{key}[{index}].{problem}")
    if not trace["trace"]:
        raise InputError(f"field {path}trace has no steps")


def _problem(holder: Json, key: str, kind: type) -> str | None:
    if isinstance(holder.get(key), kind):
        return None
    return f"{key} must be {_TYPE_NAMES[kind]}" if key in holder else f"{key} is missing"


def _check_tool(tool: Tool) -> str | None:
    for key, kind in _OPTIONAL_TOOL_FIELDS:
        if not isinstance(value := tool.get(key), kind) and value is not None:
            return _problem(tool, key, kind)
    return _problem(tool, "name", str)


def _check_step(step: Step) -> str | None:
    if step.get("role") not in ROLES:
        return f"role must be one of {', '.join(ROLES)}"
    if "content" not in step:
        return "content is missing"
    if is_call(step):
        problem = _problem(step["content"], "name", str) or _problem(step["content"], "arguments", dict)
        return problem and f"content.{problem}"
    return None if step["role"] == "tool" else _problem(step, "content", str)
