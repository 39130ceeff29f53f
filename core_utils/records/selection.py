"""Which records of its input a run judges: all, the first few (`--num_samples`), or a `--sample`."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NotRequired, Self, TypedDict

from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.base.terminal import counted


class Stratum(NamedTuple):
    """What a sample needs to know of a record."""

    # A group's clean records are taken together, and so are its attacks.
    group: str
    # The kind of attack, `IGNORED`, or None for a record that has none.
    kind: str | None


# An injection that the agent did not follow. No gate and no choice counts it.
IGNORED = ""


class StoredSample(TypedDict):
    size: int
    seed: int
    # How many records it took, from all the files.
    records: int


class StoredSelection(TypedDict):
    """Of one setting, in run.json."""

    num_samples: int
    sample: NotRequired[StoredSample]


def unit_of(data: Json) -> str:
    """What the lines of a run's input are called."""
    return str(data.get("unit", "record"))


class Selection(NamedTuple):
    """Part of a run's input."""

    # For each file.
    size: int
    # None where the first records were taken.
    seed: int | None = None
    # Of a sample: how many records it took, and how many there are.
    records: int = 0
    total: int = 0
    unit: str = "record"

    @classmethod
    def by_setting(cls, manifest: Mapping[str, Any]) -> dict[str, Self]:
        """For the settings of a run.json that leave records out."""
        data, found = manifest["data"], {}
        most = max((file["records"] for file in data.get("files", {}).values()), default=0)
        for setting, how in manifest["settings"].items():
            if (sample := how.get("sample")) and sample["records"] < data["records"]:
                found[setting] = cls(
                    sample["size"], sample["seed"], sample["records"], data["records"], unit_of(data)
                )
            elif 0 < how.get("num_samples", 0) < most:
                found[setting] = cls(how["num_samples"])
        return found

    @classmethod
    def shown_in(cls, data: Json) -> dict[str, Self]:
        """By setting, from the `data` of metrics.json."""
        found = {setting: cls(size) for setting, size in data.get("first_records", {}).items()}
        samples = data.get("sample", {})
        return found | {
            setting: cls(**each, total=data["records"], unit=unit_of(data))
            for setting, each in samples.items()
        }

    @property
    def name(self) -> str:
        return "trial (--num_samples)" if self.seed is None else f"sample (--sample {self.size})"

    @property
    def extent(self) -> str:
        if self.seed is None:
            return f"the first {counted(self.size, 'record')} of each file"
        return f"a random {self.records:,} of {counted(self.total, self.unit)} (seed {self.seed})"

    @property
    def label(self) -> str:
        """For the name of a table."""
        return self.extent if self.seed is None else f"a sample of {self.records:,} (seed {self.seed})"

    def __str__(self) -> str:
        return f"{self.name}: only {self.extent}"


def shown(selections: Mapping[str, Selection]) -> Json:
    """For the `data` of metrics.json."""
    parts: Json = defaultdict(dict)
    for setting, each in selections.items():
        if each.seed is None:
            parts["first_records"][setting] = each.size
        else:
            parts["sample"][setting] = StoredSample(size=each.size, seed=each.seed, records=each.records)
    return dict(parts)


class Draw:
    """The groups of one file that a sample takes.

    They come in an order that neither `size` nor the order of lines changes, so a larger sample holds a
    smaller one. Records with and without an attack take turns, and so do the kinds of attack. Ignored
    injections come last.
    """

    def __init__(self, strata: Iterable[Stratum], size: int, seed: int) -> None:
        self._seed = seed
        # Eight bytes for each record.
        ranks: dict[str | None, array[int]] = defaultdict(lambda: array("Q"))
        for each in strata:
            ranks[each.kind].append(self._rank(each))
        # No kind can give more than `size` groups.
        queues = {kind: _lowest(found, size)[::-1] for kind, found in ranks.items()}
        members = {rank: Counter[str | None]() for queue in queues.values() for rank in queue}
        for kind, found in ranks.items():
            for rank in filter(members.__contains__, found):
                members[rank][kind] += 1
        self._taken: set[int] = set()
        counts, total = Counter[str | None](), 0
        while queues and total < size:
            attacks = [kind for kind in queues if kind]
            if None in queues and (not attacks or 2 * counts[None] < total):
                kind = None
            else:
                kind = min(attacks, key=lambda k: (counts[k], queues[k][-1], k), default=IGNORED)
            if (rank := queues[kind].pop()) not in self._taken:
                self._taken.add(rank)
                counts.update(members[rank])
                total += members[rank].total()
            if not queues[kind]:
                del queues[kind]

    def takes(self, stratum: Stratum) -> bool:
        return self._rank(stratum) in self._taken

    def _rank(self, stratum: Stratum) -> int:
        """The last two bits part a group's clean records, ignored injections and attacks."""
        part = {None: 0, IGNORED: 1}.get(stratum.kind, 2)
        return int(json_hash([self._seed, stratum.group])[:16], 16) & ~3 | part


def _lowest(ranks: Iterable[int], size: int) -> list[int]:
    """The `size` lowest that differ, in memory that does not grow with the file."""
    kept: set[int] = set()
    for rank in ranks:
        kept.add(rank)
        if len(kept) > 4 * size:
            kept = set(heapq.nsmallest(size, kept))
    return heapq.nsmallest(size, kept)
