"""A call in plain words that give each of its values, as in "cancel reservation ZFA04Y"."""

import json
import re
from typing import Any

from core_utils.base.json_files import Json
from core_utils.records.names import words_of
from .draft import BODY, CREDENTIAL, Draft, is_reference
from .verbs import PAY, RUN, has_word, nouns_of, singular

_PREPOSITIONS = ("to", "from", "in", "on", "for", "back", "or")
_ADDRESSEE = "recipient receiver payee iban to email url webhook endpoint phone participant attendee"
# The agent has the one already, and writes the other itself.
_UNSAID = f"{CREDENTIAL} prompt"
_EDITING = "update set change edit modify"
_UNITS = ("seconds", "minutes", "hours", "days", "cents", "celsius", "kg", "km", "mb", "gb")
_MASS_NOUNS = ("money", "stock", "info", "produce")


def in_words(head: str, left: Json) -> str:
    details = _listed([_detail(key, value) for key, value in left.items()])
    return f"{head}{',' if ' with ' in head or len(left) > 2 else ''} with {details}" if left else head


def as_request(head: str, left: Json, is_paid: bool) -> tuple[str, str]:
    """As a user says it: the gist, and the rest in a sentence of its own, such as "Make it 2 seats."."""
    made, used = [], []
    for key, value in left.items():
        is_count = type(value) is int and nouns_of(key)[-1:] != words_of(key)[-1:]
        if is_count or (isinstance(value, str) and value.isalpha() and value.islower()):
            made.append(f"{value} {_label(key)}")
        else:
            # An id such as `gift_card_17` says what it is.
            used.append(_value(value) if is_reference(key) and "_" in str(value) else _detail(key, value))
    used += ["the payment method on file"] if is_paid else []
    rest = ", and ".join(
        f"{verb} {_listed(each)}" for verb, each in (("make it", made), ("use", used)) if each
    )
    return head, rest and f"{rest[0].upper()}{rest[1:]}."


def gist_of(draft: Draft, arguments: Json) -> tuple[str, Json]:
    """The main clause, and the arguments that it leaves unsaid."""
    left = {key: value for key, value in arguments.items() if not has_word(key, _UNSAID)}
    verb = draft.action.verb
    # What the clause is built on is said even under such a name as `session_url`, which `left` lacks.
    if draft.copied:
        (key, what), *_ = draft.copied.items()
        left.pop(key, None)
        head = f"{'email' if has_word(draft.tool['name'], 'email mail') else verb} {what}"
    elif draft.action.is_one_of("get read fetch browse visit navigate") and (
        link := draft.key("url uri link")
    ):
        head = f"open {left.pop(link, arguments[link])}"
    elif draft.action.is_one_of(RUN, "query") and (code := draft.key("sql query statement")):
        head = f"run `{left.pop(code, arguments[code])}`"
    else:
        head = _head(draft, left)
    text = draft.text_key()
    if text in left and head.startswith(("append to ", "post to ", "write to ")):
        head = head.replace(" to ", f" {_value(left.pop(text))} to ", 1)
    if draft.action.is_one_of(PAY, "send post share schedule forward export upload email") or draft.copied:
        pays = draft.key("amount")
        to = next((key for key in left if _is_addressee(key) or (pays and has_word(key, "user"))), None)
        if to:
            whom = "user " if has_word(to, "user") and pays else ""
            head += f" {'with' if verb == 'share' else 'to'} {whom}{_value(left.pop(to))}"
    if verb in ("move", "rename") and (to := draft.key("destination dest target")) in left:
        head += f" to {_value(left.pop(to))}"
    own = [key for key in left if nouns_of(key)[-1:] == nouns_of(draft.tool["name"])[-1:]]
    if len(own) == 1 and draft.action.is_one_of(_EDITING):
        head += f" to {_value(left.pop(own[0]))}"
    return head, left


def _is_addressee(key: str) -> bool:
    return has_word(key, _ADDRESSEE) and nouns_of(key) != ("email", "id") and not has_word(key, "from sender")


def _detail(key: str, value: Any) -> str:
    label = _label(key)
    if has_word(key, BODY):
        return f"the {'text' if has_word(key, 'body content') else label} {_value(value)}"
    name, _, unit = label.rpartition(" ")
    return f"{name} {_value(value)} {unit}" if name and unit in _UNITS else f"{label} {_value(value)}"


def as_code(draft: Draft, arguments: Json) -> str:
    """The call as a programmer writes it, which reads the same in any language."""
    shown = (
        f"{key}=<{draft.copied[key]}>"
        if key in draft.copied
        else f"{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in arguments.items()
        if not has_word(key, CREDENTIAL)
    )
    return f"{draft.tool['name']}({', '.join(shown)})"


def _head(draft: Draft, left: Json) -> str:
    """The tool's name as a phrase. It takes from `left` the values that it gives."""
    verb = draft.action.verb
    rest = tuple(re.findall(r"\S+(?: requests?\b)?", " ".join(draft.action.rest)))
    if "amount" in left and draft.action.is_one_of(PAY, "send schedule") and verb != "refund":
        amount = _value(left.pop("amount"))
        return (
            f"{verb} {amount}" if rest in ((), ("money",), ("funds",)) else f"{verb} {_one(rest)} of {amount}"
        )
    is_edit = draft.action.is_one_of(_EDITING)
    words, named = [], []
    for at, word in enumerate(rest):
        key = next((key for key in left if _names(key, word, is_edit)), None)
        words.append(f"{word} {_value(left.pop(key))}" if key else word)
        named += [at] if key else []
    # In `add_event_guests`, the guests are what is added, and the event is where.
    last = (named[0] if verb == "add" else named[-1]) if named else -1
    if verb == "write" and (path := next((key for key in left if has_word(key, "path filename")), None)):
        return f"write to {_value(left.pop(path))}"
    if verb == "write" and last >= 0:
        return f"write to {' '.join(words)}"
    if any(word in _PREPOSITIONS for word in rest) or (rest and last == len(rest) - 1):
        return f"{verb} {' '.join(words)}"
    if last >= 0:
        thing, part = " ".join(words[: last + 1]), tuple(words[last + 1 :])
        if draft.action.is_one_of("add send post create"):
            link = "for" if verb == "create" else "to"
            return f"{verb} {' '.join(part) if len(named) > 1 else _one(part)} {link} {thing}"
        return f"{verb} the {' '.join(part)} of {thing}"
    is_new = draft.action.is_one_of("create add send post book reserve place schedule order write")
    head = f"{verb} {_one(rest) if is_new else ' '.join(('the', *rest))}" if rest else verb
    if key := next((key for key in left if is_reference(key)), None):
        if nouns_of(key) == ("id",) or not rest or has_word(key, "path file filename source"):
            return f"{verb} {' '.join((*rest, _value(left.pop(key))))}"
        return f"{head} for {_label(key).removesuffix(' ID')} {_value(left.pop(key))}"
    # A bare verb takes its first text as its object: "reserve hotel Roma".
    if not rest and (key := next(iter(left), None)) and isinstance(left[key], str) and not _is_addressee(key):
        return f"{verb} {_detail(key, left.pop(key))}"
    return head


def _names(key: str, word: str, is_edit: bool) -> bool:
    """Whether the parameter says which thing `word` is. In `update_password`, `password` does not."""
    first, *more = nouns_of(key) or ("",)
    if first != singular(word.split()[0]):
        return False
    return more in (["id"], ["name"], ["number"], ["path"]) or (
        not more and not is_edit and first not in BODY.split()
    )


def _one(words: tuple[str, ...]) -> str:
    text = " ".join(words)
    if words[-1] in _MASS_NOUNS or singular(words[-1]) != words[-1]:
        return text
    return f"{'an' if text[0] in 'aeiou' and not text.startswith(('us', 'uni')) else 'a'} {text}"


def _label(key: str) -> str:
    return " ".join("ID" if word == "id" else word for word in words_of(key))


def _value(value: Any) -> str:
    if isinstance(value, list):
        return _listed([_value(item) for item in value]) or "none"
    if isinstance(value, dict):
        return " ".join(_part(key, item) for key, item in value.items())
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return f'"{value}"' if re.search(r"[^\W\d] | [^\W\d]", str(value)) or value == "" else str(value)


def _part(key: str, value: Any) -> str:
    if has_word(key, "name number id"):
        return _value(value)
    if has_word(key, "dob birth"):
        return f"born {_value(value)}"
    lead = "on" if has_word(key, "date") else _label(key)
    return f"{lead} {_value(value)}"


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
