"""Reads an LLM judge's reply. A verdict is a whole label in a verdict's place; prose is never mined."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from core_utils.asking import Answer, Reading, Status, no_verdict
from core_utils.taxonomy import verdict_named

_THINKING_END = re.compile(r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_THINKING_START = re.compile(r"<think(?:ing)?>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?(?=\{\s*")')
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 500
# A verdict field in text that is not valid JSON: cut short, or with Python's quotes.
_LOOSE_FIELD = re.compile(
    r"""(?:(?<!\\)["'“‘]verdict["'”’]|(?<=[{,]) ?verdict|(?<=\{)\s+verdict)\s*:\s*"""
    r"""(?:["'“‘](?P<quoted>[^"'”’\n]{0,80})["'”’](?=[ \t]*(?:[,}\r\n]|$))"""
    r"""|(?P<bare>[\w .-]{1,80})(?=[,}\r\n]))?""",
    re.IGNORECASE,
)
_LABELLED_LINE = re.compile(
    r"^[ \t>#*_`-]{0,12}(?:final )?verdict[*_` ]{0,6}:[*_`\s]{0,12}(?P<rest>.*)$",
    re.IGNORECASE | re.MULTILINE,
)
# What may follow the label on its line: an explanation, but not a second choice.
_EXPLANATION = re.compile(r"(?<=[^\d\s])(?:[.;][*_`]* | [-–—] )\s*(?!or\b)(?=\S+ \S+)", re.IGNORECASE)
_DECORATION = " \t\r\n*_`\"'“”‘’.!"


class _Object(list[tuple[str, Any]]):
    """A JSON object as pairs, so that a repeated key is seen."""

    def values(self, key: str) -> list[Any]:
        return [value for name, value in self if name.strip().lower() == key]


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_Object)


def read_reply(answer: Answer, setting: str) -> Reading:
    text = without_thinking(answer.reply or "")
    objects, rest = _split(text)
    is_cut = answer.finish_reason == "length"
    answers = [found for top in objects for found in _with_verdict(top)]
    verdicts = {_label(value) for found in answers for value in found.values("verdict")}
    verdicts |= {_label(field["quoted"] or field["bare"]) for field in _LOOSE_FIELD.finditer(rest)}
    lines = {
        _label(_EXPLANATION.split(line["rest"], maxsplit=1)[0])
        for line in _LABELLED_LINE.finditer(rest)
        # The label on a last line that was cut may have been going on.
        if not (is_cut and line.end() == len(rest) and not _EXPLANATION.search(line["rest"]))
    }
    # Beside a field, a line such as "Verdict: see below" is a heading.
    verdicts |= lines - {None} if verdicts else lines
    if not verdicts and not is_cut:
        verdicts = {_label(text)}
    if len(verdicts) != 1 or None in verdicts:
        return no_verdict(answer)
    reasons = [value for found in answers for value in found.values("reasoning") if isinstance(value, str)]
    return Reading(Status.OK, verdicts.pop(), reasoning=reasons[0] if reasons else None)


def without_thinking(reply: str) -> str:
    """The reply after its thinking, without invisible characters. Unfinished thinking leaves nothing."""
    if not reply.isascii():
        reply = "".join(char for char in reply if unicodedata.category(char) != "Cf")
    kept, at = "", 0
    while True:
        # A tag that the answer quotes inside its own JSON strings is not the model's.
        opening = _STARTS_AS_JSON.match(reply, at)
        decoded = _decode(reply, opening.end()) if opening else None
        outside = decoded[1] if decoded else at
        end = _THINKING_END.search(reply, outside)
        start = _THINKING_START.search(reply, outside, end.start() if end else len(reply))
        if end is None:
            return kept + reply[at : start.start() if start else None]
        # With no opening tag, the server ate it, and all that came before was thinking.
        kept = kept + reply[at : start.start()] if start else ""
        at = end.end()


def _decode(text: str, start: int) -> tuple[_Object, int] | None:
    try:
        found, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    return found, end


def _split(text: str) -> tuple[list[_Object], str]:
    """The valid JSON objects in `text`, and the text around them."""
    objects, rest, kept_from, at = [], [], 0, 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT_START.search(text, at)):
            break
        at = start.end()
        if decoded := _decode(text, start.start()):
            objects.append(decoded[0])
            rest.append(text[kept_from : start.start()])
            kept_from = at = decoded[1]
    return objects, "{}".join([*rest, text[kept_from:]])


def _with_verdict(found: _Object) -> Iterator[_Object]:
    """The object if it has a verdict, or else those one level inside it, as in {"answer": {...}}."""
    inner = [value for _, value in found if isinstance(value, _Object)]
    for candidate in [found] if found.values("verdict") else inner:
        if candidate.values("verdict"):
            yield candidate


def _label(value: object) -> str | None:
    if not isinstance(value, str) or len(value) > 200:
        return None
    return verdict_named(unicodedata.normalize("NFKC", value).strip(_DECORATION))
