"""The size and hash of each checkpoint's JSON, for which each step is encoded and hashed only once."""

import json
from functools import cached_property

from core_utils.base.hashing import GrowingHash
from core_utils.records.types import Trace

encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_END = "]}"


class GrowingJson:
    """Of a trace that no longer changes, and whose last key is `trace`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def up_to(self, steps: int) -> tuple[int, str]:
        """The size and hash of what `encode` gives for the trace with only its first `steps` steps."""
        end, so_far = self._marks[steps]
        return end + len(_END), so_far.plus(_END).value

    @cached_property
    def _marks(self) -> list[tuple[int, GrowingHash]]:
        parts = [encode({**self._trace, "trace": []}).removesuffix(_END)]
        parts += [(", " if at else "") + encode(step) for at, step in enumerate(self._trace["trace"])]
        marks, end, so_far = [], 0, GrowingHash()
        for part in parts:
            end, so_far = end + len(part), so_far.plus(part)
            marks.append((end, so_far))
        return marks
