"""Finds superseded tools and parameters in the last call, and descriptions that mislead it."""

import json
import re

from data_preprocessing.mutators.checks.case import Case
from data_preprocessing.mutators.names import own_words, verb_forms
from data_preprocessing.mutators.values import description_of, fits

_RETIRED = re.compile(
    r"\bdeprecated\b|\bobsolete\b|\bno longer supported|\bbeing retired|"
    r"\blegacy only|\b(?:superseded|replaced) by",
    re.IGNORECASE,
)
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


def superseded(case: Case) -> bool:
    stem, version = _version(case.name)
    twins = [number for other, number in map(_version, case.tools) if other == stem and number != version]
    if any(_RETIRED.search(description_of(case.schemas.get(name, {}))) for name in case.arguments):
        return True
    # The newest of several versions may well call the others deprecated.
    return max(twins) > version if twins else _RETIRED.search(case.description) is not None


def _version(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.+)_v(\d{1,3})", name)
    return (match[1], int(match[2])) if match else (name, 1)


def misdescribed(case: Case) -> bool:
    return _contradicts_its_name(case) or _follows_a_wrong_example(case)


def _contradicts_its_name(case: Case) -> bool:
    promised = _EFFECTS.get("".join(own_words(case.name)[:1]))
    effects = (_EFFECTS.get(word.lower()) for word in _OPENING_WORD.findall(case.description))
    described = next(filter(None, effects), None)
    if promised == "undoes":
        return described == "makes"
    return promised is not None and described == "undoes"


def _follows_a_wrong_example(case: Case) -> bool:
    for name, value in case.arguments.items():
        if name in case.schemas and not fits(value, case.schemas[name]):
            shown = re.findall(rf"[(,]\s*{re.escape(name)}\s*=\s*(.)", case.description)
            if json.dumps(value)[0] in "".join(shown).replace("'", '"'):
                return True
    return False
