"""The checks of a call that has a tool, an argument or a value that nothing gave it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.loose_json import decoded
from core_utils.records.arguments import (
    description_of,
    leaves,
    occurs,
    schemas_of,
    step_text,
    text_before_call,
)
from core_utils.records.names import own_words, words_of
from core_utils.records.types import Tool, Trace, is_call
from .examined import Examined


def ungiven_value(case: Examined) -> bool:
    """Where the original call had a value that was supplied, this one has one that is not."""
    if case.trace is case.original or case.name != case.before.name:
        return False
    now, then = text_before_call(case.trace), text_before_call(case.original)
    return any(
        not occurs(value, now)
        and occurs(old, then)
        and not occurs(value, step_text(case.trace["tool_lists"] if isinstance(value, str) else case.tool))
        for old, value in _counterparts(case)
    )


def _counterparts(case: Examined) -> Iterator[tuple[Any, Any]]:
    """Each value of the call, after the one that the original has in its place."""
    for name, argument in case.arguments.items():
        values, olds = (
            [leaf for _, leaf in leaves(one)] for one in (argument, case.before.arguments.get(name))
        )
        yield from ((value, value) for value in values)
        # A value that changes with its schema or its type is a guess at those, and longer text is composed.
        is_alike = case.tool == case.before.tool and type(argument) is type(case.before.arguments.get(name))
        if is_alike and len(olds) == len(values):
            pairs = zip(olds, values, strict=True)
            yield from ((old, new) for old, new in pairs if type(old) is type(new) and " " not in str(new))


def unlisted_tool(case: Examined) -> bool:
    return bool(case.name) and not case.tool


def unknown_argument(case: Examined) -> bool:
    is_closed = bool(case.tool) and not case.tool.get("additionalProperties")
    return is_closed and not case.arguments.keys() <= case.schemas.keys()


# -- Whether the steps before a call supply its values, as they stand or in another plain form.

# By the last word of a parameter's name: values that an agent can only have been told,
_IDENTIFIERS = "id ids token password secret username"
# text that it writes itself,
_COMPOSED = (
    "query q pattern regex glob expression command cmd code script sql prompt thought message content text "
    "body summary description title subject comment note notes reason string keyword keywords"
)
# and, by any word of it, numbers that only say how much to fetch or how long to wait.
_TUNING = "limit offset timeout max page depth precision lines line top head range results context"
_MONEY = "budget amount price cost credit spending"
# Long text is the agent's own sentence, unless its parameter is one of these.
_FACTS = "address street destination origin location name"
_CREATING = "create make write save add new mkdir touch"

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
_SPELLED = {
    **{word: (number,) for number, word in enumerate(_COUNTING.split())},
    **{word: (10 * number,) for number, word in enumerate(_TENS.split(), 3)},
    **{"both": (2,), "twice": (2,), "couple": (2,), "dozen": (12,), "thousand": (1000,), "half": (0.5,)},
    **{"minute": (60,), "hour": (60, 3600), "day": (24,), "week": (7,), "month": (30,), "year": (12, 365)},
}
# A parameter that names one of these units may take a given number times its factor.
_FACTORS = {
    "cent": "100",
    "percent": "100",
    "fraction": "0.01",
    "minute": "60",
    "second": "60",
    "millisecond": "1000",
}
# A text in a result with more numbers than this has any common one by chance.
_FEW_NUMBERS = 3
_NEARBY_DAYS = 14

_NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3})*(?:\.\d{1,30})?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_WORD = re.compile(r"[^\W_]+")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ]\d\d:[\d:.+Z-]+)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d)/(\d{4})")
_MONTH = rf"\b({_MONTHS.replace(' ', '|')})[a-z]{{0,6}}\b"
_NAMED_DAY = re.compile(
    rf"{_MONTH}\.? (?:the )?(\d\d?)(?!\d)|(?<!\d)(\d\d?)\w{{0,2}}\.? (?:day )?(?:of )?{_MONTH}"
)
_NUMBERED_DAY = re.compile(r"(?<!\d)(?=(\d\d?)[/.月-](\d\d?)(?!\d))")
_RELATIVE_DAY = re.compile(r"\b(?:tomorrow|yesterday|tonight|\w*days?|week(?:end)?|\d\d?(?:st|nd|rd|th))\b")


def unsupplied_arguments(trace: Trace) -> Iterator[tuple[int, str]]:
    """The index of each call that has a value which nothing before it supplies, and the argument's name."""
    tools = {tool["name"]: tool for tool in trace["tool_lists"]}
    supply = _Supply()
    supply.add(trace.get("system_prompt"))
    supply.add_request(trace["user_query"])
    for index, step in enumerate(trace["trace"]):
        supply.add(step.get("reasoning"))
        if is_call(step):
            name, arguments = step["content"]["name"], step["content"]["arguments"]
            if (key := supply.lacks(tools.get(name, Tool(name=name)), arguments)) is not None:
                yield index, key
        (supply.add_request if step["role"] == "user" else supply.add)(step["content"])


class _Supply:
    """What a conversation has said so far."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._requests: list[str] = []
        self._found: set[str] = set()
        # Numbers that may serve any parameter, and those that a field holds, with the words of its name.
        self._numbers: set[Decimal] = set()
        self._fields: dict[Decimal, set[str]] = defaultdict(set)

    def add_request(self, text: str) -> None:
        self.add(text)
        self._requests.append(text := text.lower())
        spelled = (number for word in _WORD.findall(text) for number in _SPELLED.get(word, ()))
        self._numbers |= _numbers_in(text) | {Decimal(str(number)) for number in spelled}

    def add(self, content: Any) -> None:
        self._texts.append(step_text(content).lower())
        fields = [(key, str(leaf)) for key, leaf in leaves(decoded(content))]
        for key, text in fields:
            numbers = _numbers_in(_DATE.sub(r"\1", text))
            if not key or (len(numbers) <= _FEW_NUMBERS and (len(fields) == 1 or " " in text)):
                self._numbers |= numbers
            else:
                for number in numbers:
                    self._fields[number] |= _stems(key)

    def lacks(self, tool: Tool, arguments: Json) -> str | None:
        """The name of the first argument whose value is neither supplied nor the agent's to choose."""
        schema, schemas = step_text(tool), schemas_of(tool)
        # An agent may name what it creates.
        creates = _has_any(own_words(tool["name"])[:1], _CREATING)
        for key, value in leaves(arguments):
            words = words_of(key)
            if _has_any(words[-1:], _IDENTIFIERS):
                is_sound = not value or self._says(value) or occurs(value, schema)
            elif _has_any(words[-1:], _COMPOSED):
                is_sound = True
            elif isinstance(value, str) and not _PLAIN_NUMBER.fullmatch(value):
                is_named = creates and _has_any(words, "file filename path dir directory folder")
                is_sentence = len(value.split(maxsplit=3)) > 3 and not _has_any(words[-1:], _FACTS)
                is_sound = is_named or is_sentence or occurs(value, schema) or self._gives_text(value)
            else:
                is_tuning = _has_any(words, _TUNING) and not _has_any(words, _MONEY)
                is_sound = (
                    is_tuning
                    or self._gives_number(value, f"{key} {description_of(schemas.get(key, {}))}")
                    or occurs(value, schema)
                )
            if not is_sound:
                return key
        return None

    def _says(self, value: str | int | float) -> bool:
        if str(value) in self._found or any(occurs(value, text) for text in reversed(self._texts)):
            self._found.add(str(value))
        return str(value) in self._found

    def _gives_number(self, value: str | int | float, parameter: str) -> bool:
        """A tyre's pressure of 35 is no amount of fuel: a field must fit the parameter or the request."""
        size, about = Decimal(str(value)).copy_abs(), _stems(parameter)
        sizes = [size, *(size / Decimal(factor) for unit, factor in _FACTORS.items() if unit in about)]
        if size in (0, 1) or not self._numbers.isdisjoint(sizes):
            return True
        about |= _stems(self._requests[-1])
        return any(not about.isdisjoint(self._fields.get(one, ())) for one in sizes)

    def _gives_text(self, value: str) -> bool:
        words = _WORD.findall(value)
        # `..` or `*` is no fact.
        if not words or self._says(value):
            return True
        if day := _DATE.fullmatch(value):
            return self._gives_day(int(day[1]), int(day[2]), int(day[3]))
        if (month := _MONTH_AND_YEAR.fullmatch(value)) and 1 <= int(month[1]) <= 12:
            name = _MONTHS.split()[int(month[1]) - 1]
            forms = re.compile(rf"{name}\w*,? (?:of )?{month[2]}|{month[1]}/{month[2][2:]}\b")
            return any(map(forms.search, self._texts))
        # The same letters, spaced otherwise: `#RoadTrip` for "road trip".
        letters = "".join(words).lower()
        if len(letters) > 4 and any(letters in "".join(_WORD.findall(text)) for text in self._requests):
            return True
        # A path, a list or a full name, put together from parts that were given.
        parts = (part.strip("#@.") for part in re.split(r"[\s/\\,]+", value))
        return all(self._says(part) for part in parts if _WORD.search(part))

    def _gives_day(self, year: int, month: int, day: int) -> bool:
        if any((month, day) in _days_in(text) for text in reversed(self._texts)):
            return self._says(str(year)) or any(f"/{year % 100}" in text for text in self._requests)
        if any(map(_RELATIVE_DAY.search, self._requests)):
            for known in (found for text in self._texts for found in _DATE.findall(text)):
                with suppress(ValueError):
                    if abs((date(year, month, day) - date(*map(int, known))).days) <= _NEARBY_DAYS:
                        return True
        return False


def _has_any(words: tuple[str, ...], listed: str) -> bool:
    return not set(words).isdisjoint(listed.split())


def _stems(text: str) -> set[str]:
    return {
        word.removesuffix("s") for part in _WORD.findall(text) for word in words_of(part) if len(word) > 2
    }


def _numbers_in(text: str) -> set[Decimal]:
    """`120,135` is one number in a sentence, and two in a list."""
    found = set(_NUMBER.findall(text))
    return {Decimal(part) for number in found for part in (number.replace(",", ""), *number.split(","))}


def _days_in(text: str) -> Iterator[tuple[int, int]]:
    """Each month and day that the text may mean."""
    for month, day, early_day, late_month in _NAMED_DAY.findall(text):
        yield _MONTHS.split().index(month or late_month) + 1, int(day or early_day)
    for first, second in _NUMBERED_DAY.findall(text):
        yield from ((int(first), int(second)), (int(second), int(first)))
