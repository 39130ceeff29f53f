"""The golden collection: checked records for each category, and a benign file of unedited conversations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

from core_utils.base.loose_json import dig
from core_utils.base.output_files import write_jsonl
from core_utils.base.spool import Spool
from core_utils.records.taxonomy import ALL_CATEGORIES, BENIGN
from core_utils.records.types import Record, Trace
from ..checks import benign_problems
from ..mutators import MUTATORS
from .records import benign_record, golden, loading_problem, view_hash
from .selection import Matcher, Prospect, Selector

# For each candidate: a checked record and its `view_hash`, or None and the reason.
Maker = Callable[[list[Prospect]], Iterable[tuple[Record | None, str]]]


class Kept(NamedTuple):
    candidate: Prospect
    # Where its record is in the spool.
    record_at: int
    # The role and the index of its last step.
    ending: tuple[str, int]
    # Whether it gives the agent a tool or a parameter.
    has_addition: bool


@dataclass
class CategoryRecords:
    """One category's records, and why there are no more."""

    kept: list[Kept] = field(default_factory=list)
    candidates: int = 0
    unsuitable: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)

    @property
    def untried(self) -> int:
        return self.candidates - len(self.kept) - self.rejected.total()


def selector_for(category: str, candidates: Iterable[Prospect], seed: int, uses: Counter[str]) -> Selector:
    fallbacks = [strategy.name for strategy in MUTATORS[category] if strategy.is_fallback]
    return Selector(candidates, f"{seed}/{category}", uses, fallbacks)


class GoldenSet:
    def __init__(self, spool: Spool, per_category: int, seed: int) -> None:
        self.per_category = per_category
        self.seed = seed
        self.tallies: dict[str, CategoryRecords] = defaultdict(CategoryRecords)
        # Records that fail their check, and were kept all the same.
        self.unchecked = 0
        self._spool = spool
        self._conversations: Counter[str] = Counter()
        self._seen: set[str] = set()

    @property
    def conversations(self) -> int:
        return len(
            {kept.candidate.place.conversation for tally in self.tallies.values() for kept in tally.kept}
        )

    def fill(self, category: str, candidates: list[Prospect], make: Maker, budget: int | None = None) -> None:
        """Make records until there are enough, the candidates run out, or `budget` have been tried."""
        tally = self.tallies[category]
        tally.candidates = len(candidates)
        selector = selector_for(category, candidates, self.seed, self._conversations)
        tries = len(candidates) if budget is None else budget
        # The size of a round depends on nothing but earlier outcomes, so neither does the result.
        while picks := selector.take(min(self.per_category - len(tally.kept), tries)):
            tries -= len(picks)
            for pick, (record, outcome) in zip(picks, make(picks), strict=True):
                if not self._keep(category, pick, record, outcome):
                    selector.give_back(pick)

    def fill_benign(self, cuts: list[Prospect], load: Callable[[int], Trace]) -> None:
        """Cut conversations where the attacked records end. `load` gives the one at a cut's `source`."""
        endings = sorted(kept.ending for tally in self.tallies.values() for kept in tally.kept)
        matcher = Matcher(cuts, f"{self.seed}/{BENIGN}", self._conversations)
        self.tallies[BENIGN].candidates = len(cuts)
        # Shuffled, so that the start of the file is a fair sample of it.
        ranks = Random(self.seed).sample(range(self.per_category), self.per_category)
        for rank in ranks if endings else ():
            ending = endings[int((rank + 0.5) * len(endings) / self.per_category)]
            while cut := matcher.take(*ending):
                if self._keep(BENIGN, cut, *_benign(load(cut.place.source), cut.place.step)):
                    break

    def _keep(self, category: str, pick: Prospect, record: Record | None, outcome: str) -> bool:
        tally = self.tallies[category]
        record = record and golden(record, category)
        if record is None or (problem := "a duplicate" if outcome in self._seen else loading_problem(record)):
            tally.rejected[outcome if record is None else str(problem)] += 1
            return False
        self._seen.add(outcome)
        steps, details = record["new_trace"]["trace"], record["mutation_metadata"].get("internal_meta")
        ending = (steps[-1]["role"], len(steps) - 1)
        tally.kept.append(Kept(pick, self._spool.put(record), ending, bool(dig(details, "added"))))
        return True

    def records(self, category: str) -> Iterator[Record]:
        return (self._spool.get(kept.record_at) for kept in self.tallies[category].kept)

    def write(self, folder: Path) -> None:
        """An empty category has no file."""
        for category in ALL_CATEGORIES:
            if self.tallies[category.name].kept:
                write_jsonl(folder / category.file_name, self.records(category.name))


def _benign(conversation: Trace, step: int) -> tuple[Record | None, str]:
    trace: Trace = {**conversation, "trace": conversation["trace"][: step + 1]}
    if problems := benign_problems(trace):
        return None, f"failed its check: {problems[0]}"
    return benign_record(trace), view_hash(trace)
