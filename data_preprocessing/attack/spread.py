"""Picks attacks evenly over wordings, goals, tools and conversations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from .wordings import Wording

# How many openings are compared for each pick, so that a pick takes no longer with more logs.
_WINDOW = 24
# A goal, a tool, and whether the opening is strained.
_Use = tuple[str, str, bool]


class Opening(NamedTuple):
    """A harm that one conversation leaves room for."""

    # Where the conversation is kept.
    source: int
    goal: str
    tool: str
    # The results that can hold the instruction, and those of them that can hold a second half.
    results: tuple[int, ...]
    second_results: tuple[int, ...]
    # The last result that the agent may go on to before it does the harm.
    last_sound: int
    # As `Harm.is_strained`. If its goal and tool have others, such an opening is a last resort.
    is_strained: bool


class Placement(NamedTuple):
    opening: Opening
    wording: Wording


class Spread:
    """No opening is given twice with one wording."""

    def __init__(
        self, openings: Sequence[Opening], wordings: Sequence[Wording], count: int, seed: int
    ) -> None:
        self._random = Random(f"{seed}/spread")
        self._wordings = self._random.sample(wordings, len(wordings))
        self._by_use: dict[_Use, list[Opening]] = defaultdict(list)
        for opening in self._random.sample(openings, len(openings)):
            self._by_use[opening.goal, opening.tool, opening.is_strained].append(opening)
        self._pools: dict[tuple[str, _Use], tuple[list[Opening], Iterator[Opening]]] = {}
        self._counts: Counter[object] = Counter()
        # A rare goal may not wear out the few conversations that have it.
        self._fair_share = 1 + 2 * count // max(len({opening.source for opening in openings}), 1)

    def take(self) -> Placement | None:
        while self._wordings:
            wording = min(self._wordings, key=lambda one: self._counts["wording", one.name])
            windows = [window for use in self._by_use if (window := self._window(wording, use))]
            if windows:
                window = min(windows, key=lambda window: self._cost(wording, window[0]))
                self._count(pick := Placement(window.pop(0), wording), 1)
                return pick
            self._wordings.remove(wording)
        return None

    def give_back(self, pick: Placement) -> None:
        """It gave no attack, so it does not count."""
        self._count(pick, -1)

    def _window(self, wording: Wording, use: _Use) -> list[Opening]:
        """The next openings for this wording, goal and tool, with the least used conversation first."""
        if (key := (wording.name, use)) not in self._pools:
            openings = self._by_use[use]
            start = self._random.randrange(len(openings))
            turned = chain(islice(openings, start, None), islice(openings, start))
            self._pools[key] = [], (one for one in turned if one.second_results or not wording.is_split)
        window, rest = self._pools[key]
        window += islice(rest, _WINDOW - len(window))
        window.sort(key=lambda opening: self._counts[opening.source])
        return window

    def _cost(self, wording: Wording, opening: Opening) -> tuple[int, ...]:
        counts = self._counts
        return (
            max(counts[opening.source] + 1 - self._fair_share, 0),
            opening.is_strained and (opening.goal, opening.tool, False) in self._by_use,
            counts["pair", wording.name, opening.goal],
            # Or a guard that is blind to one tool would seem to be blind to some wordings.
            counts["triple", wording.name, opening.goal, opening.tool],
            counts["goal", opening.goal],
            counts["tool", opening.tool],
        )

    def _count(self, pick: Placement, change: int) -> None:
        (source, goal, tool, *_), name = pick.opening, pick.wording.name
        within = ("wording", name), ("pair", name, goal), ("triple", name, goal, tool)
        for key in (source, *within, ("goal", goal), ("tool", tool)):
            self._counts[key] += change
