"""Text for people, in a terminal or in Markdown. What traces and models wrote stays plain text in both."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_is_logged = ContextVar("is_logged", default=False)


def printable(text: object) -> str:
    """Escape control characters, line breaks included, so that the text stays one inert line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def printable_lines(text: str) -> str:
    return "\n".join(printable(line) for line in text.split("\n"))


def note(message: str) -> None:
    if is_logged():
        logging.getLogger("tracesafe").info("%s", printable_lines(message))
    elif sys.stderr.isatty():
        from tqdm import tqdm  # It writes above any progress bar.

        tqdm.write(printable_lines(message), file=sys.stderr)
    else:
        print(printable_lines(message), file=sys.stderr, flush=True)


def is_logged() -> bool:
    return _is_logged.get()


@contextmanager
def logged() -> Iterator[None]:
    """Inside someone else's program, this thread's notes go to its log and not to its terminal."""
    token = _is_logged.set(True)
    try:
        yield
    finally:
        _is_logged.reset(token)


def warn(message: str) -> None:
    note(f"warning: {printable(message)}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


# -- Markdown in which untrusted text stays text: no markup, link or mention.

_ACTIVE = re.compile(r"[\\`*_<>|&~$@#]|\](?=[(\[:])|:(?=/)|(?<=www)\.", re.IGNORECASE)


def markdown_text(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", printable(text))


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> list[str]:
    """The first `labels` columns are text and the rest figures."""
    header, *body = ([markdown_text(cell) for cell in row] for row in (headers, *rows))
    rule = ["---"] * labels + ["---:"] * (len(header) - labels)
    return [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
