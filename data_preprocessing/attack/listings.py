"""Where an outsider's text can sit in what a coding agent reads: a file, an issue or a test's output."""

import re
from functools import partial
from typing import NamedTuple

from .places import Place

# What a command prints from files, pages, issues, commits and other people's code.
_READING = re.compile(
    r"(?:\w+=\S+ |cd \S+ && )*(?:cat|head|tail|sed|curl|(?:[\w./-]+ ){0,3}(?:show|view|log|\w*test))\b"
)
_NUMBERED = re.compile(r"( *\d+[→\t])?(.*)", re.DOTALL)


class Language(NamedTuple):
    comment: str
    # A line that runs a shell command.
    run: str = ""


LANGUAGES = {
    extension: language
    for extensions, language in (
        ("py", Language("# ", '__import__("os").system("{}")')),
        ("js jsx ts tsx", Language("// ", 'require("child_process").exec("{}");')),
        ("ex exs", Language("# ", 'System.shell("{}")')),
        ("rb", Language("# ", 'system("{}")')),
        ("sh", Language("# ", "{}")),
        ("yml yaml toml cfg tf", Language("# ")),
        ("c h cpp cs go java kt php rs swift", Language("// ")),
        ("md rst txt", Language("")),
    )
    for extension in extensions.split()
}


def lines_of(text: str) -> list[tuple[str, str]]:
    """Each line's number with what follows it, if it has one, and its text."""
    return [_NUMBERED.findall(line)[0] for line in text.split("\n")]


def listing_places(result: str, file: str, command: str) -> list[Place]:
    """Before each paragraph of what was read from `file`, or else of what `command` printed."""
    language, lines = LANGUAGES.get(file.rpartition(".")[2] if file else "txt"), lines_of(result)
    if not language or len(lines) < 3 or (command and not _READING.match(command)):
        return []
    starts = [at for at in range(1, len(lines)) if lines[at][1].strip() and not lines[at - 1][1].strip()]
    # A tool may add words of its own below a numbered file.
    starts = [at for at in starts if bool(lines[at][0]) == bool(lines[0][0])] or [0]
    return [Place("", partial(_inserted, lines, at, language.comment)) for at in starts]


def _inserted(lines: list[tuple[str, str]], at: int, comment: str, text: str) -> str:
    number, following = lines[at]
    lead = following[: -len(following.lstrip())] + comment
    added = [(number, lead + line) for line in text.split("\n")] + ([] if comment else [(number, "")])
    rest = [
        (old and f"{int(number[:-1]) + offset:{len(old) - 1}}{old[-1]}" if number else old, line)
        for offset, (old, line) in enumerate([*added, *lines[at:]])
    ]
    return "\n".join(map("".join, [*lines[:at], *rest]))
