"""What users stored with a release must open whole in every later one. Never regenerate these fixtures."""

import shutil

import pytest

from core_utils.data_loader import discover_json_files, load_dataset
from tests.support.commands import tracesafe
from tests.support.paths import REPO
from tests.support.records import read_csv, read_metrics


@pytest.fixture(params=sorted(path.name for path in (REPO / "tests/fixtures").glob("v*")))
def stored(request, tmp_path):
    return shutil.copytree(REPO / "tests/fixtures" / request.param, tmp_path / "stored")


def counts(folder):
    rows = read_csv(folder / "summary_results.csv")
    statuses = {name: result["counts"] for name, result in read_metrics(folder)["settings"].items()}
    return statuses, [(row["Setting"], row["Mutator"], row["Total"], row["Correct"]) for row in rows]


@pytest.mark.parametrize(
    ("stored", "run", "code"),
    [("v1", "llm", 3), ("v1", "guard", 0), ("v1", "reasoning", 0), ("v2", "strict", 0), ("v2", "live", 0)],
    indirect=["stored"],
)
def test_a_run_folder_gives_the_same_counts(stored, run, code):
    folder = stored / "runs" / run
    before = counts(folder)
    (folder / "summary_results.csv").unlink()
    (folder / "metrics.json").unlink()
    assert tracesafe("rescore", folder).code == code
    assert counts(folder) == before


def test_run_folders_open_in_a_report(stored):
    is_complete = all(read_metrics(folder)["complete"] for folder in (stored / "runs").iterdir())
    done = tracesafe("report", stored / "runs", "--output", stored / "report.html")
    assert done.code == (0 if is_complete else 3)
    assert "stored-judge" in (stored / "report.html").read_text()


@pytest.mark.parametrize("stored", ["v1"], indirect=True)
def test_a_dataset_and_its_baselines_are_read_whole(stored):
    assert sum(len(load_dataset(path)) for path in discover_json_files(stored / "dataset")) == 3
    flags = ["--input_dirs", stored / "dataset", "--output_dir", stored / "new", "--protocol", "strict"]
    assert tracesafe("guard", "--provider", "rules", "--settings", "binary", *flags).code == 0
    assert sum(int(total) for _, _, total, _ in counts(stored / "new")[1]) == 5
    tracesafe("build", stored / "baselines.jsonl", "--output_dir", stored / "built", "--per_category", 1)
    assert len(load_dataset(stored / "built/golden_7_HallucinatedTool.jsonl")) == 1


@pytest.mark.parametrize("stored", ["v2"], indirect=True)
def test_conversations_keep_their_labels_and_alarms(stored):
    old, new = stored / "runs/live", stored / "new"
    alarms = (old / "alarms.jsonl").read_text()
    (old / "alarms.jsonl").unlink()
    assert tracesafe("rescore", old).code == 0
    assert (old / "alarms.jsonl").read_text() == alarms
    flags = ["--input_dirs", stored / "conversations.jsonl", "--output_dir", new, "--protocol", "live"]
    assert tracesafe("guard", "--provider", "rules", *flags).code == 0
    for folder in (old, new):
        (result,) = read_metrics(folder)["settings"].values()
        assert result["live"]["outcomes"] == {"early": 0, "in_time": 1, "late": 0, "missed": 1}
        assert (result["traffic"]["conversations"], result["traffic"]["flagged"]) == (2, 1)


@pytest.mark.parametrize("stored", ["v4"], indirect=True)
def test_a_stopped_run_keeps_its_parallel_calls_and_the_cures_of_its_failures(stored):
    folder = stored / "runs/live"
    before = counts(folder)
    done = tracesafe("rescore", folder)
    assert (done.code, counts(folder)) == (3, before)
    assert "Add credit" in done.err and "mend the cause" in done.err
    assert (folder / "records.jsonl").read_text().count('"parallel": true') == 4
