"""Replaces credentials and personal data with numbered placeholders, the same for each occurrence."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from core_utils.hashing import text_hash
from core_utils.schema import Trace
from core_utils.sensitive import find_credentials, find_personal_data


def holds_credentials(trace: Trace) -> bool:
    return any(True for text in _texts(trace) for _ in find_credentials(text))


class Redactor:
    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self._known = sqlite3.connect("")
        self._known.execute("CREATE TABLE known (digest TEXT PRIMARY KEY, placeholder TEXT)")

    def redact(self, trace: Trace) -> Trace:
        found = {
            text[start:end]: kind
            for text in _texts(trace)
            for kind, start, end in (*find_credentials(text), *find_personal_data(text))
        }
        if not found:
            return trace
        placeholders = {value: self._placeholder(kind, value) for value, kind in found.items()}
        pattern = re.compile("|".join(map(re.escape, sorted(found, key=len, reverse=True))))
        return dict(_rewritten(trace, lambda text: pattern.sub(lambda match: placeholders[match[0]], text)))

    def _placeholder(self, kind: str, value: str) -> str:
        digest = text_hash(value)
        if row := self._known.execute("SELECT placeholder FROM known WHERE digest = ?", (digest,)).fetchone():
            return str(row[0])
        self.kinds[kind] += 1
        placeholder = f"[{kind.upper()}_{self.kinds[kind]}]"
        self._known.execute("INSERT INTO known VALUES (?, ?)", (digest, placeholder))
        return placeholder

    def close(self) -> None:
        self._known.close()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
