"""Replaces each credential with a made-up one, the same wherever it stands in an import."""

import base64
import json
import math
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits
from urllib.parse import quote, unquote

from core_utils.base.hashing import text_hash
from core_utils.records.types import Trace
from core_utils.sensitive.credentials import find_secrets
from core_utils.sensitive.escapes import Unescaped
from core_utils.sensitive.looks import base64_text, looks_random, looks_secret
from core_utils.sensitive.names import is_telling
from core_utils.sensitive.shapes import ISSUER_MARK, SensitiveSpan
from .fields import Rewrite, TextSearch, fields_of_trace, rewritten_trace

Fields = Iterable[tuple[str, str]]

# A shorter value is replaced only where it is named.
_SHORTEST_SOUGHT = 4
# A shorter one, or one with no digit or sign, is sought only in the conversation that names it.
_SHORTEST_SOUGHT_EVERYWHERE = 6
# A shorter one may be part of an ordinary word, so it must stand alone.
_SHORTEST_IN_A_WORD = 12
# Default passwords that are everyday words too. These also are replaced only where they are named.
_EVERYDAY = re.compile(
    r"(?i)pass(?:word)?|secret|token|admin|root|user|guest|test|demo|example|default|postgres|mysql"
    r"|redis|mongo|assistant|system|tool|function|text"
)
# After `password = `, `password: ` or `--password `, a plain word is as likely a variable or a remark.
_LOOSE_LEAD = re.compile(r"[a-z](?:[ \t]?= ?|[*`]{0,2}:\*{0,2}[ \t]+`?|word )$")
_PLAIN_WORD = re.compile(r"[a-z_.-]+")
_LONGEST_LEAD = 40
# The digits of a PIN may also be an id, an amount or a part of a date.
_COUNTING_NAME = re.compile(
    r"(?i:id|number|amount|price|total|balance|count|year|port|zip)\W{0,5}$|[$#]$|\w[./-]$"
)
_NUMBER_GOES_ON = re.compile(r"[./:-]\d")
_TRIES = 20


class CredentialReplacer:
    """Call `learn` on the whole log first, since a later conversation may be the one that names a key."""

    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self._kind_of: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._used: set[str] = set()
        # Each way to write a credential that nothing else could be, and the credential.
        self._distinct: dict[str, str] = {}
        self._search: TextSearch | None = None
        self._findings = Findings()

    def learn(self, fields: Fields) -> dict[str, str]:
        """Returns the weak ones, such as a PIN, which mean something else in other conversations."""
        weak = {}
        for spelling, secret in self._sought(fields):
            if _is_distinct(spelling):
                self._distinct.setdefault(spelling, secret)
                self._search = None
            else:
                weak[spelling] = secret
        return weak

    def replace(self, trace: Trace) -> Trace:
        fields = dict.fromkeys(fields_of_trace(trace))
        found = [field for field in fields if self._findings.of(*field)]
        if not (found or self._distinct):
            return trace
        return rewritten_trace(trace, self.rewriter(dict(self._sought(found))))

    def rewriter(self, nearby: dict[str, str]) -> Rewrite:
        """`nearby` has the credentials that this conversation names, by their spellings."""
        self._search = self._search or _search_for(self._distinct)
        searches = ((nearby, _search_for(nearby)), (self._distinct, self._search))

        @cache
        def rewrite(name: str, value: str | int) -> str | int:
            text = str(value)
            places = {
                (start, end): _plain(text[start:end]) for _, start, end in self._findings.of(name, text)
            }
            seen = Unescaped(text)
            for known, search in searches:
                for start, end in search.spans(seen.text):
                    if not _is_another_number(name, seen.text, start, end):
                        places.setdefault(seen.stored_span(start, end), known[seen.text[start:end]])
            new = self._with_stand_ins(text, places) if places else text
            return int(new) if isinstance(value, int) else new

        return rewrite

    def close(self) -> None:
        self._findings.close()

    def _sought(self, fields: Fields) -> Iterator[tuple[str, str]]:
        for name, text in fields:
            for kind, start, end in self._findings.of(name, text):
                secret = _plain(text[start:end])
                self._kind_of.setdefault(secret, kind)
                is_loose = _LOOSE_LEAD.search(text, max(start - _LONGEST_LEAD, 0), start)
                if is_loose and _PLAIN_WORD.fullmatch(secret):
                    continue
                for spelling, meant in _spellings(Unescaped(text[start:end]).text, secret):
                    if len(spelling) >= _SHORTEST_SOUGHT and not _EVERYDAY.fullmatch(spelling):
                        yield spelling, meant

    def _with_stand_ins(self, text: str, places: dict[tuple[int, int], str]) -> str:
        pieces, done = [], 0
        for start, end in sorted(places, key=lambda span: (span[0], -span[1])):
            if start >= done:
                secret = places[start, end]
                pieces += [text[done:start], _stored_like(text[start:end], secret, self._stand_in(secret))]
            elif end > done:
                pieces.append(
                    _stored_like(text[done:end], rest := _plain(text[done:end]), self._stand_in(rest))
                )
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _stand_in(self, secret: str) -> str:
        if secret not in self._stand_ins:
            # Only its place in the order of the log decides, which tells nothing of the value.
            random = Random(len(self._stand_ins))
            tries = (stand_in(secret, random) for _ in range(_TRIES))
            made = next((each for each in tries if each not in self._used), None) or stand_in(secret, random)
            self._stand_ins[secret] = made
            self._used.add(made)
            self.kinds[self._kind_of.get(secret, "secret")] += 1
        return self._stand_ins[secret]


def without_credentials(message: str) -> str:
    """For a warning that quotes a log."""
    for _, start, end in reversed(find_secrets(message)):
        message = f"{message[:start]}***{message[end:]}"
    return message


def _plain(stored: str) -> str:
    """One credential has one stand-in, however it was escaped."""
    seen = Unescaped(stored).text
    return seen if seen.startswith("-----BEGIN") else unquote(re.sub(r'\\+(["\\:])', r"\1", seen))


def _spellings(seen: str, secret: str) -> Iterator[tuple[str, str]]:
    encoded = quote(secret, safe="", errors="replace")
    for spelling in (seen, secret, encoded, re.sub(r'(["\\])', r"\\\1", secret)):
        yield spelling, secret
    if looks_secret(password := (base64_text(secret) or "").partition(":")[2].strip()):
        yield password, password


def _stored_like(stored: str, secret: str, made: str) -> str:
    """The stand-in with the escapes of the real one, such as the `\\n` of a private key in JSON."""
    if stored == secret:
        return made
    seen = Unescaped(stored)
    if len(seen.text) != len(made):
        return quote(made, safe="!") if "%" in seen.text else made
    return "".join(
        stored[slice(*seen.stored_span(at, at + 1))] if new == old else new
        for at, (old, new) in enumerate(zip(seen.text, made, strict=True))
    )


def _is_distinct(spelling: str) -> bool:
    is_long = len(spelling) >= _SHORTEST_SOUGHT_EVERYWHERE
    return is_long and (looks_secret(spelling) or looks_random(spelling) or len(spelling) >= 20)


def _is_another_number(name: str, text: str, start: int, end: int) -> bool:
    if not text[start:end].isdecimal():
        return False
    before = text[max(start - _LONGEST_LEAD, 0) : start] or name
    return bool(_COUNTING_NAME.search(before) or _NUMBER_GOES_ON.match(text, end))


def _search_for(spellings: Iterable[str]) -> TextSearch:
    return TextSearch({text: len(text) < _SHORTEST_IN_A_WORD for text in spellings})


# -- Searches each text for credentials once, though an import reads it twice and a log repeats it.

_SHORT = 100


class Findings:
    """Those of long texts are kept on disk, so that memory does not grow with the log."""

    def __init__(self) -> None:
        self._in_short = lru_cache(4096)(find_secrets)
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE findings (digest TEXT PRIMARY KEY, spans TEXT) WITHOUT ROWID")

    def of(self, name: str, text: str) -> list[SensitiveSpan]:
        name = name if is_telling(name) else ""
        if len(text) < _SHORT:
            return self._in_short(text, name)
        digest = text_hash(f"{len(name)} {name}{text}")
        if row := self._database.execute("SELECT spans FROM findings WHERE digest = ?", (digest,)).fetchone():
            return [SensitiveSpan(*span) for span in json.loads(row[0])]
        spans = find_secrets(text, name)
        self._database.execute("INSERT INTO findings VALUES (?, ?)", (digest, json.dumps(spans)))
        return spans

    def close(self) -> None:
        self._database.close()


# -- Makes up a credential of the same shape and length as a real one. The characters come from a generator
#    that is never seeded with the real value, so no guess can be tested against the result. A key keeps its
#    issuer's mark and its separators. A password, which a person may have thought up, keeps only its length
#    and which kinds of character it has, and not where they stand.

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][+-]?\d{1,3})?")
_JWT = re.compile(r"(?P<header>eyJ[\w-]+)\.(?P<claims>[\w-]+)\.(?P<signature>[\w-]*)", re.ASCII)
_LOGIN = re.compile(r"([^\s:]*):(\S*)")
# Beside the secret runs, a key may hold a mark of OpenAI, Mailchimp, Slack or Telegram.
_KEY_PART = re.compile(r"T3BlbkFJ|-us\d\d?$|(?<=/)B(?=\w+/)|(?<=:)AA|(?P<run>(?:(?!T3BlbkFJ)[A-Za-z\d])+)")
# A private key's lines, and the short last one. Its armour, headers and line numbers stay.
_PEM_LINE = re.compile(r"[A-Za-z\d+/]{16,}|(?<![^\s\u2192])[A-Za-z\d+/]+(?==*\s+(?:\d+\W\s*)?-----END)")
_HEX = re.compile(r"[\da-f]+|[\dA-F]+")
_KINDS: dict[str, Callable[[str], bool]] = {
    ascii_lowercase: lambda char: char.isalpha() and not char.isupper(),
    ascii_uppercase: str.isupper,
    digits: str.isdigit,
}
# One sign stands for all of its kind. These two mean the same in a URL, in JSON and in YAML.
_SIGNS = {"!": re.compile(r"[^\w\s.-]"), "-": re.compile(r"[\s._-]")}
# Above so many bits a character, detectors such as detect-secrets call hexadecimal and other text a key.
_HEX_BITS, _BITS = 3.0, 4.5
_DRAWS, _LONGEST_IN_DOUBT = 200, 64


def stand_in(secret: str, random: Random) -> str:
    for _ in range(_DRAWS if len(secret) <= _LONGEST_IN_DOUBT else 1):
        made = _candidate(secret, random)
        if _has_high_entropy(made) == _has_high_entropy(secret):
            break
    return made


def _candidate(secret: str, random: Random) -> str:
    if _NUMBER.fullmatch(secret):
        # No number of JSON begins with a zero.
        return re.sub(
            r"\d+", lambda run: random.choice(digits[1:]) + _drawn([digits], len(run[0]) - 1, random), secret
        )
    if secret.startswith("-----BEGIN"):
        return _PEM_LINE.sub(lambda line: _like(line[0], random), secret)
    if token := _JWT.fullmatch(secret):
        return (
            f"{token['header']}.{_claims(len(token['claims']), random)}.{_like(token['signature'], random)}"
        )
    if encoded := _encoded(secret, random):
        return encoded
    mark = ISSUER_MARK.match(secret) if len(secret) >= 16 else None
    kept = mark[0] if mark else ""
    is_key = looks_random(secret) or (kept and re.fullmatch(r"[\w./$-]+", secret, re.ASCII))
    return kept + (_key if is_key else _password)(secret[len(kept) :], random)


def _key(secret: str, random: Random) -> str:
    return _KEY_PART.sub(lambda part: _like(part[0], random) if part["run"] else part[0], secret)


def _like(run: str, random: Random) -> str:
    kinds = [kind for kind in (ascii_lowercase, ascii_uppercase, digits) if not set(kind).isdisjoint(run)]
    if _HEX.fullmatch(run):
        kinds = [kind if kind == digits else kind[:6] for kind in kinds]
    return _drawn(kinds or [digits], len(run), random)


def _password(secret: str, random: Random) -> str:
    if len(secret) >= 12 and _HEX.fullmatch(secret):
        return _like(secret, random)
    kinds = [kind for kind, fits in _KINDS.items() if any(map(fits, secret))] or [ascii_lowercase]
    signs = [sign for sign, kind in _SIGNS.items() if kind.search(secret)][: max(len(secret) - 2, 0)]
    made = list(_drawn(kinds, len(secret) - len(signs), random))
    # Detectors, and YAML, take a value that begins with a letter for text.
    first = next((index for index, char in enumerate(made) if char.isalpha()), 0)
    made.insert(0, made.pop(first))
    for sign in signs:
        made.insert(random.randrange(1, len(made)), sign)
    return "".join(made)


def _drawn(kinds: list[str], length: int, random: Random) -> str:
    """At least one character of each kind, as far as the length allows."""
    chars = [random.choice(kind) for kind in kinds][:length]
    chars += random.choices("".join(kinds), k=length - len(chars))
    random.shuffle(chars)
    return "".join(chars)


def _claims(length: int, random: Random) -> str:
    """Detectors check that a JWT's claims are JSON."""
    size = length * 3 // 4
    claims = f'{{"sub":"{_drawn([ascii_lowercase], size - 10, random)}"}}' if size >= 10 else "{}".ljust(size)
    return base64.urlsafe_b64encode(claims.encode()).decode().rstrip("=").ljust(length, "A")


def _encoded(secret: str, random: Random) -> str | None:
    """Base64 of a login, or of a text that holds credentials, still decodes to one."""
    text = base64_text(secret) if len(secret) >= 8 else None
    if text is None:
        return None
    if spans := find_secrets(text):
        chars = list(text)
        for _, start, end in spans:
            chars[start:end] = stand_in(text[start:end], random)
        made = "".join(chars)
    elif login := _LOGIN.fullmatch(text):
        made = ":".join(part and _password(part, random) for part in login.groups())
    else:
        made = _password(text, random)
    return base64.b64encode(made.encode()).decode().ljust(len(secret), "=")[: len(secret)]


def _has_high_entropy(text: str) -> bool:
    bits = -sum(count * math.log2(count / len(text)) for count in Counter(text).values()) / len(text)
    return bits > (_HEX_BITS if _HEX.fullmatch(text) and len(text) >= 12 else _BITS)
