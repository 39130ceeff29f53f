"""Which requests are in which batch. Each step is written down before the next can cost anything."""

import time
import uuid
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from core_utils.base.errors import InputError
from core_utils.base.journal import Journal, read_journal
from core_utils.base.json_files import Json
from core_utils.base.terminal import counted


@dataclass
class Batch:
    # Our own name for it, which it has before the server gives it an id.
    tag: str
    # A hash of the model and its parameters, which a request's name does not cover.
    asker: str
    file_id: str
    time: float
    adaptations: list[str]
    # The requests whose results have not been handed on.
    owed: set[str]
    id: str | None = None

    @property
    def name(self) -> str:
        return self.id or f"of file {self.file_id}"


class BatchLedger:
    def __init__(self, path: Path, journal: Journal | None = None, asker: str = "") -> None:
        """With no `journal`, it is only read."""
        self._path, self._journal, self._asker = path, journal, asker
        self._batches: dict[str, Batch] = {}
        # The request fields that this model has rejected.
        self.rejected: set[str] = set()
        try:
            for _, entry in read_journal(path):
                self._apply(entry)
        except (KeyError, TypeError):
            raise InputError(f"{path} is damaged. Restore it, or delete it to pay for new batches.") from None

    def owing(self, names: Container[str]) -> list[Batch]:
        """This asker's batches that hold any of these requests."""
        own = (batch for batch in self.uncollected if batch.asker == self._asker)
        return [batch for batch in own if any(name in names for name in batch.owed)]

    def owing_others(self, names: Container[str]) -> list[Batch]:
        """The batches that hold any other request, or another asker's."""
        return [
            batch
            for batch in self.uncollected
            if batch.asker != self._asker or any(name not in names for name in batch.owed)
        ]

    @property
    def uncollected(self) -> list[Batch]:
        return [batch for batch in self._batches.values() if batch.owed]

    @property
    def has_sent(self) -> bool:
        return any(batch.asker == self._asker for batch in self._batches.values())

    def refusal(self, batches: Sequence[Batch], because: str) -> str:
        owed = counted(sum(len(batch.owed) for batch in batches), "request")
        names = ", ".join(f"batch {batch.name}" for batch in batches)
        return (
            f"Batches still hold {owed} of this folder ({names}), and {because}. Collect them with the "
            f"--api batch command that sent them, without --overwrite. To give them up, cancel them with the "
            f"provider, and delete {self._path}."
        )

    def about_to_create(self, file_id: str, names: list[str]) -> Batch:
        tag = uuid.uuid4().hex
        facts = {"asker": self._asker, "file_id": file_id, "time": round(time.time())}
        self._note({"tag": tag, **facts, "adaptations": sorted(self.rejected), "requests": names})
        return self._batches[tag]

    def created(self, batch: Batch, batch_id: str | None) -> None:
        """With None, it is known that the batch was never made, or was turned away."""
        self._note({"tag": batch.tag, "id": batch_id})

    def settle(self, batch: Batch, name: str) -> None:
        self._note({"tag": batch.tag, "settled": name})

    def reject(self, field: str) -> None:
        if field not in self.rejected:
            self._note({"asker": self._asker, "rejected": field})

    def _note(self, entry: Json) -> None:
        assert self._journal
        self._journal.append(entry)
        self._apply(entry)

    def _apply(self, entry: Json) -> None:
        if "rejected" in entry:
            self.rejected |= {entry["rejected"]} if entry["asker"] == self._asker else set()
        elif "requests" in entry:
            facts = {name: entry[name] for name in ("tag", "asker", "file_id", "time", "adaptations")}
            self._batches[entry["tag"]] = Batch(**facts, owed=set(entry["requests"]))
        elif "settled" in entry:
            self._batches[entry["tag"]].owed.discard(entry["settled"])
        elif entry["id"] is None:
            del self._batches[entry["tag"]]
        else:
            self._batches[entry["tag"]].id = entry["id"]


# The share of the usual price that a batch costs.
BATCH_PRICE = 0.5


class BatchRun(NamedTuple):
    # Its batches.jsonl.
    ledger: Path
    # Told what is being waited for. It may raise to stop the run.
    on_wait: Callable[[str], None]
    # How many of these requests, from the first, fit at this share of the price, beside those in flight.
    affordable: Callable[[Sequence[str], float, Collection[str]], int]
