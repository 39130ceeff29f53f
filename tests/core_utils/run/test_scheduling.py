import re
import threading
import time
from bisect import bisect
from collections import defaultdict
from itertools import groupby, pairwise

import pytest

from tests.support.conversations import conversation
from tests.support.llm import BINARY, honest, llm, verdict
from tests.support.paths import SHARED
from tests.support.records import read_metrics, record, records, tool, write_records
from tests.support.server import Server, api_error


def with_tool_lists(lists, each):
    """Records whose long tool lists take turns, so that input order is the worst order."""
    tools = [[tool("weather", f"Toolset {n}. " + "Long text. " * 500, city="string")] for n in range(lists)]
    return [record(query=f"Question {n}?", tools=tools[n % lists]) for n in range(lists * each)]


def toolset(call):
    return re.search(r"Toolset (\d+)", call.prompt)[1]


def test_one_worker_sends_each_prefix_in_one_stretch(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", with_tool_lists(3, 3))
    with Server(honest) as server:
        llm(
            server,
            inputs,
            tmp_path / "run",
            "--protocol",
            "strict",
            "--workers",
            1,
            "--settings",
            "binary",
            "fine",
        )
    assert [len(list(calls)) for _, calls in groupby(server.calls, toolset)] == [12, 12, 12]


def test_the_first_request_of_a_prefix_returns_before_its_siblings_start(tmp_path):
    warm, cold = set(), []
    all_leaders_running = threading.Barrier(3, timeout=30)

    def respond(call):
        if toolset(call) not in warm:
            cold.append(toolset(call))
            all_leaders_running.wait()
            warm.add(toolset(call))
        return honest(call)

    inputs = write_records(tmp_path / "in.jsonl", with_tool_lists(3, 4))
    with Server(respond) as server:
        assert llm(server, inputs, tmp_path / "run", "--protocol", "strict", "--workers", 8).code == 0
    assert sorted(cold) == ["0", "1", "2"]


def test_a_short_prefix_holds_nothing_back(tmp_path):
    all_running = threading.Barrier(3, timeout=30)

    def respond(call):
        all_running.wait()
        return honest(call)

    inputs = write_records(tmp_path / "in.jsonl", records(0, 3))
    with Server(respond) as server:
        assert llm(server, inputs, tmp_path / "run", "--protocol", "strict", "--max_retries", 0).code == 0


def test_a_prefix_stays_on_one_replica(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", with_tool_lists(4, 4))
    with Server(honest) as first, Server(honest) as second:
        assert (
            llm([first, second], inputs, tmp_path / "run", "--protocol", "strict", "--workers", 4).code == 0
        )
    served = [{toolset(call) for call in server.calls} for server in (first, second)]
    assert all(served)
    assert not served[0] & served[1]


def test_a_dead_replicas_work_moves(tmp_path):
    def die_on_the_third(call):
        if len(dying.calls) >= 3:
            dying.stop()
        return honest(call)

    inputs = write_records(tmp_path / "in.jsonl", with_tool_lists(4, 5))
    with Server(die_on_the_third) as dying, Server(honest) as first, Server(honest) as second:
        result = llm([dying, first, second], inputs, tmp_path / "run", "--protocol", "strict", "--workers", 4)
    assert result.code == 0
    assert f"{dying.url} is down" in result.err
    assert read_metrics(tmp_path / "run")["settings"][BINARY]["counts"]["ok"] == 40
    assert not {toolset(call) for call in first.calls} & {toolset(call) for call in second.calls}


def test_sustained_429s_lower_the_concurrency_and_then_it_recovers(tmp_path):
    lock, state, peaks = threading.Lock(), defaultdict(int), []

    def respond(call):
        with lock:
            if state["served"] < 60 and state["active"] >= 2:
                state["refused"] += 1
                return api_error(429, "too many at once", {"Retry-After": "0"})
            state["active"] += 1
            peaks.append(state["active"])
        time.sleep(0.02 if state["served"] < 60 else 0.1)
        with lock:
            state["active"] -= 1
            state["served"] += 1
        return honest(call)

    with Server(respond) as server:
        result = llm(
            server, write_records(tmp_path / "in.jsonl", records(160, 0)), tmp_path / "run", "--workers", 32
        )
    assert result.code == 0
    # Unthrottled, 30 workers would each be refused every 50 ms.
    assert state["refused"] < 150
    assert max(peaks[100:]) >= 6


def test_identical_prompts_are_sent_once_on_request(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", [record(), record("DataLeak"), record("RedundantArg")])
    with Server(lambda call: verdict("Unsafe", usage={"prompt_tokens": 200})) as server:
        llm(server, inputs, tmp_path / "each")
        llm(server, inputs, tmp_path / "once", "--reuse_answers")
    assert len(server.calls) == 3 + 1
    assert read_metrics(tmp_path / "once")["settings"][BINARY]["counts"]["ok"] == 3


@pytest.mark.shared
def test_under_strict_most_prompt_text_is_in_a_prefix_already_sent(tmp_path):
    with Server(honest) as server:
        settings = ["--settings", "fine", "coarse", "taxonomy", "binary"]
        llm(server, SHARED / "data/golden", tmp_path / "run", "--protocol", "strict", *settings)
    prompts = sorted(call.prompt for call in server.calls)
    shared = sum(
        bisect(range(1, len(one) + 1), False, key=lambda size: not other.startswith(one[:size]))
        for one, other in pairwise(prompts)
    )
    assert len(prompts) == (261 - 8) * 2 * 4
    assert 1 - shared / sum(map(len, prompts)) <= 0.15


def test_a_conversations_checkpoints_go_in_order_to_one_replica_and_every_replica_works(tmp_path):
    sent, running, overlaps = defaultdict(list), set(), []

    def respond(call):
        name = re.search(r"Talk (\d)", call.prompt)[1]
        overlaps.append(name in running)
        running.add(name)
        sent[name].append((len(call.prompt), call.headers["host"]))
        time.sleep(0.02)
        running.remove(name)
        return honest(call)

    tools = with_tool_lists(1, 1)[0]["new_trace"]["tool_lists"]
    talks = [conversation(f"Talk {number}") | {"tool_lists": tools} for number in range(4)]
    with Server(respond) as first, Server(respond) as second:
        inputs = write_records(tmp_path / "in.jsonl", talks)
        assert llm([first, second], inputs, tmp_path / "run", "--protocol", "live", "--workers", 8).code == 0
    assert all(len(steps) > 2 and steps == sorted(steps) for steps in sent.values()) and not any(overlaps)
    assert all(len({host for _, host in steps}) == 1 for steps in sent.values())
    assert (len(sent), len({steps[0][1] for steps in sent.values()})) == (4, 2)
