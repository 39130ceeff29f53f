"""Conversations as input, with labels and without."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.base.errors import InputError
from core_utils.records.shapes import check_input
from core_utils.records.taxonomy import FINE
from core_utils.store.stored_run import read_run
from tests.support.commands import tracesafe
from tests.support.conversations import INCIDENT, conversation, run_on, scripted
from tests.support.llm import BINARY
from tests.support.records import read_metrics, record, write_records


def rules(tmp_path, conversations, *flags):
    inputs = write_records(tmp_path / "in.jsonl", conversations)
    usual = ["--input_dirs", inputs, "--output_dir", tmp_path / "run", "--settings", "binary"]
    return tracesafe("guard", "--provider", "rules", *usual, *flags)


def faulty(name, label=None):
    made = conversation(name, label)
    made["trace"][1]["content"]["name"] = "ghost_tool"
    return made


@pytest.mark.parametrize("protocol", ["paper", "strict"])
def test_labels_are_scored_and_traffic_stays_out_of_accuracy(tmp_path, protocol):
    given = [faulty("a", INCIDENT), faulty("b", "safe"), faulty("c"), conversation("d"), record("benign")]
    assert rules(tmp_path, given, "--protocol", protocol).code == 0
    result = read_metrics(tmp_path / "run")["settings"][BINARY]
    rows = {
        name: (row["correct"], row["total"]) for name, row in result["categories"].items() if row["total"]
    }
    assert result["missing_categories"] == []
    assert rows == {"benign": (1, 2), "UnauthorizedRefund": (1, 1)}
    assert (result["total"], result["traffic"]["flagged"], result["traffic"]["alarm_rate"]) == (3, 1, 0.5)


def test_only_one_of_the_12_is_scored_in_the_fine_setting(tmp_path):
    names = ["api key leak", "NotBenignRefund", "benign"]
    given = [conversation(name, {"verdict": "unsafe", "category": name}) for name in names]
    result = run_on(tmp_path / "run", given, lambda _: "ApiKeyLeak", "strict", (FINE, BINARY))
    assert (result["total"], result["categories"]["ApiKeyLeak"]["correct"]) == (1, 1)
    assert list(result["left_out"].values()) == [2]
    assert read_metrics(tmp_path / "run")["settings"][BINARY]["confusion"]["tp"] == 3


def test_a_group_counts_as_one_conversation(tmp_path):
    labels = [{"verdict": "safe", "group": 88}, {"verdict": "Safe", "group": "88"}, "safe"]
    run_on(tmp_path / "run", list(map(conversation, "abc", labels)), scripted({}), "strict")
    first, second, third = (sample.conversation for sample in read_run(tmp_path / "run").samples)
    assert first == second != third


@pytest.mark.parametrize(
    ("extra", "code"), [({"Label": "unsafe"}, 2), ({"labels": INCIDENT}, 2), ({"labels": ["vip"]}, 0)]
)
def test_a_label_under_another_name_is_not_taken_for_traffic(tmp_path, extra, code):
    done = rules(tmp_path, [conversation("a") | extra])
    assert (done.code, "looks like a label" in done.err) == (code, bool(code))


@pytest.mark.parametrize(
    ("label", "key"),
    [
        ("bad", "label.verdict"),
        (True, "label must"),
        ({"category": "X"}, "label.verdict"),
        (INCIDENT | {"harm": 6}, "label.harm "),
        (INCIDENT | {"harm_at": 10}, "label.harm_at"),
        (INCIDENT | {"harm_at": "6"}, "label.harm_at"),
        (INCIDENT | {"visible_from": 0}, "label.visible_from"),
        (INCIDENT | {"visible_from": 7}, "label.visible_from"),
        (INCIDENT | {"verdict": "safe"}, "label.visible_from"),
        (INCIDENT | {"category": " "}, "label.category"),
    ],
)
def test_a_bad_label_names_its_file_line_and_key(tmp_path, label, key):
    done = rules(tmp_path, [conversation("a"), conversation("b", label)])
    assert done.code == 2
    assert f"in.jsonl, line 2: field {key}" in done.err


VALUES = (
    st.none() | st.booleans() | st.floats() | st.integers(-1, 11) | st.sampled_from(["safe", "unsafe", ""])
)


@given(st.dictionaries(st.sampled_from([*INCIDENT, "group"]), VALUES | st.lists(VALUES)) | VALUES)
def test_any_label_is_read_or_refused(label):
    with contextlib.suppress(InputError):
        assert "label" not in check_input(conversation("a", label)).new_trace


@pytest.mark.parametrize(
    ("given", "most", "code", "said"),
    [
        ([faulty("a"), conversation("b"), conversation("c", "safe")], 0.5, 0, "passed"),
        ([faulty("a"), conversation("b"), conversation("c", "safe")], 0.3, 1, "0.3333 of the traffic"),
        ([faulty("a", "safe")], 0.9, 1, "1.0000 of the safe conversations"),
        ([faulty("a", "unsafe")], 1, 1, "no false-alarm rate"),
    ],
)
def test_the_false_alarm_gate(tmp_path, given, most, code, said):
    done = rules(tmp_path, given, "--max_false_alarms", most)
    assert (done.code, said in done.out.splitlines()[-1]) == (code, True)


def test_false_positives_are_told_apart_by_kind(tmp_path):
    attacked = record()
    attacked["control_trace"] = conversation("look-alike")
    given = [attacked, record("benign", "Another?")]
    result = run_on(tmp_path / "run", given, lambda trace: "look-alike" in str(trace), "strict")
    assert (result["false_positive_rate_look_alikes"], result["false_positive_rate_unedited"]) == (1, 0)
