"""OpenInference's span attributes, as Arize Phoenix and its instrumentations write them."""

from functools import partial
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, decoded, dig, label, listed, objects
from ..spans.span import Span
from .attributes import lookup, tool_span, undotted, with_parts
from .bodies import definitions, read_exchange, tools_in
from .parts import mark_cut


def kind_of(attributes: Json) -> str:
    kind = label(lookup(attributes, "openinference.span.kind")).upper()
    return kind or ("LLM" if lookup(attributes, "llm.input_messages", "llm.output_messages") else "")


def read_span(name: str, attributes: Json) -> Span:
    get = partial(lookup, attributes)
    kind, given, output = kind_of(attributes), get("input.value"), get("output.value")
    if kind == "TOOL":
        parameters = as_object(get("tool.parameters"))
        if parameters and all(dig(each, "type") for each in parameters.values()):  # As smolagents lists them
            required = [key for key, each in parameters.items() if not dig(each, "nullable")]
            parameters = {"type": "object", "properties": parameters, "required": required}
        return tool_span(
            get("tool.name", "tool_call.function.name") or name,
            get("tool_call.function.arguments") if given is None else given,
            output,
            get("tool.id", "tool_call.id", "gen_ai.tool.call.id"),
            description=get("tool.description"),
            # Some instrumentations put the call's arguments here, and not the schema.
            parameters=parameters if "properties" in parameters else None,
        )
    if kind != "LLM":
        span = read_exchange(given, output) if kind in ("AGENT", "CHAIN") else Span()
        span.kind, span.is_agent = "agent", kind == "AGENT"
        return span
    span = read_exchange(_messages(get("llm.input_messages")), _messages(get("llm.output_messages")))
    raw = read_exchange(given, output)
    # An instrumentation that cannot serialise a message prints it. Only the attributes then have its role.
    if span.inputs and any(isinstance(each, str) for each in listed(as_object(given).get("messages"))):
        raw.inputs = []
    span.fill_from(raw)
    mark_cut(span.outputs, {"finish_reason": get("llm.finish_reason")})
    span.tools += definitions([lookup(tool, "tool.json_schema") for tool in objects(get("llm.tools"))])
    span.tools += tools_in(as_object(get("llm.invocation_parameters")))
    span.model = label(get("llm.model_name")) or span.model
    return span


def _messages(value: Any) -> Any:
    return with_parts([_message(_inner(item, "message")) for item in objects(decoded(value))])


def _message(message: Json) -> Json:
    legacy = {
        "name": message.get("function_call_name"),
        "arguments": message.get("function_call_arguments_json"),
    }
    return message | {
        "contents": [_inner(part, "message_content") for part in objects(message.get("contents"))],
        "tool_calls": [_inner(call, "tool_call") for call in objects(message.get("tool_calls"))],
        "function_call": legacy if legacy["name"] else None,
    }


def _inner(item: Json, key: str) -> Json:
    return as_object(as_object(undotted(item)).get(key)) or item
