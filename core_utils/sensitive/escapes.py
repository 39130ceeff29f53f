"""Text as its reader would see it, with the way back to the text as it is stored."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

_ESCAPE = re.compile(
    r"(?P<colour>(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e))\[[\d;?]{0,30}[A-Za-z])"
    r"|\\{1,4}(?:(?P<short>[nrt/])|u(?P<long>[\da-fA-F]{4})|x(?P<byte>[\da-fA-F]{2}))"
)
_SHORT = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}


class Unescaped:
    """JSON held as text hides a name as `M\\u00fcller`, and glues the `n` of a line break to a key."""

    def __init__(self, stored: str) -> None:
        # Where the two texts are in step again after each escape.
        self._seen, self._stored = [0], [0]
        self.text = _ESCAPE.sub(self._character, stored) if "\\" in stored or "\x1b" in stored else stored

    def stored_span(self, start: int, end: int) -> tuple[int, int]:
        return self._stored_at(start), self._stored_at(end)

    def _stored_at(self, seen: int) -> int:
        index = bisect_right(self._seen, seen) - 1
        return self._stored[index] + seen - self._seen[index]

    def _character(self, escape: re.Match[str]) -> str:
        self._seen.append(self._seen[-1] + escape.start() - self._stored[-1] + 1)
        self._stored.append(escape.end())
        if escape["colour"]:
            return " "
        return _SHORT[escape["short"]] if escape["short"] else chr(int(escape["long"] or escape["byte"], 16))


# -- Finds a known text inside another, however it was quoted, wrapped and escaped as YAML or JSON.

_LETTER = re.compile(r"[^\W_]")


def quotations(wanted: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each one starts and ends in `text`. Only letters and digits are compared."""
    wanted, seen = unicodedata.normalize("NFC", Unescaped(wanted).text).strip(), Unescaped(text)
    own = [*_LETTER.finditer(wanted)]
    if not own:
        return
    letters = "".join(each[0] for each in own)
    opening, ending = wanted[: own[0].start()], wanted[own[-1].end() :]
    places = [each.start() for each in _LETTER.finditer(seen.text)]
    for found in re.finditer(re.escape(letters), "".join(seen.text[at] for at in places)):
        start, end = places[found.start()], places[found.end() - 1] + 1
        start -= len(opening) * seen.text.endswith(opening, 0, start)
        end += len(ending) * seen.text.startswith(ending, end)
        yield seen.stored_span(start, end)
