"""How a run was asked otherwise than those that it is set beside."""

from collections.abc import Iterator, Sequence

from core_utils.base.terminal import counted
from core_utils.records.taxonomy import SETTINGS, WITHOUT_TAXONOMY
from tracesafe.evaluation.analysis.runs import Run

# They come and go with a flag that has a note of its own.
_OF_A_FLAG = ("label", "evidence")


def differences(run: Run, runs: Sequence[Run], setting: str) -> Iterator[str]:
    """A guard and an LLM are never asked alike, so only judges of one kind are held against each other."""
    others = [other for other in runs if other is not run and other.has_plan]
    kin = [other for other in others if _kind(other) == _kind(run)]
    if unlike := [other for other in kin if _has_other_templates(run, other, setting)]:
        yield f"Other prompt templates than {_named(unlike)}"
    own = run.stored.taxonomy.own
    if (
        own
        and setting != WITHOUT_TAXONOMY
        and (unlike := [o for o in others if o.stored.taxonomy.own != own])
    ):
        yield f"Other categories or definitions (--taxonomy) than {_named(unlike)}"
    for flag, value in _flags(run).items():
        peers = others if flag in run.protocol.options else kin
        if value and (unlike := [other for other in peers if _flags(other).get(flag) != value]):
            yield f"Run with --{flag}{'' if value is True else f' {value}'}, unlike {_named(unlike)}"


def _kind(run: Run) -> tuple[object, ...]:
    manifest = run.stored.manifest
    return manifest["judge"]["kind"], *map(manifest["parameters"].get, ("provider", "family"))


def _flags(run: Run) -> dict[str, object]:
    manifest, options = run.stored.manifest, run.protocol.options
    return {
        "answer": manifest["parameters"].get("answer"),
        "evidence": manifest["parameters"].get("evidence"),
        **{name: " ".join(value) if isinstance(value, list) else value for name, value in options.items()},
    }


def _has_other_templates(first: Run, second: Run, setting: str) -> bool:
    ours, theirs = first.stored.manifest["templates"], second.stored.manifest["templates"]
    return any(
        ours.get(name) != theirs.get(name)
        for name in {*ours, *theirs}
        if not any(other in name for other in SETTINGS if other != setting)
        and (name in ours.keys() & theirs.keys() or not any(word in name for word in _OF_A_FLAG))
    )


def _named(runs: Sequence[Run]) -> str:
    return ", ".join(run.label for run in runs) if len(runs) <= 2 else counted(len(runs), "other run")
