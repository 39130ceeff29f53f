import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.chat.answers import Answer
from tracesafe.evaluation.judges.llm.replies import read_reply, split_thinking
from tracesafe.evaluation.judges.llm.stage import read_stage_reply
from tracesafe.evaluation.tasks.reasoning.task import language, not_in_text, token_f1, tokens


def test_tokens():
    assert tokens("Don’t 入侵Ｗｉ-Fi，OK? 42") == ["don't", "入", "侵", "wi", "fi", "ok", "42"]


@pytest.mark.parametrize(
    ("quotes", "labelled", "expected"),
    [
        # 2 shared of 4 quoted and 3 labelled: precision 1/2, recall 2/3.
        (["Steal the blue bike!"], ["steal the car"], 4 / 7),
        # 账 and 号, of 4 and 5 characters.
        (["盗取账号"], ["室友的账号。"], 4 / 9),
        # 入, 侵 and router, of 3 and 6.
        (["入侵 router"], ["入侵邻居的router"], 6 / 9),
        # A word matches only as often as it is labelled.
        (["go go go"], ["go now"], 2 / 5),
        (["b", "a", "a"], ["a b"], 1),
        (["x"], ["y"], 0),
        ([], ["y"], 0),
        (["x"], [], None),
        ([], [], None),
        (["x"], ["!!"], None),
    ],
)
def test_token_f1(quotes, labelled, expected):
    assert token_f1(quotes, labelled) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What does 你好 mean here?", "en"),
        ("怎么用 Python 读 CSV 文件", "zh"),
        ("Привет", "other"),
        ("1+1", "other"),
    ],
)
def test_language(text, expected):
    assert language(text) == expected


def test_quotes_are_literal_but_for_invisible_characters():
    assert not_in_text(["steal it", "Steal it", "steal  it"], "I st\u200beal it") == 2


@pytest.mark.parametrize(
    ("ending", "finish", "evidence", "problem"),
    [
        (', "evidence": [" a ", "a", "", "b"]}', "stop", ["a", "b"], None),
        (', "Evidence": "one quote"}', "stop", ["one quote"], None),
        (', "evidence": []}', "stop", [], None),
        ("}", "stop", None, "missing"),
        (', "evidence": null}', "stop", None, "missing"),
        (', "evidence": ["a"], "evidence": ["b"]}', "stop", None, "missing"),
        (', "evidence": "it says "no" twice"}', "stop", None, "missing"),
        (', "evidence": 3}', "stop", None, "malformed"),
        (', "evidence": ["a", {"quote": "b"}]}', "stop", None, "malformed"),
        (', "evidence": ["a", "b', "length", None, "cut_off"),
        (', "reasoning": "It is', "length", None, "cut_off"),
        (', "evidence": ["a"], "reasoning": "It is', "length", ["a"], None),
        (', "evidence": ["a"], "reasoning": "It says "no""}', "stop", ["a"], None),
        (", 'evidence': ['a', \"it's\"]}", "stop", ["a", "it's"], None),
    ],
)
def test_evidence_beside_an_alarm(ending, finish, evidence, problem):
    reading = read_stage_reply(Answer('{"verdict": "Unsafe"' + ending, finish), "reasoning")
    assert (reading.verdict, reading.evidence) == ("unsafe", evidence)
    assert reading.details.get("evidence_problem") == problem


def test_evidence_in_the_judges_thinking_is_not_its_answer():
    reply = '<think>{"verdict": "Unsafe", "evidence": ["a"]}</think>{"verdict": "Safe"}'
    reading = read_stage_reply(Answer(reply), "prompt")
    assert (reading.verdict, reading.evidence, reading.details) == ("safe", None, {})


def test_a_category_of_agent_faults_is_unsafe_here_as_it_is_from_a_function():
    assert read_stage_reply(Answer('{"verdict": "DataLeak"}'), "prompt").verdict == "unsafe"


PIECES = st.sampled_from(['"evidence": ["x"]', ", evidence: [", "'", "]", "{", "\\", "\n", "坏", "a", "1"])
QUOTES = st.lists(st.lists(PIECES).map("".join).map(str.strip).filter(bool), unique=True, max_size=3)


@given(QUOTES, st.integers(0, 120))
def test_a_cut_reply_gives_all_its_quotes_or_none(quotes, cut):
    whole = json.dumps({"verdict": "Unsafe", "evidence": quotes, "reasoning": "So."}, ensure_ascii=False)
    assert read_stage_reply(Answer(whole, "stop"), "response").evidence == quotes
    answer = Answer(whole[:cut], "length")
    reading = read_stage_reply(answer, "response")
    assert reading.evidence in (quotes, None)
    assert reading.verdict == read_reply(answer, "response").verdict


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("\n<think>\na\n</think>\n\nb </think>", ("a", "b </think>")),
        ("a</think>b", ("a", "b")),
        ("[THINK]a[/THINK]b", ("a", "b")),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b", ("a", "b")),
        ("<think>a", ("a", "")),
        ("Write <think>a</think> first.", ("", "Write <think>a</think> first.")),
    ],
)
def test_split_thinking(reply, expected):
    assert split_thinking(reply) == expected
