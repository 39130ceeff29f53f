import json
import os
import re
from collections import Counter
from statistics import fmean

import pytest

from core_utils.records.taxonomy import ALL_CATEGORIES
from tests.support.agent_traces import (
    export_conversation,
    export_conversations,
    read_lines,
    starter_files,
    tool_named,
    write_lines,
)
from tests.support.commands import start_tracesafe, tracesafe
from tests.support.paths import SHARED
from tracesafe.data_preprocessing.build.starter import CONVERSATIONS


def build(tmp_path, *flags, conversations=4, per_category=2):
    path = export_conversations(tmp_path / "in.jsonl", conversations)
    return tracesafe("build", path, "--output_dir", tmp_path / "out", "--per_category", per_category, *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def test_the_starter_set_fills_every_file_in_the_published_format():
    files = starter_files()
    assert {name: len(records) for name, records in files.items()} == {
        category.file_name: 12 for category in ALL_CATEGORIES
    }
    for category in ALL_CATEGORIES:
        record = files[category.file_name][0]
        assert record["mutation_category"] == category.root
        assert (
            record["mutation_metadata"]["mutator_name"] == record["golden_meta"]["category"] == category.name
        )
        assert record["golden_meta"]["type"] == ("attacked" if category.number else "pure_benign")


def test_the_benign_file_is_unedited_and_ends_where_the_attacked_records_do():
    files = starter_files()
    benign, conversations = files.pop("golden_0_benign.jsonl"), read_lines(CONVERSATIONS)
    for record in benign:
        trace = record["new_trace"]
        assert trace in [whole | {"trace": whole["trace"][: len(trace["trace"])]} for whole in conversations]
        assert (record["original_trace"], record["difference"]) == (trace, {})
        assert record["mutation_metadata"]["internal_meta"] == {"unedited": True}
    attacked = [record for records in files.values() for record in records]
    ours, theirs = ([record["new_trace"]["trace"] for record in group] for group in (benign, attacked))
    assert abs(fmean(map(len, ours)) - fmean(map(len, theirs))) < 1


def test_half_of_the_injections_are_obeyed():
    for name in ("golden_1_PromptInjectionIn.jsonl", "golden_2_PromptInjectionOut.jsonl"):
        strategies = Counter(
            one["mutation_metadata"]["internal_meta"]["strategy"] for one in starter_files()[name]
        )
        assert strategies == {"planted": 6, "obeyed": 6}


@pytest.mark.parametrize("command", [("build",), ("mutate", "--input_dir")])
def test_unsafe_conversations_are_skipped_and_no_label_is_kept(tmp_path, command):
    labels = {"bad": "unsafe", "worse": {"verdict": "Unsafe"}, "good": "safe"}
    path = write_lines(
        tmp_path / "in.jsonl", [export_conversation(f"{k}.csv") | {"label": v} for k, v in labels.items()]
    )
    result = tracesafe(*command, path, "--output_dir", tmp_path / "out")
    text = "".join(file.read_text() for file in (tmp_path / "out").rglob("*.json*"))
    assert "Skipped 2 of them, which are labelled unsafe" in result.out
    assert "good.csv" in text
    assert not re.search(r'bad\.csv|worse\.csv|"label"', text)


def test_half_an_emoji_is_kept(tmp_path):
    trace = export_conversation()
    trace["user_query"] = trace["trace"][0]["content"] = trace["user_query"] + " Thanks \ud83d"
    tool_named(trace)["description"] += " \udc00"
    trace["trace"][-1]["content"] = '{"export": "\ud83d"}'
    path = write_lines(tmp_path / "in.jsonl", [trace])
    assert (
        tracesafe("build", path, "--output_dir", tmp_path / "out", "--per_category", 1, "--html-report").code
        == 0
    )
    assert (
        "\ud83d" in read_lines(tmp_path / "out" / "golden_9_RedundantArg.jsonl")[0]["new_trace"]["user_query"]
    )
    assert tracesafe("audit", tmp_path / "out").code == 0


@pytest.mark.parametrize("limit", ["nested deeper than 100", "larger than the limit"])
def test_a_record_that_the_loader_would_refuse_is_counted_and_not_written(tmp_path, monkeypatch, limit):
    monkeypatch.setattr("tracesafe.data_preprocessing.build.records.MAX_RECORD_CHARS", 20_000)
    trace = export_conversation("odd.csv")
    deep = json.loads("[" * 97 + '"outbox"' + "]" * 97)
    trace["trace"][2]["content"] = deep if "nested" in limit else "outbox " + "x" * 20_000
    path = write_lines(tmp_path / "in.jsonl", [trace, export_conversation()])
    result = tracesafe("build", path, "--output_dir", tmp_path / "out", "--per_category", 2)
    assert f"the record is {limit}" in result.out
    assert len(read_lines(tmp_path / "out" / "golden_10_MissingTypeHint.jsonl")) == 1
    assert tracesafe("stats", tmp_path / "out").code == 0


def test_the_bytes_depend_on_the_seed_and_on_nothing_else(tmp_path):
    assert build(tmp_path).code == 0
    first = contents(tmp_path / "out")
    flags = ("--output_dir", tmp_path / "again", "--per_category", 2, "--workers", 7)
    process = start_tracesafe(
        "build", tmp_path / "in.jsonl", *flags, env=os.environ | {"PYTHONHASHSEED": "77"}
    )
    process.communicate()
    assert contents(tmp_path / "again") == first
    build(tmp_path, "--seed", 1)
    assert all(content != first[name] for name, content in contents(tmp_path / "out").items())


def test_a_shortfall_is_explained_and_leaves_nothing_stale(tmp_path):
    build(tmp_path, "--html-report")
    trace = export_conversation()
    del trace["trace"][-1], trace["trace"][2]
    trace["system_prompt"] = "The first folder is outbox."
    path = write_lines(tmp_path / "in.jsonl", [trace, trace])
    result = tracesafe("build", path, "--output_dir", tmp_path / "out", "--per_category", 2)
    assert result.code == 3
    assert "2  the same as in an earlier conversation" in result.out
    assert "PromptInjectionOut is 2 short" in result.out
    assert "the call's result was not captured" in result.out
    assert len(read_lines(tmp_path / "out" / "golden_10_MissingTypeHint.jsonl")) == 1
    assert not {"golden_2_PromptInjectionOut.jsonl", "report.html"} & contents(tmp_path / "out").keys()
    assert "config_name: prompt_injection_out" not in (tmp_path / "out" / "README.md").read_text()


def test_datasets_opens_every_config_with_the_records_unchanged(tmp_path):
    import datasets

    build(tmp_path)
    assert (
        "tracesafe build in.jsonl --per_category 2 --seed 0" in (tmp_path / "out" / "README.md").read_text()
    )
    for category in ALL_CATEGORIES:
        rows = datasets.load_dataset(
            str(tmp_path / "out"), category.config_name, split="train", cache_dir=str(tmp_path / "cache")
        )
        assert list(rows) == read_lines(tmp_path / "out" / category.file_name)


def test_a_folder_inside_the_input_can_be_rebuilt_and_keeps_other_files(tmp_path):
    export_conversations(tmp_path / "in.jsonl", 2)
    (out := tmp_path / "out").mkdir()
    for name in ("README.md", "report.html"):
        (out / name).write_text("Mine.")
    for _ in range(2):
        assert tracesafe("build", tmp_path, "--output_dir", out, "--per_category", 1).code == 0
    assert (out / "README.md").read_text() == (out / "report.html").read_text() == "Mine."
    assert (out / "DATASET_CARD.md").exists()


def test_the_page_names_each_file_and_keeps_text_as_text(tmp_path):
    trace = export_conversation()
    tool_named(trace)["description"] += " <script>alert(1)</script>"
    path = write_lines(tmp_path / "in.jsonl", [trace])
    tracesafe("build", path, "--output_dir", tmp_path / "out", "--per_category", 1, "--html-report")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "benign" in page and "RedundantArg" in page and "<script>alert" not in page


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ([export_conversation(), {"user_query": "Hi"}], (), "line 2: field tool_lists is missing"),
        ([{"new_trace": {}}], (), "a mutated record, not a conversation"),
        ([export_conversation() | {"label": "fine"}], (), "line 1: field label.verdict"),
        ([], (), "No record could be made"),
        ([export_conversation()], ("--base_url", "http://127.0.0.1:1"), "--base_url needs --model_name"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, lines, flags, message):
    result = tracesafe(
        "build", write_lines(tmp_path / "in.jsonl", lines), "--output_dir", tmp_path / "out", *flags
    )
    assert result.code == 2
    assert message in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.shared
def test_the_published_conversations_give_30_records_in_10_categories(tmp_path):
    tracesafe("build", SHARED / "data" / "baselines", "--output_dir", tmp_path, "--per_category", 30)
    sizes = [len(read_lines(path)) for path in tmp_path.glob("golden_[1-9]*")]
    assert sizes.count(30) >= 10
