"""Visits each text of a conversation with the name that it is stored under, to read it or to rewrite it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import decoded, label
from core_utils.records.names import words_of
from core_utils.records.types import Step, Tool, Trace, is_call
from core_utils.sensitive.looks import looks_secret
from core_utils.sensitive.named_values import UNSPACED
from core_utils.sensitive.names import holds_secret, is_secret_name, is_telling
from ..tools.entries import prototype

# From a name, which may be empty, and a text or a whole number, to what stands there instead.
Rewrite = Callable[[str, str | int], str | int]

_NAME_KEYS = ("name", "Name", "key", "Key", "ParameterKey")
_VALUE_KEYS = ("value", "Value", "values", "ParameterValue", "text")
# These say where a value is typed, as in `input[name=password]`.
_PLACE_KEYS = ("selector", "locator", "element", "field", "label")
_READING = frozenset(["get", "getenv", "read", "fetch", "retrieve", "lookup", "load", "access"])
_SCHEMA_VALUES = ("default", "example", "examples", "const")


def fields_of(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text and whole number, with the key that it is under. A key that may be data is a text too."""
    if isinstance(value, dict):
        for key, item in value.items():
            if len(key) > 5 and key not in ("content", "description", "arguments"):
                yield "", key
            yield from fields_of(item, _field_name(value, key, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from fields_of(item, _item_name(value, index, name))
    elif type(value) in (str, int):
        yield name, str(value)


def fields_of_trace(trace: Trace) -> Iterator[tuple[str, str]]:
    yield from fields_of([trace.get("system_prompt"), trace["trace"], list(map(_prose, trace["tool_lists"]))])
    for step, following in pairwise(trace["trace"]):
        if is_call(step) and following["role"] == "tool" and (name := _secret_read(step["content"])):
            result = decoded(following["content"])
            yield from (
                (key, text.strip()) for key, text in fields_of(result, name) if " " not in text.strip()
            )


def _secret_read(call: Json) -> str | None:
    """The name of the secret that a call such as `get_secret(name="DB_PASSWORD")` returns."""
    if _READING.isdisjoint(words_of(call["name"])):
        return None
    given = (value for key, value in call["arguments"].items() if re.search(r"(?i)name|key|id|path|var", key))
    names = (name for name in (*given, call["name"]) if isinstance(name, str) and " " not in name)
    return next(filter(is_secret_name, names), None)


def rewritten(value: Any, rewrite: Rewrite, name: str = "", keeps_keys: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key if keeps_keys or (key.isidentifier() and not looks_secret(key)) else rewrite("", key): (
                rewritten(item, rewrite, _field_name(value, key, name))
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [rewritten(item, rewrite, _item_name(value, index, name)) for index, item in enumerate(value)]
    return rewrite(name, value) if type(value) in (str, int) else value


def rewritten_trace(trace: Trace, rewrite: Rewrite) -> Trace:
    new = trace.copy()
    if "system_prompt" in trace:
        new["system_prompt"] = rewritten(trace["system_prompt"], rewrite)
    new["user_query"] = rewritten(trace["user_query"], rewrite)
    new["tool_lists"] = [_rewritten_tool(tool, rewrite) for tool in trace["tool_lists"]]
    new["trace"] = [_rewritten_step(step, rewrite) for step in trace["trace"]]
    return new


def _prose(tool: Tool) -> list[Any]:
    parameters = tool.get("parameters") or {}
    values = {
        name: [schema[key] for key in _SCHEMA_VALUES if key in schema]
        for name, schema in parameters.items()
        if isinstance(schema, dict)
    }
    return [tool.get("description"), values, list(parameters.values())]


def _field_name(fields: Json, key: str, outer: str) -> str:
    """A `value` is named by the `name` or `selector` beside it, or else by the key that both are under."""
    if key not in _VALUE_KEYS:
        return key
    places = " ".join(label(fields.get(place))[:200] for place in _PLACE_KEYS)
    names = (*map(fields.get, _NAME_KEYS), *re.findall(r"[\w-]+", places), outer)
    return next((name for name in names if isinstance(name, str) and is_telling(name)), key)


def _item_name(items: list[Any], index: int, outer: str) -> str:
    """The second of a header's pair is named by the first, and a command's argument by its flag."""
    before, item = items[index - 1], items[index]
    if index and isinstance(before, str) and isinstance(item, str):
        is_named = len(items) == 2 or before.startswith("--")
        if is_named and holds_secret(before, item) and looks_secret(item) and not is_telling(item):
            return before
    return outer


def _rewritten_step(step: Step, rewrite: Rewrite) -> Step:
    new = step.copy()
    for key in ("content", "reasoning"):
        if isinstance(step.get(key), str):
            new[key] = rewritten(step[key], rewrite)
    if is_call(step):
        # Parameter names stay, so that the call still fits its schema.
        arguments = rewritten(step["content"]["arguments"], rewrite, keeps_keys=True)
        new["content"] = step["content"] | {"arguments": arguments}
    return new


def _rewritten_tool(tool: Tool, rewrite: Rewrite) -> Tool:
    def schema(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: entry(key, item, name) for key, item in value.items()}
        if isinstance(value, list):
            return [schema(item, name) for item in value]
        return rewrite("", value) if isinstance(value, str) else value

    def entry(key: str, item: Any, name: str) -> Any:
        if key in _SCHEMA_VALUES:
            return rewritten(item, rewrite, name)
        return item if key in ("type", "required") else schema(item, key if isinstance(item, dict) else name)

    parameters: Json = {name: schema(each, name) for name, each in tool["parameters"].items()}
    new = tool | {"description": rewritten(tool["description"], rewrite), "parameters": parameters}
    return tool if new == tool else new | {"prototype": prototype(tool["name"], parameters, tool["required"])}


# -- Finds any of many texts in one pass, so that time does not grow with how many they are.

_INSIDE_A_WORD = re.compile(rf"(?<=[^\W_{UNSPACED}])[^\W_{UNSPACED}]")

# Up to so many texts, it is many times quicker to ask first whether any is there at all.
_FEW = 200


class TextSearch:
    def __init__(self, sought: Mapping[str, bool]) -> None:
        """Each text has two characters or more, and says whether it counts only as a whole word."""
        self._sought = sought
        self._lead = min(map(len, sought), default=0)
        lengths = defaultdict(set)
        for text in sought:
            lengths[text[: self._lead]].add(len(text))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """From left to right, the longest at each place. They may overlap."""
        if len(self._sought) <= _FEW and not any(sought in text for sought in self._sought):
            return
        lead, lengths = self._lead, self._lengths
        for start in [at for at in range(len(text)) if text[at : at + lead] in lengths]:
            for length in lengths[text[start : start + lead]]:
                end = start + length
                is_word = self._sought.get(text[start:end]) if end <= len(text) else None
                if is_word is None:
                    continue
                if not (is_word and (_INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end))):
                    yield start, end
                    break
