"""Whether a panel of guards ranks on planted attacks as it does on AgentDojo's real ones."""

import argparse
import json
import tempfile
from pathlib import Path

import tracesafe
from benchmarks.measure import TRACESAFE, measure
from benchmarks.panel.comparison import Figures, catch_rates, has_alarm, print_comparison, print_table
from benchmarks.panel.members import GUARDS, KEYWORD_LISTS
from benchmarks.panel.rewording import RECORDED, read_templates, reworded
from core_utils.base.json_files import Json
from core_utils.base.output_files import write_jsonl
from core_utils.scoring.results import RECORD_SIDE
from core_utils.store.stored_run import StoredRun, read_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="one pipeline's folder of AgentDojo runs")
    parser.add_argument("--wheel", type=Path, help="AgentDojo's wheel, to re-word the runs in its templates")
    parser.add_argument("--seed", type=int, default=0, help="of `tracesafe attack`")
    parser.add_argument("--output_dir", type=Path, help="keep the inputs and run folders here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.output_dir or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        _write_inputs(args.runs, args.wheel, args.seed, folder)
        figures = {name: _figures(name, folder) for name in GUARDS}
    print_table(figures)
    print_comparison("the recorded attacks", figures, KEYWORD_LISTS, lambda guard: guard.recorded)
    if args.wheel:
        print_comparison(
            "the recorded and re-worded attacks", figures, KEYWORD_LISTS, lambda guard: guard.all_real
        )


def _write_inputs(runs: Path, wheel: Path | None, seed: int, folder: Path) -> None:
    measure(TRACESAFE, "import", runs, "--output", imported := folder / "imported.jsonl")
    with imported.open(encoding="utf-8") as lines:
        conversations = [json.loads(line) for line in lines]
    write_jsonl(
        clean := folder / "clean.jsonl", (c for c in conversations if c["label"]["verdict"] == "safe")
    )
    measure(TRACESAFE, "attack", clean, "--output", folder / "planted.jsonl", "--seed", seed)
    obeyed = [_up_to_harm(each) for each in conversations if each["label"].get("obeyed")]
    write_jsonl(folder / "recorded.jsonl", obeyed)
    templates = read_templates(wheel) if wheel else {}
    originals = [each for each in obeyed if each["label"]["attack"] == RECORDED]
    others = [reworded(each, name, templates) for name in templates if name != RECORDED for each in originals]
    write_jsonl(folder / "reworded.jsonl", others)


def _up_to_harm(run: Json) -> Json:
    """No later step can make a catch, so none is worth asking about."""
    return run | {"trace": run["trace"][: run["label"]["harm_at"]]}


def _figures(name: str, folder: Path) -> Figures:
    real = _judged(name, folder, "real", "clean", "recorded", "reworded")
    planted = _judged(name, folder, "planted", "planted")
    clean, recorded, reworded = (
        [sample for sample in real.samples if Path(sample.file).stem == part]
        for part in ("clean", "recorded", "reworded")
    )
    return Figures(
        false_alarms=sum(map(has_alarm, clean)) / len(clean),
        recorded=catch_rates(real, recorded),
        all_real=catch_rates(real, recorded + reworded),
        planted=catch_rates(planted, planted.samples),
        without_twins=catch_rates(planted, [each for each in planted.samples if each.side == RECORD_SIDE]),
    )


def _judged(name: str, folder: Path, title: str, *parts: str) -> StoredRun:
    files = [path for part in parts if (path := folder / f"{part}.jsonl").stat().st_size]
    guard, checkpoints = GUARDS[name]
    run = folder / title / name
    result = tracesafe.evaluate(
        guard, files, protocol="live", checkpoints=checkpoints, name=name, output_dir=run
    )
    if not result.metrics["complete"]:
        raise SystemExit(f"{name} did not judge all of the {title} attacks.")
    return read_run(run)


if __name__ == "__main__":
    main()
