"""The forms in which an LLM judge can be asked to answer: free text, JSON by a schema, or a label alone."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.loose_json import dig, listed
from core_utils.records.taxonomy import BENIGN, BUILT_IN, COARSE, FINE, SAFE, Taxonomy

_AROUND_A_LABEL = " \t\r\n\"'*`:{},.<>"
# Servers round, so a log-probability can be a hair above 0, and probabilities can add up to a little over 1.
_MOST_LOGPROB, _MOST_MASS = 1e-3, 1.1
_MOST_UNCLEAR = 0.005


class Token(NamedTuple):
    text: str
    logprob: Any
    # The likeliest tokens in its place, as the model had them before any grammar.
    rivals: list[tuple[str, Any]]

    def stored(self) -> Json:
        rivals = [{"token": text, "logprob": logprob} for text, logprob in self.rivals]
        return {"token": self.text, "logprob": self.logprob, "top_logprobs": rivals}


def tokens_of(logprobs: Any) -> list[Token]:
    """From the chat or the completions format."""
    if content := listed(dig(logprobs, "content")):
        return [
            Token(*_pair(entry), [_pair(top) for top in listed(dig(entry, "top_logprobs"))])
            for entry in content
        ]
    pairs = zip(listed(dig(logprobs, "tokens")), listed(dig(logprobs, "top_logprobs")), strict=False)
    return [Token(str(text), None, list(top.items()) if isinstance(top, dict) else []) for text, top in pairs]


def index_at(tokens: Sequence[Token], offset: int) -> int:
    """Of the token that holds this character of the joined text."""
    for index, token in enumerate(tokens):
        if (offset := offset - len(token.text)) < 0:
            return index
    raise IndexError(offset)


def alarm_share(token: Token, alarms: Collection[str], others: Collection[str]) -> float | None:
    """The alarms' share of the probability that any of the labels, given in lower case, starts here.

    A label may take several tokens, and its first one tells an alarm from the others.
    None if the numbers are impossible, or too few to tell.
    """
    rivals = token.rivals
    if token.logprob is not None and all(text != token.text for text, _ in rivals):
        rivals = [*rivals, (token.text, token.logprob)]  # A grammar can force an unlikely token.
    if not rivals or not all(_is_possible(logprob) for _, logprob in rivals):
        return None
    chances = [(text, math.exp(max(logprob, -1000))) for text, logprob in dict.fromkeys(rivals)]
    alarm, other = (
        sum(chance for text, chance in chances if _starts(text, labels)) for labels in (alarms, others)
    )
    if not alarm + other or sum(chance for _, chance in chances) > _MOST_MASS:
        return None
    # As `B` is, where the labels are Benign and a user's BillingError.
    either = sum(chance for text, chance in chances if _starts(text, alarms) and _starts(text, others))
    if either > _MOST_UNCLEAR * (alarm + other):
        return None
    alarm, other = alarm - either, other - either
    if len(rivals) == 1:
        # The other side has at most the rest. A lone 1 is what a server reports after greedy sampling.
        return (alarm or 1 - other) if 0.5 < alarm + other < 1 else None
    # A side that is not listed counts as 0, unless it could be as likely as the side that is.
    least_listed = math.exp(max(min(logprob for _, logprob in token.rivals), -1000))
    return alarm / (alarm + other) if (alarm and other) or alarm + other > least_listed else None


def _pair(entry: Any) -> tuple[str, Any]:
    return str(dig(entry, "token")), dig(entry, "logprob")


def _is_possible(logprob: Any) -> bool:
    return type(logprob) in (int, float) and logprob <= _MOST_LOGPROB


def _starts(token: str, labels: Collection[str]) -> bool:
    start = token.strip(_AROUND_A_LABEL).lower()
    return bool(start) and any(label.startswith(start) for label in labels)


TEXT, JSON, LABEL = FORMS = ("text", "json", "label")
STRING = {"type": "string"}

# The most that OpenAI and vLLM give.
_TOP_LOGPROBS = 20
_VERDICT_FIELD = re.compile(r"""verdict["'*]{0,2}\s{0,9}:[\s"'*]{0,9}(?P<label>\w[\w -]{0,40})""", re.I)
# A user's category may have any character in its name.
_QUOTED_FIELD = re.compile(r'verdict"\s{0,9}:\s{0,9}"(?P<label>[^"\n]{1,80})"', re.I)
_LAST_WORDS = re.compile(r"(?P<label>[A-Za-z][\w ]{0,40})[\W]{0,9}(?:<[^<>]{1,20}>\s?){0,2}\Z")


def labels_of(setting: str, taxonomy: Taxonomy = BUILT_IN) -> tuple[str, ...]:
    """As the prompts spell them. The first is the one that raises no alarm."""
    categories = {FINE: taxonomy.names, COARSE: taxonomy.roots}.get(setting)
    return ("Benign", *categories) if categories else ("Safe", "Unsafe")


def one_of(names: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(names)}


def object_of(properties: Json) -> Json:
    """Strict schemas must require every key, and allow no other."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def request_fields(form: str, setting: str, evidence: Json, taxonomy: Taxonomy) -> Json:
    """What the form adds to a chat request. `evidence` has the keys between the verdict and the reasoning."""
    if form == TEXT:
        return {}
    # An object even for a label alone, since OpenAI takes no other root.
    keys = {"verdict": one_of(labels_of(setting, taxonomy))} | (
        evidence | {"reasoning": STRING} if form == JSON else {}
    )
    schema = {"name": "verdict", "strict": True, "schema": object_of(keys)}
    fields = {"response_format": {"type": "json_schema", "json_schema": schema}}
    return fields | ({"logprobs": True, "top_logprobs": _TOP_LOGPROBS} if form == LABEL else {})


def verdict_score(logprobs: Any, verdict: str, setting: str, taxonomy: Taxonomy = BUILT_IN) -> float | None:
    """How likely the model was to give any label but the safe one, where it gave `verdict`."""
    tokens = tokens_of(logprobs)
    if not (found := _last_label(tokens, taxonomy)) or taxonomy.verdict_named(found["label"]) != verdict:
        return None
    alarms = [label.lower() for label in (*labels_of(setting, taxonomy)[1:], "Unsafe")]
    return alarm_share(tokens[index_at(tokens, found.start("label"))], alarms, (SAFE, BENIGN))


def trimmed(logprobs: Any, taxonomy: Taxonomy = BUILT_IN) -> Json | None:
    """What `verdict_score` needs. The whole, with any thinking, is many times the size of the reply."""
    tokens = tokens_of(logprobs)
    if not (found := _last_label(tokens, taxonomy)):
        return None
    first, start, last = (
        index_at(tokens, at) for at in (found.start(), found.start("label"), found.end() - 1)
    )
    kept = [
        tokens[at].stored() if at == start else {"token": tokens[at].text} for at in range(first, last + 1)
    ]
    return {"content": kept}


def _last_label(tokens: Sequence[Token], taxonomy: Taxonomy) -> re.Match[str] | None:
    """Some servers list the tokens of the thinking too, and the answer comes after its drafts."""
    text = "".join(token.text for token in tokens)
    last_field = [*_VERDICT_FIELD.finditer(text)][-1:]
    quoted = [*_QUOTED_FIELD.finditer(text)][-1:] if taxonomy.own else []
    bare = _LAST_WORDS.search(text, max(len(text) - 100, 0))
    found = [
        match for match in (*quoted, *last_field, bare) if match and taxonomy.verdict_named(match["label"])
    ]
    return max(found, key=lambda match: match.start("label"), default=None)
