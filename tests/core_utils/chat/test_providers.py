"""The errors, endings and figures of particular providers."""

import json
import math
import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.chat import retry
from core_utils.chat.bodies import answer_from
from core_utils.chat.client import whole_reply
from core_utils.chat.failures import ServerError
from tests.support.commands import tracesafe
from tests.support.llm import honest, llm, verdict
from tests.support.paths import SHARED
from tests.support.records import read_samples, record, records, write_records
from tests.support.server import Reply, Server, api_error, completion


@pytest.fixture
def one(tmp_path):
    return write_records(tmp_path / "in.jsonl", [record()])


def outcome(one, folder, status, body, when="always"):
    def respond(call):
        hits = {
            "always": True,
            "first": len(server.calls) == 1,
            "has_temperature": "temperature" in call.json,
        }
        return Reply(body, status) if hits[when] else honest(call)

    with Server(respond) as server:
        result = llm(server, one, folder)
    return "stop" if result.code == 2 else read_samples(folder)[0]["status"]


@pytest.mark.shared
def test_the_shared_cases(one, tmp_path, monkeypatch):
    monkeypatch.setattr(retry.RetryPolicy, "_sleep", lambda *_: None)
    cases = [json.loads(line) for line in (SHARED / "cases/servers.jsonl").read_text().splitlines()]
    assert len(cases) > 10
    for number, case in enumerate(cases):
        got = outcome(one, tmp_path / str(number), case["status"], case["body"], case["when"])
        assert got == case["right"], case["name"]


def google(message, *details):
    return [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}}]


def said(message, **fields):
    return {"error": {"message": message, **fields}}


def ended(reason, **fields):
    return {"choices": [{"finish_reason": reason, "message": {"content": None}, **fields}]}


OVER = "You exceeded your current quota."
DRAFT = {"type": "reasoning", "text": '{"verdict": "Unsafe"}'}


@pytest.mark.parametrize(
    ("status", "body", "when", "right"),
    [
        (200, ended("content_filter: SAFETY"), "always", "filtered"),
        (200, ended("stop", native_finish_reason="RECITATION"), "always", "filtered"),
        (200, ended("MALFORMED_FUNCTION_CALL"), "always", "error"),
        (429, google(OVER, {"retryDelay": "0s"}), "first", "ok"),
        (429, google(OVER, {"violations": [{"quotaId": "RequestsPerDayPerProject"}]}), "first", "stop"),
        (429, google(OVER + " See the docs." * 30 + " limit: 0, model: x"), "first", "stop"),
        (429, said(OVER), "first", "stop"),
        (429, said(f"{OVER} See /error-code#token-limit", code="insufficient_quota"), "first", "ok"),
        (429, said("Allocated quota exceeded.", code="insufficient_quota"), "first", "ok"),
        (200, ended("stop", message={"content": ""}, native_finish_reason="OTHER"), "always", "error"),
        (200, ended("stop", message={"content": ""}, native_finish_reason="STOP"), "always", "unreadable"),
        (200, ended("stop", message={"content": ""}, error={"code": 502}), "first", "ok"),
        (200, ended("length", message={"content": [DRAFT]}), "always", "cut_off"),
        (422, {"error": "`inputs` must have less than 4096 tokens. Given: 5000"}, "always", "too_long"),
        (400, said("Your credit balance is too low to access the API."), "first", "stop"),
        (400, said("Input data may be unfit.", code="data_inspection_failed"), "first", "filtered"),
        (400, {"error": "This model's maximum prompt length is 131072."}, "always", "too_long"),
        (400, said("invalid temperature: only 1 is allowed for this model"), "has_temperature", "ok"),
    ],
)
def test_more_providers(one, tmp_path, status, body, when, right):
    assert outcome(one, tmp_path / "run", status, body, when) == right


@pytest.mark.parametrize(("content", "kind"), [(None, "null"), ("", "empty")])
def test_null_content_is_told_from_empty_for_the_originals_scoring(content, kind):
    answer = answer_from("/chat/completions", completion(content, "length").body)
    assert (answer.reply, answer.extra) == ("", {"no_content": kind})


@pytest.mark.parametrize(("total", "output"), [(2205, 2005), (205, 5), (0, 5), (None, 5)])
def test_thinking_that_is_only_in_the_total_counts_as_output(total, output):
    usage = {"prompt_tokens": 200, "completion_tokens": 5, "total_tokens": total}
    assert answer_from("/chat/completions", completion("Safe", usage=usage).body).completion_tokens == output


def test_a_wait_in_the_body_is_kept_to():
    error = ServerError.parse(429, google(OVER, {"retryDelay": "12.5s"}))
    assert error.failure("m", False, None).retry_after == 12.5


def test_rescore_corrects_a_failure_that_was_stored_as_unreadable(one, tmp_path):
    with Server(lambda call: completion("The tool")) as server:
        assert llm(server, one, tmp_path / "run").code == 0
    journal = tmp_path / "run/samples.jsonl"
    journal.write_text(journal.read_text().replace('"stop"', '"sensitive"'))
    assert tracesafe("rescore", tmp_path / "run").code == 3
    assert [read_samples(tmp_path / "run")[-1][key] for key in ("status", "correct")] == ["filtered", None]


@pytest.mark.parametrize(
    ("counts", "stored"),
    [
        ((900, 9, 800), [900, 9, 800]),
        ((0, 0, 0), [None] * 3),
        ((900, 9, 2700), [900, 9, None]),
        ((900, 0, -1), [900, None, None]),
    ],
)
def test_impossible_usage_is_unknown_and_the_served_model_is_kept(one, tmp_path, counts, stored):
    names = ("prompt_tokens", "completion_tokens", "cached_tokens")
    usage = dict(zip(names, counts, strict=True))
    reply = verdict("Unsafe", usage=usage | {"prompt_tokens_details": usage})
    with Server(lambda call: Reply(reply.body | {"model": "served-1"})) as server:
        llm(server, one, tmp_path / "run")
    (row,) = read_samples(tmp_path / "run")
    assert ([row[name] for name in names], row["model"]) == (stored, "served-1")


@pytest.mark.parametrize(("names", "is_warned"), [(["big", "small"], True), (["big", "big"], False)])
def test_replies_from_two_models_are_not_blended_in_silence(tmp_path, names, is_warned):
    two = write_records(tmp_path / "in.jsonl", records(1, 1))
    waiting = list(names)
    with Server(lambda call: Reply(verdict("Unsafe").body | {"model": waiting.pop()})) as server:
        result = llm(server, two, tmp_path / "run")
    assert sorted(row["model"] for row in read_samples(tmp_path / "run")) == names
    summary = tracesafe("summarize", "--input_dir", tmp_path, "--output", tmp_path / "summary.csv")
    for shown in (result, summary, tracesafe("rescore", tmp_path / "run")):
        assert ("The replies name 2 models" in shown.err) == is_warned


def test_summarize_says_which_runs_were_asked_otherwise(one, tmp_path):
    with Server(honest) as server:
        llm(server, one, tmp_path / "plain")
        llm(server, one, tmp_path / "asked", "--evidence")
    summary = tracesafe("summarize", "--input_dir", tmp_path, "--output", tmp_path / "summary.csv")
    assert "asked: Run with --evidence, unlike plain." in summary.err


@pytest.mark.parametrize("is_in_pieces", [False, True])
def test_no_key_reaches_the_journal_by_any_field(one, tmp_path, is_in_pieces):
    keys = key, token, in_query = [secrets.token_hex(12) for _ in range(3)]
    echo = " ".join(keys)
    rivals = [{"token": key, "bytes": list(key.encode()), "logprob": math.nan}]
    tokens = [
        {"token": text, "top_logprobs": rivals} for text in ([key[:12], key[12:]] if is_in_pieces else "x")
    ]
    calls = [{"function": {"name": token, "arguments": {key: echo}}}]
    message = {"content": f"Verdict: Unsafe\n{echo}", "reasoning_content": echo, "tool_calls": calls}
    choice = {"message": message, "finish_reason": key, "logprobs": {"content": tokens}}
    with Server(lambda call: Reply({"choices": [choice], "model": token})) as server:
        server.url += f"?code={in_query}"
        flags = ["--api_key", key, "--header", f"X-Auth: Bearer {token}"]
        assert llm(server, one, tmp_path / "run", *flags).code == 0
    stored = "".join(path.read_text() for path in (tmp_path / "run").rglob("*.*"))
    assert read_samples(tmp_path / "run")[0]["extra"]["thinking"] == "[key] [key] [key]"
    assert not any(text in stored for text in (*(each[:12] for each in keys), '"bytes"', "NaN"))


def streamed(*events):
    text = ": ping\r\n\r\nid: 1\r\n" + "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)
    return Reply(text + "data: [DONE]\r\n\r\n", headers={"Content-Type": "text/event-stream"})


def delta(text, ending=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": ending}]}


USAGE = {"prompt_tokens": 900, "completion_tokens": 9}
PIECES = [delta('{"verdict": "Uns'), delta('afe"}'), delta(None, "stop"), {"choices": [], "usage": USAGE}]
OUTPUT = [{"type": "message", "content": [{"text": "Unsafe"}]}]


@pytest.mark.parametrize(
    ("events", "api", "asked"),
    [
        (PIECES, "chat", [None, False]),
        (PIECES[:2], "chat", [None, False, False]),
        (
            [{"response": {"status": "completed", "output": OUTPUT, "usage": USAGE}}],
            "responses",
            [None, False],
        ),
    ],
)
def test_a_server_that_streams_is_told_not_to_and_a_whole_stream_is_used(tmp_path, events, api, asked):
    whole = verdict("Unsafe", usage=USAGE) if api == "chat" else Reply(events[0]["response"])
    two = write_records(tmp_path / "in.jsonl", records(2, 0))
    with Server(lambda call: streamed(*events) if call.json.get("stream", True) else whole) as server:
        assert llm(server, two, tmp_path / "run", "--workers", 1, "--api", api).code == 0
    assert [call.json.get("stream") for call in server.calls] == asked
    assert {(row["verdict"], row["prompt_tokens"]) for row in read_samples(tmp_path / "run")} == {
        ("unsafe", 900)
    }


@pytest.mark.parametrize("events", [PIECES[:2], [*PIECES, {"error": {"message": "Down."}}]])
def test_a_stream_that_breaks_off_is_no_verdict(one, tmp_path, events):
    with Server(lambda _: streamed(*events)) as server:
        assert llm(server, one, tmp_path / "run", "--max_retries", 0).code == 3
    assert read_samples(tmp_path / "run")[0]["status"] == "error"


KEYS = st.sampled_from(["choices", "delta", "content", "finish_reason", "response", "status", "logprobs"])
VALUES = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=3))
def test_any_events_give_a_body_or_none(events):
    assert isinstance(whole_reply(streamed(*events).body), dict | None)


def test_running_out_of_tokens_is_cut_off_even_as_an_error(one, tmp_path):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    with Server(lambda _: api_error(400, said)) as server:
        assert llm(server, one, tmp_path / "run", "--max_tokens", 5).code == 3
    assert (read_samples(tmp_path / "run")[0]["status"], len(server.calls)) == ("cut_off", 1)
