"""Name the guard, threshold or pair that catches most within a false-alarm budget. No request is sent."""

import argparse
from dataclasses import MISSING
from pathlib import Path

from core_utils.base.options import option
from core_utils.base.terminal import note, warn
from core_utils.store.ownership import OutputFile, Overwriting
from tracesafe.cli.choice_tables import print_choice
from tracesafe.cli.parser import add_options
from tracesafe.evaluation.analysis.runs import open_runs
from tracesafe.evaluation.choice.search import choose


class ChooseConfig(Overwriting, heading="The choice"):
    max_false_alarms: float = option(
        MISSING, "the share of clean conversations that may be stopped, from 0 to 1", high=1, metavar="RATE"
    )
    setting: str | None = option(None, "default: the runs' only one, or binary")
    pick: str | None = option(None, "name this guard, whether or not it is the best", metavar="NAME")
    output: Path | None = option(None, "also write the choice as JSON")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a run folder, or a folder of them")
    add_options(parser, ChooseConfig)


def run(args: argparse.Namespace) -> int:
    output = args.output and OutputFile(args.output, "choice", overwrite=args.overwrite)
    choice = choose(open_runs(args.runs), args.max_false_alarms, args.setting, args.pick).choice
    for message in choice.notes:
        warn(message)
    if output:
        output.write_json(choice.as_json())
        note(f"Wrote {args.output}")
    print_choice(choice)
    return choice.exit_code
