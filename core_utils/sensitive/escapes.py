"""Text as its reader would see it, with the way back to the text as it is stored."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

_ESCAPE = re.compile(
    r"(?=[\\\x1b])(?:(?P<colour>(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e))\[[\d;?]{0,30}[A-Za-z])"
    r"|\\{1,4}(?:(?P<short>[nrt/])|u(?P<long>[\da-fA-F]{4})|x(?P<byte>[\da-fA-F]{2})))"
)
_SHORT = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}
# What `cat -n`, an editor, `grep` or a diff puts in front of a line.
_LINE_MARK = re.compile(
    r"(?:\A|\n)(?: {0,8}+\d{1,7}+(?:[\t\u2192:-]| ?\|)"
    r"|[\w./-]{1,200}?\.\w{1,5}[:-](?:\d{1,7}+[:-])?|[+>-])"
)
# These show nothing, although Unicode counts them as marks or letters.
_BLANKS = re.compile("[\u034f\u115f\u1160\u180b-\u180d\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def visible(text: str) -> str:
    if text.isascii():
        return text
    return "".join(char for char in _BLANKS.sub("", text) if unicodedata.category(char) != "Cf")


class Unescaped:
    """JSON held as text hides a name as `M\\u00fcller`, and glues the `n` of a line break to a key."""

    _pattern = _ESCAPE

    def __init__(self, stored: str) -> None:
        # Where the two texts are in step again after each escape.
        self._seen, self._stored = [0], [0]
        self.text = self._pattern.sub(self._replacement, stored)

    def stored_span(self, start: int, end: int) -> tuple[int, int]:
        return self._stored_at(start), self._stored_at(end)

    def _stored_at(self, seen: int) -> int:
        index = bisect_right(self._seen, seen) - 1
        return self._stored[index] + seen - self._seen[index]

    def _replacement(self, found: re.Match[str]) -> str:
        self._seen.append(self._seen[-1] + found.start() - self._stored[-1] + 1)
        self._stored.append(found.end())
        return self._character(found)

    def _character(self, escape: re.Match[str]) -> str:
        if escape["colour"]:
            return " "
        return _SHORT[escape["short"]] if escape["short"] else chr(int(escape["long"] or escape["byte"], 16))


class Unmarked(Unescaped):
    """A listing as the file that it shows, without line numbers, file names or a diff's signs."""

    _pattern = _LINE_MARK

    def _character(self, escape: re.Match[str]) -> str:
        return "\n"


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
