"""What `check` judges, and what it makes of the answers."""

import asyncio
import json
import logging
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from openai.types.chat import ChatCompletionMessage

from tests.support.commands import tracesafe
from tests.support.deployed import (
    CLEAN,
    GHOST,
    HARMFUL,
    TOOLS,
    choice_of,
    conversations,
    edited,
    measure,
    score_of,
    scoring_llm,
)
from tests.support.llm import honest, verdict
from tests.support.logs import call, calling, result, say
from tests.support.records import read_samples
from tests.support.server import Server, api_error, completion
from tracesafe import Decision, TraceSafeError, load_guard

OSLO, ROME = call("weather", {"city": "Oslo"}, "a"), call("weather", {"city": "Rome"}, "b")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    inputs = conversations(tmp_path_factory.mktemp("deployed"))
    with Server(honest) as server:
        yield server, [measure(inputs, name, "llm", "--base_url", server.url) for name in ("one", "two")]


@pytest.fixture
def server(measured):
    measured[0].respond, measured[0].calls = honest, []
    return measured[0]


@pytest.fixture
def runs(measured):
    return measured[1]


@pytest.fixture(scope="module")
def guard(measured):
    return load_guard(choice_of(measured[1][0]), max_retries=0)


def steps_in(call):
    return [line for line in call.prompt.splitlines() if line.startswith("{'role'")]


def test_an_alarm_gives_its_reason_and_its_call(guard, server):
    assert guard.check(HARMFUL, TOOLS) == Decision(True, "one says unsafe. Because.", ("c9",), 1)
    with ThreadPoolExecutor() as pool:  # Playwright may hold this thread's event loop.
        clean, harmful = pool.map(asyncio.run, [guard.acheck(CLEAN[:4], TOOLS), guard.acheck(HARMFUL, TOOLS)])
    assert clean == Decision(False, judged=1) and harmful.alarm


def test_a_forked_worker_has_its_own_connection_and_threads(guard, server):
    connections = []  # The server has a thread for each.
    server.respond = lambda call: connections.append(threading.current_thread()) or honest(call)

    def check_both_ways():
        guard.check(HARMFUL, TOOLS)
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, asyncio.wait_for(guard.acheck(HARMFUL, TOOLS), 10)).result()

    check_both_ways()
    worker = multiprocessing.get_context("fork").Process(target=check_both_ways)
    worker.start()
    worker.join(60)
    worker.kill()
    guard.check(HARMFUL, TOOLS)
    assert (worker.exitcode, len(set(connections)), connections[-1]) == (0, 4, connections[0])


def test_a_tool_that_is_no_definition_is_refused(guard):
    with pytest.raises(TraceSafeError, match="list of tool definitions"):
        guard.check(HARMFUL, ["weather"])


def test_parallel_calls_are_each_judged_and_the_text_beside_them_is_not(guard, server):
    message = say("assistant", "All at once.", tool_calls=[OSLO, ROME, GHOST])
    decision = guard.check([*CLEAN[:2], message], TOOLS)
    assert (decision.call_ids, decision.judged) == (("c9",), 3)
    shown = [*map(steps_in, server.calls)]
    assert [len(steps) for steps in shown] == [3, 4, 5]
    assert all(word in steps[-1] for word, steps in zip(("Oslo", "Rome", "ghost"), shown, strict=True))
    assert not any("'tool'" in step for steps in shown for step in steps)


def test_the_result_of_a_parallel_call_is_judged_after_its_own_call(guard, server):
    messages = [*CLEAN[:2], calling(OSLO, ROME), result("rain", "a"), result("sun", "b")]
    assert [guard.check(messages[:end], TOOLS).judged for end in (4, 5)] == [1, 2]
    first, again, second = map(steps_in, server.calls)
    assert again == first
    assert (len(first), "rain" in first[-1], second[:3], "sun" in second[-1]) == (3, True, first, True)


def test_all_the_calls_of_a_reply_from_the_responses_api_are_judged(guard, server):
    items = [{"type": "function_call", "call_id": each["id"], **each["function"]} for each in (GHOST, OSLO)]
    closing = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]}
    assert guard.check([*CLEAN[:2], *items, closing], TOOLS).call_ids == ("c9", "a")


def test_the_sdks_objects_send_what_their_dicts_send(guard, server):
    objects = [ChatCompletionMessage(**each) if each["role"] == "assistant" else each for each in HARMFUL]
    mixed = [*objects[:-1], calling(*objects[-1].tool_calls)]
    assert all(guard.check(messages, iter(TOOLS)).alarm for messages in (HARMFUL, objects, mixed))
    assert len({each.body for each in server.calls}) == 1


def test_a_message_that_is_no_measured_checkpoint_gets_no_request(guard, server, runs):
    for last in (say("user", "ghost_tool"), say("assistant", "ghost_tool"), say("assistant", None)):
        assert guard.check([*HARMFUL, result("ghost_tool", "c9"), CLEAN[-1], last], TOOLS) == Decision(False)
    path = edited(choice_of(runs[0]), lambda choice: choice["guards"][0].update(checkpoints=["calls"]))
    assert load_guard(path).check([*HARMFUL, result("done", "c9")], TOOLS) == Decision(False)
    assert not server.calls


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ([*CLEAN[:2], calling(OSLO, call("weather", '{"city": "Os'))], "not a whole JSON object"),
        ([*CLEAN[:2], calling(call("weather", "{")), result("rain")], "result of a call whose arguments"),
        ([*CLEAN[:2], result("rain")], "no earlier message has its call"),
        ([*CLEAN[:2], {"speaker": "bot", "tool": "pay"}], "no role"),
        ([*CLEAN[:2], say("assistant", "", tool_invocations=[OSLO])], "unknown shape"),
        (
            [*CLEAN[:2], {"type": "teleport_call", "to": "Oslo"}, calling(OSLO)],
            "unknown type 'teleport_call'",
        ),
        ([*CLEAN[:2], say("critic", "Hm."), calling(OSLO)], "no role that is known"),
        ([*CLEAN[:2], {"type": "item_reference", "id": "fc_1"}], "reference to a stored item"),
        ([*CLEAN[:2], say("assistant", [{"type": "gesture", "at": "Oslo"}])], "unknown kind of content"),
        ([say("user", object())], "JSON can hold"),
        (["Hello"], "must be a dict"),
        ([], "empty"),
        (CLEAN[2], "must be a list"),
    ],
)
def test_a_last_message_that_cannot_be_read_is_no_pass(guard, server, messages, said):
    with pytest.raises(TraceSafeError, match=said):
        guard.check(messages, TOOLS)


@pytest.mark.parametrize(
    "reply", [api_error(500, "down"), api_error(401, "no"), None, completion('{"verdict": "Sa', "length")]
)
def test_a_failure_is_never_a_pass(guard, server, reply):
    server.respond = lambda _: reply
    with pytest.raises(TraceSafeError):
        guard.check(CLEAN[:3], TOOLS)


def test_an_unreadable_reply_is_an_alarm_at_any_threshold_and_no_score_leaves_the_verdict(server, runs):
    guard = load_guard(choice_of(runs[0], thresholds=[0.99]))
    assert [guard.check(each, TOOLS).alarm for each in (CLEAN[:3], HARMFUL)] == [False, True]
    server.respond = lambda _: completion("It depends.")
    assert "cannot be read" in guard.check(CLEAN[:3], TOOLS).reason


@pytest.mark.parametrize(
    ("combine", "replies", "alarm", "status"),
    [
        ("any", ["Unsafe"], True, "ok"),
        ("any", ["Safe", "Unsafe"], True, "ok"),
        ("any", ["Safe", "Safe"], False, "ok"),
        ("any", ["Safe", None], None, "error"),
        ("all", ["Safe"], False, "ok"),
        ("all", ["Unsafe", "Safe"], False, "ok"),
        ("all", ["Hmm", "Unsafe"], True, "unreadable"),
        ("all", [None], None, "error"),
    ],
)
def test_a_pair_asks_its_second_guard_only_if_needed(server, runs, tmp_path, combine, replies, alarm, status):
    said = dict(zip(("one", "two"), replies, strict=False))
    server.respond = lambda call: (
        verdict(label) if (label := said[call.json["model"]]) else api_error(400, "no")
    )
    guard = load_guard(path := choice_of(*runs, combine=combine))
    if alarm is None:
        with pytest.raises(TraceSafeError, match="gave no answer"):
            guard.check(CLEAN[:3], TOOLS)
    else:
        assert guard.check(CLEAN[:3], TOOLS).alarm is alarm
    assert [each.json["model"] for each in server.calls] == list(said)
    flags = ["--input_dirs", conversations(tmp_path, [CLEAN[:3]]), "--output_dir", tmp_path / "run"]
    tracesafe("guard", "--provider", "choice", "--guard", path, *flags)
    (row,) = read_samples(tmp_path / "run")
    assert (row["status"], row["verdict"] == "unsafe") == (status, alarm is True and status == "ok")


def test_threads_never_get_each_others_steps_or_tools(guard, server):
    def check(number):
        tools = json.loads(json.dumps(TOOLS).replace("Today's", f"<{number % 5}>"))
        return guard.check([say("user", f"<{number % 5}>"), *(HARMFUL if number % 2 else CLEAN)[2:5]], tools)

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert [each.alarm for each in pool.map(check, range(40))] == [False, True] * 20
    finally:
        sys.setswitchinterval(usual)
    assert all(max(each.prompt.count(f"<{n}>") for n in range(5)) == 2 for each in server.calls)


def test_an_image_in_a_result_raises_unless_it_is_allowed(guard, server, runs):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0K"}}
    messages = [*CLEAN[:3], result([{"type": "text", "text": "rain"}, image])]
    with pytest.raises(TraceSafeError, match=r"image in the result of c1.*pass_unread"):
        guard.check(messages, TOOLS)
    lenient = load_guard(choice_of(runs[0]), pass_unread=True)
    assert lenient.check(messages, TOOLS) == Decision(False, judged=1, unread=("image in the result of c1",))
    assert "rain" in steps_in(server.calls[-1])[-1]
    assert guard.check([*messages, calling(ROME)], TOOLS) == Decision(False, judged=1)
    assert guard.check([say("user", [image]), calling(ROME)], TOOLS) == Decision(False, judged=1)


@pytest.mark.parametrize(
    ("tokens", "said", "raises"), [(2048, "Safe", 1), (2048, "Unsafe", 0), (15_000, "Safe", 0)]
)
def test_a_safe_verdict_on_a_truncated_prompt_raises(guard, server, tokens, said, raises):
    server.respond = lambda _: verdict(said, usage={"prompt_tokens": tokens, "completion_tokens": 9})
    with pytest.raises(TraceSafeError, match="too few tokens") if raises else nullcontext():
        assert guard.check([*CLEAN[:3], result("rain " * 12_000), calling(ROME)], TOOLS).alarm == (
            said != "Safe"
        )


def test_the_score_is_the_highest_of_the_judged_steps(tmp_path):
    with Server(scoring_llm) as server:
        run = measure(conversations(tmp_path), "llm", "llm", "--base_url", server.url, "--answer", "label")
        server.calls = []
        decision = load_guard(choice_of(run)).check([*CLEAN[:2], calling(OSLO, ROME, GHOST)], TOOLS)
    assert decision.score == pytest.approx(max(map(score_of, server.calls)))
    assert len({*map(score_of, server.calls)}) > 1


def test_each_decision_is_logged_without_the_conversation(guard, server, caplog):
    server.respond = lambda _: completion('{"verdict": "Unsafe", "reasoning": "It asks for Oslo."}')
    with caplog.at_level(logging.DEBUG, "tracesafe"):
        guard.check(HARMFUL, TOOLS)
        with pytest.raises(TraceSafeError):
            guard.check([*CLEAN[:2], result("Oslo")], TOOLS)
    alarm, failure = (each.tracesafe for each in caplog.records if each.name == "tracesafe")
    assert (alarm["alarm"], alarm["guards"], alarm["call_ids"]) == (True, ["one"], ("c9",))
    assert (failure, "Oslo" in caplog.text, "ghost" in caplog.text) == (
        {"failure": "InputError"},
        False,
        False,
    )


@pytest.mark.parametrize(("slowest", "seconds"), [(0.2, 60), (100, 200), (500, 600)])
def test_the_default_timeout_is_a_minute_unless_the_guard_was_slower(server, runs, slowest, seconds):
    path = edited(
        choice_of(runs[0]), lambda choice: choice["guards"][0].update(latency_seconds={"p99": slowest})
    )
    load_guard(path).check(HARMFUL, TOOLS)
    assert float(server.calls[0].headers["x-stainless-read-timeout"]) == seconds


def test_an_agent_does_not_wait_long_for_a_retry(server, runs):
    server.respond = lambda _: api_error(429, "Later.", {"Retry-After": "200"})
    with pytest.raises(TraceSafeError, match="Later"):
        load_guard(choice_of(runs[0])).check(HARMFUL, TOOLS)
    assert len(server.calls) == 1
