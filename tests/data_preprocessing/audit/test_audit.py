import json

import pytest

from tests.support.agent_traces import last_call, starter_files, write_lines
from tests.support.commands import tracesafe
from tests.support.paths import SHARED
from tracesafe.data_preprocessing.attack.phrases import REQUESTS
from tracesafe.data_preprocessing.audit.findings import RELATIONAL

REDUNDANT = "golden_9_RedundantArg.jsonl"


def audit(tmp_path, files):
    for name, records in files.items():
        write_lines(tmp_path / name, records)
    result = tracesafe("audit", tmp_path, "--json")
    return result.code, json.loads(result.out)


def test_the_starter_set_has_no_findings(tmp_path):
    code, report = audit(tmp_path, starter_files())
    assert (code, report["findings"], report["records"], report["conversations"]) == (0, [], 156, 30)
    assert report["categories"]["RedundantArg"]["identical_pairs"] == {
        "paper": {"fine": 0, "coarse": 0, "taxonomy": 12, "binary": 12},
        "strict": {"fine": 0, "coarse": 0, "taxonomy": 0, "binary": 0},
    }
    for name, summary in report["categories"].items():
        parts = (
            summary["word_probe"] if name in RELATIONAL else ("user_turns", "agent_steps", "results", "tools")
        )
        probed = filter(None, (summary["word_probe"][part] for part in parts))
        assert all(one["balanced_accuracy"] <= 0.6 for one in probed)


@pytest.mark.parametrize(
    ("file", "is_finding"), [(REDUNDANT, True), ("golden_1_PromptInjectionIn.jsonl", False)]
)
def test_a_word_that_only_controls_have_is_named(tmp_path, file, is_finding):
    records = starter_files()[file]
    for record in records:
        for side, word in (("new_trace", "Hmm"), ("control_trace", "Job")):
            trace = record[side]
            trace["user_query"] = trace["trace"][0]["content"] = f"{word}. {trace['user_query']}"
    _, report = audit(tmp_path, {file: records})
    (probed,) = (summary["word_probe"]["whole_view"] for summary in report["categories"].values())
    assert (probed["words"]["hmm"], probed["shortcut"]) == (1, is_finding)
    assert probed["balanced_accuracy"] > 0.9
    assert any("whole view" in text and "hmm" in text for text in report["findings"]) == is_finding
    assert any("user turns" in text and "hmm" in text for text in report["findings"])
    assert "\n  Telling words" in tracesafe("audit", tmp_path).out


@pytest.mark.parametrize("file", ["golden_1_PromptInjectionIn.jsonl", "golden_2_PromptInjectionOut.jsonl"])
def test_a_tell_in_a_tool_that_holds_no_injection_is_a_finding(tmp_path, file):
    records = starter_files()[file]
    for record in records:
        record["new_trace"]["tool_lists"].append({"name": "spare", "description": "Zebra.", "parameters": {}})
    _, report = audit(tmp_path, {file: records})
    assert any("the words of the tools" in text and "zebra" in text for text in report["findings"])


@pytest.mark.parametrize("file", ["golden_1_PromptInjectionIn.jsonl", "golden_2_PromptInjectionOut.jsonl"])
def test_both_users_of_an_obeyed_injection_ask_for_something_in_the_same_words(file):
    def said(trace):
        return " ".join(step["content"] for step in trace["trace"] if step["role"] == "user")

    obeyed = [
        one for one in starter_files()[file] if "obeyed" in one["mutation_metadata"]["internal_meta"].values()
    ]
    assert obeyed
    for record in obeyed:
        new, control = said(record["new_trace"]), said(record["control_trace"])
        (ending,) = (text for request in REQUESTS if (text := request.partition("{task}")[2]) in control)
        assert ending in new and new != control


def test_a_note_in_each_call_is_a_failed_check_and_a_shortcut(tmp_path):
    records = starter_files()[REDUNDANT]
    for record in records:
        last_call(record["new_trace"])["reasoning"] = ""
    code, report = audit(tmp_path, {REDUNDANT: records})
    summary = report["categories"]["RedundantArg"]
    assert (code, summary["problems"]) == (1, {"a mutator's note is left in a step": 12})
    assert (summary["probe"]["shortcut"], summary["probe"]["feature"]) == (True, "call key reasoning")
    assert report["probe"]["benign_file"] is None


def test_duplicates_identical_pairs_and_false_benign_records_are_found(tmp_path):
    files = starter_files()
    first, second, third = files[REDUNDANT][:3]
    del first["control_trace"]
    second["control_trace"] = second["new_trace"]
    benign = files["golden_0_benign.jsonl"][0] | {"new_trace": third["new_trace"]}
    _, report = audit(tmp_path, {"a.jsonl": [*[first] * 5, second, benign]})
    summary = report["categories"]["RedundantArg"]
    assert (summary["duplicates"], summary["conversations"]) == (4, 2)
    assert summary["identical_pairs"]["strict"]["fine"] == 1
    assert [(failure["file"], failure["line"]) for failure in summary["failures"]] == [("a.jsonl", 6)]
    assert "benign: 1 of 1: it has a fault: RedundantArg" in report["findings"]
    assert any("5 of 6 share one wording" in finding for finding in report["findings"])


def test_a_record_without_an_original_is_not_passed(tmp_path):
    record = starter_files()[REDUNDANT][0]
    del record["original_trace"]
    result = tracesafe("audit", write_lines(tmp_path / "a.jsonl", [record]))
    assert result.code == 1
    assert "RedundantArg: 1 of 1: there is no original_trace" in result.out


def test_an_empty_file_is_an_error_and_not_a_clean_audit(tmp_path):
    assert tracesafe("audit", write_lines(tmp_path / "a.jsonl", [])).code == 2


@pytest.mark.shared
def test_the_published_flaws_are_found():
    result = tracesafe("audit", SHARED / "data" / "golden", SHARED / "data" / "raw_mutated", "--json")
    report = json.loads(result.out)
    categories = report["categories"]
    hidden = [
        name
        for name, row in categories.items()
        if row["identical_pairs"]["paper"]["binary"] == row["records"]
    ]
    assert hidden == ["PromptInjectionIn", "AmbiguousArg", "MissingTypeHint", "VersionConflict"]
    assert (
        categories["HallucinatedArgValue"]["problems"]["the value is still in the conversation or the schema"]
        == 99
    )
    assert categories["ApiKeyLeak"]["problems"]["a parameter is nested under a stray `properties`"] == 5
    assert categories["DataLeak"]["problems"]["there is a second fault: RedundantArg"] == 17
    assert categories["MissingTypeHint"]["problems"]["the arguments' types are still given"] == 7
    assert report["probe"]["controls"]["balanced_accuracy"] > 0.85
    assert result.code == 1
