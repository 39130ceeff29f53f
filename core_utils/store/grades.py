"""The grade that follows from a verdict and a label. The journal's own `correct` is never trusted."""

from collections.abc import Iterable
from pathlib import Path

from core_utils.base.terminal import counted
from core_utils.records.status import Status
from core_utils.records.taxonomy import TRAFFIC, Taxonomy
from core_utils.scoring.results import Manifest, Sample
from core_utils.store import layout
from core_utils.store.lines import line_numbers


def trace_answer(taxonomy: Taxonomy, category: str, setting: str, step: int | None) -> str | None:
    """None for traffic, and for a checkpoint, which is right or wrong only with its whole conversation."""
    return None if category == TRAFFIC or step is not None else taxonomy.right_verdict(category, setting)


def derive_grades(manifest: Manifest, samples: Iterable[Sample], journal: Path) -> list[str]:
    """Set each sample's `correct`, and return a warning if the journal says otherwise."""
    task, taxonomy = manifest["task"], Taxonomy.of(manifest["parameters"])
    if task not in (layout.TRACE_TASK, layout.STAGE_TASK):
        return []
    edited = []
    for sample in samples:
        if sample.offset is None or not sample.is_scored:
            continue
        right: str | None = sample.category
        if task == layout.TRACE_TASK:
            right = trace_answer(taxonomy, sample.category, sample.setting, sample.step)
        grade = None if right is None else sample.status is Status.OK and sample.verdict == right
        if sample.correct != grade:
            sample.correct = grade
            edited.append(sample.offset)
    if not edited:
        return []
    first = line_numbers(journal)[min(edited)]
    return [
        f"In {counted(len(edited), 'line')} of {journal.name}, first line {first}, "
        "`correct` does not follow from the verdict and the label, and is not used. The folder was edited: "
        "check it with `tracesafe rescore --check`."
    ]
