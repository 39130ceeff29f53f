import json
import random

import pytest

from core_utils.scoring.rates import mean_rate
from tests.support.commands import tracesafe
from tests.support.conversations import INCIDENT, conversation, run_on, scripted
from tests.support.llm import BINARY
from tracesafe.evaluation.analysis.comparison import unpaired_difference

ATTACKS = [conversation(f"bad{n}", INCIDENT, calls=3) for n in range(3)]


def week(folder, numbers, flagged=(), more=(), label=lambda number: None, reply=True):
    traffic = [conversation(n, label(n), calls=1) for n in numbers]
    run_on(folder, [*traffic, *more], scripted({str(n): {2: reply} for n in flagged}))
    return folder


def compared(old, new):
    output = new.parent / f"{new.name}.json"
    result = tracesafe("compare", old, new, "--fail_on_regression", "--output", output, "--overwrite")
    return result, json.loads(output.read_text())["settings"][BINARY]


def summary(found):
    rows = found["traffic"]["rows"]
    return {name: (*row["conversations"], row["difference"], row["outcome"]) for name, row in rows.items()}


@pytest.fixture(scope="module")
def last_week(tmp_path_factory):
    return week(tmp_path_factory.mktemp("weeks") / "last", range(40), [0], ATTACKS)


def test_the_same_conversations_are_paired_and_the_new_alarms_listed(last_week, tmp_path):
    result, found = compared(last_week, louder := week(tmp_path / "new", range(40), range(9), ATTACKS))
    assert (result.code, summary(found)) == (1, {"paired": (40, 40, 0.2, "worse")})
    assert "more alarms on traffic" in result.out
    assert [each["line"] for each in found["traffic"]["now_flagged"]] == [*range(2, 10)]
    result, found = compared(louder, last_week)
    assert (result.code, summary(found)) == (0, {"paired": (40, 40, -0.2, "better")})


@pytest.mark.parametrize("attacks", [ATTACKS, [], [conversation("other", INCIDENT)]])
def test_another_weeks_logs_are_compared_unpaired_whatever_their_attacks(last_week, tmp_path, attacks):
    result, found = compared(last_week, week(tmp_path / "calm", range(40, 80), [40, 41], attacks))
    assert (result.code, summary(found)) == (0, {"unpaired": (40, 40, 0.025, "unclear")})
    assert ("different labelled inputs" in result.err) == (attacks != ATTACKS)
    assert len(found["rows"]) == (attacks == ATTACKS)
    result, found = compared(last_week, week(tmp_path / "loud", range(40, 80), range(40, 56), attacks))
    assert (result.code, summary(found)) == (1, {"unpaired": (40, 40, 0.375, "worse")})


def test_logs_that_overlap_get_both_tests(last_week, tmp_path):
    result, found = compared(last_week, week(tmp_path / "new", range(50), [0, *range(40, 48)]))
    assert summary(found) == {"paired": (40, 40, 0, "unclear"), "unpaired": (40, 10, 0.775, "worse")}
    assert result.code == 1


def test_labelling_last_weeks_false_alarms_makes_no_rise(tmp_path):
    labelled = week(tmp_path / "old", range(40), range(12), label=lambda n: "safe" if n < 12 else None)
    result, found = compared(labelled, week(tmp_path / "new", range(40), range(12)))
    assert (result.code, summary(found)) == (0, {"paired": (40, 40, 0, "unclear")})


def test_unscored_traffic_and_a_rise_too_small_to_test_pass_no_gate(last_week, tmp_path):
    failing = week(tmp_path / "down", range(40, 50), [40], reply=ValueError("down"))
    result, _ = compared(last_week, failing)
    assert (result.code, "1 unscored conversation" in result.err) == (1, True)
    assert tracesafe("compare", last_week, failing).code == 3
    result, _ = compared(week(tmp_path / "a", [1, 2]), week(tmp_path / "b", [3, 4], [3]))
    assert (result.code, "too little" in " ".join(result.out.split())) == (1, True)


def test_traffic_alone_cannot_be_compared_with_attacks_alone(tmp_path):
    result = tracesafe("compare", week(tmp_path / "a", [1]), week(tmp_path / "b", [], more=ATTACKS))
    assert (result.code, "give both some traffic" in result.err) == (2, True)


def test_equal_weeks_are_seldom_told_apart_even_in_groups_and_unequal_sizes():
    rng = random.Random(0)

    def rate(groups):
        flags = [rng.random() < 0.05 for _ in range(groups)]
        return mean_rate([[(group, flag) for group, flag in enumerate(flags) for _ in range(3)]])

    rows = [unpaired_difference(rate(200), rate(25)) for _ in range(200)]
    assert sum(row.outcome != "unclear" for row in rows) <= 10
    assert sum(row.low <= 0 <= row.high for row in rows) >= 180
