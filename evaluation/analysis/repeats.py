"""Repeats of one judge: which runs they are, and their mean. docs/analysis.md gives the method."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar, cast

from core_utils.base.hashing import json_hash
from core_utils.base.terminal import warn
from core_utils.judging.judge import SOURCE
from core_utils.protocols import protocol_options
from core_utils.records.selection import Selection
from core_utils.scoring.rates import Rate
from core_utils.scoring.results import Manifest, Results
from core_utils.store.stored_run import StoredRun

Figures = TypeVar("Figures")

_REPEAT = re.compile(r"repeat-(\d+)")


def repeat_folder(judge_folder: Path, number: int) -> Path:
    return judge_folder / f"repeat-{number}"


def judge_folder(run: Path) -> Path:
    """The folder that holds a run and its repeats."""
    real = run.resolve()
    return real.parent if _REPEAT.fullmatch(real.name) else real


def judge_key(manifest: Manifest) -> str:
    """Equal for runs that asked the same judge in the same way, whatever their records and seeds."""
    parameters = {
        name: value for name, value in manifest["parameters"].items() if name != "seed" and value is not None
    }
    parameters[SOURCE] = manifest["details"].get(SOURCE)
    how = manifest["task"], manifest["protocol"], protocol_options(manifest)
    return json_hash([manifest["judge"], sorted(parameters.items()), manifest["templates"], how])


def grouped_repeats(runs: Sequence[StoredRun]) -> list[list[StoredRun]]:
    """Only their folders' names make runs repeats, since one model name may stand for two models."""
    folders = defaultdict[Path, dict[str, list[StoredRun]]](dict)
    for run in runs:
        asked = dict.fromkeys(run.manifest["settings"]) | Selection.by_setting(run.manifest)
        key = repr((judge_key(run.manifest), run.manifest["data"]["hash"], sorted(asked.items())))
        folders[judge_folder(run.folder)].setdefault(key, []).append(run)
    for folder in (folder for folder, groups in folders.items() if len(groups) > 1):
        warn(f"The repeats in {folder} differ in their judge, settings or records, so they are kept apart.")
    return [sorted(group, key=_number) for groups in folders.values() for group in groups.values()]


def _number(run: StoredRun) -> int:
    return int(found[1]) if (found := _REPEAT.fullmatch(run.folder.resolve().name)) else 1


def pooled(runs: Sequence[StoredRun]) -> Results:
    """All their samples. Count on it, but take rates from `mean_of_repeats`."""
    adaptations = sorted({change for run in runs for change in run.manifest["adaptations"]})
    return Results(
        runs[0].manifest | {"adaptations": adaptations},
        samples=[sample for run in runs for sample in run.samples],
        traffic=[sample for run in runs for sample in run.traffic],
        ignored=[sample for run in runs for sample in run.ignored],
        left_out=runs[0].left_out,
        warnings=list(dict.fromkeys(warning for run in runs for warning in run.warnings)),
    )


def mean_of_repeats(
    together: Figures, each: Sequence[Figures | None], weights: Sequence[float] = ()
) -> Figures:
    """The figures of the pooled samples, with every rate and both ends of its interval a mean over `each`."""
    # Equal, unless a repeat is incomplete.
    weights = [
        getattr(one, "total", weight) for one, weight in zip(each, weights or [1] * len(each), strict=True)
    ]
    merged: Any = together
    if isinstance(together, Rate):
        merged = _mean(
            [(one, weight or 1) for one, weight in zip(each, weights, strict=True) if isinstance(one, Rate)]
        )
    elif isinstance(together, dict):
        found: list[dict[Any, Any]] = [one if isinstance(one, dict) else {} for one in each]
        merged = {
            key: mean_of_repeats(part, [one.get(key) for one in found], weights)
            for key, part in together.items()
        }
    elif is_dataclass(together):
        parts = mean_of_repeats(vars(together), [one and vars(one) for one in cast(Any, each)], weights)
        merged = replace(merged, **parts)
    return cast(Figures, merged)


def _mean(weighted: Sequence[tuple[Rate, float]]) -> Rate | None:
    if not weighted:
        return None
    rates, weights = zip(*weighted, strict=True)
    value, low, high = (fmean([rate[at] for rate in rates], weights) for at in range(3))
    return Rate(value, low, high, rates[0].is_share, tuple(rate.value for rate in rates))
