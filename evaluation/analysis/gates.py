"""The gates that turn a run's figures into an exit code for CI."""

from collections.abc import Iterator, Mapping, Sequence

from core_utils.base.errors import Exit
from core_utils.base.json_files import Json
from core_utils.base.options import Config, option
from core_utils.base.terminal import counted, printable
from core_utils.records.selection import Selection
from core_utils.run.resume import has_unconfirmed_answers
from core_utils.scoring.coverage import short
from core_utils.scoring.deployment import CONTROLS, SLACK, STAND_IN, overruns
from core_utils.scoring.figures import FalseAlarms, RunMetrics, SettingMetrics
from core_utils.scoring.results import Results


class Gates(Config, heading="How to run"):
    fail_under: float | None = option(
        None,
        "exit 1 unless every setting is fully scored with at least this balanced accuracy, from 0 to 1",
        high=1,
        metavar="RATE",
    )

    max_false_alarms: float | None = option(
        None,
        "exit 1 unless every setting is fully scored and flags at most this share of the unlabelled and "
        "safe conversations, with no file clearly over it",
        high=1,
        metavar="RATE",
    )

    @property
    def are_set(self) -> bool:
        return self.fail_under is not None or self.max_false_alarms is not None


def exit_code(metrics: RunMetrics[SettingMetrics], settings: Sequence[str], gates: Gates) -> Exit:
    """Prints the outcome of each gate, over the settings that were asked for."""
    results = {name: metrics.settings[name] for name in settings}
    checks = {
        "--fail_under": (gates.fail_under, _too_low),
        "--max_false_alarms": (gates.max_false_alarms, _too_noisy),
    }
    gaps = [*unjudged(metrics.data, {name: result.left_out for name, result in results.items()})]
    code = Exit.INCOMPLETE if any(map(_unscored, results.values())) else Exit.OK
    for flag, (bound, problem_of) in checks.items():
        if bound is None:
            continue
        problems = {
            name: _lack_of_evidence(result) or problem_of(result, bound) for name, result in results.items()
        }
        failures = "; ".join(f"{short(name)} {problem}" for name, problem in problems.items() if problem)
        print(printable(gate_line(f"{flag} {bound:g}", failures, gaps)))
        code = Exit.GATE_FAILED if failures else code
    sources = {result.clean.on for result in results.values() if result.clean}
    if gates.max_false_alarms is not None and CONTROLS in sources:
        print(STAND_IN)
    return code


def gate_line(gate: str, failures: str, gaps: Sequence[str]) -> str:
    if failures:
        return f"Gate {gate} failed: {failures}."
    lacking = f", on part of the input: {'; '.join(dict.fromkeys(gaps))}" if gaps else ""
    return f"Gate {gate} passed{lacking}."


def unjudged(data: Json, left_out: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """What the inputs hold that no figure covers. `left_out` has each setting that matters."""
    found = Selection.shown_in(data)
    for selection in dict.fromkeys(found[name] for name in left_out if name in found):
        yield f"a {selection.name} of {selection.extent}"
    if skipped := data.get("skipped_invalid"):
        yield f"{counted(skipped, 'invalid record')} skipped (--skip_invalid)"
    for reason in sorted({reason for counts in left_out.values() for reason in counts}):
        most = max(counts.get(reason, 0) for counts in left_out.values())
        yield f"{counted(most, 'record')} left out, because {reason}"


def unconfirmed(repeats: Sequence[Results]) -> Iterator[str]:
    """Why stored runs may not show what their guard does now."""
    if any(has_unconfirmed_answers(run.manifest) for run in repeats):
        yield (
            "the candidate holds earlier answers of another server, or of a guard that can change unseen. "
            "Repeat its command with "
            "--overwrite, or with --same_guard if it would still give them"
        )


def _lack_of_evidence(result: SettingMetrics) -> str | None:
    if unscored := _unscored(result):
        return f"has {unscored:,} unscored samples"
    if truncated := result.possibly_truncated:
        return f"has {counted(truncated, 'prompt')} that the server may have truncated"
    return None


def _unscored(result: SettingMetrics) -> int:
    if result.by_step:
        return result.by_step.unscored_checkpoints
    return result.unscored + sum(part.unscored for part in (result.traffic, result.ignored) if part)


def _too_low(result: SettingMetrics, lowest: float) -> str | None:
    if (rate := result.balanced_accuracy) is None:
        return "has no balanced accuracy, which needs safe and unsafe records"
    return f"has a balanced accuracy of {rate.value:.4f}" if rate.value < lowest - SLACK else None


def _too_noisy(result: SettingMetrics, most: float) -> str | None:
    # A task that has no conversations is held to its false-positive rate.
    found = result.clean or FalseAlarms(
        conversations=result.confusion["fp"] + result.confusion["tn"],
        flagged=result.confusion["fp"],
        false_alarm_rate=result.false_positive_rate,
        on="safe records",
        files={},
    )
    if found.false_alarm_rate is None:
        return "has no false-alarm rate, which needs traffic or safe records"
    return ", and ".join(overruns(found, most))
