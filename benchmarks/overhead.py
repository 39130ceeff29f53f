"""TraceSafe, a bare thread pool and Inspect send the same 1,440 prompts to a stand-in server."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.measure import TRACESAFE, bfcl_benchmark, measure, prompts_of, records_in, verdict
from benchmarks.standin import standin
from core_utils.base.output_files import write_jsonl

RECORDS = 360
WORKERS = 64
HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input_dir", type=Path, help="records to use (default: built from BFCL)")
    parser.add_argument("--inspect_python", help="a Python that has inspect-ai (default: no Inspect)")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        harnesses = _harnesses(Path(scratch), args.input_dir, args.inspect_python)
        _compare("Uneven replies, wall time", harnesses, args.rounds, 0.5, "wall", 1.1)
        _compare("Instant replies, CPU time", harnesses, args.rounds, 0, "cpu", 1.5)
    ours = median(measure(TRACESAFE, "--help").wall for _ in range(21))
    bare = median(measure(sys.executable, "-c", "pass").wall for _ in range(21))
    print(f"tracesafe --help: {1000 * ours:.0f} ms; to a bare Python start: {verdict(ours / bare, 5)}")


def _harnesses(
    scratch: Path, input_dir: Path | None, inspect_python: str | None
) -> dict[str, Callable[[str], list[object]]]:
    entries = records_in(input_dir or bfcl_benchmark(scratch))
    entries = [entries[at * len(entries) // RECORDS] for at in range(RECORDS)]
    inputs, prompts = scratch / "records.jsonl", scratch / "prompts.json"
    write_jsonl(inputs, entries)
    prompts.write_text(json.dumps(list(prompts_of(entries, "paper"))))
    flags = [
        "--protocol",
        "paper",
        "--input_dirs",
        inputs,
        "--workers",
        WORKERS,
        "--api_key",
        "none",
        "--output_dir",
    ]
    harnesses: dict[str, Callable[[str], list[object]]] = {
        "bare pool": lambda url: [sys.executable, HERE / "bare_pool.py", url, prompts, WORKERS],
        "TraceSafe": lambda url: [TRACESAFE, "llm", "--base_url", url, *flags, tempfile.mkdtemp(dir=scratch)],
    }
    if inspect_python:
        harnesses["Inspect"] = lambda url: [inspect_python, HERE / "inspect_run.py", url, prompts, WORKERS]
    return harnesses


def _compare(
    title: str,
    harnesses: dict[str, Callable[[str], list[object]]],
    rounds: int,
    delay: float,
    clock: str,
    target: float,
) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in harnesses}
    for seed in range(rounds):
        # Inspect takes minutes, and is far enough off that one round tells.
        for name in (name for name in harnesses if name != "Inspect" or seed == 0):
            with standin(delay, seed) as url:
                seconds[name].append(getattr(measure(*harnesses[name](url)), clock))
    print(f"{title} (median of {rounds} rounds, and of the ratio to the bare pool in the same round)")
    for name, times in seconds.items():
        ratio = median(time / bare for time, bare in zip(times, seconds["bare pool"], strict=False))
        shown = verdict(ratio, target) if name == "TraceSafe" else f"{ratio:.2f}"
        print(f"  {name:<10}{median(times):6.1f} s   {shown}", flush=True)


if __name__ == "__main__":
    main()
