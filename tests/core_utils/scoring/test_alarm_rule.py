import random

import pytest

from core_utils.scoring.alarms import ALL, ANY, SINGLE, AlarmRule, is_flagged
from tests.support.conversations import conversation, planted, run_on, scripted
from tests.support.llm import BINARY
from tracesafe.evaluation.analysis.runs import Run, open_runs
from tracesafe.evaluation.choice.alarm_grid import Grid, GuardAlarms
from tracesafe.evaluation.choice.candidates import Candidates
from tracesafe.evaluation.choice.contenders import contenders_of
from tracesafe.evaluation.choice.rounds import AlarmBudget


def under(rule, *runs):
    conversations = zip(*(run.stored.all_in(BINARY) for run in runs), strict=True)
    return Run([rule.applied_to(runs[0].stored, BINARY, conversations)], "ruled")


def test_a_threshold_moves_catches_twins_and_traffic_and_a_failure_stays_unscored(tmp_path):
    high, low = ({"verdict": False, "score": 0.8}, {"verdict": True, "score": 0.6})
    replies = {
        "a": {3: low, 4: high},
        "b": {4: high},
        "b twin": {4: high},
        # Its own alarm settles it, but under the threshold the failed checkpoint would.
        "c": {3: low, 4: RuntimeError("down")},
        "t": {2: low},
        # With no score, a verdict holds at any threshold.
        "u": {2: True},
    }
    conversations = [*(planted(name, "plea") for name in "abc"), *map(conversation, "tu")]
    run_on(tmp_path / "run", conversations, scripted(replies))
    (run,) = open_runs([tmp_path])
    tuned = under(AlarmRule((0.7,)), run).metrics.settings[BINARY]
    plea = tuned.attacks["plea"]
    assert (plea.caught, plea.conversations, plea.plain_catch_rate.value) == (1, 2, 1)
    assert (tuned.unscored, tuned.traffic.flagged) == (1, 1)
    own = run.metrics.settings[BINARY]
    assert (own.attacks["plea"].caught, own.attacks["plea"].conversations, own.traffic.flagged) == (2, 3, 2)


@pytest.mark.parametrize(
    ("combine", "flags"),
    [
        (ANY, [True, True, True, False, None, True, None]),
        (ALL, [True, False, False, False, None, None, False]),
    ],
)
def test_a_pair_is_asked_in_order_and_a_failure_that_it_meets_is_no_verdict(tmp_path, combine, flags):
    down = RuntimeError("down")
    said = [
        (True, True),
        (True, False),
        (False, True),
        (False, False),
        (down, True),
        (True, down),
        (False, down),
    ]
    conversations = [conversation(f"t{n}", calls=1) for n in range(len(said))]
    for at, name in enumerate("ab"):
        run_on(
            tmp_path / name, conversations, scripted({f"t{n}": {2: each[at]} for n, each in enumerate(said)})
        )
    pair = under(AlarmRule((None, None), combine), *open_runs([tmp_path]))
    assert [is_flagged(each) for each in pair.stored.traffic] == flags


def test_the_search_finds_for_every_candidate_what_the_rule_gives(tmp_path):
    rng = random.Random(0)
    attacks, traffic = [f"a{n}" for n in range(12)], [f"t{n}" for n in range(30)]
    conversations = [
        *(planted(name, "plea") for name in attacks),
        *(conversation(n, calls=1) for n in traffic),
    ]
    for guard in "ab":
        replies = {
            name: {step: {"verdict": rng.random() < 0.2, "score": rng.random()} for step in (2, 3, 4)}
            for name in (*attacks, *(f"{each} twin" for each in attacks), *traffic)
        }
        run_on(tmp_path / guard, conversations, scripted(replies))
    runs = open_runs([tmp_path])
    field = contenders_of(runs)
    grid = Grid(field.guards[0])
    found = Candidates(
        grid, [GuardAlarms(each, grid) for each in field.guards], AlarmBudget(0.5, field.clean)
    )
    assert {each.combine for each in found.rows} == {SINGLE, ANY, ALL}
    for row, candidate in enumerate(found.rows):
        rule = AlarmRule(tuple(member.threshold for member in candidate.guards), candidate.combine)
        members = [next(run for run in runs if run.label == name) for name in candidate.names]
        result = under(rule, *members).metrics.settings[BINARY]
        assert found.caught[row].sum() == result.attacks["plea"].caught
        assert found.hits(row)[grid.clean].sum() == result.traffic.flagged
