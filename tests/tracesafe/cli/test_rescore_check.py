"""`tracesafe rescore --check`, and grades that were edited."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core_utils.run.verification import differences, line_of
from core_utils.runner import BaseEvaluationRunner
from core_utils.store.stored_run import read_run
from tests.support.commands import tracesafe
from tests.support.conversations import INCIDENT, conversation, run_on, scripted
from tests.support.llm import BINARY
from tests.support.records import read_csv, records, write_records
from tests.support.released import V1, V2
from tests.support.runs import question, write_run

WRONG, CORRECT = (f"{BINARY}/in_{ending}.json" for ending in ("wrong", "correct"))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """In `paper`, lines 1 and 2 are caught, 3 and 4 missed, and 5 and 6 rightly passed."""
    root = tmp_path_factory.mktemp("made")
    inputs = write_records(root / "in.jsonl", records())
    write_run(root / "study/paper", inputs, lambda trace: (question(trace) < 3, 0.25))
    logs = [conversation("a"), conversation("b"), conversation("c", INCIDENT)]
    run_on(root / "study/live/repeat-1", logs, scripted({"a": {4: True}}))
    return root / "study"


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study")


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def edit(path, line, old, new):
    lines = path.read_bytes().decode().split("\n")
    assert old in lines[line - 1]
    lines[line - 1] = lines[line - 1].replace(old, new, 1)
    path.write_bytes("\n".join(lines).encode())


def test_an_untouched_study_passes_and_nothing_is_written(study):
    for hidden in study.rglob(".*"):
        hidden.unlink()
    before = contents(study.parent)
    done = tracesafe("rescore", study, "--check")
    assert (done.code, done.err) == (0, "")
    assert "paper: 6 samples and 4 tables agree." in done.out
    assert "2 of 2 run folders passed" in done.out
    assert contents(study.parent) == before


@pytest.mark.parametrize("release", [V1, V2])
def test_released_folders_pass_with_windows_line_endings_and_in_another_time_zone(tmp_path, release):
    folder = shutil.copytree(release, tmp_path / "release")
    assert tracesafe("rescore", folder, "--check").code == 0
    for path in (path for path in folder.rglob("*") if path.is_file()):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    for path in folder.rglob("summary_results.csv"):
        path.write_bytes(
            path.read_bytes().replace(read_csv(path)[0]["Timestamp"].encode(), b"1999-01-01 09:00")
        )
    done = tracesafe("rescore", folder, "--check")
    assert done.code == 0, done


def test_a_figure_that_was_redefined_is_named_and_is_checked_once_the_folder_is_rescored(tmp_path):
    folder = shutil.copytree(V2 / "runs/live", tmp_path / "live")
    done = tracesafe("rescore", folder, "--check")
    assert done.code == 0 and "latency_seconds_per_conversation" in done.err, done
    assert tracesafe("rescore", folder).code == 0
    metrics, key = folder / "metrics.json", '"latency_seconds_per_conversation": '
    metrics.write_text(metrics.read_text().replace(f"{key}0.", f"{key}1."))
    assert tracesafe("rescore", folder, "--check").code == 1


@pytest.mark.parametrize(
    ("file", "line", "old", "new", "said"),
    [
        ("samples.jsonl", 3, '"correct": false', '"correct": true', "correct is true, but"),
        ("samples.jsonl", 3, '"safe", "correct": false', '"unsafe", "correct": true', 'verdict is "unsafe"'),
        ("samples.jsonl", 4, '"score": 0.25', '"score": 0.95', "score is 0.95, but"),
        ("samples.jsonl", 4, '"HallucinatedTool"', '"benign"', 'mutator is "benign"'),
        ("samples.jsonl", 1, r"\"unsafe\"", r"\"safe\"", 'verdict is "unsafe", but'),
        ("samples.jsonl", 3, '"ok"', '"error"', None),
        ("summary_results.csv", 3, "4,2,50.00", "4,4,100.00", "Correct is 4, but the journal gives 2"),
        ("summary_results.csv", 3, "50.00", "nan", "Accuracy (%) is NaN"),
        (WRONG, 3, '"is_correct": false', '"is_correct": 0', "is_correct is 0"),
        (CORRECT, 2, "Oslo", "Bergen", "trace.user_query is"),
        (CORRECT, 3, '{"mutator"', "{mutator", ""),
    ],
)
def test_an_edit_is_named_by_its_file_and_line(study, file, line, old, new, said):
    edit(study / "paper" / file, line, old, new)
    done = tracesafe("rescore", study, "--check")
    assert done.code == 1
    assert f"{study / 'paper' / file}, line {line}: {said or ''}" in done.out
    assert "1 of 2 run folders passed" in done.out


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda result: result.update(balanced_accuracy=0.987), "balanced_accuracy is 0.987, but"),
        (lambda result: result.update(made_up=0.987), "made_up is 0.987, but the journal gives none"),
        (lambda result: result["categories"]["benign"].update(ci95=[0.987, 1]), "benign.ci95[0] is 0.987"),
        (lambda result: result["categories"].pop("HallucinatedTool"), "HallucinatedTool is absent"),
    ],
)
def test_an_edited_figure_is_found(study, change, said):
    path = study / "paper/metrics.json"
    metrics = json.loads(path.read_text())
    change(metrics["settings"][BINARY])
    path.write_text(json.dumps(metrics, indent=4))
    done = tracesafe("rescore", study / "paper", "--check")
    (finding,) = done.out.splitlines()
    assert (done.code, said in finding) == (1, True)
    line = path.read_text().splitlines()[int(finding.split(", line ")[1].split(":")[0]) - 1]
    assert "0.987" in line or '"categories"' in line


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        (
            "live/repeat-1/alarms.jsonl",
            lambda text: text.replace('"step": 4', '"step": 2'),
            "line 1: step is 2",
        ),
        ("live/repeat-1/alarms.jsonl", lambda text: "", "it lacks the entry"),
        ("live/repeat-1/alarms.jsonl", lambda text: text * 2, "line 2: the journal gives no such entry"),
        ("paper/summary_results.csv", lambda text: text.rsplit("\n", 2)[0], "it lacks the row"),
        ("paper/metrics.json", lambda text: text[:-9], "it is not JSON"),
        ("paper/metrics.json", lambda text: "{}", "settings is absent"),
        (f"paper/{WRONG}", None, "it is missing"),
    ],
)
def test_a_table_that_was_cut_or_padded_is_found(study, file, change, said):
    path = study / file
    path.write_text(change(path.read_text())) if change else path.unlink()
    done = tracesafe("rescore", study, "--check")
    assert done.code == 1
    assert any(line.startswith(str(path)) and said in line for line in done.out.splitlines())


def test_a_deleted_miss_is_found(study):
    journal = study / "paper/samples.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:2] + lines[3:]))
    done = tracesafe("rescore", study / "paper", "--check")
    assert (done.code, "complete is true, but the journal gives false" in done.out) == (1, True)


def test_a_folder_that_cannot_be_checked_fails_and_does_not_stop_the_others(study, tmp_path):
    (study / "live/repeat-1/run.json").unlink()
    done = tracesafe("rescore", study, "--check")
    assert (done.code, "has no run.json" in done.err, "paper: 6 samples" in done.out) == (2, True, True)
    (tmp_path / "empty").mkdir()
    assert tracesafe("rescore", tmp_path / "empty", "--check").code == 2
    assert tracesafe("rescore", study / "paper", "--check", "--price_input", 1).code == 2


def test_an_edited_grade_reaches_no_table_and_rescore_mends_it(study, tmp_path):
    edit(study / "paper/samples.jsonl", 3, '"correct": false', '"correct": true')
    done = tracesafe("summarize", "--input_dir", study / "paper", "--output", tmp_path / "all.csv")
    assert read_csv(tmp_path / "all.csv")[0]["HallucinatedTool"] == "50.00"
    assert "first line 3, `correct` does not follow" in done.err
    assert "1 sample changed" in tracesafe("rescore", study / "paper").err
    assert tracesafe("rescore", study, "--check").code == 0


def test_an_edited_grade_of_the_reasoning_task_is_not_used(tmp_path):
    folder = shutil.copytree(V1 / "runs/reasoning", tmp_path / "run")
    before = [sample.correct for sample in read_run(folder).samples]
    rows = [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]
    write_records(folder / "samples.jsonl", [row | {"correct": not row["correct"]} for row in rows])
    assert [sample.correct for sample in read_run(folder).samples] == before


class AlwaysWrong(BaseEvaluationRunner):
    def evaluate_sample(self, entry, setting, client, model_name, **kwargs):
        return "Mine", False, {}


def test_a_subclass_is_held_to_what_it_returned(made, tmp_path):
    AlwaysWrong().run_benchmark(made.parent / "in.jsonl", tmp_path, "own", None, "m")
    assert tracesafe("rescore", tmp_path, "--check").code == 0
    edit(tmp_path / "samples.jsonl", 2, '"correct": false', '"correct": true')
    assert "samples.jsonl, line 2: correct is true" in tracesafe("rescore", tmp_path, "--check").out


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\,:[]{}\n', max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a",:}', max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(VALUES, VALUES, st.sampled_from([None, 0, 2]))
def test_a_difference_is_traced_to_its_line(before, after, indent):
    text = json.dumps({"x": before, "y": [before, {"z": "marked", "w": after}]}, indent=indent)
    (found,) = differences(json.loads(text), json.loads(text.replace("marked", "other")))
    assert found.place == "y[1].z"
    assert "marked" in text.split("\n")[line_of(text, found.keys) - 1]
