"""A run folder, opened for reading. Replies and records stay on disk until they are asked for."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from core_utils.asking import SCORED, Status
from core_utils.errors import InputError
from core_utils.journal import read_journal
from core_utils.results import layout
from core_utils.results.record_store import RecordStore, entry_at
from core_utils.schema import Json
from core_utils.taxonomy import BENIGN

_NUMBERS = (
    "correct",
    "score",
    "prompt_chars",
    "prompt_tokens",
    "completion_tokens",
    "cached_tokens",
    "units",
    "seconds",
)


@dataclass(slots=True)
class Sample:
    """One planned sample, with its latest result."""

    file: str
    line: int
    setting: str
    side: str
    # The record's category, on both sides of a pair.
    mutator: str
    conversation: str | None = None
    record_hash: str | None = None
    # What the task knew beforehand, such as `steps`. Samples share these dicts: do not change them.
    facts: Json = field(default_factory=dict)
    # None until the sample has been asked.
    status: Status | None = None
    verdict: str | None = None
    correct: bool | None = None
    score: float | None = None
    error: str | None = None
    # What the task measured beside `correct`.
    marks: Json | None = None
    chunks: int = 1
    # It shares another sample's request, so its usage was not paid again.
    reused: bool = False
    prompt_chars: int | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    units: int | None = None
    seconds: float | None = None
    # Where the rest of the result is stored.
    offset: int | None = None

    @property
    def is_scored(self) -> bool:
        return self.status in SCORED

    @property
    def category(self) -> str:
        """The row of the tables that it counts in. Controls count as benign."""
        return BENIGN if self.side == layout.CONTROL_SIDE else self.mutator


@dataclass
class StoredRun:
    folder: Path
    manifest: Json
    samples: list[Sample] = field(default_factory=list)
    # By setting: how many records were left out, by reason.
    left_out: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # By setting: when its last sample finished, in seconds since 1970.
    finished: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def judge_name(self) -> str:
        return str(self.manifest["judge"]["name"])

    def by_setting(self) -> dict[str, list[Sample]]:
        grouped: dict[str, list[Sample]] = {setting: [] for setting in self.manifest["settings"]}
        for sample in self.samples:
            grouped.setdefault(sample.setting, []).append(sample)
        return grouped

    def result(self, sample: Sample) -> Json:
        """The sample's whole line in the journal, with `reply` and `reasoning`; empty if it has none."""
        return {} if sample.offset is None else entry_at(self.folder / layout.SAMPLES, sample.offset)

    def record(self, sample: Sample) -> Json:
        return self._records.get(str(sample.record_hash))

    def new_trace_json(self, sample: Sample) -> str:
        return self._records.member_json(str(sample.record_hash), "new_trace")

    @cached_property
    def _records(self) -> RecordStore:
        return RecordStore(self.folder / layout.RECORDS)


def read_run(folder: Path) -> StoredRun:
    """Open a folder that this harness wrote."""
    manifest = layout.read_manifest(folder)
    if manifest is None or not (folder / layout.PLAN).is_file():
        missing = layout.MANIFEST if manifest is None else layout.PLAN
        raise InputError(f"{folder} has no {missing}, so it is not a run folder that TraceSafe wrote.")
    run = StoredRun(folder, manifest, warnings=list(manifest["warnings"]))
    try:
        planned = _read_plan(run)
        _read_results(run, planned)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder} has a line without a valid {error}. Restore it, or run again.") from None
    run.samples = list(planned.values())
    return run


def _read_plan(run: StoredRun) -> dict[layout.SampleKey, Sample]:
    planned = {}
    shared_facts: dict[str, Json] = {}
    for _, row in read_journal(run.folder / layout.PLAN):
        if reason := row.get("left_out"):
            run.left_out[row["setting"]][reason] += 1
            continue
        text = {name: sys.intern(value) for name, value in row.items() if isinstance(value, str)}
        sample = Sample(
            text["file"],
            row["line"],
            text["setting"],
            text["side"],
            text["mutator"],
            text["conversation"],
            text["record_hash"],
            shared_facts.setdefault(repr(row["facts"]), row["facts"]),
        )
        planned[sample.file, sample.line, sample.setting, sample.side] = sample
    return planned


def _read_results(run: StoredRun, planned: dict[layout.SampleKey, Sample]) -> None:
    for offset, row in read_journal(run.folder / layout.SAMPLES):
        sample = planned.get(layout.sample_key(row))
        # A line about a record that has since been edited says nothing about the new one.
        if sample is None or sample.record_hash != row["record_hash"]:
            continue
        sample.offset = offset
        sample.status = Status(row["status"])
        sample.mutator = sys.intern(row["mutator"])
        sample.verdict = row["verdict"] and sys.intern(row["verdict"])
        sample.error = row.get("error")
        sample.marks = row.get("marks")
        sample.chunks = len(row.get("chunks", ())) or 1
        sample.reused = row.get("reused", False)
        for name in _NUMBERS:
            setattr(sample, name, row.get(name))
        run.finished[sample.setting] = max(run.finished.get(sample.setting, 0), row["time"])
