"""The one rule: a command replaces only an empty file, or its own output that nobody has edited."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from core_utils.base.ledger import ANY_CONTENTS, LEDGER, Ledger
from core_utils.store.ownership import OutputFile
from tests.support.commands import tracesafe
from tests.support.records import records, write_records
from tests.support.released import V1, V2

RULES = ["guard", "--provider", "rules", "--settings", "binary", "--input_dirs", "data.jsonl"]
COMMANDS = [
    ["import", "log.jsonl"],
    ["summarize", "--input_dir", "run"],
    ["compare", "run", "run"],
    ["choose", "run", "--max_false_alarms", "1"],
    ["report", "run"],
]
TABLES = ["summary_results.csv", "metrics.json", "binary_classification_without_taxonomy/data_wrong.json"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracesafe.evaluation.report.content.Figure.svg", "<svg/>")
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    log = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [call]}]}
    write_records(Path("log.jsonl"), [log])
    write_records(Path("data.jsonl"), records(4, 4))
    assert tracesafe(*RULES, "--output_dir", "run").code == 0


def append(path, text):
    path.write_bytes(edited := path.read_bytes() + text)
    return edited


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_an_output_replaces_only_an_empty_file_or_its_untouched_self(project, command):
    (out := Path("recipes.txt")).write_text("Two eggs")
    done = tracesafe(*command, "--output", out)
    assert (done.code, "--overwrite" in done.err, out.read_text()) == (2, True, "Two eggs")
    out.write_text("")
    assert [tracesafe(*command, "--output", out).code for _ in range(2)] == [0, 0]
    edited, done = append(out, b"\n"), tracesafe(*command, "--output", out)
    assert (done.code, "was edited" in done.err, out.read_bytes()) == (2, True, edited)
    assert tracesafe(*command, "--output", out, "--overwrite").code == 0
    assert out.read_bytes() != edited


def test_a_label_that_was_added_to_an_import_survives(project):
    tracesafe("import", "log.jsonl", "--output", out := Path("traffic.jsonl"))
    write_records(out, [json.loads(out.read_text()) | {"label": "safe"}])
    assert tracesafe("import", "log.jsonl", "--output", out).code == 2
    assert json.loads(out.read_text())["label"] == "safe"


def test_one_commands_output_is_not_anothers(project):
    tracesafe("import", "log.jsonl", "--output", out := Path("traffic.jsonl"))
    before = out.read_bytes()
    assert (tracesafe("summarize", "--input_dir", "run", "--output", out).code, out.read_bytes()) == (
        2,
        before,
    )


def test_overwrite_never_replaces_an_input(project):
    before = Path("log.jsonl").read_bytes()
    assert tracesafe("import", "log.jsonl", "--output", "log.jsonl", "--overwrite").code == 2
    assert Path("log.jsonl").read_bytes() == before


@pytest.mark.parametrize("name", TABLES)
def test_an_edited_table_of_a_run_is_kept_until_it_is_moved(project, name):
    edited = append(table := Path("run", name), b"My note")
    for command in (["rescore", "run"], [*RULES, "--output_dir", "run", "--overwrite"]):
        done = tracesafe(*command)
        assert (done.code, f"{table} was edited" in done.err, table.read_bytes()) == (2, True, edited)
    table.unlink()
    assert (tracesafe("rescore", "run").code, table.exists()) == (0, True)


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("text", ["my list", '{"batch": 1}\n'])
def test_someones_batches_file_in_an_existing_run_folder_is_kept(project, text, flags):
    (mine := Path("run/batches.jsonl")).write_text(text)
    done = tracesafe(*RULES, "--output_dir", "run", *flags)
    assert (done.code, mine.read_text()) == (2, text)


@pytest.mark.parametrize("stored", [V1 / "runs/guard", V2 / "runs/live"])
def test_a_releases_folder_is_ours_but_for_a_table_that_changed_after_it(tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "run")
    edited = append(table := folder / "summary_results.csv", b"My note")
    os.utime(table, (later := (folder / "metrics.json").stat().st_mtime + 60, later))
    done = tracesafe("rescore", folder)
    assert (done.code, "Move or delete it" in done.err, table.read_bytes()) == (2, True, edited)
    table.unlink()
    assert [tracesafe("rescore", folder).code for _ in range(2)] == [0, 0]


def test_a_releases_output_is_refused_once(project):
    command = [
        "choose",
        "run",
        "--max_false_alarms",
        1,
        "--output",
        shutil.copy(V2 / "choice.json", "c.json"),
    ]
    assert [tracesafe(*command, *flags).code for flags in ([], ["--overwrite"], [])] == [2, 0, 0]


def test_outputs_that_share_a_folder_are_all_remembered(tmp_path):
    def write(number):
        OutputFile(tmp_path / f"{number}.txt", f"owner {number}").write("Text")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    assert len(json.loads((tmp_path / LEDGER).read_text())["files"]) == 12


def test_a_ledger_cannot_name_a_file_outside_its_folder(project):
    (mine := Path("mine.txt")).write_text("Mine")
    Ledger(Path("run"), "run").record({"../mine.txt": [ANY_CONTENTS], str(mine.resolve()): [ANY_CONTENTS]})
    assert (tracesafe("rescore", "run").code, mine.read_text()) == (0, "Mine")


def test_a_linked_output_stays_a_link(project):
    Path("link.csv").symlink_to("real.csv")
    assert [tracesafe("summarize", "--input_dir", "run", "--output", "link.csv").code for _ in range(2)] == [
        0,
        0,
    ]
    assert Path("link.csv").is_symlink() and Path("real.csv").read_text().startswith("Model,")


def test_processes_that_share_a_folder_lose_no_entry_of_its_ledger(tmp_path):
    script = (
        "import sys, pathlib; from core_utils.base.ledger import Ledger\n"
        "for n in range(25): Ledger(pathlib.Path(sys.argv[1]), 'x').record({f'{sys.argv[2]}-{n}': ['0']})"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path, str(each)]) for each in range(8)]
    assert [each.wait() for each in writers] == [0] * 8
    assert len(Ledger(tmp_path, "x").entries()) == 200
