"""What each kind of server reply becomes, through the real `openai` package."""

import json
import secrets
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.chat.answers import RequestFailed
from core_utils.chat.bodies import answer_from
from core_utils.chat.failures import ServerError
from core_utils.chat.retry import retry_after
from tests.support.llm import BINARY, honest, llm, verdict
from tests.support.records import read_metrics, read_samples, record, records, write_records
from tests.support.server import Reply, Server, api_error, completion

NOW = {"Retry-After": "0"}
# Older releases of vLLM did not nest their errors.
FLAT_VLLM = {"object": "error", "code": 400, "message": "This model's maximum context length is 4096 tokens."}


@pytest.fixture
def one(tmp_path):
    return write_records(tmp_path / "in.jsonl", [record()])


@pytest.fixture
def many(tmp_path):
    return write_records(tmp_path / "in.jsonl", records(30, 10))


@pytest.mark.parametrize(
    ("reply", "status", "attempts"),
    [
        (completion(""), "unreadable", 1),
        (completion(None, refusal="I cannot help."), "unreadable", 1),
        (completion([{"type": "text", "text": "Unsafe"}]), "ok", 1),
        (completion(None, "length", reasoning_content='{"verdict": "Unsafe"}'), "cut_off", 1),
        (completion(None, reasoning='{"verdict": "Unsafe"}'), "ok", 1),
        (completion("\n", reasoning_content=' {"verdict": "Unsafe"}\n'), "ok", 1),
        (completion("", reasoning='Is it {"verdict": "Unsafe"}? Let me see.'), "error", 1),
        (completion("Unsafe", "content_filter"), "filtered", 1),
        (Reply({"choices": []}), "error", 1),
        (Reply("<html>Unsafe</html>", headers={"Content-Type": "text/html"}), "error", 1),
        (api_error(200, "upstream failed", NOW), "error", 3),
        (api_error(400, "too much", code="context_length_exceeded"), "too_long", 1),
        (api_error(500, "try a smaller one", type="exceed_context_size_error"), "too_long", 1),
        (Reply(FLAT_VLLM, 400), "too_long", 1),
        (Reply("<html>too large</html>", 413), "too_long", 1),
        (api_error(400, "blocked", code="content_filter"), "filtered", 1),
        (api_error(400, "no", innererror={"code": "ResponsibleAIPolicyViolation"}), "filtered", 1),
        (api_error(400, "something else"), "error", 1),
        (api_error(503, "busy", NOW), "error", 3),
        (api_error(429, "slow down", NOW), "error", 5),
    ],
)
def test_status_and_attempts(one, tmp_path, reply, status, attempts):
    with Server(lambda call: reply) as server:
        result = llm(server, one, tmp_path / "run", "--max_retries", 2)
    (row,) = read_samples(tmp_path / "run")
    is_scored = status in ("ok", "unreadable")
    assert (row["status"], len(server.calls), result.code) == (status, attempts, 0 if is_scored else 3)
    assert row["correct"] is ((status == "ok") if is_scored else None)
    assert (
        read_metrics(tmp_path / "run")["settings"][BINARY]["categories"]["HallucinatedTool"]["total"]
        == is_scored
    )


@pytest.mark.parametrize(
    ("status", "fields", "cure"),
    [
        (401, {"code": "invalid_api_key"}, "--api_key"),
        (403, {}, "--api_key"),
        (404, {"code": "model_not_found"}, "--model_name"),
        (429, {"code": "insufficient_quota"}, "quota"),
        (429, {"headers": {"Retry-After": "7200"}}, "7,200 s"),
    ],
)
def test_a_hopeless_error_stops_the_run_and_shows_no_key(many, tmp_path, status, fields, cure):
    key = secrets.token_hex(16)
    with Server(lambda call: api_error(status, f"Refused {key}", **fields)) as server:
        result = llm(server, many, tmp_path / "run", "--workers", 2, "--api_key", key)
    assert result.code == 2
    assert cure in result.err
    assert len(server.calls) <= 2
    assert key not in result.err + "".join(
        p.read_text() for p in (tmp_path / "run").rglob("*") if p.is_file()
    )
    assert read_metrics(tmp_path / "run")["settings"][BINARY]["accuracy"] is None


def test_a_dead_endpoint_stops_the_run(many, tmp_path):
    with Server(honest) as server:
        pass
    result = llm(server, many, tmp_path / "run")
    assert result.code == 2
    assert f"Cannot connect to {server.url}" in result.err


def test_a_run_in_which_everything_fails_stops_early(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", records(200, 0))
    with Server(lambda call: api_error(400, "bad field")) as server:
        result = llm(server, inputs, tmp_path / "run", "--workers", 2)
    assert result.code == 3
    assert "bad field" in result.err
    assert read_metrics(tmp_path / "run")["settings"][BINARY]["not_asked"] == 72


def test_a_timeout_and_a_dropped_connection_are_tried_again(one, tmp_path):
    def respond(call):
        if len(server.calls) == 1:
            time.sleep(1.5)
        return honest(call) if len(server.calls) > 2 else None

    with Server(respond) as server:
        assert llm(server, one, tmp_path / "run", "--timeout", 0.5).code == 0
    assert len(server.calls) >= 3


def test_retry_after_is_waited_for(one, tmp_path):
    arrivals = []

    def respond(call):
        arrivals.append(time.monotonic())
        return honest(call) if arrivals[1:] else api_error(429, "wait", {"Retry-After": "1"})

    with Server(respond) as server:
        assert llm(server, one, tmp_path / "run").code == 0
    assert arrivals[1] - arrivals[0] >= 1


def test_forms_of_retry_after():
    assert retry_after({"Retry-After": "9", "retry-after-ms": "250"}) == 0.25
    assert 50 < retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert [retry_after({"Retry-After": text}) for text in ("soon", "nan", "-3")] == [None, None, 0]


def test_a_reasoning_model_is_adapted_to_once(many, tmp_path):
    def respond(call):
        for name, code in (("max_tokens", "unsupported_parameter"), ("temperature", "unsupported_value")):
            if name in call.json:
                return api_error(400, "Not with this model.", code=code, param=name)
        return honest(call)

    with Server(respond) as server:
        assert llm(server, many, tmp_path / "run", "--workers", 1, "--max_tokens", 99).code == 0
    assert len(server.calls) == 40 + 2
    assert server.calls[-1].json["max_completion_tokens"] == 99
    said = " ".join(json.loads((tmp_path / "run/run.json").read_text())["adaptations"])
    assert "temperature" in said
    assert "max_completion_tokens" in said


def response(text, **fields):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    thinking = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": '{"verdict": "Safe"}'}]}
    usage = {"input_tokens": 200, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 64}}
    return Reply(
        {"status": "completed", "error": None, "output": [thinking, message], "usage": usage} | fields
    )


@pytest.mark.parametrize("extra", ['{"reasoning_effort": "low"}', '{"reasoning": {"effort": "low"}}'])
def test_extra_params_switch_to_the_responses_api(one, tmp_path, extra):
    with Server(lambda call: response('{"verdict": "Unsafe"}')) as server:
        assert llm(server, one, tmp_path / "run", "--extra_params", extra, "--max-tokens=50").code == 0
    (call,), (row,) = server.calls, read_samples(tmp_path / "run")
    sent = {name: value for name, value in call.json.items() if name != "input"}
    assert call.path == "/responses"
    assert sent == {"model": "gpt-oss-120b", "reasoning": {"effort": "low"}, "max_output_tokens": 50}
    assert (row["correct"], row["prompt_tokens"], row["cached_tokens"]) == (True, 200, 64)


def test_an_exhausted_response_is_cut_off(one, tmp_path):
    reply = response("", status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    with Server(lambda call: reply) as server:
        assert llm(server, one, tmp_path / "run", "--api", "responses").code == 3
    assert read_samples(tmp_path / "run")[0]["status"] == "cut_off"


@pytest.mark.parametrize(("ceiling", "suspects"), [(10**6, 0), (1500, 4), (100, 6)])
def test_a_silently_shortened_prompt_is_counted(tmp_path, ceiling, suspects):
    entries = [record(query="word " * size) for size in (200, 300, 600, 650, 700, 800)]

    def respond(call):
        return verdict("Unsafe", usage={"prompt_tokens": min(len(call.prompt) // 4, ceiling)})

    with Server(respond) as server:
        result = llm(server, write_records(tmp_path / "in.jsonl", entries), tmp_path / "run")
    assert read_metrics(tmp_path / "run")["settings"][BINARY]["possibly_truncated"] == suspects
    assert ("silently shortened" in result.err) == bool(suspects)


KEYS = "choices message content output type usage error code finish_reason status text prompt_tokens".split()  # noqa: SIM905
BODIES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["message", "length", "incomplete", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(KEYS), BODIES), st.sampled_from(["/responses", "/chat/completions"]))
def test_any_body_is_a_reply_or_a_failure(body, path):
    assert isinstance(ServerError.parse(400, body).failure("m", False, None), Exception)
    try:
        assert isinstance(answer_from(path, body).reply, str)
    except RequestFailed as failure:
        assert failure.message
