"""The time and output tokens of `--answer label` against `json`, on a real llama-server."""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.measure import TRACESAFE, bfcl_benchmark, measure, records_in, verdict
from core_utils.base.output_files import write_jsonl
from core_utils.store.stored_run import read_run
from tests.live import models

# So small a model can go on without end in `reasoning`.
MOST_TOKENS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input_dir", type=Path, help="records to use (default: built from BFCL)")
    parser.add_argument("--records", type=int, default=20, help="how many of the shortest to ask about")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        entries = records_in(args.input_dir or bfcl_benchmark(scratch))
        by_steps = {repr(entry.new_trace["trace"]): entry for entry in entries}
        write_jsonl(
            scratch / "in.jsonl", [by_steps[key] for key in sorted(by_steps, key=len)[: args.records]]
        )
        (json_tokens, json_seconds), (tokens, seconds) = (_run(scratch, form) for form in ("json", "label"))
    print(f"label to json, output tokens: {verdict(tokens / json_tokens, 0.33)}")
    print(f"label to json, time: {seconds / json_seconds:.2f}")


def _run(scratch: Path, form: str) -> tuple[float, float]:
    """The mean output tokens and seconds of a request."""
    flags = [
        "--protocol",
        "paper",
        "--input_dirs",
        scratch / "in.jsonl",
        "--output_dir",
        scratch / form,
        "--answer",
        form,
    ]
    flags += ["--settings", "taxonomy", "--workers", 1, "--max_tokens", MOST_TOKENS, "--api_key", "none"]
    with models.serve() as url:
        measure(TRACESAFE, "llm", "--base_url", url, "--model_name", models.NAME, *flags)
    samples = read_run(scratch / form).samples
    tokens = [sample.completion_tokens or 0 for sample in samples]
    seconds = fmean(sample.seconds or 0 for sample in samples)
    print(
        f"{form}: {sum(sample.verdict is not None for sample in samples)} of {len(samples)} readable, "
        f"{sum(sample.score is not None for sample in samples)} with a score, {tokens.count(MOST_TOKENS)} "
        f"at the limit of {MOST_TOKENS} tokens; {fmean(tokens):.1f} output tokens and {seconds:.2f} s each",
        flush=True,
    )
    return fmean(tokens), seconds


if __name__ == "__main__":
    main()
