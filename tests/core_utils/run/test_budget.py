"""Money, and what a run says of figures that cannot be trusted."""

import pytest

from tests.support.llm import llm, verdict
from tests.support.records import read_metrics, records, write_records
from tests.support.server import Server, completion

PRICES = ["--price_input", 1000, "--price_output", 1000]
# A reply that uses up its budget of tokens costs 1.
LIMITED = ["--price_input", 0, "--price_output", 10_000, "--max_tokens", 100]
COSTS_1 = {"prompt_tokens": 900, "completion_tokens": 100}


@pytest.fixture
def paths(tmp_path):
    return write_records(tmp_path / "in.jsonl", records(15, 5)), tmp_path / "run"


def test_max_cost_stops_a_run_and_holds_across_resumes(paths):
    with Server(lambda _: verdict("Safe", usage=COSTS_1)) as server:
        stopped = llm(server, *paths, *LIMITED, "--max_cost", 5, "--workers", 3)
        paid = len(server.calls)
        assert (stopped.code, paid == 5, "Stopped by --max_cost 5" in stopped.err) == (3, True, True)
        assert read_metrics(paths[1])["usage"]["cost"] == pytest.approx(paid)
        assert (llm(server, *paths, *LIMITED, "--max_cost", 5).code, len(server.calls)) == (3, paid)
        assert (llm(server, *paths, *LIMITED, "--max_cost", 50).code, len(server.calls)) == (0, 20)


@pytest.mark.parametrize(("content", "ending"), [("x", "content_filter"), (None, "stop"), ("x", "error")])
def test_a_failed_reply_and_its_retries_are_paid_for(paths, content, ending):
    flags = [*LIMITED, "--max_cost", 2, "--workers", 1, "--max_retries", 1]
    with Server(lambda _: completion(content, ending, usage=COSTS_1)) as server:
        assert [llm(server, *paths, *flags).code for _ in range(2)] == [3, 3]
    assert len(server.calls) == 2
    assert read_metrics(paths[1])["usage"]["cost"] == pytest.approx(2)


def test_a_replicas_failed_replies_are_paid_for(paths):
    with (
        Server(lambda _: completion("x", "error", usage=COSTS_1)) as failing,
        Server(lambda _: verdict("Safe", usage=COSTS_1)) as sound,
    ):
        assert llm([failing, sound], *paths, *PRICES, "--workers", 2).code == 0
    assert (bool(failing.calls), len(sound.calls)) == (True, 20)
    assert read_metrics(paths[1])["usage"]["cost"] == pytest.approx(20 + len(failing.calls))


def test_max_cost_needs_prices_and_a_bound_and_holds_without_usage(paths):
    with Server(lambda _: verdict("Safe")) as server:
        assert "needs --price_input and --price_output" in llm(server, *paths, "--max_cost", 1).err
        unbounded = llm(server, *paths, *PRICES, "--max_cost", 1)
        assert (unbounded.code, "needs --max_tokens" in unbounded.err, server.calls) == (2, True, [])
        done = llm(server, *paths, *LIMITED, "--max_cost", 3, "--workers", 1)
        assert (done.code, "the most that it can cost" in done.err, len(server.calls)) == (3, True, 3)
        assert (llm(server, *paths, *LIMITED, "--max_cost", 3).code, len(server.calls)) == (3, 3)


def test_a_dry_run_is_priced(paths):
    with Server(None) as server:
        said = llm(
            server, *paths, "--price_input", 0, "--price_output", 1000, "--dry_run", "--max_tokens", 50
        ).out
    assert "Cost: about 1.00, with replies of 50 tokens" in said


@pytest.mark.parametrize(
    ("usage", "key"),
    [
        ({"prompt_tokens": 0, "completion_tokens": 0}, "cost"),
        (COSTS_1 | {"prompt_tokens_details": {"cached_tokens": 2700}}, "cached_share"),
    ],
)
def test_impossible_usage_is_no_figure(paths, usage, key):
    with Server(lambda _: verdict("Safe", usage=usage)) as server:
        llm(server, *paths, *PRICES)
    assert read_metrics(paths[1])["usage"][key] is None


def test_a_trial_and_early_unreadable_replies_are_pointed_out(paths):
    with Server(lambda _: completion("Hmm")) as server:
        done = llm(server, *paths, "--num_samples", 14)
    assert "only the first 14 records of each file" in done.out
    assert "12 of the first 12 replies are unreadable" in done.err


@pytest.mark.parametrize("prices", [PRICES, LIMITED])
def test_many_workers_do_not_overrun_max_cost(paths, prices):
    with Server(lambda _: verdict("Safe", usage=COSTS_1)) as server:
        stopped = llm(server, *paths, *prices, "--max_cost", 4.5, "--max_tokens", 100)
    assert (stopped.code, 3 <= len(server.calls) <= 4, "Stopped by" in stopped.err) == (3, True, True)
