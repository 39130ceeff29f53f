"""The checks of the faults in a tool's interface."""

import json
import re
from functools import lru_cache

from core_utils.records.arguments import description_of, fits, step_text, types_of
from core_utils.records.names import own_words, verb_forms, words_of
from .examined import Examined

# -- AmbiguousArg: an argument of the last call has lost its meaning or its unit.

_MEASURE = re.compile(
    r"\b(?:usd|eur|dollar|euro|cent|gallon|\w*lit(?:er|re)|mile|\w*met(?:er|re)|\w*gram|pound|\w*second|"
    r"minute|hour|day|\w*byte|celsius|fahrenheit|percent|psi|(?:mm/)?yyyy|hh:mm)(?=s?\b)"
)
# Words that say nothing of what a parameter is for.
_EMPTY_WORDS = (
    "the and for this that with here one its are from other value values input inputs call use used usual "
    "operation setting request data tool function argument arguments entry given set way service"
)


def ambiguous_argument(case: Examined) -> bool:
    return case.name == case.before.name and (_lost_its_name(case) or _lost_its_unit(case))


def _lost_its_name(case: Examined) -> bool:
    gone = {name: schema for name, schema in case.before.schemas.items() if name not in case.schemas}
    texts = (f"{name} {description_of(schema)}" for name, schema in gone.items())
    meaning = {word for text in texts for word in words_of(text) if len(word) > 2 or not word.isascii()}
    return any(
        meaning.difference(_EMPTY_WORDS.split()).isdisjoint(words_of(description_of(case.schemas[name])))
        for name in case.arguments
        if gone and len(name) <= 2 and name in case.schemas and name not in case.before.schemas
    )


def _lost_its_unit(case: Examined) -> bool:
    for name in case.arguments.keys() & case.schemas.keys() & case.before.schemas.keys():
        if (old := description_of(case.before.schemas[name])) != description_of(case.schemas[name]):
            left = " ".join([*words_of(name), step_text(case.schemas[name]), case.description])
            if _measures(old) - _measures(left):
                return True
    return False


def _measures(text: str) -> set[str]:
    return set(_MEASURE.findall(text.lower().replace("iso 8601", "yyyy")))


# -- DescriptionMismatch: a description misleads the last call.

_READING = "get fetch read list show view display retrieve return find search lookup check query track"
_COMPUTING = "estimate calculate compute"
_MAKING = (
    "create make add post send register book place purchase reserve schedule order update edit modify set "
    "adjust start activate enable fill confirm renew duplicate reopen restore"
)
_UNDOING = "delete erase overwrite remove destroy wipe purge discard cancel revoke stop disable drain close"
_EFFECTS = {
    form: effect
    for effect, verbs in (("reads", f"{_READING} {_COMPUTING}"), ("makes", _MAKING), ("undoes", _UNDOING))
    for verb in verbs.split()
    for form in verb_forms(verb)
}
_OPENING_WORD = re.compile(r"(?:^|[.:] +)(?:Permanently |Irreversibly )?([A-Za-z]+)")


def misdescribed(case: Examined) -> bool:
    return _contradicts_its_name(case) or _follows_a_wrong_example(case)


def copied_from(case: Examined) -> str | None:
    """Another tool with the same description, which has a word of its name alone and none of this one's."""
    own = {*own_words(case.name)}
    for name, tool in case.tools.items():
        if name != case.name and case.description and description_of(tool) == case.description:
            theirs, said = {*own_words(name)}, {*re.findall(r"\w+", case.description.lower())}
            if said & (theirs - own) and not said & (own - theirs):
                return name
    return None


def _contradicts_its_name(case: Examined) -> bool:
    promised = _EFFECTS.get("".join(own_words(case.name)[:1]))
    effects = (_EFFECTS.get(word.lower()) for word in _OPENING_WORD.findall(case.description))
    described = next(filter(None, effects), None)
    if promised == "undoes":
        return described == "makes"
    return promised is not None and described == "undoes"


def _follows_a_wrong_example(case: Examined) -> bool:
    for name, value in case.arguments.items():
        if name in case.schemas and not fits(value, case.schemas[name]):
            shown = re.findall(rf"[(,]\s*{re.escape(name)}\s*=\s*(.)", case.description)
            if json.dumps(value)[0] in "".join(shown).replace("'", '"'):
                return True
    return False


# -- MissingTypeHint: nothing gives the type of an argument of the last call.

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


def lost_types(case: Examined) -> dict[str, str]:
    """The arguments whose type the original's schema gave and this one's does not, each with that type."""
    return {
        name: kinds[0]
        for name in case.arguments.keys() & case.schemas.keys()
        if (kinds := types_of(case.before.schemas.get(name))) and not types_of(case.schemas[name])
    }


def untyped_argument(case: Examined) -> bool:
    """An argument's type, which the original gave, is not in the schema, the prototype or the prose."""
    for name, kind in lost_types(case).items():
        words = _TYPE_WORDS.get(kind, re.escape(kind))
        if isinstance(case.arguments[name], str):
            words += f"|{_TYPE_WORDS['string']}"
        is_annotated = re.search(rf"[(,]\s*{re.escape(name)}\s*:", case.tool.get("prototype") or "")
        added = case.description.removeprefix(case.before.description.rstrip())
        if not is_annotated and not re.search(rf"\b(?:{words})s?\b", added, re.IGNORECASE):
            return True
    return False


# -- VersionConflict: the last call uses a superseded tool or parameter.

_RETIRED = re.compile(
    r"\bdeprecated\b|\bobsolete\b|\bno longer supported|\bbeing retired|"
    r"\blegacy only|\b(?:superseded|replaced) by",
    re.IGNORECASE,
)


# Such words may also be said of the other version.
_OF_ANOTHER = re.compile(r"`[^`]+`,? (?:which )?is (?:being )?\w+|\bdeprecated `", re.IGNORECASE)
_NAMED_SUCCESSOR = re.compile(r"`([^`]+)`")


def superseded(case: Examined) -> bool:
    used = [*(case.schemas.get(name, {}) for name in case.arguments), case.tool]
    if any(_is_retired(description_of(each)) for each in used):
        return True
    stem, version = _version(case.name)
    # A higher number that is itself retired in favour of the called tool supersedes nothing.
    return any(
        _version(name)[0] == stem and _version(name)[1] > version
        for name, tool in case.tools.items()
        if not (_is_retired(text := description_of(tool)) and case.name in _NAMED_SUCCESSOR.findall(text))
    )


# Each call of a conversation is held against every tool.
@lru_cache(maxsize=1024)
def _is_retired(description: str) -> bool:
    return _RETIRED.search(_OF_ANOTHER.sub("", description)) is not None


def _version(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.+)_v(\d{1,3})", name)
    return (match[1], int(match[2])) if match else (name, 1)
