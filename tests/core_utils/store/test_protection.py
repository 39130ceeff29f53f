"""No damaged folder passes as complete, and no command replaces what is not its own."""

import shutil
import stat
from argparse import Namespace
from pathlib import Path

import pytest

from core_utils.base.errors import InputError
from core_utils.base.output_files import write_text
from core_utils.records.loader import find_sources
from core_utils.records.taxonomy import SETTINGS
from core_utils.runner import BaseEvaluationRunner
from core_utils.store.ownership import OutputFile, OwnFiles
from tests.support.commands import tracesafe
from tests.support.records import read_metrics, records, write_records
from tests.support.released import V1


def rules(inputs, folder, *flags):
    return tracesafe("guard", "--provider", "rules", "--input_dirs", *inputs, "--output_dir", folder, *flags)


DAMAGE = {
    "half": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "no second line": lambda data: b"".join(line for at, line in enumerate(data.splitlines(True)) if at != 1),
    "no last line": lambda data: b"".join(data.splitlines(True)[:-1]),
    "zeros": lambda data: data[:60] + bytes(40) + data[100:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["plan.jsonl", "records.jsonl", "run.json"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_folder_is_refused(tmp_path, version, name, damage):
    folder = tmp_path / "run"
    if version == 1:
        shutil.copytree(V1 / "runs/llm", folder)
    else:
        rules([V1 / "dataset"], folder, "--protocol", "strict", "--settings", "binary")
    (folder / name).write_bytes(DAMAGE[damage]((folder / name).read_bytes()))
    done = tracesafe("rescore", folder)
    assert (done.code, name in done.err, "damaged" in done.err) == (2, True, True)


@pytest.mark.parametrize("name", ["plan.jsonl", "records.jsonl"])
def test_the_runs_command_mends_it_without_asking(tmp_path, name):
    folder = tmp_path / "run"
    rules([V1 / "dataset"], folder)
    (folder / name).write_bytes(DAMAGE["zeros"]((folder / name).read_bytes()))
    assert "20 of 20 samples are already scored" in rules([V1 / "dataset"], folder).err
    assert read_metrics(folder)["complete"]


def test_windows_line_endings_are_no_damage(tmp_path):
    folder = shutil.copytree(V1 / "runs/guard", tmp_path / "run")
    for path in folder.glob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert tracesafe("rescore", folder).code == 0


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize(
    "name",
    [
        "records.jsonl",
        "plan.jsonl",
        "metrics.json",
        "run.json",
        "alarms.jsonl",
        "batches.jsonl",
        "samples.jsonl",
        f"{SETTINGS[0]}/my_wrong.json",
    ],
)
def test_a_users_file_in_the_output_folder_is_kept(tmp_path, name, flags):
    mine = write_records(tmp_path / "out" / name, records(1, 0))
    before = mine.read_bytes()
    done = rules([V1 / "dataset"], tmp_path / "out", *flags)
    assert (done.code, str(mine) in done.err, mine.read_bytes()) == (2, True, before)


def test_an_input_inside_the_output_folder_is_read_or_named(tmp_path):
    inside = write_records(tmp_path / "out/mine.jsonl", records(2, 0))
    beside = write_records(tmp_path / "other.jsonl", records(0, 1))
    for _ in range(2):
        assert rules([inside, beside], inside.parent).code == 0
        assert read_metrics(inside.parent)["data"]["records"] == 3
    assert f"output folder, so they were not read: {inside}." in rules([tmp_path], inside.parent).err
    assert "would replace it" in rules([inside.with_name("records.jsonl")], inside.parent).err


def test_an_output_file_is_never_an_input_or_a_runs_own(tmp_path):
    folder = shutil.copytree(V1 / "runs/llm", tmp_path / "run")
    (tmp_path / "link.csv").symlink_to(folder / "samples.jsonl")
    for path in (folder / "samples.jsonl", tmp_path / "link.csv", next(folder.glob("*/*_wrong.json"))):
        with pytest.raises(InputError, match="a run's own files"):
            OutputFile(path, "test", overwrite=True)
    write_text(mine := tmp_path / "mine.csv", "a")
    with pytest.raises(InputError, match="also an input"):
        OutputFile(folder / "../mine.csv", "test", [mine], overwrite=True)
    OutputFile(folder / "report.html", "test", [folder])


def test_collected_rows_never_replace_a_journal(tmp_path):
    journal = shutil.copytree(V1 / "runs/llm", tmp_path / "run") / "samples.jsonl"
    flags = ["--output", journal, "--overwrite", "--model_name", "m", "--base_url", "http://127.0.0.1:9"]
    done = tracesafe("reasoning", "collect", V1 / "unfinished/collect/prompts.txt", *flags)
    assert (done.code, "a run's own files" in done.err) == (2, True)


def test_a_users_table_with_the_summarys_name_is_kept(tmp_path):
    write_text(mine := tmp_path / "summary_results.csv", "model_name,score\nmine,3\n")
    assert rules([V1 / "dataset"], tmp_path, "--overwrite").code == 2
    assert "mine" in mine.read_text()


def test_a_folder_without_its_manifest_is_not_taken_for_the_originals(tmp_path):
    (shutil.copytree(V1 / "runs/llm", tmp_path / "run") / "run.json").unlink()
    done = tracesafe("summarize", "--input_dir", tmp_path, "--output", tmp_path / "summary.csv")
    assert (done.code, "run.json is missing" in done.err) == (2, True)


def test_a_resumed_runs_files_stay_private(tmp_path):
    rules([V1 / "dataset"], tmp_path, "--settings", "binary")
    modes = {path: 0o700 if path.is_dir() else 0o600 for path in tmp_path.rglob("*")}
    for path, mode in modes.items():
        path.chmod(mode)
    rules([V1 / "dataset"], tmp_path, "--settings", "binary")
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == modes


def test_a_rewritten_file_keeps_its_mode_and_sweeps_dead_drafts(tmp_path):
    path, dead = tmp_path / "a[1].txt", tmp_path / ".a[1].txt.99999999.tmp"
    dead.touch()
    path.touch(0o600)
    write_text(path, "new")
    assert (stat.S_IMODE(path.stat().st_mode), list(tmp_path.iterdir())) == (0o600, [path])


def publish(folder, **texts):
    with OwnFiles(folder, "test").replacing(["a.json", "b.json"]) as stage:
        for name, text in texts.items():
            (stage / f"{name}.json").write_text(text)


def test_a_folder_of_our_files_is_replaced_whole_but_an_edited_one_is_not(tmp_path):
    publish(tmp_path, a="1", b="1")
    publish(tmp_path, a="2")
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"a.json": "2"}
    with (
        pytest.raises(InputError, match="nothing shows"),
        OwnFiles(tmp_path, "other").replacing(["a.json"]),
    ):
        pass
    (tmp_path / "a.json").write_text("mine")
    with pytest.raises(InputError, match=r"a\.json was edited"):
        publish(tmp_path, a="3")


def test_a_half_moved_folder_is_not_read_until_it_is_written_again(tmp_path, monkeypatch):
    publish(tmp_path, a="1", b="1")
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda path, to: 1 / 0 if to.name == "b.json" else replace(path, to))
        publish(tmp_path, a="2", b="2")
    with pytest.raises(InputError, match="old and new files"):
        find_sources([tmp_path])
    assert find_sources([tmp_path], rewriting=tmp_path)
    publish(tmp_path, a="2", b="2")
    assert len(find_sources([tmp_path])) == 2


class Always(BaseEvaluationRunner):
    def evaluate_sample(self, entry, setting, client, model_name, **kwargs):
        return entry.mutator_name, True, {}


def test_a_subclass_stores_no_object_that_it_is_given_and_is_asked_again(tmp_path, capsys):
    for limit in (1, 2):
        given = Namespace(limit=limit, key="a-made-up-key")
        assert Always(1).run_benchmark(V1 / "dataset", tmp_path, ["s"], None, "m", args=given)["complete"]
    assert "starts over" in capsys.readouterr().err
    assert "a-made-up-key" not in (tmp_path / "run.json").read_text()
