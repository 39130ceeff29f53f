"""Where two JSON values differ, and on which line of its text a part stands."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]
# In place of a value, on the side that has no such key or item.
ABSENT: Any = object()

_GAP = re.compile(r"[\s,:]*")
_SHOWN_CHARS = 60


class JsonDifference(NamedTuple):
    keys: Keys
    first: Any
    second: Any

    @property
    def place(self) -> str:
        return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys).lstrip(".")


def differences(first: Any, second: Any, keys: Keys = ()) -> Iterator[JsonDifference]:
    """Numbers may differ by as much as two machines round."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key, ABSENT), second.get(key, ABSENT), (*keys, key))
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            yield from differences(pair[0], pair[1], (*keys, index))
    elif not _is_same(first, second):
        yield JsonDifference(keys, first, second)


def shown(value: Any) -> str:
    text = "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..."


def line_of(text: str, keys: Keys) -> int:
    """In valid JSON, the line of the part at `keys`, or of the nearest part that would hold it."""
    decoder, at = json.JSONDecoder(), _after_gap(text, 0)
    for wanted in keys:
        member, index, found = _after_gap(text, at + 1), 0, None
        while text[at] in "[{" and text[member] not in "]}":
            key, index = index, index + 1
            if text[at] == "{":
                key, end = decoder.raw_decode(text, member)
                member = _after_gap(text, end)
            found = member if key == wanted else found
            member = _after_gap(text, decoder.raw_decode(text, member)[1])
        if found is None:
            break
        at = found
    return text.count("\n", 0, at) + 1


def _after_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _is_same(first: Any, second: Any) -> bool:
    kinds = {type(first), type(second)}
    if float not in kinds or not kinds <= {int, float}:
        return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)
    try:
        return math.isclose(first, second, abs_tol=1e-12) or (math.isnan(first) and math.isnan(second))
    except OverflowError:
        return False
