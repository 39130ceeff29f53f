"""The envelopes that spans come in: OTLP JSON, Tempo, Jaeger, Zipkin, Phoenix and the SDKs' own dumps."""

from collections.abc import Iterator
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, first, label, objects
from ..conversation import Call, Text
from ..spans.span import CUT_SHORT, Event, Span
from . import genai, openinference
from .attributes import lookup, seconds

LEVELS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "instrumentation_library_spans", "spans", "child_spans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "data", "trace", "traces"),
)
LOG_LEVELS = ("logRecords", "log_records")
_DROPPED = ("droppedAttributesCount", "dropped_attributes_count", "dropped_attributes")
_SPAN_IDS = ("spanId", "spanID", "span_id", "context.span_id")
_TRACE_IDS = ("traceId", "traceID", "trace_id", "context.trace_id")
_PARENT_IDS = (
    "parentSpanId",
    "parent_span_id",
    "parent_id",
    "parentId",
    "parent.span_id",
    "parentSpanContext.spanId",
)


def matches(record: Any) -> bool:
    return next(_walk(record), None) is not None


def read(record: Any) -> Iterator[Span]:
    for raw, is_log in _walk(record):
        span = genai.read_event(*_event(raw)) if is_log else _read_span(raw)
        span.trace_id = label(lookup(raw, *_TRACE_IDS))
        span.id = label(lookup(raw, *_SPAN_IDS, "id"))
        references = [reference.get("spanID") for reference in objects(raw.get("references"))]
        span.parent = label(lookup(raw, *_PARENT_IDS) or next(iter(references), None))
        start = first(raw, "startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time")
        span.start = seconds(start or first(raw, "timestamp", "timeUnixNano", "observedTimeUnixNano"))
        span.end = seconds(first(raw, "endTimeUnixNano", "end_time_unix_nano", "endTime", "end_time"))
        if not span.end:  # Jaeger and Zipkin give microseconds.
            span.end = span.start + seconds(raw.get("duration")) / 1e6
        yield span


def read_attributes(name: str, attributes: Json, events: list[tuple[str, Json]]) -> Span:
    """A span may follow either convention, or both."""
    span = genai.read_span(name, attributes, events)
    if not openinference.kind_of(attributes):
        return span
    other = openinference.read_span(name, attributes)
    if span.kind == other.kind or "tool" not in (span.kind, other.kind):
        other.fill_from(span)
    return span if span.kind == "tool" and other.kind != "tool" else other


def _walk(value: Any, is_log: bool = False) -> Iterator[tuple[Json, bool]]:
    for node in objects(value) if isinstance(value, dict | list) else ():
        has_id = any(key in node for key in _SPAN_IDS) or "span_id" in as_object(node.get("context"))
        has_attributes = any(key.startswith(("attributes", "tags")) for key in node)
        if (
            is_log
            or (has_id and (has_attributes or "name" in node))
            or ("traceId" in node and "attributes" in node)
        ):
            yield node, is_log or ("body" in node and "name" not in node)
        elif "traceId" in node and "localEndpoint" in node:
            yield node, False
        for key in (*LEVELS, *LOG_LEVELS):
            if key in node:
                yield from _walk(node[key], key in LOG_LEVELS)


def _read_span(raw: Json) -> Span:
    attributes = _plain_map(lookup(raw, "attributes", "tags"))
    if kind := label(raw.get("span_kind")).upper():  # Phoenix moves it out of the attributes.
        attributes.setdefault("openinference.span.kind", kind)
    events = [_event(event) for event in objects(first(raw, "events", "logs"))]
    span = read_attributes(label(first(raw, "name", "operationName")), attributes, events)
    dropped = label(first(raw, *_DROPPED) or attributes.get("otel.dropped_attributes_count"))
    if dropped.isdecimal() and len(dropped) < 10 and int(dropped):
        span.dropped = int(dropped)
        span.inputs, span.outputs = list(map(_if_logged, span.inputs)), list(map(_if_logged, span.outputs))
    return span


def _if_logged(event: Event) -> Event:
    """Where attributes were dropped, missing arguments or a missing role may be among them."""
    if isinstance(event, Call) and event.is_assumed:
        event.arguments = None
    return CUT_SHORT if isinstance(event, Text) and event.is_assumed and event.role == "user" else event


def _event(raw: Json) -> tuple[str, Json]:
    body = _plain_map(first(raw, "attributes", "fields")) | as_object(_plain(raw.get("body")))
    return label(first(raw, "name", "eventName", "event_name") or first(body, "event.name", "event")), body


def _plain_map(attributes: Any) -> Json:
    if isinstance(attributes, list):
        return {label(pair.get("key")): _plain(pair.get("value")) for pair in objects(attributes)}
    return dict(as_object(attributes))


def _plain(value: Any) -> Any:
    """The value inside one of OTLP's typed wrappers, such as `{"intValue": "3"}`."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((wrapper, inner),) = value.items()
    match wrapper.replace("_v", "V"):
        case "arrayValue":
            return [_plain(item) for item in objects(as_object(inner).get("values"))]
        case "kvlistValue":
            return _plain_map(as_object(inner).get("values"))
        case "intValue" if isinstance(inner, str) and len(inner) < 22 and inner.removeprefix("-").isdecimal():
            return int(inner)
        case "stringValue" | "boolValue" | "doubleValue" | "intValue" | "bytesValue":
            return inner
    return value
