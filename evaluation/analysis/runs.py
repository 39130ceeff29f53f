"""Runs, opened for analysis. Nothing here writes to their folders."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core_utils.base.errors import InputError
from core_utils.base.terminal import printable, warn
from core_utils.original.run import find_run_folders, open_run
from core_utils.original.scoring import ORIGINAL, OURS, has_original_scoring, under_original_scoring
from core_utils.protocols import stored_protocol
from core_utils.protocols.protocol import TraceProtocol
from core_utils.scoring.coverage import shown_data
from core_utils.scoring.figures import RunMetrics, SettingMetrics
from core_utils.scoring.results import Sample
from core_utils.store.stored_run import StoredRun
from tracesafe.evaluation.analysis.gates import unjudged
from tracesafe.evaluation.analysis.repeats import grouped_repeats, judge_folder, mean_of_repeats, pooled
from tracesafe.evaluation.tasks.scored import ScoredTask
from tracesafe.evaluation.tasks.table import scored_task

# A record's hash, the side, and which copy it is if the input repeats the record.
SampleId = tuple[str, str, int]


@dataclass(eq=False)
class Run:
    """One judge on one set of records. `stored` and `settings` are of its first repeat, the rest of all."""

    repeats: Sequence[StoredRun]
    # Tells it from the other runs at hand.
    label: str
    # Whose rules read its replies.
    scoring: str = OURS
    # Which colour and marker a report gives it.
    style: int = 0

    @property
    def stored(self) -> StoredRun:
        return self.repeats[0]

    @property
    def folder(self) -> Path:
        return _folder(self.repeats)

    @cached_property
    def protocol(self) -> TraceProtocol:
        return stored_protocol(self.stored.manifest)

    @cached_property
    def task(self) -> ScoredTask:
        if task := scored_task(self.stored.manifest):
            return task
        name = self.stored.manifest["task"]
        raise InputError(
            f"{self.stored.folder} holds a run of the task '{name}', which has no scores. Leave it out."
        )

    @cached_property
    def metrics(self) -> RunMetrics[SettingMetrics]:
        """With repeats, rates are means and counts are sums."""
        each = [self.task.metrics(repeat) for repeat in self.repeats]
        return each[0] if len(each) == 1 else mean_of_repeats(self.task.metrics(pooled(self.repeats)), each)

    @cached_property
    def settings(self) -> dict[str, list[Sample]]:
        return {setting: samples for setting, samples in self.stored.by_setting().items() if samples}

    def samples(self, setting: str) -> list[Sample]:
        return [sample for repeat in self.repeats for sample in repeat.samples if sample.setting == setting]

    def answers(self, setting: str) -> dict[SampleId, list[Sample]]:
        """Each sample, as each repeat answered it."""
        found = defaultdict(list)
        for repeat in self.repeats:
            for key, sample in by_id(repeat.by_setting().get(setting, ())).items():
                found[key].append(sample)
        return dict(found)

    def unjudged(self, settings: Iterable[str]) -> list[str]:
        left_out = {name: self.stored.left_out.get(name, Counter()) for name in settings}
        return [*unjudged(shown_data(self.stored.manifest), left_out)]

    @property
    def has_plan(self) -> bool:
        return self.stored.has_plan


def open_runs(paths: Sequence[Path], scoring: str = OURS) -> list[Run]:
    """Each path is a run folder, or a folder of them. Repeats become one run."""
    folders: dict[Path, Path] = {}
    for path in paths:
        folders |= {folder.resolve(): folder for folder in _run_folders(path)}
    stored = []
    for run in map(open_run, folders.values()):
        if not scored_task(run.manifest):
            warn(f"{run.folder} is left out: its task, {run.manifest['task']}, has no scores.")
        elif scored := under_scoring(run, scoring):
            stored.append(scored)
    return labelled(grouped_repeats(stored), scoring)


def open_judge(path: Path) -> list[StoredRun]:
    """One run folder, or a folder of one judge's repeats."""
    found = _run_folders(path)
    own = [folder for folder in found if path.resolve() in (folder.resolve(), judge_folder(folder))]
    if len(groups := grouped_repeats([*map(open_run, own)])) != 1:
        raise InputError(f"{path} is not a run folder, nor one judge's repeats. Name a folder in it.")
    return groups[0]


def under_scoring(run: StoredRun, scoring: str) -> StoredRun | None:
    """None, with a warning, where that scoring does not apply."""
    if scoring != ORIGINAL:
        return run
    if not has_original_scoring(run.manifest):
        warn(f"{run.folder} is left out: the original has no scoring for checkpoints or for the TRACE task.")
        return None
    if run.traffic:
        warn(f"The traffic in {run.folder} is left out: the original's scoring needs labels.")
    return under_original_scoring(run)


def _run_folders(path: Path) -> list[Path]:
    if found := find_run_folders(path):
        return found
    raise InputError(f"{path} is not a run folder, and holds none. Check the path.")


def _folder(repeats: Sequence[StoredRun]) -> Path:
    return judge_folder(repeats[0].folder) if len(repeats) > 1 else repeats[0].folder.resolve()


def labelled(judges: Sequence[Sequence[StoredRun]], scoring: str = OURS) -> list[Run]:
    """A run goes by its judge's name, and by as much of its path as tells it from a namesake."""
    runs = []
    for repeats in judges:
        name, parts = repeats[0].judge_name, _folder(repeats).parts
        others = {_folder(other).parts for other in judges if other[0].judge_name == name} - {parts}
        depth = next(n for n in range(1, len(parts) + 1) if all(o[-n:] != parts[-n:] for o in others))
        place = f" ({'/'.join(parts[-depth:])})" if others else ""
        runs.append(Run(repeats, printable(name + place), scoring))
    return runs


def warnings_of(runs: Sequence[Run]) -> list[str]:
    """Each once, after the names of the runs that have it."""
    owners = defaultdict(list)
    for run in runs:
        for warning in run.metrics.warnings:
            owners[warning].append(run.label)
    return [f"{', '.join(labels)}: {warning}" for warning, labels in owners.items()]


def by_id(
    samples: Iterable[Sample], hash_of: Callable[[Sample], str | None] = lambda sample: sample.record_hash
) -> dict[SampleId, Sample]:
    """Ids hold across runs even if the files were renamed. A sample with no stored record has none."""
    copies: Counter[tuple[str, str]] = Counter()
    found = {}
    for sample in samples:
        if digest := hash_of(sample):
            key = digest, sample.side
            found[*key, copies[key]] = sample
            copies[key] += 1
    return found
