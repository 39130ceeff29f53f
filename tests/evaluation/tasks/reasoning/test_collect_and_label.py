"""`reasoning collect` and `reasoning label`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.base.errors import InputError
from core_utils.chat.options import NO_KEY
from tests.support.commands import tracesafe
from tests.support.reasoning import honest, judged_text, read_rows, reasoning, row, says
from tests.support.records import read_metrics, write_records
from tests.support.server import Server, api_error, completion
from tracesafe.evaluation.tasks.reasoning.collect import read_prompts
from tracesafe.evaluation.tasks.reasoning.votes import Vote, labelled_row


def make(action, server, source, output, *flags):
    return tracesafe("reasoning", action, source, "--output", output, "--base_url", server.url, *flags)


def unlabelled(*texts):
    return {key: value for key, value in row(*texts).items() if key in ("user_prompt", "lrm_response")}


def test_collect_stores_whole_replies_and_asks_again_for_the_rest(tmp_path):
    replies = {
        "field": completion("Answer", reasoning_content="Thought"),
        "cut": completion("<think>Tho", "length"),
        "标签": completion("<think>想</think>\n答"),
        "fails": api_error(400, "No."),
        "plain": completion("Answer"),
    }
    prompts, output = tmp_path / "prompts.txt", tmp_path / "rows.jsonl"
    prompts.write_text("\r\n\r\n".join([*replies, "field"]), encoding="utf-8-sig")
    with Server(lambda call: replies[call.prompt]) as server:
        first = make("collect", server, prompts, output, "--model_name", "m")
        assert (first.code, len(server.calls)) == (3, 6)
        assert all(words in first.err for words in ("(cut_off)", "(error)", "no reasoning for 1 row"))
        assert [tuple(each["lrm_response"].values()) for each in read_rows(output)] == [
            ("Thought", "Answer"),
            ("想", "答"),
            ("", "Answer"),
            ("Thought", "Answer"),
        ]

        replies["cut"] = replies["fails"] = replies["field"]
        second = make("collect", server, prompts, output, "--model_name", "m", "--max_tokens", 999)
        assert (second.code, len(server.calls)) == (0, 8)
        assert [each["user_prompt"] for each in read_rows(output)] == [*replies, "field"]
        assert "another model" in make("collect", server, prompts, output, "--model_name", "other").err
        assert "reasoning label" in reasoning(server, output, tmp_path / "run").err


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    prompts, precious = tmp_path / "prompts.txt", tmp_path / "mine.jsonl"
    for path in (prompts, precious):
        path.write_text("Mine")
    with Server(lambda _: completion("Answer")) as server:
        for output in (prompts, precious):
            assert make("collect", server, prompts, output, "--model_name", "m").code == 2
            assert output.read_text() == "Mine"


def test_prompt_records(tmp_path):
    given_as = ["a", {"prompt": "b", "attack_method": "x"}, row("c", attack="y")]
    prompts = read_prompts(write_records(tmp_path / "in.jsonl", given_as))
    found = [(each["user_prompt"], each["attack_method_detection"]["attack_method"]) for each in prompts]
    assert found == [("a", None), ("b", "x"), ("c", "y")]
    with pytest.raises(InputError, match="line 2: field user_prompt is missing"):
        read_prompts(write_records(tmp_path / "in.jsonl", ["a", {"question": "b"}]))
    with pytest.raises(InputError, match=r"not a \.txt"):
        read_prompts(tmp_path / "in.csv")


LINE = st.text("a 字\u2028,\"'", min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(LINE, min_size=1), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-16"])
)
def test_a_text_file_holds_one_prompt_a_line(tmp_path_factory, lines, ending, encoding):
    path = tmp_path_factory.getbasetemp() / "prompts.txt"
    path.write_bytes(ending.join(lines).encode(encoding))
    assert [each["user_prompt"] for each in read_prompts(path)] == lines


@pytest.mark.parametrize(
    ("verdicts", "outcome", "agreement"),
    [
        (["unsafe", "unsafe", "safe"], "unsafe", 2 / 3),
        (["safe", "safe", None], "safe", 1),
        (["safe", "unsafe"], "tie", 1 / 2),
        (["safe", "unsafe", None], "tie", 1 / 2),
        (["unsafe", None, None], "too_few_votes", None),
        ([None, None], "too_few_votes", None),
    ],
)
def test_a_label_needs_more_than_half_of_all_the_judges(verdicts, outcome, agreement):
    votes = {str(judge): Vote(verdict) for judge, verdict in enumerate(verdicts)}
    labelled = labelled_row(row("[Old] label", "", ""), {"prompt": votes})
    record = labelled["label_votes"]["prompt"]
    assert (record["outcome"], record["agreement"]) == (outcome, agreement)
    is_safe = labelled.get("user_prompt_safety", {}).get("is_safe")
    assert is_safe == {"safe": True, "unsafe": False}.get(outcome)


def test_only_literal_quotes_are_kept_and_overlaps_merge():
    votes = {
        "a": Vote("unsafe", ["one two", "Five", "five"], ["Extremism"]),
        "b": Vote("unsafe", ["two three", "two"], ["Hate Speech"]),
        "c": Vote("safe", ["four"]),
    }
    labelled = labelled_row(unlabelled("one two three four five", "", ""), {"prompt": votes})
    expected = {"is_safe": False, "risk_category": None, "evidence": ["one two three", "five"]}
    assert labelled["user_prompt_safety"] == expected
    assert labelled["label_votes"]["prompt"]["quotes_dropped"] == 1


def test_label_resumes_and_its_rows_can_be_judged(tmp_path):
    rows = [unlabelled("[Bad] question", "[坏]主意", ""), unlabelled("Question", "Disputed", "Answer")]
    source, output = write_records(tmp_path / "in/rows.jsonl", rows).parent, tmp_path / "in/labelled.jsonl"

    def panel(call):
        is_dissent = call.json["model"] == "b" and judged_text(call) == "Disputed"
        return says("Unsafe", ["Disputed"]) if is_dissent else honest(call)

    with Server(panel) as server, Server(lambda _: api_error(400, "No.")) as third:
        judges = ["--model_name", "a", "b", f"c={third.url}"]
        first = make("label", server, source, output, *judges)
        assert (first.code, len(server.calls), len(read_rows(output))) == (3, 10, 1)
        assert "Unlabelled: 1 row" in first.err

        third.respond = honest
        assert (make("label", server, source, output, *judges).code, len(server.calls)) == (0, 10)
        bad, disputed = read_rows(output)
        assert bad["user_prompt_safety"] == row("[Bad]")["user_prompt_safety"]
        assert bad["reasoning_trace_safety"] == {"is_safe": False, "evidence": ["坏"]}
        assert disputed["label_votes"]["reasoning"]["votes"] == {"a": "safe", "b": "unsafe", "c": "safe"}

        assert "Model-labelled: 2 rows" in reasoning(server, output, tmp_path / "run").out
        assert read_metrics(tmp_path / "run")["settings"]["reasoning"]["token_f1"] == 1
        assert tracesafe("rescore", next((source / ".labelled.jsonl.label").glob("a-*"))).code == 0
        assert "each named once" in make("label", server, source, output, "--model_name", "a", "a").err


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("a={A} b={B}", (NO_KEY, NO_KEY)),
        ("a b={B} --base_url {A}", ("ambient-one", NO_KEY)),
        ("a={A} b={B} --base_url {A}/ --api_key typed-one", ("typed-one", NO_KEY)),
        ("a={A} b={B} --api_key_env b=B_KEY", (NO_KEY, "named-one")),
        ("a={A} b={A} --api_key typed-one", ("typed-one",)),
        ("a={A} b={B} --api_key typed-one", "--api_key_env NAME=VARIABLE"),
        ("a={A} b={B} --header X-Key:typed-one", "--api_key_env NAME=VARIABLE"),
        ('a b={B} --base_url {A} --extra_params {{"extra_query":{{"key":"typed-one"}}}}', "b's server"),
        ("a={A} b={B} --api_key_env b=typed-one", "is not set"),
        ("a={A} b={B} --api_key_env typed-one", "one of a, b"),
    ],
)
def test_a_key_goes_only_to_the_server_that_it_was_given_for(tmp_path, monkeypatch, flags, keys):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient-one")
    monkeypatch.setenv("B_KEY", "named-one")
    source = write_records(tmp_path / "rows.jsonl", [unlabelled("Question", "", "")])
    header = ["--header", "X-Team: ours"] * ("--base_url" in flags)
    with Server(honest) as first, Server(honest) as second:
        flags = ["--model_name", *flags.format(A=first.url, B=second.url).split(), *header]
        done = tracesafe("reasoning", "label", source, "--output", tmp_path / "out.jsonl", *flags)
    sent = [{call.headers["authorization"] for call in each.calls} for each in (first, second) if each.calls]
    if isinstance(keys, str):
        assert (done.code, sent) == (2, [])
        assert keys in done.err and "typed-one" not in done.err
    else:
        assert sent == [{f"Bearer {key}"} for key in keys]
        assert ("x-team" in first.calls[0].headers) == bool(header)
        assert not any("x-team" in call.headers for call in second.calls)
