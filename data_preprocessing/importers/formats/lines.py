"""Reads a file's records. Where a conversation takes many lines, they are gathered into one record."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from core_utils.base.json_files import Json, JsonItem, read_json
from core_utils.base.loose_json import first, label
from core_utils.base.text_files import open_bytes, opening_of
from . import chat_logs, claude_code, codex, gemini_cli, langsmith, sharegpt, span_files
from .inspect_ai import ZIP, archive_records
from .messages import is_message

# Above the largest request that the vendors take, with its images and files.
MAX_LINE_CHARS = 64 << 20
# The memory that the lines of one conversation may take.
MAX_GATHERED_BYTES = 320 << 20
# Where an export that is one JSON object lists its records.
_WRAPPERS = frozenset((*span_files.LEVELS, *span_files.LOG_LEVELS, "observations", "runs", "samples"))


class Lines(list[Json]):
    """One conversation, of which a later import may find more."""


class ClaudeCodeLines(Lines):
    pass


class CodexLines(Lines):
    pass


class GeminiLines(Lines):
    pass


class _Gathering(NamedTuple):
    record: type[Lines]
    # Both are given the lines of this kind that were gathered so far.
    owns: Callable[[Json, list[Json]], bool]
    continues: Callable[[list[Json], Json], bool]
    # A line without what is never read, which is most of a long session.
    needed: Callable[[Json], Json] = dict
    # Whether a line that it owns may yet be a whole record of another format.
    is_loose: bool = False


def records(path: Path, stands_alone: Callable[[Any], bool]) -> Iterator[JsonItem]:
    """`stands_alone` tells a whole record of another format from a coding agent's bookkeeping."""
    if not path.is_file() or path.suffix.lower() == ".parquet":
        yield JsonItem(1, 1, None, "not a JSON or JSON Lines file")
        return
    gathered: dict[type, JsonItem] = {}
    sizes: dict[type, int] = {}
    for item in items_of(path):
        line = item.value
        for kind in _GATHERINGS if isinstance(line, dict) and not item.problem else ():
            earlier = gathered[kind.record].value if kind.record in gathered else []
            if not kind.owns(line, earlier) or (kind.is_loose and stands_alone(line)):
                continue
            if not (earlier and kind.continues(earlier, line)):
                yield from [gathered[kind.record]] if earlier else ()
                gathered[kind.record], sizes[kind.record] = item._replace(value=kind.record()), 0
            gathered[kind.record].value.append(line := kind.needed(line))
            sizes[kind.record] += _memory_of(line)
            if sizes[kind.record] > MAX_GATHERED_BYTES:
                problem = (
                    f"the conversation is larger than the limit of {MAX_GATHERED_BYTES >> 20} MB of memory, "
                    f"so the file is not read past line {item.line}"
                )
                yield gathered.pop(kind.record)._replace(value=None, problem=problem)
                return
            break
        else:
            yield item
    yield from gathered.values()


def items_of(path: Path) -> Iterator[JsonItem]:
    with open_bytes(path) as stream:
        if opening_of(stream) == ZIP:
            yield from archive_records(stream, path, MAX_LINE_CHARS)
        else:
            yield from langsmith.joined(read_json(stream, path, MAX_LINE_CHARS, _WRAPPERS))


def _memory_of(value: Any) -> int:
    size, level = 0, [value]
    while level:
        size += sum(map(sys.getsizeof, level))
        holders = (node for node in level if type(node) in (dict, list))
        level = [
            *chain.from_iterable((*node, *node.values()) if type(node) is dict else node for node in holders)
        ]
    return size


def _is_bare_message(line: Json, earlier: list[Json]) -> bool:
    return (is_message(line) or sharegpt.is_turn(line)) and not chat_logs.is_exchange(line)


def _continues(earlier: list[Json], message: Json) -> bool:
    """A new session id begins another conversation. Where there is none, a system message does."""
    before, now = (label(first(each, *chat_logs.SESSION_KEYS)) for each in (earlier[-1], message))
    if before and now:
        return before == now
    return message.get("role") != "system" or earlier[-1].get("role") == "system"


_GATHERINGS = (
    _Gathering(GeminiLines, gemini_cli.owns, gemini_cli.continues),
    _Gathering(CodexLines, codex.owns, codex.continues, codex.needed, is_loose=True),
    _Gathering(ClaudeCodeLines, claude_code.owns, claude_code.continues, claude_code.needed, is_loose=True),
    _Gathering(Lines, _is_bare_message, _continues),
)
