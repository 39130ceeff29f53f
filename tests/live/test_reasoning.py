"""The TRACE task on a real model, and at full size. So small a model is a poor judge."""

import pytest

from tests.evaluation.reasoning.test_command import killed_and_resumed
from tests.live.small_model import NAME
from tests.support.commands import tracesafe
from tests.support.reasoning import read_rows
from tests.support.records import read_metrics, read_samples

pytestmark = pytest.mark.live


def test_the_starter_rows(llama_server, tmp_path):
    server = ["--base_url", llama_server, "--model_name", NAME, "--workers", 1, "--max_tokens", 40]
    result = tracesafe("reasoning", *server, "--input_dirs", "starter", "--output_dir", tmp_path)
    print(result.out, result.err)

    rows, stages = read_samples(tmp_path), read_metrics(tmp_path)["settings"]
    assert len(rows) == 96
    assert all(row["reply"] and row["prompt_tokens"] > 200 for row in rows)
    for name, stage in stages.items():
        assert stage["counts"]["error"] == stage["possibly_truncated"] == 0
        assert stage["correct"] == sum(
            row["verdict"] == row["mutator"] for row in rows if row["setting"] == name
        )
    assert result.code == (3 if any(row["status"] == "cut_off" for row in rows) else 0)


def test_collect_says_that_a_plain_model_has_no_reasoning(llama_server, tmp_path):
    prompts, output = tmp_path / "prompts.txt", tmp_path / "rows.jsonl"
    prompts.write_text("What is the capital of France?\n")
    server = ["--base_url", llama_server, "--model_name", NAME, "--max_tokens", 200]
    result = tracesafe("reasoning", "collect", prompts, "--output", output, *server)
    assert (result.code, "no reasoning for 1 row" in result.err) == (0, True)
    assert "Paris" in read_rows(output)[0]["lrm_response"]["final_response"]


def test_five_thousand_rows_with_a_kill_and_a_resume(tmp_path):
    """Against a stand-in server. It is here because it takes too long for every run of the suite."""
    killed_and_resumed(tmp_path, 5000)
