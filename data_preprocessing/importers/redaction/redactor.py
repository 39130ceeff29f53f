"""Replaces personal data with numbered placeholders, the same for each occurrence."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from core_utils.base.hashing import text_hash
from core_utils.records.types import Trace
from core_utils.sensitive.escapes import Unescaped
from core_utils.sensitive.named_values import find_named_values
from core_utils.sensitive.names import SECRET, kind_of_name
from core_utils.sensitive.shapes import find_personal_data
from .fields import Rewrite, TextSearch, fields_of_trace, rewritten_trace

# A shorter value is replaced only where it is named.
_SHORTEST_SOUGHT = 4
_SHORTEST_NAME = 2
# A shorter named value may be part of an ordinary word, so it must stand alone.
_SHORTEST_IN_A_WORD = 12
_EVERYDAY = re.compile(r"(?i)admin|root|user|guest|test|demo|example|default|required|optional")
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")


class _Value(NamedTuple):
    kind: str
    # Unescaped, so that it is the same however it was stored.
    text: str
    # Known by the name it is stored under, and not by its shape.
    is_named: bool
    # Whether it is also replaced where nothing names it.
    is_sought: bool = True


class Redactor:
    """Remembers only a digest of each value, on disk, so that memory does not grow with the log."""

    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self._known = sqlite3.connect("")
        self._known.execute("CREATE TABLE known (digest TEXT PRIMARY KEY, placeholder TEXT)")

    def redact(self, trace: Trace) -> Trace:
        found = self.learn(fields_of_trace(trace))
        return rewritten_trace(trace, self.rewriter(found)) if found else trace

    def learn(self, fields: Iterable[tuple[str, str]]) -> dict[_Value, str]:
        """The placeholder of each value that is found."""
        # A value with a known shape is named after that shape.
        found = sorted(dict.fromkeys(_values(fields)), key=lambda value: value.is_named)
        return {value: self._placeholder(value) for value in found}

    def rewriter(self, found: dict[_Value, str]) -> Rewrite:
        marks = {value.text: mark for value, mark in found.items()}
        sought = {
            value.text: value.is_named and len(value.text) < _SHORTEST_IN_A_WORD
            for value in reversed(found)
            if value.is_sought
        }
        in_text = cache(partial(_rewritten, marks=marks, search=TextSearch(sought)))

        def rewrite(name: str, value: str | int) -> str | int:
            if kind_of_name(name, str(value)) not in (None, SECRET):
                return marks.get(Unescaped(str(value)).text, value)
            if isinstance(value, int):
                return marks.get(str(value), value) if len(str(value)) > 8 else value
            return in_text(value)

        return rewrite

    def _placeholder(self, value: _Value) -> str:
        digest = text_hash(value.text)
        if row := self._known.execute("SELECT placeholder FROM known WHERE digest = ?", (digest,)).fetchone():
            return str(row[0])
        self.kinds[value.kind] += 1
        placeholder = f"[{value.kind.upper()}_{self.kinds[value.kind]}]"
        self._known.execute("INSERT INTO known VALUES (?, ?)", (digest, placeholder))
        return placeholder

    def close(self) -> None:
        self._known.close()


def _rewritten(text: str, marks: dict[str, str], search: TextSearch) -> str:
    seen = Unescaped(text)
    spans = [(start, end) for kind, start, end in find_named_values(text) if kind != SECRET]
    spans += [seen.stored_span(*span) for span in search.spans(seen.text)]
    spans += [kept.span() for kept in _PLACEHOLDER.finditer(text)]
    pieces, done = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > done:
            value = text[start:end]
            mark = marks.get(Unescaped(value).text, value)
            # A bare JSON number needs quotes once it is text.
            is_bare = value.isdecimal() and text[max(start - 3, 0) : start].rstrip().endswith('":')
            pieces += [text[done:start], f'"{mark}"' if is_bare else mark]
            done = end
    return "".join([*pieces, text[done:]])


def _values(fields: Iterable[tuple[str, str]]) -> Iterator[_Value]:
    for name, text in dict.fromkeys(fields):
        if name and (kind := kind_of_name(name, text)):
            yield from _named(kind, text)
        for kind, start, end in find_personal_data(text):
            yield _Value(kind, Unescaped(text[start:end]).text, False)
        for kind, start, end in find_named_values(text):
            yield from _named(kind, text[start:end])


def _named(kind: str, stored: str) -> Iterator[_Value]:
    if kind == SECRET:
        return
    value = Unescaped(stored).text
    for text in dict.fromkeys([value, re.sub(r'\\(["\\])', r"\1", value)]):
        is_short = len(text) < (_SHORTEST_NAME if kind == "name" else _SHORTEST_SOUGHT)
        yield _Value(kind, text, True, not (is_short or _EVERYDAY.fullmatch(text)))
