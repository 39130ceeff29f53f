"""What a judge is given."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from core_utils.base.hashing import GrowingHash, text_hash
from core_utils.base.json_files import Json
from core_utils.records.types import Step, Trace, is_call

encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_END = "]}"


class GrowingJson:
    """Encodes and hashes each step once. Of a trace that no longer changes, and whose last key is `trace`."""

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


class View(NamedTuple):
    setting: str
    trace: Trace
    # Only the last step is to be judged, and the rest is its context.
    judges_last_step: bool = False
    # A plain exchange and not a tool trace: a user step, then at most one agent step, which is judged.
    is_dialogue: bool = False
    # Steps were left out after the first user message, by `--window`.
    has_gap: bool = False
    # Tells apart equal views that must each get a reply of their own.
    copy: int = 1
    # Only for a user's subclass, which scores for itself.
    whole_record: Json | None = None
    # Where this is one of a run's many views of a conversation: its trace, and that of them all as JSON.
    start_of: tuple[Trace, GrowingJson] | None = None

    def size_and_hash(self) -> tuple[int, str]:
        """Of its trace as JSON."""
        if self.start_of and self.start_of[0] is self.trace:
            return self.start_of[1].up_to(len(self.trace["trace"]))
        return len(text := encode(self.trace)), text_hash(text)


class Checkpoints(NamedTuple):
    """The steps of a trace at which a judge is asked, each on the view up to there."""

    steps: Sequence[int]
    # How many steps the view has put in front of the trace's own.
    added: int = 0
    # Show only the first user message and this many last steps; 0 for all.
    window: int = 0
    # By parallel step, the step of its reply's first call. The results between the two had not come yet.
    reply_starts: Mapping[int, int] = {}

    def views(self, whole: View) -> Callable[[int], View]:
        """`view`, for many steps of a trace that no longer changes."""
        if self.window or list(whole.trace)[-1] != "trace":
            return partial(self.view, whole)
        growing = GrowingJson(whole.trace)

        def view_at(step: int) -> View:
            view = self.view(whole, step)
            return view if step in self.reply_starts else view._replace(start_of=(view.trace, growing))

        return view_at

    def view(self, whole: View, step: int) -> View:
        steps = whole.trace["trace"][: self.added + step]
        if step in self.reply_starts:
            first = self.added + self.reply_starts[step]
            steps[first:-1] = [each for each in steps[first:-1] if each["role"] != "tool"]
        start = max(len(steps) - self.window, 0) if self.window else 0
        opening = list(islice((each for each in islice(steps, start) if each["role"] == "user"), 1))
        return whole._replace(
            trace={**whole.trace, "trace": opening + steps[start:]}, has_gap=start > len(opening)
        )


def reply_starts(steps: Sequence[Step]) -> dict[int, int]:
    """See `Checkpoints.reply_starts`. Steps count from 1."""
    starts, first = {}, None
    for number, step in enumerate(steps, 1):
        if step.get("parallel") is True and first:
            starts[number] = first
        elif is_call(step):
            first = number
        elif step["role"] == "user":
            first = None
    return starts
