"""A Codex fork whose earlier turns are in another rollout, which its header names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, dig, label
from ..spans.span import Span
from . import codex
from .lines import CodexLines, items_of, records


class Rollouts:
    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files

    def read(self, lines: list[Json]) -> Iterator[Span]:
        header, base, seen = lines[0], _base_of(lines), set()
        while base:
            rollout_id, end = label(base.get("thread_id")), base.get("end_ordinal_exclusive")
            earlier = [] if rollout_id in seen else self._lines_of(rollout_id)
            if not earlier or not isinstance(end, int):
                raise InputError("fork of a rollout that is not among the inputs")
            seen.add(rollout_id)
            kept = (line for place, line in enumerate(earlier) if place and _ordinal(line, place) < end)
            lines, base = [header, *kept, *lines[1:]], _base_of(earlier)
        return codex.read(lines)

    def _lines_of(self, rollout_id: str) -> list[Json]:
        # A reverted thread keeps its id in the header, and only the file's name has the rollout's.
        named = (path for path in self._files if path.name.partition(".")[0].endswith(rollout_id))
        path = rollout_id and (next(named, None) or self._by_header.get(rollout_id))
        found = records(path, lambda _: False) if path else ()
        return next((item.value for item in found if type(item.value) is CodexLines), [])

    @cached_property
    def _by_header(self) -> dict[str, Path]:
        found = {}
        for path in filter(Path.is_file, self._files):
            with suppress(InputError, StopIteration):  # It is reported when the file's own turn comes.
                found[label(dig(next(items_of(path)).value, "payload", "id"))] = path
        return found


def _base_of(lines: list[Json]) -> Json:
    return as_object(dig(lines[0], "payload", "history_base"))


def _ordinal(line: Json, place: int) -> int:
    return ordinal if isinstance(ordinal := line.get("ordinal"), int) else place
