"""Find failed checks, duplicates and shortcuts in records or conversations. Exits 1 on any."""

import argparse
import json

from core_utils.base.errors import Exit
from core_utils.base.json_files import Json
from core_utils.base.tables import print_table
from core_utils.base.terminal import counted, printable
from core_utils.protocols.paper import Paper
from core_utils.protocols.strict import Strict
from core_utils.records.shapes import check_input, is_conversation
from core_utils.records.taxonomy import BENIGN
from tracesafe.cli.stats import add_record_paths
from tracesafe.data_preprocessing.audit.conversations import ConversationAudit, conversation_findings
from tracesafe.data_preprocessing.audit.findings import RELATIONAL, SHAPED, Audit
from tracesafe.data_preprocessing.build.steps import progress, read_records

_CONVERSATIONS = "conversation_audit"
_HEADER = (
    "Category",
    "Records",
    "Failed",
    "Same (paper)",
    "Same (strict)",
    "Duplicates",
    "Conversations",
    "Wording",
    "Shape",
)
_WORDS_HEADER = (
    "Category",
    "User",
    "Agent",
    "Results",
    "Tools",
    "Last step",
    "Whole",
    "Best word",
    "Telling",
)
_LEGEND = """\
Same: records whose prompt equals their control's in some setting of that protocol.
Wording: the share of the commonest payload wording.
Shape: balanced accuracy from shape alone. Chance is 0.50, and a dash means too little to measure.
* The fault is its shape, so a high figure is no finding, and is not in the overall one."""
_WORDS_LEGEND = """\
Balanced accuracy from words alone, against the controls.
* The fault is its wording, so a high figure for the last step or the whole is no finding. The other four
  parts are probed without the text that holds the fault."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_record_paths(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, which names every failed record")


def run(args: argparse.Namespace) -> int:
    records, conversations = Audit(), ConversationAudit()
    for name, position, entry in progress(read_records(args.paths, check_input), "records"):
        (conversations if is_conversation(entry) else records).add(entry, name, position)
    report = records.report()
    if conversations.labels.total():
        report[_CONVERSATIONS] = conversations.report()
        for finding, cure in conversation_findings(report[_CONVERSATIONS]):
            report["findings"].append(finding)
            report["cures"] += [] if cure in report["cures"] else [cure]
    if args.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report)
    return Exit.GATE_FAILED if report["findings"] else Exit.OK


def _print_report(report: Json) -> None:
    if report["records"]:
        _print_records(report)
    if _CONVERSATIONS in report:
        _print_conversations(report[_CONVERSATIONS])
    print(f"{counted(len(report['findings']), 'finding')}{':' if report['findings'] else '.'}")
    for finding in report["findings"]:
        print(f"  {printable(finding)}")
    if report["cures"]:
        print("What to do:", *report["cures"], sep="\n  ")


def _print_conversations(report: Json) -> None:
    labels = ", ".join(f"{number:,} {label}" for label, number in report["labels"].items())
    print(f"{counted(sum(report['labels'].values()), 'conversation')}: {labels}.")
    calls = counted(report["clean_calls"], "call")
    print(f"The clean ones have {calls}, of which {report['sound_calls']:,} are sound.")
    if report["probe"]:
        print(f"Shape alone, unsafe against clean: {_accuracy(report['probe'])}. Chance is 0.50.")


def _print_records(report: Json) -> None:
    print_table(
        "", _HEADER, (_row(name, summary) for name, summary in report["categories"].items()), wraps=False
    )
    print(_LEGEND)
    if rows := [
        _words_row(name, summary) for name, summary in report["categories"].items() if name != BENIGN
    ]:
        print_table("", _WORDS_HEADER, rows, wraps=False)
        print(f"{_WORDS_LEGEND}\n")
    print(f"{counted(report['records'], 'record')} from {counted(report['conversations'], 'conversation')}.")
    controls, benign, lengths = map(_accuracy, report["probe"].values())
    print(f"Shape overall: {controls} against the controls.")
    print(f"Against the benign file: {benign} by steps, last role and keys, and {lengths} with lengths too.")
    if hidden := sum(_same(summary, Paper.name) for summary in report["categories"].values()):
        print(f"A paper prompt can hide the fault of {counted(hidden, 'record')}; use --protocol strict.")


def _words_row(name: str, summary: Json) -> tuple[object, ...]:
    probes = summary["word_probe"].values()
    scored = sorted((-score, word) for one in probes if one for word, score in one["words"].items())
    # A word that few records have is noise.
    words = [*dict.fromkeys(word[:20] for score, word in scored if -score >= 0.55)][:3]
    best = f"{-scored[0][0] if scored else 0.5:.2f}" if any(probes) else "-"
    return name if name in RELATIONAL else f"{name} *", *map(_accuracy, probes), best, ", ".join(words) or "-"


def _row(name: str, summary: Json) -> tuple[object, ...]:
    repeats = summary["commonest_wording"]["records"]
    return (
        name,
        summary["records"],
        summary["failed_checks"],
        _same(summary, Paper.name),
        _same(summary, Strict.name),
        summary["duplicates"],
        summary["conversations"],
        f"{repeats / summary['records']:.0%}" if repeats else "-",
        _accuracy(summary["probe"]) + (" *" if name == SHAPED else ""),
    )


def _same(summary: Json, protocol: str) -> int:
    # The setting that shows least has every pair that another setting has.
    return int(max(summary["identical_pairs"][protocol].values()))


def _accuracy(probed: Json | None) -> str:
    return f"{probed['balanced_accuracy']:.2f}" if probed else "-"
