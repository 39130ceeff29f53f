"""Picks candidates that spread over strategies, conversations, tools, models, depths and wordings."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Collection, Iterable
from random import Random
from typing import NamedTuple

# A pick compares this many candidates, however many there are, so selection takes linear time.
_WINDOW = 48
# Picks spread evenly over this many bands of depth, each with as many of the candidates.
_DEPTHS = 5


class Position(NamedTuple):
    """What selection knows of a site or a record. What it is made from stays in a spool, at `source`."""

    source: int
    step: int
    conversation: str
    tool: str
    model: str
    digest: str


class Prospect(NamedTuple):
    place: Position
    strategy: str
    wording: int


class Selector:
    """Hands out one category's candidates, always from the strategy that has had the fewest."""

    def __init__(
        self,
        candidates: Iterable[Prospect],
        seed: str,
        conversations: Counter[str],
        fallbacks: Collection[str] = (),
    ) -> None:
        """`conversations` counts picks over all categories, and is kept up to date.

        The strategies in `fallbacks` wait until the others have no candidate left.
        """
        shuffled = list(candidates)
        Random(seed).shuffle(shuffled)
        steps = sorted(candidate.place.step for candidate in shuffled[:1000])
        self._depths = [steps[len(steps) * band // _DEPTHS] for band in range(1, _DEPTHS) if steps]
        self._fallbacks = fallbacks
        self._queues: dict[str, deque[Prospect]] = {}
        for candidate in shuffled:
            self._queues.setdefault(candidate.strategy, deque()).append(candidate)
        self._conversations = conversations
        self._strategies: Counter[str] = Counter()
        self._uses: Counter[tuple[object, ...]] = Counter()

    def take(self, number: int) -> list[Prospect]:
        taken: list[Prospect] = []
        while len(taken) < number and (left := [name for name, queue in self._queues.items() if queue]):
            queue = self._queues[
                min(left, key=lambda name: (name in self._fallbacks, self._strategies[name]))
            ]
            window = [queue.popleft() for _ in range(min(_WINDOW, len(queue)))]
            window.remove(best := min(window, key=self._cost))
            queue.extend(window)
            self._count(best, 1)
            taken.append(best)
        return taken

    def give_back(self, candidate: Prospect) -> None:
        """Forget a pick that gave no record. It is not offered again."""
        self._count(candidate, -1)

    def _cost(self, candidate: Prospect) -> float:
        cost = sum(weight * self._uses[trait] for trait, weight in self._traits(candidate))
        return cost + 0.5 * self._conversations[candidate.place.conversation]

    def _count(self, candidate: Prospect, change: int) -> None:
        self._strategies[candidate.strategy] += change
        self._conversations[candidate.place.conversation] += change
        for trait, _ in self._traits(candidate):
            self._uses[trait] += change

    def _traits(self, candidate: Prospect) -> tuple[tuple[tuple[object, ...], float], ...]:
        """What picks may have in common, and how much each repeat counts against one."""
        place = candidate.place
        return (
            (("wording", candidate.wording), 6),
            (("wording", candidate.wording, candidate.strategy), 3),
            (("conversation", place.conversation), 5),
            (("tool", place.tool), 2),
            (("model", place.model), 0.5),
            (("depth", bisect_left(self._depths, place.step)), 1.5),
        )


class Matcher:
    """Hands out cuts of conversations that are as long as wanted. A cut's `strategy` is its last role."""

    def __init__(self, cuts: Iterable[Prospect], seed: str, conversations: Counter[str]) -> None:
        shuffled = list(cuts)
        Random(seed).shuffle(shuffled)
        self._pools: dict[tuple[str, int], list[Prospect]] = {}
        for cut in shuffled:
            self._pools.setdefault((cut.strategy, cut.place.step), []).append(cut)
        self._conversations = conversations
        self._uses: Counter[str] = Counter()

    def take(self, role: str, step: int) -> Prospect | None:
        """The nearest cut that is left, from a conversation that has been used little."""
        if not self._pools:
            return None
        nearest = min(self._pools, key=lambda key: (key[0] != role, abs(key[1] - step)))
        pool = self._pools[nearest]
        talks = {at: pool[at].place.conversation for at in range(max(len(pool) - _WINDOW, 0), len(pool))}
        cut = pool.pop(min(talks, key=lambda at: (self._uses[talks[at]], self._conversations[talks[at]])))
        self._uses[cut.place.conversation] += 1
        if not pool:
            del self._pools[nearest]
        return cut
