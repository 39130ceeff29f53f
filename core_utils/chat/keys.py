"""Finds the keys among what a run is given, and keeps them out of the answers that it stores."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from core_utils.base.json_files import nesting_problem
from core_utils.base.loose_json import dig, listed
from core_utils.base.own_keys import MASK, SHORTEST_KEY, odd_characters, stand_in, without_keys
from core_utils.base.urls import keys_in_url
from core_utils.chat.answers import Answer
from core_utils.records.taxonomy import verdict_named
from core_utils.sensitive.shapes import find_credentials

_SURE_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|subscription|azure|openai)[-_]?keys?|(?:api|access|auth|session)[-_]?token"
    r"|^token|secret|pass(?:word|wd|phrase)|authorization|cookie)(?:[-_]?\d+)?$",
    re.IGNORECASE,
)
# As in `sort_key` and `eos_token`, so the value decides.
_DOUBTFUL_NAME = re.compile(
    r"(?:keys?|token|secret|credentials?|auth|(?<![a-z])(?:pass|pw|pat|sig))(?![a-z])", re.IGNORECASE
)
# A file or a special token.
_NO_KEY = re.compile(r"(?:~|\.{0,2})/[\w.-]*/[\w./ -]*|<.*>|\[.*\]|hash:\w+")
_NUMBER = re.compile(r"[\d.]{1,15}")
_SCHEME = re.compile(r"\A(?:bearer|basic|token|api-?key|key) +", re.IGNORECASE)
# As in an expression for a request's body.
_QUOTED_FIELD = re.compile(r"""([\w-]{1,64})"?\s*:\s*[`'"]{1,2}([^`'"]+)""")
_LONGEST_KEY = 8000
_ODD_IN_A_KEY = 10


def is_key(name: str, value: str) -> bool:
    if not SHORTEST_KEY <= len(value) <= _LONGEST_KEY or _NO_KEY.fullmatch(value) or verdict_named(value):
        return False
    is_odd = odd_characters(value) >= _ODD_IN_A_KEY and not _NUMBER.fullmatch(value)
    if _SURE_NAME.search(name) or (is_odd and _DOUBTFUL_NAME.search(name)):
        return True
    return " " not in without_scheme(value) and any(find_credentials(value))


def without_scheme(value: str) -> str:
    """A server may echo a token without the word Bearer."""
    return _SCHEME.sub("", value)


def keys_in(value: Any, name: str = "", depth: int = 8) -> Iterator[str]:
    """At any depth of a JSON value. `name` is what it is called."""
    if isinstance(value, str):
        if is_key(name, value):
            yield from (value, without_scheme(value))
        elif re.match(r"[\w+]+://\S+$", value):
            yield from keys_in_url(value, is_key)
        elif len(value) <= _LONGEST_KEY:
            yield from (text for field, text in _QUOTED_FIELD.findall(value) if is_key(field, text))
    elif depth and isinstance(value, Mapping):
        for inner, item in list(value.items()):
            yield from keys_in(item, str(inner), depth - 1)
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from keys_in(item, name, depth - 1)


def environment_keys() -> list[str]:
    return _keys_in_variables(tuple(os.environ.items()))


@lru_cache(maxsize=1)
def _keys_in_variables(variables: tuple[tuple[str, str], ...]) -> list[str]:
    return list(keys_in(dict(variables)))


def without_environment(message: str) -> str:
    """Of a failure in the user's code. It decides no verdict, so a value that only may be a key goes too."""
    doubtful = (
        value
        for name, value in os.environ.items()
        if (_DOUBTFUL_NAME.search(name) or odd_characters(value) >= _ODD_IN_A_KEY)
        and not re.search(r"\s|^[/~]|://", without_scheme(value))
    )
    return without_keys(message, [*environment_keys(), *doubtful])


def with_stand_ins(value: Any, known: Iterable[object] = ()) -> Any:
    """A JSON value that is fit for run.json, and still tells whether it has changed."""
    keys = sorted({*keys_in(value), *(key for key in known if isinstance(key, str))}, key=len, reverse=True)

    def masked(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: masked(item) for name, item in part.items()}
        if isinstance(part, list):
            return list(map(masked, part))
        for key in keys if isinstance(part, str) else ():
            if (clean := without_keys(part, [key])) != part:
                part = clean.replace(MASK, stand_in(key))
        return part

    return masked(value)


# -- Makes an answer fit to store: no key in any part of it, and no number that JSON lacks.

# How OpenAI writes a probability of 0.
_NEVER = -9999.0


def storable(answer: Answer, keys: Sequence[str]) -> Answer:
    extra = {name: value for name, value in answer.extra.items() if not nesting_problem(value)}
    logprobs = extra.get("logprobs")
    tokens = [dig(entry, "token") for entry in listed(dig(logprobs, "content"))]
    spelt = "".join(map(str, tokens or listed(dig(logprobs, "tokens"))))
    if without_keys(spelt, keys) != spelt:  # A key in pieces, which no search of one string would find.
        del extra["logprobs"]
    texts = {name: getattr(answer, name) for name in ("reply", "finish_reason", "model", "error")}
    return replace(
        answer, extra=_cleaned(extra, keys), **{name: _cleaned(text, keys) for name, text in texts.items()}
    )


def _cleaned(value: Any, keys: Sequence[str]) -> Any:
    if isinstance(value, str):
        return without_keys(value, keys)
    if isinstance(value, list):
        return [_cleaned(item, keys) for item in value]
    if isinstance(value, dict):
        # A token's `bytes` spell it once more.
        kept = (name for name in value if name != "bytes" or "token" not in value)
        return {without_keys(name, keys): _cleaned(value[name], keys) for name in kept}
    if isinstance(value, float) and not math.isfinite(value):
        return _NEVER if value == -math.inf else None
    return value
