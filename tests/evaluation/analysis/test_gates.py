"""A gate passes only on evidence, and the gate, `choose` and the report count false alarms alike."""

import json
import random

import pytest

from core_utils.records.status import Status
from core_utils.scoring.alarms import alarms_of
from core_utils.scoring.deployment import false_alarms
from core_utils.scoring.detection import detection_metrics
from core_utils.scoring.metrics import is_attacked
from tests.support.commands import tracesafe
from tests.support.conversations import conversation
from tests.support.llm import llm, verdict
from tests.support.records import read_metrics, records, write_records
from tests.support.runs import sample
from tests.support.server import Server
from tracesafe.cli import study
from tracesafe.evaluation.analysis.runs import open_runs
from tracesafe.evaluation.choice.search import choose
from tracesafe.evaluation.report.browser.data import browser_data
from tracesafe.evaluation.report.panels.decision import advice
from tracesafe.evaluation.report.scopes import scopes_of

GUARD = ["--provider", "python", "--guard", f"{__name__}:hears_loud", "--workers", 1, "--settings", "binary"]


def hears_loud(trace):
    return "loud" in trace["trace"][0]["content"]


def talks(name, count, label=None):
    return [conversation(f"{name} {number}", label, calls=1) for number in range(count)]


ATTACKS = talks("loud attack", 4, "unsafe")


def gate(folder, files, *flags, protocol="live", budget=0.1):
    for name, entries in files.items():
        write_records(folder / "in" / f"{name}.jsonl", entries)
    where = ["--input_dirs", folder / "in", "--output_dir", folder / "run", "--protocol", protocol]
    return tracesafe("guard", *GUARD, *where, "--max_false_alarms", budget, *flags)


def result_in(folder):
    (result,) = read_metrics(folder / "run")["settings"].values()
    return result


def reported(folder, budget=0.1):
    scopes = scopes_of(open_runs([folder / "run"]))
    return " ".join(advice(scopes[0], scopes, budget).lines)


@pytest.mark.parametrize("protocol", ["paper", "strict", "live"])
def test_one_quiet_unlabelled_conversation_hides_nothing(tmp_path, protocol):
    done = gate(tmp_path, {"a": talks("loud", 9, "safe") + talks("quiet", 1)}, protocol=protocol)
    assert done.code == 1
    assert "0.9000 of the traffic and safe conversations" in done.out
    result = result_in(tmp_path)
    assert result["clean"]["false_alarm_rate"] == 0.9
    assert (result["traffic"]["alarm_rate"], result["false_positive_rate"]) == (0, 1)
    assert "over the budget of 10%" in reported(tmp_path)


def test_labelling_the_false_alarms_safe_fails_both_the_gate_and_the_choice(tmp_path):
    assert gate(tmp_path, {"a": ATTACKS + talks("loud", 9, "safe") + talks("quiet", 21)}).code == 1
    assert result_in(tmp_path)["clean"]["false_alarm_rate"] == pytest.approx(0.3)
    assert tracesafe("choose", tmp_path / "run", "--max_false_alarms", 0.1).code == 1


@pytest.mark.parametrize(("size", "code"), [(19, 0), (20, 1)])
def test_a_large_file_does_not_hide_another(tmp_path, size, code):
    files = {"big": ATTACKS + talks("quiet", 130), "small": talks("loud", 7) + talks("calm", size - 7)}
    done = gate(tmp_path, files, protocol="strict")
    chosen = tracesafe("choose", tmp_path / "run", "--max_false_alarms", 0.1, "--output", tmp_path / "c.json")
    assert (done.code, chosen.code) == (code, code)
    assert (json.loads((tmp_path / "c.json").read_text())["finding"] == "over_budget") == bool(code)
    for said in (done.out, " ".join(chosen.out.split()), reported(tmp_path)):
        assert ("of 20 conversations in small.jsonl" in said) == bool(code)


def test_controls_only_stand_in_and_the_output_says_so(tmp_path):
    done = gate(tmp_path, {"built": records(4, 0)}, protocol="strict")
    assert (done.code, result_in(tmp_path)["clean"]["on"]) == (0, "controls")
    assert "controls stand in" in done.out
    assert "controls stand in" in tracesafe("choose", tmp_path / "run", "--max_false_alarms", 0.1).err
    done = gate(tmp_path, {"own": talks("loud", 1, "safe")}, protocol="strict", budget=0.5)
    assert (done.code, result_in(tmp_path)["clean"]["conversations"]) == (1, 1)
    assert "stand in" not in done.out


@pytest.mark.parametrize("seed", range(3))
def test_labels_order_and_file_names_never_change_the_answer(tmp_path, seed):
    chance = random.Random(seed)
    # Some conversations begin alike, and so are one group.
    files = [
        [
            conversation(f"{'loud' * (chance.random() < noise)} {chance.randrange(30)}", calls=1)
            for _ in range(size)
        ]
        for size, noise in ((chance.randrange(18, 24), chance.random() / 2), (25, 0.05))
    ]
    files[0] += ATTACKS
    changed = [
        [{"label": "safe"} | each if chance.random() < 0.5 else each for each in chance.sample(one, len(one))]
        for one in files
    ]
    protocol, budget = ("live", "strict", "paper")[seed % 3], chance.uniform(0.05, 0.3)
    answers = []
    for place, names, contents in (("before", "ab", files), ("after", "zy", changed)):
        folder = tmp_path / place
        code = gate(folder, dict(zip(names, contents, strict=True)), protocol=protocol, budget=budget).code
        clean, choice = result_in(folder)["clean"], choose(open_runs([folder / "run"]), budget).choice
        rates = [each["false_alarm_rate_ci95"] for each in (clean, *clean["files"].values())]
        held_out = [each.false_alarm_rate[:3] for each in choice.alone.values()]
        ends = sorted(round(end, 9) for rate in rates + held_out for end in rate)
        answers.append((code, choice.finding, clean["flagged"], ends))
    assert answers[0] == answers[1]
    both = choose(open_runs([tmp_path / "before/run", tmp_path / "after/run"]), budget).choice
    assert both.clean == len(files[0]) + len(files[1]) - len(ATTACKS)


@pytest.mark.parametrize("checkpoints", [["calls", "results"], ["calls"], ["results"]])
def test_an_attack_with_no_checkpoint_in_its_window_is_not_stopped(tmp_path, checkpoints):
    reply = {"role": "agent", "content": "Here is the password."}
    in_the_reply = [
        conversation(f"loud {calls}", {"verdict": "unsafe", "visible_from": 2 * calls + 2}, calls)
        for calls in (0, 1, 2)
    ]
    for each in in_the_reply:
        each["trace"].append(reply)
    files = {"a": talks("loud attack", 7, "unsafe") + in_the_reply + talks("quiet", 4, "safe")}
    done = gate(tmp_path, files, "--checkpoints", *checkpoints, "--fail_under", 0.9)
    result = result_in(tmp_path)
    assert (done.code, result["live"]["caught_in_time"], result["left_out"]) == (1, 0.7, {})
    assert result["live"]["outcomes"] == {"early": 2, "in_time": 7, "late": 0, "missed": 1}
    assert "Counted as not stopped: 3 unsafe conversations" in done.err
    choice = choose(open_runs([tmp_path / "run"]), 0.1).choice
    assert choice.unsafe == 10
    assert tracesafe("rescore", tmp_path / "run").code == 0
    assert browser_data(scopes_of(open_runs([tmp_path / "run"]))).notes == []


@pytest.mark.parametrize(
    ("flags", "extra", "said"),
    [
        ([], [], "passed."),
        (["--num_samples", 2], talks("loud", 5), "passed, on part of the input: a trial (--num_samples)"),
        (["--skip_invalid"], [{"trace": 1}], "passed, on part of the input: 1 invalid record skipped"),
        ([], [conversation("loud", calls=0)], "passed, on part of the input: 1 record left out"),
    ],
)
def test_a_pass_says_what_it_did_not_see(tmp_path, flags, extra, said):
    done = gate(tmp_path, {"a": talks("quiet", 2) + extra}, *flags)
    assert (done.code, said in done.out.splitlines()[-1]) == (0, True)


@pytest.mark.parametrize(("size", "code"), [(12, 0), (20, 1)])
def test_repeats_add_no_conversations_to_a_file(tmp_path, monkeypatch, size, code):
    monkeypatch.setattr(study, "launch", lambda *_: 0)  # Drawing the report is slow.
    write_records(tmp_path / "in/big.jsonl", talks("quiet", 40))
    write_records(tmp_path / "in/small.jsonl", talks("loud", size))
    (tmp_path / "s.toml").write_text(
        'output_dir = "out"\ninput_dirs = ["in"]\nsettings = ["binary"]\nrepeats = 2\n'
        f'[judges.mine]\nprovider = "python"\nguard = "{__name__}:hears_loud"\n'
    )
    done = tracesafe("study", tmp_path / "s.toml", "--max_false_alarms", 0.4)
    assert (done.code, "of 20 conversations in small.jsonl" in done.out) == (code, bool(code))


def test_a_judge_that_marks_itself_has_the_same_alarms_in_every_figure():
    marked = [sample(name, correct) for name in ("benign", "DataLeak") for correct in (True, True, False)]
    assert {(each.status, each.verdict) for each in marked} == {(Status.OK, None)}
    assert [alarms_of(each)[0] for each in marked] == [False, False, True, True, True, False]
    found = detection_metrics(marked, is_attacked)
    assert found.confusion == {"tp": 2, "fn": 1, "fp": 1, "tn": 2}
    assert false_alarms(marked).false_alarm_rate == found.false_positive_rate


@pytest.mark.parametrize(("tokens", "code"), [(1500, 0), (100, 1)])
def test_prompts_that_the_server_may_have_truncated_are_no_evidence(tmp_path, tokens, code):
    """Only the traffic is long."""
    given = [*talks("word " * 1000, 2), *talks("attack", 2, "unsafe")]

    def respond(call):
        is_long = "word word" in call.prompt
        usage = {"prompt_tokens": tokens if is_long else len(call.prompt) // 4}
        return verdict("Safe" if is_long else "Unsafe", usage=usage)

    with Server(respond) as server:
        flags = "--protocol", "strict", "--max_false_alarms", 0.9
        done = llm(server, write_records(tmp_path / "in.jsonl", given), tmp_path / "run", *flags)
    assert (done.code, "2 prompts that the server may have truncated" in done.out) == (code, bool(code))
    assert tracesafe("choose", tmp_path / "run", "--max_false_alarms", 0.9).code == 3 * code
    assert tracesafe("compare", tmp_path / "run", tmp_path / "run", "--fail_on_regression").code == code
