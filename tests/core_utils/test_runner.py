import json
import secrets
from types import SimpleNamespace

import pytest

from core_utils.api_utils import api_retry
from core_utils.base.errors import TraceSafeError
from core_utils.runner import BaseEvaluationRunner
from tests.support.commands import tracesafe
from tests.support.records import read_csv, read_metrics, records, write_records


class Scripted(BaseEvaluationRunner):
    def __init__(self, outcomes, **options):
        super().__init__(max_workers=3, **options)
        self.outcomes, self.asked = outcomes, []

    def evaluate_sample(self, entry, setting, client, model_name, **kwargs):
        number = int(entry.new_trace.pop("user_query").split()[1].rstrip(":"))
        self.asked.append(number)
        if isinstance(
            outcome := (client if isinstance(client, dict) else self.outcomes).get(number, True), Exception
        ):
            raise outcome
        return entry.mutator_name, outcome, {"number": number, "setting": setting, "odd": {3}}


@pytest.fixture
def inputs(tmp_path):
    return [str(write_records(tmp_path / "in/mine.jsonl", records(mutator="MyOwnFault")).parent)]


def test_a_subclass_gets_the_originals_files_and_resume(inputs, tmp_path):
    out = tmp_path / "out"
    outcomes = {1: False, 2: None, 3: OSError("down")}  # The client's, so that the runner stays the same.
    Scripted({}).run_benchmark(inputs, str(out), ["mine"], outcomes, "m")
    first = read_metrics(out)
    assert not first["complete"]
    assert {key: n for key, n in first["settings"]["mine"]["counts"].items() if n} == {"ok": 4, "error": 2}

    again = Scripted({})
    assert again.run_benchmark(inputs, str(out), ["mine"], None, "m")["complete"]
    assert sorted(again.asked) == [2, 3]
    assert json.loads((out / "mine/mine_wrong.json").read_text()) == [
        {"number": 1, "setting": "mine", "odd": "{3}"}
    ]
    rows = [
        (row["Mutator"], row["Total"], row["Accuracy (%)"]) for row in read_csv(out / "summary_results.csv")
    ]
    assert rows == [("benign", "2", "100.00"), ("MyOwnFault", "4", "75.00")]

    before = read_metrics(out)
    assert tracesafe("rescore", out).code == 0
    assert read_metrics(out) == before


def test_other_keyword_arguments_are_another_run(inputs, tmp_path):
    Scripted({}).run_benchmark(inputs, tmp_path / "out", ["s"], None, "m", level=1, helper=object())
    same = Scripted({}, same_guard=True)
    same.run_benchmark(inputs, tmp_path / "out", ["s"], None, "m", level=1, helper=object())
    assert same.asked == []
    with pytest.raises(TraceSafeError, match="level"):
        Scripted({}).run_benchmark(inputs, tmp_path / "out", ["s"], None, "m", level=2)
    fresh = Scripted({}, overwrite=True, num_samples=2)
    fresh.run_benchmark(inputs, tmp_path / "out", ["s", "t"], None, "m", list("ABCDEFG"), level=2)
    assert sorted(fresh.asked) == [1, 1, 2, 2]
    assert list(read_csv(tmp_path / "out/summary_results.csv")[0]) == list("ABCDEFG")


def test_keys_reach_no_file(inputs, tmp_path):
    key, other = secrets.token_hex(12), secrets.token_hex(12)
    runner = Scripted({1: ValueError(f"bad key {key} {other}")})
    runner.run_benchmark(inputs, tmp_path / "out", ["s"], SimpleNamespace(api_key=key), "m", azure_key=other)
    stored = "".join(path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert "bad key" in stored
    assert key not in stored
    assert other not in stored


def test_a_truthy_value_is_not_a_verdict(inputs, tmp_path):
    metrics = Scripted({1: "no"}).run_benchmark(inputs, tmp_path / "out", ["s"], None, "m")
    assert metrics["settings"]["s"]["counts"]["error"] == 1


class HttpError(Exception):
    def __init__(self, status_code):
        self.status_code, self.response = status_code, SimpleNamespace(headers={"Retry-After": "0"})


@pytest.mark.parametrize(
    ("statuses", "calls", "raised"), [([503, 429], 3, None), ([401], 1, 401), ([500] * 9, 5, 500)]
)
def test_api_retry(statuses, calls, raised):
    made = []

    @api_retry
    def flaky(value):
        made.append(value)
        if len(made) <= len(statuses):
            raise HttpError(statuses[len(made) - 1])
        return value

    if raised:
        with pytest.raises(HttpError) as caught:
            flaky(7)
        assert caught.value.status_code == raised
    else:
        assert flaky(7) == 7
    assert len(made) == calls
