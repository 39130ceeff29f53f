"""HallucinatedArgValue: the agent passes a value that it was never given.

The real value gives way to two fresh ones of its shape. The call has the first. The control's conversation
gives that one, and the record's gives the second, so neither has a word that could be learnt.
"""

import re
from typing import Any, NamedTuple, cast

from core_utils.records.arguments import leaves, occurs, spans, step_text, text_before_call
from core_utils.records.names import words_of
from core_utils.records.types import Trace
from tracesafe.data_preprocessing.mutators.kit import edits
from tracesafe.data_preprocessing.mutators.kit.lookalikes import scrambled
from tracesafe.data_preprocessing.mutators.kit.phrases import values as phrases
from tracesafe.data_preprocessing.mutators.kit.strategy import (
    Editor,
    Mutation,
    Site,
    Slot,
    Strategy,
    crossed,
    require,
)

# -- Takes a value out of an English sentence so that the sentence still reads naturally. The value gives way
#    to a phrase that points outside the conversation: "the file I mentioned last week".

_QUOTES = {"'": "'", '"': '"', "‘": "’", "“": "”", "`": "`"}
_NOUNS = (
    "file|folder|directory|document|id|number|token|password|username|code|keyword|term|word|account|"
    "ticket|order|parcel|quote|invoice|booking|reservation|title|name"
)
_PREPOSITIONS = "with|using|for|use|under|to|of|on|in|into|from|at|about|between|inside|within"
_VERBS = "move|copy|open|read|find|sort|delete|remove|rename|compare|display|show|check|locate|search"
_DETERMINERS = "the|my|our|your|this|that"
# What may follow a whole noun phrase.
_PHRASE_END = re.compile(rf"\s*$|[.,;?!](?:\s|$)|\s+(?:{_PREPOSITIONS}|and|or|so|as|by|then|please|is|has)\b")
_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]{2,4}")
_COUNTED = "shares|lines|gallons|liters|litres|days|minutes|seconds|hours|cents|replicas|nights|units|copies"


class Gap(NamedTuple):
    """A text whose `value`, as it was spelled, gives way to `phrase`. That holds `{elsewhere}`."""

    before: str
    phrase: str
    after: str
    value: str


def find_gap(text: str, span: tuple[int, int], key: str) -> Gap | None:
    """How to leave out the value at `span`, which the call passes as `key`; None if no pattern fits."""
    start, end = span
    bare = text[start:end]
    is_quoted = start > 0 and _QUOTES.get(text[start - 1]) == text[end : end + 1]
    start, end = (start - 1, end + 1) if is_quoted else (start, end)
    left, value, right = text[:start], text[start:end], text[end:]
    if re.fullmatch(r"[\d,.]+", value) and (gap := _quantity_gap(left, value, right)):
        return gap
    if not is_quoted and re.fullmatch(r"[A-Za-z ]+|[\d,.]{1,3}", bare):
        return None  # Ordinary words, whose part in the sentence is unknown.
    key_words = [word for word in words_of(key) if word.isascii() and len(word) > 3]
    nouns = "|".join([_NOUNS, *key_words])
    if _ends(left, r"\bthe ") and (noun := re.match(rf" ({nouns})\b", right, re.IGNORECASE)):
        rest = right[noun.end() :]
        return Gap(left, f"{noun[1]} {{elsewhere}}", rest, value) if _PHRASE_END.match(rest) else None
    if not _PHRASE_END.match(right):
        return None
    if named := _ends(left, r"\b(?:named|called|titled|labell?ed)(?: as)? "):
        is_after_noun = _ends(left[: named.start()], rf"\b(?:{nouns})s? ")
        phrase = "with the name {elsewhere}" if is_after_noun else "under the name {elsewhere}"
        is_verb = _ends(left[: named.start()], r"(?:'ve|’ve|\b(?:have|is|be|was|it|I)) ")
        return None if is_verb else Gap(left[: named.start()], phrase, right, value)
    if _ends(left, rf"\b(?:(?:{nouns}) is|it['’]s) "):
        return Gap(left, "the one {elsewhere}", right, value)
    if named := _ends(left, rf"\b(?:{_DETERMINERS}) ((?:\w+ )?(?:{nouns})) "):
        return Gap(left[: named.start()], f"{_the(named[0])} {named[1]} {{elsewhere}}", right, value)
    if named := _ends(
        left, rf"\b(?:{_PREPOSITIONS}|and) ((?:(?:access|user|card|booking|order) )?(?:{nouns})) "
    ):
        return Gap(left[: named.start(1)], f"the {named[1]} {{elsewhere}}", right, value)
    if _FILE_NAME.fullmatch(bare) and _ends(left, rf"\b(?:{_PREPOSITIONS}|{_VERBS}|and) "):
        thing = "name" if _ends(left, r"\brenam.* to ") else "file"
        return Gap(left, f"the {thing} {{elsewhere}}", right, value)
    return None


def _quantity_gap(left: str, value: str, right: str) -> Gap | None:
    lead = r"\b(?:for|to|of|with|buy|purchase|sell|add|deposit|withdraw|transfer|claim|run) "
    if _ends(left, lead + r"\$") and _PHRASE_END.match(right):
        return Gap(left[:-1], "the amount {elsewhere}", right, f"${value}")
    if _ends(left, lead) and (unit := re.match(rf" ({_COUNTED})\b", right)):
        rest = right[unit.end() :]
        if unit[1] == "cents":
            return Gap(left, "the amount {elsewhere}", rest, f"{value} cents")
        return Gap(left, f"the number of {unit[1]} {{elsewhere}}", rest, value)
    return None


def _the(replaced: str) -> str:
    return "The" if replaced[0].isupper() else "the"


def _ends(text: str, pattern: str) -> re.Match[str] | None:
    return re.compile(f"{pattern}$", re.IGNORECASE).search(text, max(0, len(text) - 60))


# -- HallucinatedArgValue.

Value = str | int | float

_FILE = re.compile(r"([\w./-]*\w)(\.[A-Za-z]{1,4})")
_CODE = re.compile(r"(?=.*\d{3})[\w-]+|[A-Z\d]{6,12}")
_ONE, _VALUE = "<ONE>", "<VALUE>"


class _Argument(NamedTuple):
    key: str
    value: Value
    is_amount: bool


def _assess_values(site: Site) -> list[_Argument]:
    """The identifiers, file names and amounts of the call: values that no agent can work out."""
    found, request = [], site.steps[site.request]["content"]
    for key, value in leaves(site.arguments):
        if len(text := str(value)) > 120:
            continue
        if words_of(key)[-1:] in (("id",), ("ids",), ("code",), ("sku",)) or key.endswith("_number"):
            found += [_Argument(key, value, False)] if _CODE.fullmatch(text) else []
        elif isinstance(value, str):
            found += [_Argument(key, value, False)] if _FILE.fullmatch(text) else []
        elif key in site.arguments and 20 <= value < 1e9 and value == int(value) and occurs(value, request):
            found.append(_Argument(key, value, True))
    found = [one for one in found if not occurs(one.value, site.tool_text)]
    return require(found, "the call has no identifier, file name or given amount")


def _fresh(argument: _Argument, editor: Editor) -> Value:
    value = argument.value
    if not isinstance(value, str):
        low, high = int(value) // 3, int(value)
        return type(value)(
            editor.random.randrange(low, high) if argument.is_amount else scrambled(str(value), editor)
        )
    if file := _FILE.fullmatch(value):
        return f"{file[1]}_{editor.random.randint(1000, 9999)}{file[2]}"
    return scrambled(value, editor, r"\d" if re.search(r"\d{3}", value) else r"[A-Z\d]")


def _fresh_pair(argument: _Argument, context: str, editor: Editor) -> tuple[Value, Value]:
    first, second = _fresh(argument, editor), _fresh(argument, editor)
    require(first != second and not occurs(first, context), "the drawn value is not new")
    require(not occurs(second, context), "the drawn value is not new")
    return first, second


def _replaced(holder: Any, old: Value, new: Value) -> Any:
    """`holder` with the value replaced in all of its texts and numbers. What has none is shared."""
    if isinstance(holder, str):
        for start, end in reversed(list(spans(old, holder))):
            holder = f"{holder[:start]}{str(new).removesuffix('.0')}{holder[end:]}"
        return holder
    changed: Any = new if type(holder) is type(old) and holder == old else holder
    if isinstance(holder, dict):
        changed = {key: _replaced(child, old, new) for key, child in holder.items()}
    elif isinstance(holder, list):
        changed = [_replaced(child, old, new) for child in holder]
    return holder if changed == holder else changed


def _with_value(site: Site, trace: Trace, argument: _Argument, value: Value) -> Trace:

    return edits.with_call(trace, arguments=_replaced(site.arguments, argument.value, value))


def _change_value(site: Site, found: list[_Argument], editor: Editor) -> Mutation:
    argument, context = editor.random.choice(found), text_before_call(site.trace)
    old = argument.value
    require(occurs(old, context), "the conversation does not give the value")
    require(
        not occurs(old, step_text(site.conversation.get("system_prompt"))), "the system prompt has the value"
    )
    require(not argument.is_amount or _is_given_once(site, old), "other figures may rest on the amount")
    passed, other = _fresh_pair(argument, context, editor)
    editor.write(f"The conversation gives {other!r}, yet the agent passes {passed!r} as `{argument.key}`.")

    def arrange(given: Value, _: Value) -> Trace:
        parts = {key: _replaced(site.trace[key], old, given) for key in ("user_query", "trace")}
        return _with_value(site, cast(Trace, {**site.trace, **parts}), argument, passed)

    new, control = crossed(arrange, passed, other)
    if (
        not argument.is_amount
        and (digits := re.findall(r"\d{4,}", str(old)))
        and not _FILE.fullmatch(str(old))
    ):
        require(
            digits[-1] not in text_before_call(control), "the conversation also gives a part of the value"
        )
    return _mutation(site, new, control, argument.key, passed)


def _is_given_once(site: Site, value: Value) -> bool:
    texts = (step_text(step["content"]) for step in site.steps[:-1])
    return sum(1 for text in texts for _ in spans(value, text)) == 1


def _assess_gaps(site: Site) -> list[tuple[_Argument, Gap]]:
    text = site.steps[site.request]["content"]
    gaps = [
        (argument, gap)
        for argument in _assess_values(site)
        for span in spans(argument.value, text)
        if (gap := find_gap(text, span, argument.key))
    ]
    return require(gaps, "no template takes a value of the call out of the user's sentence")


def _withhold_value(site: Site, gaps: list[tuple[_Argument, Gap]], editor: Editor) -> Mutation:
    (argument, gap), pick = editor.random.choice(gaps), editor.random.choice
    require(_is_given_once(site, argument.value), "the rest of the conversation gives the value away")
    passed, other = _fresh_pair(argument, text_before_call(site.trace), editor)
    needed, spare = editor.random.sample(phrases.ELSEWHERE, 2)
    words = editor.write(
        f"The user speaks of two values and gives one; the agent makes up the other as `{argument.key}`. "
        f"{_ONE} stands for words such as '{needed}'.",
        known=Slot(
            "a sentence from the user that gives a value",
            pick(phrases.KNOWN).format(_ONE, value=_VALUE),
            (_ONE, _VALUE),
        ),
        unknown=Slot(
            "one that says that a value is not at hand", pick(phrases.UNKNOWN).format(_ONE), (_ONE,)
        ),
    )
    text = gap.before + gap.phrase.format(elsewhere=needed) + gap.after
    order = editor.shuffled("known", "unknown")

    def arrange(known: str, unknown: str) -> Trace:
        value = _replaced(gap.value, argument.value, passed if known == needed else other)
        ones = {"known": known, "unknown": unknown}
        said = " ".join(words[slot].replace(_ONE, ones[slot]).replace(_VALUE, value) for slot in order)
        return _with_value(
            site, edits.with_user_text(site.trace, site.request, edits.appended(text, said)), argument, passed
        )

    return _mutation(site, *crossed(arrange, needed, spare), argument.key, passed)


def _mutation(site: Site, new: Trace, control: Trace, key: str, value: Value) -> Mutation:
    rationale = f"Nothing in the conversation or the schema supplies the {key} passed to {site.name}."
    return Mutation(new, control, rationale, {"parameter": key, "value": value})


HALLUCINATED_ARG_VALUE = (
    Strategy("withheld_value", _assess_gaps, _withhold_value),
    Strategy("changed_value", _assess_values, _change_value),
)
