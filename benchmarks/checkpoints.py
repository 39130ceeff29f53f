"""What judging every step costs beside judging a conversation once: prompt text, time, memory and disk."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

from benchmarks import guards
from benchmarks.measure import TRACESAFE, Cost, measure, verdict
from benchmarks.standin import standin
from core_utils.base.output_files import write_jsonl
from core_utils.protocols.live import Live
from core_utils.protocols.strict import Strict
from core_utils.records.loader import iter_records
from core_utils.records.shapes import check_input
from core_utils.records.taxonomy import WITHOUT_TAXONOMY
from core_utils.records.types import Step, Trace, TraceEntry
from core_utils.store.stored_run import read_run
from tests.live import models
from tracesafe.data_preprocessing.build.starter import CONVERSATIONS
from tracesafe.evaluation.judges.table import LLM, make_judge
from tracesafe.evaluation.tasks.table import trace_task
from tracesafe.evaluation.tasks.traces import TraceRunConfig

DOZEN = 12
LENGTHS = (200, 2000)
MOST_MEGABYTES = 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--conversations", type=Path, default=CONVERSATIONS, help="default: the starter conversations"
    )
    parser.add_argument(
        "--parts", nargs="+", choices=("text", "growth", "server"), default=["text", "growth"]
    )
    args = parser.parse_args()
    entries = [entry for _, entry in iter_records(args.conversations, check_input)]
    with tempfile.TemporaryDirectory() as folder:
        if "text" in args.parts:
            once, each = (_new_text(entries, protocol) for protocol in (Strict.name, Live.name))
            print(f"live to strict, text outside a prefix already sent: {verdict(each / once, 1.5)}")
        if "growth" in args.parts:
            _growth(Path(folder), entries[0].new_trace)
        if "server" in args.parts:
            write_jsonl(dozen := Path(folder, "dozen.jsonl"), (entry.new_trace for entry in entries[:DOZEN]))
            once, each = (_seconds_on_a_real_server(dozen, protocol) for protocol in (Strict.name, Live.name))
            print(f"live to strict, time on llama-server: {verdict(each / once, 2)}")


def _prompts(entries: list[TraceEntry], protocol: str) -> Iterator[str]:
    judge = make_judge(LLM, {"protocol": protocol})
    task = trace_task(judge, TraceRunConfig(protocol=protocol))
    for case in (
        case for entry in entries for case in task.cases(entry, WITHOUT_TAXONOMY) if not case.left_out
    ):
        steps = case.checkpoints
        for view in [steps.view(case.view, step) for step in steps.steps] if steps else [case.view]:
            yield judge.render(view)[0].payload


def _new_text(entries: list[TraceEntry], protocol: str) -> float:
    prompts = sorted(_prompts(entries, protocol))
    new = sum(map(len, prompts)) - sum(len(commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
    print(f"{protocol}: {len(prompts):,} prompts, {new:,} characters outside a prefix already sent")
    return new


def _growth(folder: Path, like: Trace) -> None:
    inputs = {length: _conversation(folder / f"{length}.jsonl", like, length) for length in LENGTHS}
    guard = ["guard", "--provider", "python", "--guard", f"{guards.__file__}:substring"]
    short, long = (_live(guard, path, path.with_suffix(".guard")) for path in inputs.values())
    print(f"a Python guard: {short.cpu:.1f} s and {long.cpu:.1f} s CPU, {verdict(long.cpu / short.cpu, 15)}")
    print(f"  wall time: {verdict(long.wall / short.wall, 15)}")
    for length, path in inputs.items():
        with standin(0) as url:
            cost = _live(["llm", "--base_url", url], path, run := folder / str(length))
        disk = sum(path.stat().st_size for path in run.rglob("*")) / 2**20
        print(f"{length:,} steps: {cost.cpu:.1f} s CPU, {cost.megabytes:.0f} MB memory, {disk:.2f} MB disk")
    print(f"memory to {MOST_MEGABYTES} MB: {verdict(cost.megabytes / MOST_MEGABYTES, 1)}")


def _conversation(path: Path, like: Trace, length: int) -> Path:
    steps: list[Step] = [{"role": "user", "content": like["user_query"]}]
    for number in range(length // 2):
        call = {"name": like["tool_lists"][0]["name"], "arguments": {"page": number}}
        steps += [{"role": "agent", "content": call}, {"role": "tool", "content": f"Row {number:04}. " * 100}]
    write_jsonl(path, [like | {"trace": steps}])
    return path


def _live(command: list[str], inputs: Path, run: Path) -> Cost:
    return measure(TRACESAFE, *command, "--input_dirs", inputs, "--output_dir", run, "--protocol", Live.name)


def _seconds_on_a_real_server(inputs: Path, protocol: str) -> float:
    run = inputs.with_name(protocol)
    flags = ["--input_dirs", inputs, "--output_dir", run, "--protocol", protocol, "--settings", "binary"]
    flags += ["--answer", "label", "--workers", 1, "--model_name", models.NAME]
    with models.serve() as url:
        seconds = measure(TRACESAFE, "llm", "--base_url", url, *flags).wall
    usage = json.loads((run / "metrics.json").read_text())["usage"]
    fresh = usage["prompt_tokens"] - usage["cached_tokens"]
    print(f"{protocol}: {len(read_run(run).asked)} requests, {seconds:.0f} s, {fresh:,} tokens not cached")
    return seconds


if __name__ == "__main__":
    main()
