"""Run every judge of a TOML file, with repeats, then report and choose. The same command resumes."""

import argparse
import io
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, chdir, nullcontext, redirect_stdout
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from core_utils.base.errors import Exit, InputError
from core_utils.base.options import Config, option
from core_utils.base.tables import print_lines
from core_utils.base.terminal import counted, note, printable, warn
from core_utils.scoring.display import money
from core_utils.store import layout
from core_utils.store.stored_run import read_run
from tracesafe.cli import launch
from tracesafe.cli.parser import add_options
from tracesafe.cli.running import RunFlags
from tracesafe.cli.study_choice import StudyChoice
from tracesafe.cli.study_tables import print_answer, print_dry_run
from tracesafe.evaluation.analysis.gates import exit_code
from tracesafe.evaluation.analysis.model_facts import read_scores
from tracesafe.evaluation.analysis.runs import Run, warnings_of
from tracesafe.evaluation.report.document import page_file
from tracesafe.evaluation.study.file import EXPORTS, REPORT, Study, blamed_on, read_study
from tracesafe.evaluation.study.plan import StudyRun, plan_jobs
from tracesafe.evaluation.study.turns import run_jobs

_WORST_FIRST = (Exit.BAD_INPUT, Exit.GATE_FAILED, Exit.INCOMPLETE, Exit.OK)


class StudyConfig(Config, heading="How to run"):
    output_dir: Path | None = option(None, "in place of the file's")
    overwrite: bool = option(False, "discard every judge's stored replies, and start over")
    same_guard: bool = option(
        False, "keep the guards' stored answers, as you know that they would still give them"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="its keys are the flags of `llm` and `guard`")
    add_options(parser, StudyConfig, RunFlags)


def run(args: argparse.Namespace) -> int:
    study = read_study(args.file, RunFlags, needs_keys=not args.dry_run)
    study = study._replace(output_dir=(args.output_dir or study.output_dir).resolve())
    flags = {name: value for name, value in vars(args).items() if value is not None}
    gates = {}
    for each in study.judges:
        with blamed_on(f"{study.file}: [judges.{each.name}]"):
            gates[each.name] = RunFlags.of(each.values | flags)
    _check_report(study)
    # A guard's module, a local model and a key file are found beside the file too.
    with ExitStack() as stack, chdir(study.file.parent):
        jobs = plan_jobs(study, stack, {name: flags[name] for name in args.given if name != "output_dir"})
        judges = {name: list(repeats) for name, repeats in groupby(jobs, lambda job: job.name)}
        choosing = StudyChoice(study, judges, gates)
        if limited := [job.options.config.max_cost for job in jobs if job.options.config.max_cost]:
            note(f"max_cost is for each run: {money(sum(limited))} over {counted(len(limited), 'run')}.")
        if args.dry_run:
            print_dry_run(judges)
            return Exit.OK
        try:
            failures = run_jobs(jobs)
        except KeyboardInterrupt as interrupt:
            again = "the same command" + (", without --overwrite," if args.overwrite else "")
            interrupt.add_note(f"Finished samples are kept in {study.output_dir}. Run {again} to resume.")
            raise
    return _finish(study, judges, gates, failures, choosing)


def _check_report(study: Study) -> None:
    """What would stop the report must not wait until the study is paid for."""
    report, exports = study.output_dir / REPORT, study.output_dir / EXPORTS
    page_file(report, [study.file, study.scores])
    for path in (path for path in (study.output_dir, exports) if path.exists() and not path.is_dir()):
        raise InputError(f"{path} is a file, where the study needs a folder. Move it, or change output_dir.")
    if study.scores:
        read_scores(study.scores)


def _finish(
    study: Study,
    judges: Mapping[str, Sequence[StudyRun]],
    gates: Mapping[str, RunFlags],
    failures: Mapping[str, str],
    choosing: StudyChoice,
) -> Exit:
    folders = {
        name: [job.options.output_dir for job in jobs if (job.options.output_dir / layout.MANIFEST).exists()]
        for name, jobs in judges.items()
    }
    runs = [Run([*map(read_run, found)], name) for name, found in folders.items() if found]
    results = {
        run.label: {name: run.metrics.settings[name] for name in judges[run.label][0].options.settings}
        for run in runs
        if run.label not in failures
    }
    finished = {run.label: run for run in runs if run.label in results}
    choosing.make(finished)
    codes = {Exit.BAD_INPUT if failures else Exit.OK}
    if any(run.stored.asked for run in runs):
        words = [*(folder for found in folders.values() for folder in found)]
        budgets = [each.max_false_alarms for each in gates.values() if each.max_false_alarms is not None]
        flags = {
            "max_false_alarms": min(budgets, default=None),
            "output": study.output_dir / REPORT,
            "export_dir": study.output_dir / EXPORTS,
            "scores": study.scores,
        }
        given = [
            *map(str, words),
            *(f"--{flag}={value}" for flag, value in flags.items() if value is not None),
        ]
        # The report would print the choice, which comes last and in full.
        with redirect_stdout(io.StringIO()) if choosing.choice else nullcontext():
            code = Exit(launch("report", given))
        if code is Exit.INTERRUPTED:
            return code
        if choosing.choice and code is not Exit.BAD_INPUT:
            print(f"Report: {printable(study.output_dir / REPORT)}")
        codes.add(code)
    for warning in warnings_of(runs):
        warn(warning)
    # The choice has its own table, and a second one by other rules would only puzzle.
    weighed = choosing.choice.alone if choosing.choice else {}
    print_answer(
        [run for name, run in finished.items() if name not in weighed or len(results[name]) > 1], results
    )
    codes.add(choosing.finish())
    for name, run in finished.items():
        gate = replace(gates[name], max_false_alarms=None) if name in choosing.rivals else gates[name]
        if gate != RunFlags():
            print_lines([f"{name}:"])
        codes.add(code := exit_code(run.metrics, [*results[name]], gate))
        if code is Exit.INCOMPLETE:
            print_lines([f"INCOMPLETE: {name} has unscored samples. The same command asks for them again."])
    print_lines(f"FAILED: {name}: {cause}" for name, cause in failures.items())
    return min(codes, key=_WORST_FIRST.index)
