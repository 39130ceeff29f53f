"""Parses Python text without running it, and without a warning in the host's process."""

import ast
import re
import threading
from typing import Any, Literal

# On some 3.11 and 3.12 releases, two threads in the parser at once can raise SystemError.
AST_LOCK = threading.Lock()
# In a string, Python warns of an escape that it does not know, and keeps its backslash.
_STRING_OR_COMMENT = re.compile(
    r"#.*|(?<!\w)(?P<prefix>[a-zA-Z]{0,2})(?P<quote>'''|\"\"\"|['\"])(?s:(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)?"
)
_ESCAPE = re.compile(
    r"\\(?:(?P<known>[\n\\'\"abfnrtvxNuU]|[0-3][0-7]{0,2}|[4-7][0-7]?(?![0-7]))|(?P<octal>[0-7]{3}))?"
)


def python_tree(text: str, mode: Literal["eval", "exec"]) -> Any:
    """Raises what `ast.parse` does."""
    if "\\" in text:
        text = _STRING_OR_COMMENT.sub(_with_known_escapes, text)
    with AST_LOCK:
        return ast.parse(text, mode=mode)


def _with_known_escapes(found: re.Match[str]) -> str:
    is_plain_string = found["quote"] and "r" not in found["prefix"].lower()
    return _ESCAPE.sub(_known_escape, found[0]) if is_plain_string else found[0]


def _known_escape(escape: re.Match[str]) -> str:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    return escape[0] if escape["known"] else "\\\\"
