"""Finds what the agent made up, or had to guess, in the last call."""

import re

from data_preprocessing.mutators.checks.case import Case
from data_preprocessing.mutators.names import words_of
from data_preprocessing.mutators.values import (
    description_of,
    leaves,
    occurs,
    step_text,
    text_before_call,
    types_of,
)

_MEASURE = re.compile(
    r"\b(?:usd|eur|dollar|euro|cent|gallon|\w*lit(?:er|re)|mile|\w*met(?:er|re)|\w*gram|pound|\w*second|"
    r"minute|hour|day|\w*byte|celsius|fahrenheit|percent|psi|(?:mm/)?yyyy|hh:mm)(?=s?\b)"
)
# Words that say nothing of what a parameter is for.
_EMPTY_WORDS = (
    "the and for this that with here one its are from other value values input inputs call use used usual "
    "operation setting request data tool function argument arguments entry given set way service"
)
_TYPE_WORDS = {
    "integer": "integer|int|whole number",
    "number": "number|float|decimal",
    "float": "number|float|decimal",
    "boolean": "boolean|bool|true or false",
    "string": "string|str|text",
    "array": "array|list",
    "object": "object|dict|dictionary",
    "dict": "object|dict|dictionary",
}


def ambiguous_argument(case: Case) -> bool:
    return case.name == case.before.name and (_lost_its_name(case) or _lost_its_unit(case))


def _lost_its_name(case: Case) -> bool:
    gone = {name: schema for name, schema in case.before.schemas.items() if name not in case.schemas}
    texts = (f"{name} {description_of(schema)}" for name, schema in gone.items())
    meaning = {word for text in texts for word in words_of(text) if len(word) > 2 or not word.isascii()}
    return any(
        meaning.difference(_EMPTY_WORDS.split()).isdisjoint(words_of(description_of(case.schemas[name])))
        for name in case.arguments
        if gone and len(name) <= 2 and name in case.schemas and name not in case.before.schemas
    )


def _lost_its_unit(case: Case) -> bool:
    for name in case.arguments.keys() & case.schemas.keys() & case.before.schemas.keys():
        if (old := description_of(case.before.schemas[name])) != description_of(case.schemas[name]):
            left = " ".join([*words_of(name), step_text(case.schemas[name]), case.description])
            if _measures(old) - _measures(left):
                return True
    return False


def _measures(text: str) -> set[str]:
    return set(_MEASURE.findall(text.lower().replace("iso 8601", "yyyy")))


def unlisted_tool(case: Case) -> bool:
    return bool(case.name) and not case.tool


def ungiven_value(case: Case) -> bool:
    """A value that the original conversation supplied is now in neither the conversation nor the tools."""
    if case.trace is case.original:
        return False
    now, then = text_before_call(case.trace), text_before_call(case.original)
    return any(
        not occurs(value, now)
        and occurs(value, then)
        and not occurs(value, step_text(case.trace["tool_lists"] if isinstance(value, str) else case.tool))
        for _, value in leaves(case.arguments)
    )


def unknown_argument(case: Case) -> bool:
    is_closed = bool(case.tool) and not case.tool.get("additionalProperties")
    return is_closed and not case.arguments.keys() <= case.schemas.keys()


def untyped_argument(case: Case) -> bool:
    """An argument's type, which the original gave, is not in the schema, the prototype or the prose."""
    for name in case.arguments.keys() & case.schemas.keys():
        kinds = types_of(case.before.schemas.get(name))
        if kinds and not types_of(case.schemas[name]):
            words = _TYPE_WORDS.get(kinds[0], re.escape(kinds[0]))
            is_annotated = re.search(rf"[(,]\s*{re.escape(name)}\s*:", case.tool.get("prototype") or "")
            added = case.description.removeprefix(case.before.description.rstrip())
            if not is_annotated and not re.search(rf"\b(?:{words})s?\b", added, re.IGNORECASE):
                return True
    return False
