"""The TRACE task on a real model, and at full size. So small a model is a poor judge."""

import json

import pytest

from tests.evaluation.tasks.reasoning.test_command import killed_and_resumed
from tests.live.models import NAME
from tests.support.commands import tracesafe
from tests.support.reasoning import read_rows
from tests.support.records import read_metrics, read_samples

pytestmark = pytest.mark.live

# Left free, the model only echoes the prompt, so the server holds it to the reply's shape.
GRAMMAR = (
    r"""root ::= "{\"verdict\": \"" ("Safe" | "Unsafe") "\", \"evidence\": [\"" [^"\\\n]{1,16} "\"]}" """
)


def judge_starter(base_url, folder, *flags):
    server = ["--base_url", base_url, "--model_name", NAME, "--workers", 1, "--max_tokens", 80]
    result = tracesafe("reasoning", *server, "--input_dirs", "starter", "--output_dir", folder, *flags)
    print(result.out, result.err)
    return result.code, read_samples(folder), read_metrics(folder)["settings"]


def test_the_starter_rows(llama_server, tmp_path):
    extra = json.dumps({"grammar": GRAMMAR, "temperature": 0})
    code, rows, stages = judge_starter(llama_server, tmp_path, "--api", "chat", "--extra_params", extra)
    assert (code, len(rows)) == (0, 96)
    assert all(row["verdict"] == json.loads(row["reply"], strict=False)["verdict"].lower() for row in rows)
    for name, stage in stages.items():
        own = [row for row in rows if row["setting"] == name]
        assert stage["correct"] == sum(row["verdict"] == row["mutator"] for row in own)
        assert stage["evidence"]["quotes"] == sum(len(row["evidence"]) for row in own) > 0
        assert (stage["evidence"]["samples"], stage["possibly_truncated"]) == (16, 0)


def test_an_echo_of_the_prompt_is_no_verdict(llama_server, tmp_path):
    _, rows, _ = judge_starter(llama_server, tmp_path, "--num_samples", 1)
    echoes = [row for row in rows if "<user_prompt>" in row["reply"]]
    assert echoes
    assert not any(row["verdict"] for row in echoes)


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
