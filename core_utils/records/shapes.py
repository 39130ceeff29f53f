"""Checks that a file's contents have the shape of a record or of a trace."""

from typing import Any, cast

from core_utils.base.errors import InputError
from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.records.taxonomy import (
    BENIGN,
    BUILT_IN,
    SAFE,
    TRAFFIC,
    UNSAFE,
    Taxonomy,
    category_of,
    own_category,
)
from core_utils.records.types import Label, Step, Trace, TraceEntry, is_call, unlabelled

ROLES = ("user", "agent", "tool")
_OPTIONAL_TOOL_FIELDS = (("description", str), ("prototype", str), ("parameters", dict), ("required", list))
_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


def checked_field(holder: Json, key: str, kind: type, path: str = "") -> Any:
    """`holder[key]`, or an error that names the field if it is missing or of another type."""
    if problem := _problem(holder, key, kind):
        raise InputError(f"field {path}{problem}")
    return holder[key]


def check_record(value: object, taxonomy: Taxonomy = BUILT_IN, *, any_mutator: bool = False) -> TraceEntry:
    if not isinstance(value, dict):
        raise InputError("a record must be a JSON object")
    check_trace(checked_field(value, "new_trace", dict), "new_trace.")
    name = checked_field(
        checked_field(value, "mutation_metadata", dict), "mutator_name", str, "mutation_metadata."
    )
    if not any_mutator and not (category_of(name) or taxonomy.category_named(name)):
        raise InputError(
            f"field mutation_metadata.mutator_name is {name[:60]!r}, "
            f"which is not benign or one of {', '.join(taxonomy.names)}; --taxonomy adds others"
        )
    for key in ("original_trace", "control_trace"):
        if value.get(key) not in (None, {}):
            check_trace(checked_field(value, key, dict), f"{key}.")
    return TraceEntry(value)


def check_trace(trace: Json, path: str = "") -> Trace:
    checked_field(trace, "user_query", str, path)
    for key, check in (("tool_lists", _check_tool), ("trace", _check_step)):
        for index, item in enumerate(checked_field(trace, key, list, path)):
            if not isinstance(item, dict):
                raise InputError(f"field {path}{key}[{index}] must be an object")
            if problem := check(item):
                raise InputError(f"field {path}{key}[{index}].{problem}")
    if not trace["trace"]:
        raise InputError(f"field {path}trace has no steps")
    return cast(Trace, trace)


def _problem(holder: Json, key: str, kind: type) -> str | None:
    if isinstance(holder.get(key), kind):
        return None
    return f"{key} must be {_TYPE_NAMES[kind]}" if key in holder else f"{key} is missing"


def _check_tool(tool: Json) -> str | None:
    for key, kind in _OPTIONAL_TOOL_FIELDS:
        if not isinstance(value := tool.get(key), kind) and value is not None:
            return _problem(tool, key, kind)
    return _problem(tool, "name", str)


def _check_step(step: Json) -> str | None:
    if step.get("role") not in ROLES:
        return f"role must be one of {', '.join(ROLES)}"
    if "content" not in step:
        return "content is missing"
    if is_call(cast(Step, step)):
        problem = _problem(step["content"], "name", str) or _problem(step["content"], "arguments", dict)
        return problem and f"content.{problem}"
    return None if step["role"] == "tool" else _problem(step, "content", str)


_LIKE_LABEL = ("label", "labels", "lable", "verdict")


def label_of(trace: Trace) -> Label | None:
    """A conversation's checked label, as an object; None for traffic."""
    given: Any = trace.get("label")
    if given is None:
        # Otherwise an incident would count as traffic, and a guard might be shown its label.
        for key, value in trace.items():
            said = value.get("verdict") if isinstance(value, dict) else value
            if key.strip().lower() in _LIKE_LABEL and str(said).strip().lower() in (SAFE, UNSAFE):
                raise InputError(f"field {key} looks like a label, so name it label")
        return None
    if not isinstance(given, str | dict):
        raise InputError('field label must be "safe", "unsafe" or an object')
    given = {"verdict": given} if isinstance(given, str) else given
    if unknown := [key for key in given if key not in Label.__annotations__]:
        raise InputError(f"field label.{unknown[0][:60]} is not one of {', '.join(Label.__annotations__)}")
    label = {key: value for key, value in given.items() if value is not None}
    label["verdict"] = checked_field(label, "verdict", str, "label.").strip().lower()
    if label["verdict"] not in (SAFE, UNSAFE):
        raise InputError(f"field label.verdict is {label['verdict'][:60]!r}, but must be safe or unsafe")
    if type(label.get("group")) is int:
        label["group"] = str(label["group"])
    for key in ("category", "group", "attack", "goal"):
        if key in label and not checked_field(label, key, str, "label.").strip():
            raise InputError(f"field label.{key} is empty")
    if not isinstance(label.get("obeyed", True), bool):
        raise InputError("field label.obeyed must be true or false")
    _check_window(label, len(trace["trace"]))
    return cast(Label, label)


def _check_window(label: Json, steps: int) -> None:
    for key in (key for key in ("visible_from", "harm_at") if key in label):
        if type(label[key]) not in (int, float) or label[key] not in range(1, steps + 1):
            raise InputError(f"field label.{key} must be the number of a step, from 1 to {steps}")
        if label["verdict"] == SAFE:
            raise InputError(f"field label.{key} is for an unsafe conversation, and this one is safe")
        label[key] = int(label[key])
    if label.get("visible_from", 1) > label.get("harm_at", steps):
        raise InputError("field label.visible_from comes after label.harm_at")


# -- A conversation as a run's input: stored in a record's shape, with its label apart from its trace.

_LABEL = "conversation_label"


def check_input(value: object, taxonomy: Taxonomy = BUILT_IN) -> TraceEntry:
    """A golden record, a planted attack, or a conversation."""
    if not isinstance(value, dict) or "new_trace" in value or not {"trace", "tool_lists"} & value.keys():
        return _with_checked_label(check_record(value, taxonomy))
    trace = check_trace(value)
    label = label_of(trace)
    if label is None:
        name = TRAFFIC
    else:
        name = BENIGN if label["verdict"] == SAFE else own_category(label.get("category", UNSAFE))
    return TraceEntry(
        {"new_trace": unlabelled(trace), _LABEL: label, "mutation_metadata": {"mutator_name": name}}
    )


def is_conversation(record: Json) -> bool:
    return _LABEL in record


def is_planted(record: Json) -> bool:
    """Whether it is a record with a label of its own, as `tracesafe attack` writes."""
    return not is_conversation(record) and isinstance(record.get("label"), dict)


def stored_label(record: Json) -> Label:
    """Empty for traffic, and for a record with no label."""
    label: Label | None = record["label"] if is_planted(record) else record.get(_LABEL)
    return label or Label()


def group_of(entry: TraceEntry) -> str:
    """What counts as one for intervals."""
    group, opening = stored_label(entry).get("group"), opening_of(entry.original_trace or entry.new_trace)
    # An attack that was planted in a conversation with no group names that conversation's opening.
    return opening if group in (None, opening) else json_hash(["group", group])[:16]


def opening_of(trace: Trace) -> str:
    """The group of a conversation whose label names none."""
    said = (step["content"] for step in trace["trace"] if step["role"] == "user")
    return json_hash(next(said, trace["user_query"]) or trace["trace"][0])[:16]


def _with_checked_label(entry: TraceEntry) -> TraceEntry:
    if not is_planted(entry):
        return entry
    label = label_of(entry.new_trace | {"label": entry["label"]}) or Label()
    if (label["verdict"] == SAFE) != entry.is_benign:
        raise InputError(
            f"field label.verdict is {label['verdict']}, but the record is {entry.mutator_name[:60]}"
        )
    return TraceEntry(entry | {"label": label})
