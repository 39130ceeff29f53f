"""Tells what a person typed from what a program put in their message: notices, context and results."""

import re
from collections.abc import Iterator

from ..conversation import Call, Result, Text
from .span import NOTICE, Event, LeftOut, Span
from .text_calls import named_result

# Notices that have no closing mark, and so fill a part of a message.
UNTAGGED = (
    "[Request interrupted by user",
    "This session is being continued from",
    "<bash-input>",
    "Read the output file to retrieve the result: ",
    "# AGENTS.md instructions for ",
)

_TAGS = (
    r"system-reminder|local-command-\w+|task-notification|teammate-message|bash-std\w+|ide_\w+|[\w-]+-hook"
    r"|environment_context|turn_aborted|agent-message|cross-session-message"
)
# A program's blocks begin a line. One that is fenced, or that a sentence goes on from, is a quotation.
_INSERTED = re.compile(
    rf"""^(?P<fenced>```.*?^```)
    | ^(?:[ \t]*<(?P<tag>{_TAGS})\b[^>\n]{{0,200}}>
        (?: \r?\n.*?(?:</(?P=tag)>|\Z)
          | (?>(?:(?!\n<(?:{_TAGS})\b).)*?</(?P=tag)>)(?![ ,.:?]+[^\s<]) ))+""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# The line after a task's notification says where its output is.
_POINTER = re.compile(r"(?<=</task-notification>)\s{1,4}[A-Z][^\n:]{0,80}: (?:[/~\\]|[A-Za-z]:\\)[^\n]*")
_COMMAND = re.compile(r"^(?:[ \t]*<command-(?:name|message|args)>[^<]*</command-\w+>\n?)+", re.MULTILINE)
# A custom command, which the text of its file follows. A built-in one begins with its name.
_EXPANDED = re.compile(
    r"(?<!</command-name>\n)^<command-message>[^<]*</command-message>\n<command-name>[^<]*</command-name>"
    r"(?:\n<command-args>[^<]*</command-args>)?+(?=\s*+(?!<(?:local-)?command-)\S)",
    re.MULTILINE,
)
_COMMAND_WORDS = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
# Codex too goes by the last heading, since a selected file may hold one.
_CONTEXT = re.compile(r"\s*(?:# |<).*^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_CONTEXT_OPENINGS = ("# Context from my IDE setup", "# Files mentioned by the user", "# Selected text")
# Up to the last closing tag, so that a result cannot close itself and go on as the user.
_RESULTS = re.compile(r"\s*<(tool_response|tool_result|function_results)>(?:(.*)</\1>|(\n.*))", re.DOTALL)


def read_user_text(span: Span) -> None:
    span.inputs = list(_read(span.inputs, waiting=int(bool(span.follows))))
    span.outputs = list(_read(span.outputs, waiting=0))


def typed(text: str) -> Iterator[Event]:
    """A mark for each piece that a program added, then the person's words if there are any."""
    rest = without_context(text)
    marks: list[Event] = [] if rest == text else [LeftOut("context from the editor")]
    marks += [NOTICE for block in _INSERTED.finditer(rest) if not block["fenced"]]
    rest = _INSERTED.sub(r"\g<fenced>", _POINTER.sub("", rest)).strip() if marks else text
    yield from marks
    if rest.strip():
        yield NOTICE if rest.startswith(UNTAGGED) else Text("user", rest)


def slash_command(markup: str) -> str:
    """What was typed, where Claude Code sends the command's name and arguments in tags."""
    return " ".join(words for _, words in _COMMAND_WORDS.findall(markup)).strip()


def without_context(text: str) -> str:
    """Codex's editors put open tabs, selections and file names in front of the request."""
    found = _CONTEXT.match(text)
    if found and (found[0].endswith("Codex:") or text.lstrip().startswith(_CONTEXT_OPENINGS)):
        return text[found.end() :].strip()
    return text


def _read(events: list[Event], waiting: int) -> Iterator[Event]:
    """`waiting` is the number of calls that have no result yet."""
    for event in events:
        pieces = [event]
        if isinstance(event, Text) and event.role == "user":
            pieces = _message(event.text, waiting > 0)
        for piece in pieces:
            if isinstance(piece, Call):
                waiting += piece.result is None and not piece.is_built_in
            elif isinstance(piece, Result):
                waiting = max(waiting - 1, 0)
            elif isinstance(piece, Text) and piece.role == "user":
                waiting = 0
            yield piece


def _message(text: str, follows_call: bool) -> list[Event]:
    """Chat templates with no tool role, such as Qwen's, send results as the user's message."""
    if found := _RESULTS.match(text):
        tag, after = found[1], text[found.end() :]
        rest = list(typed(after.strip()))
        is_alone = found[2] is not None and not any(isinstance(event, Text) for event in rest)
        if is_alone or (follows_call and not after.partition("\n")[0].strip()):
            return [*map(named_result, re.split(rf"</{tag}>\s*<{tag}>", found[2] or found[3] or "")), *rest]
    if expanded := _EXPANDED.search(text):
        return [*_message(text[: expanded.end()].rstrip(), follows_call=False), NOTICE]
    return list(
        typed(_COMMAND.sub(lambda run: slash_command(run[0]) + ("\n" if run[0].endswith("\n") else ""), text))
    )
