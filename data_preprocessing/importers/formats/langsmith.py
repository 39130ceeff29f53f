"""LangSmith's runs, as its SDK sends them, its API lists them, or `langsmith trace export` saves them."""

from collections.abc import Iterator
from typing import Any

from core_utils.base.json_files import Json, JsonItem
from core_utils.base.loose_json import as_object, dig, first, label, listed, literal, objects
from core_utils.base.spool import open_spool
from ..spans.span import Span
from .attributes import seconds, tool_span
from .bodies import read_exchange, tools_in

_HALVES = ("post", "patch")


def matches(record: Any) -> bool:
    return next(_runs(record), None) is not None


def read(record: Any) -> Iterator[Span]:
    for run in _runs(record):
        span = _read_run(run)
        span.id, span.parent = _id_of(run), label(run.get("parent_run_id"))
        root = label(run.get("dotted_order")).partition(".")[0].partition("Z")[2]
        span.trace_id = label(run.get("trace_id")) or root or span.parent or span.id
        span.start = seconds(run.get("start_time"))
        span.end = seconds(run.get("end_time")) or span.start
        yield span


def joined(items: Iterator[JsonItem]) -> Iterator[JsonItem]:
    """The SDK sends a run in two halves, which may stand far apart and in either order."""
    waiting: dict[str, int] = {}
    # For a log with no trace ids, in which a run is posted after its parent.
    roots: dict[str, str] = {}
    with open_spool() as spool:
        for item in items:
            if _is_run(run := item.value) and not first(run, "trace_id", "dotted_order"):
                parent = label(run.get("parent_run_id"))
                run["trace_id"] = roots.setdefault(_id_of(run), roots.get(parent, parent) or _id_of(run))
            if item.problem or not _is_half(item.value):
                yield item
            elif (offset := waiting.pop(_id_of(item.value), None)) is None:
                waiting[_id_of(item.value)] = spool.put(item)
            else:
                halves = spool.get(offset).value, item.value
                yield item._replace(
                    value=_whole(*sorted(halves, key=lambda half: half["operation"] != "post"))
                )
        yield from map(spool.get, waiting.values())


def _whole(post: Json, patch: Json) -> Json:
    extra = as_object(post.get("extra")) | as_object(patch.get("extra"))
    return post | {key: value for key, value in patch.items() if value} | {"extra": extra}


def _is_run(line: Any) -> bool:
    return isinstance(line, dict) and "run_type" in line and "messages" not in line and bool(_id_of(line))


def _is_half(line: Any) -> bool:
    return (
        isinstance(line, dict)
        and line.get("operation") in _HALVES
        and not line.keys().isdisjoint(("trace_id", "run_type", "outputs", "end_time"))
    )


def _id_of(run: Json) -> str:
    return label(first(run, "id", "run_id"))


def _runs(value: Any, parent: Json | None = None) -> Iterator[Json]:
    for node in value if isinstance(value, list) else [value]:
        if not isinstance(node, dict):
            continue
        if _is_run(node) or _is_half(node):
            if parent:
                own = {key: item for key, item in node.items() if item is not None}
                trace_id = parent.get("trace_id") or _id_of(parent)
                node = {"trace_id": trace_id, "parent_run_id": _id_of(parent), **own}
            yield node
            yield from _runs(listed(node.get("child_runs")), node)
        elif "runs" in node:
            yield from _runs(node["runs"])


def _read_run(run: Json) -> Span:
    kind, extra = label(run.get("run_type")).lower(), as_object(run.get("extra"))
    given, outputs = run.get("inputs"), run.get("outputs") or None
    # What a function returns that is not an object.
    if isinstance(outputs, dict) and outputs.keys() in ({"output"}, {"outputs"}):
        (outputs,) = outputs.values()
    if kind == "tool":
        return _tool(run, given, outputs, extra.get("tool_call_id"))
    if kind not in ("llm", "chain"):
        return Span("agent")
    span = read_exchange(given, outputs)
    span.kind = "model" if kind == "llm" else "agent"
    settings = as_object(extra.get("invocation_params"))
    span.tools += tools_in(settings)
    named = first(settings, "model", "model_name") or dig(extra, "metadata", "ls_model_name")
    span.model = label(named) or span.model
    return span


def _tool(run: Json, given: Any, output: Any, call_id: Any) -> Span:
    if (
        isinstance(given, dict)
        and list(given) == ["input"]
        and isinstance(inner := literal(given["input"]), dict)
    ):
        given = inner
    # LangGraph's `Command` carries the tool's message in its update of the state.
    if updates := objects(dig(output, "update", "messages")):
        output = updates[-1]
    if output is None and run.get("error"):
        # The traceback after it was not shown to the model.
        output = label(run["error"]).partition("Traceback (most recent call last)")[0].strip() or run["error"]
    return tool_span(run.get("name"), given, output, call_id)
