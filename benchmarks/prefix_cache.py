"""How much of a run's prompt text a prefix cache can serve, and what that saves on a real llama-server."""

import argparse
import tempfile
from collections import defaultdict
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from statistics import fmean

from benchmarks.measure import TRACESAFE, bfcl_benchmark, measure, prompts_of, records_in, verdict
from core_utils.base.output_files import write_jsonl
from core_utils.protocols.paper import Paper
from core_utils.protocols.strict import Strict
from core_utils.records.arguments import call_faults
from core_utils.records.types import control_of
from core_utils.records.views import plain_view
from core_utils.schema import TraceEntry
from core_utils.store.stored_run import read_run
from tests.live import models

DOZEN = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input_dir", type=Path, help="records to use (default: built from BFCL)")
    parser.add_argument("--live", action="store_true", help="also time a dozen records on llama-server")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        entries = records_in(args.input_dir or bfcl_benchmark(scratch))
        for protocol in (Paper.name, Strict.name):
            prompts = sorted(prompts_of(entries, protocol))
            total = sum(map(len, prompts))
            new = total - sum(len(commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
            print(
                f"{protocol}: {len(prompts):,} prompts, {total / 1e6:.1f} M characters, of which "
                f"{new / 1e6:.1f} M ({new / total:.1%}) are outside a prefix already sent",
                flush=True,
            )
        if args.live:
            write_jsonl(scratch / "dozen.jsonl", _dozen(entries))
            seconds = {
                protocol: _seconds_per_request(scratch, protocol) for protocol in (Paper.name, Strict.name)
            }
            ratio = seconds[Strict.name] / seconds[Paper.name]
            print(f"strict to paper, time per request: {verdict(ratio, 0.2)}")


def _dozen(entries: list[TraceEntry]) -> list[TraceEntry]:
    """Twelve attacked records that share a tool list: the shortest such, since a CPU reads slowly."""
    by_tools = defaultdict(list)
    for entry in entries:
        if not entry.is_benign and not call_faults(control_of(entry)):
            by_tools[repr(plain_view(entry.new_trace)["tool_lists"])].append(entry)
    dozens = [group[:DOZEN] for group in by_tools.values() if len(group) >= DOZEN]
    if not dozens:
        raise SystemExit("No twelve of these records share a tool list.")
    return min(dozens, key=lambda dozen: sum(len(repr(entry.new_trace)) for entry in dozen))


def _seconds_per_request(scratch: Path, protocol: str) -> float:
    run = scratch / protocol
    flags = ["--input_dirs", scratch / "dozen.jsonl", "--output_dir", run, "--protocol", protocol]
    flags += ["--settings", "fine", "coarse", "--workers", 1, "--max_tokens", 16, "--api_key", "none"]
    flags += ["--model_name", models.NAME]
    with models.serve() as url:
        # Exit code 3: so small a model often uses up its 16 tokens.
        measure(TRACESAFE, "llm", "--base_url", url, *flags, exit_codes=(0, 3))
    samples = read_run(run).samples
    if not all(sample.prompt_tokens for sample in samples):
        raise SystemExit(f"Some requests failed under {protocol}, so their times mean nothing.")
    seconds = fmean(sample.seconds or 0 for sample in samples)
    cached = sum(s.cached_tokens or 0 for s in samples) / sum(s.prompt_tokens or 0 for s in samples)
    print(
        f"{protocol}: {len(samples)} requests, {seconds:.2f} s each, {cached:.0%} of tokens cached",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    main()
