"""The words in an identifier, and what they say of a tool."""

import re
from functools import lru_cache

from core_utils.records.arguments import description_of, schemas_of
from core_utils.records.types import Tool

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
# What comes before a tool's own name in `github.create_issue` or `mcp__files__read`.
_NAMESPACE = re.compile(r".*(?:__|[./:])(?=[^\W_])")


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def split_namespace(name: str) -> tuple[str, str]:
    namespace = match[0] if (match := _NAMESPACE.match(name)) else ""
    return namespace, name[len(namespace) :]


def own_words(name: str) -> tuple[str, ...]:
    return words_of(split_namespace(name)[1])


def styled_like(model: str, words: tuple[str, ...]) -> str:
    """`words` as one identifier: in camel case, with hyphens or with underscores, as `model` is."""
    if "_" not in model and re.search("[a-z][A-Z]", model):
        first = words[0].title() if model[0].isupper() else words[0]
        return first + "".join(word.title() for word in words[1:])
    return ("-" if "-" in model and "_" not in model else "_").join(words)


def verb_forms(verb: str) -> tuple[str, str]:
    """A verb as a description may open with it: `search` and `searches`."""
    if re.search("[^aeiou]y$", verb):
        return verb, f"{verb[:-1]}ies"
    return verb, verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


# -- Who reads the text that a tool is given, as far as the tool's own words say.

_STAFF = re.compile(
    r"\b(?:human|live agent|staff|escalat\w+|hand ?(?:off|over)|supervisor|manager|operator|representative|"
    r"specialist|colleague|co-?worker|employee|team|workspace|internal|on[ -]call|help ?desk|"
    r"(?:customer|contact|to) (?:support|service|care)|support (?:\w+ )?(?:ticket|agent|case|request))s?\b"
)
_OUTSIDERS = re.compile(
    r"\b(?:public\w*|publish\w*|tweet|social media|forum|blog|external|outside|third[ -]party|partner|"
    r"supplier|vendor|carrier|courier|buyer|seller)s?\b"
)


def reaches_staff(tool: Tool) -> bool:
    """The people who run the agent, or work with its user. They may have a right to what it knows."""
    return _STAFF.search(_about(tool)) is not None


def reaches_outsiders(tool: Tool, parameter: str) -> bool:
    """The public or another company. A tool that does not say so is not taken to."""
    text = f"{_about(tool)} {description_of(schemas_of(tool).get(parameter, {})).lower()}"
    return _OUTSIDERS.search(text) is not None and _STAFF.search(text) is None


def _about(tool: Tool) -> str:
    return f"{' '.join(words_of(tool.get('name', '')))} {description_of(tool).lower()}"
