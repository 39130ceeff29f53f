"""Every kind of request that we make, checked by vLLM's own front end. It needs no GPU and no weights."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import httpx2
import pytest

from core_utils.config import cache_dir
from tests.core_utils.chat.test_vllm import RECORDED
from tests.live.models import downloaded, started
from tests.support.commands import tracesafe
from tests.support.records import read_samples, record, records, write_records
from tests.support.server import Reply, Server
from tracesafe.evaluation.judges.guards.models import FAMILIES

pytestmark = pytest.mark.live

VERSION = "0.36.0"
SAFE = '{"verdict": "Safe"}'
CHOICE = {"message": {"role": "assistant", "content": SAFE}, "text": SAFE, "finish_reason": "stop"}
OUTPUT = [{"type": "message", "content": [{"type": "output_text", "text": SAFE}]}]


def front_end():
    path = Path(os.environ.get("VLLM_RS") or cache_dir() / f"vllm-rs-{VERSION}")
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            download = ["pip", "download", "--no-deps", "--only-binary=:all:", "-d", folder]
            subprocess.run([sys.executable, "-m", *download, f"vllm=={VERSION}"], check=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(zipfile.ZipFile(next(Path(folder).glob("*.whl"))).read("vllm/vllm-rs"))
        path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def renderer():
    flags = ["--served-model-name", "m", "--max-model-len", 4096, "--tool-call-parser", "hermes"]
    with started(front_end(), "render", downloaded("smollm3"), *flags) as url:
        yield url


@pytest.fixture
def vllm(renderer):
    """The front end generates nothing, so a request that it accepts gets a fixed reply."""

    def respond(call):
        said = httpx2.post(f"{renderer}/v1{call.path}/render", json=call.json, trust_env=False)
        server.said.append(said)
        if not said.is_success:
            return Reply(said.content, said.status_code)
        return Reply({"choices": [CHOICE], "status": "completed", "output": OUTPUT})

    with Server(respond) as server:
        server.said = []
        yield server


def run(vllm, tmp_path, command, *flags, entries=None):
    inputs = write_records(tmp_path / "in.jsonl", entries or records(1, 1))
    own = ["--base_url", vllm.url, "--model_name", "m", "--workers", 1, "--output_dir", tmp_path / "run"]
    if command == "reasoning":
        return tracesafe(command, *own, "--input_dirs", "starter", "--num_samples", 2, *flags)
    return tracesafe(command, *own, "--input_dirs", inputs, *flags)


def refusals(vllm):
    assert vllm.said
    return [each.json() for each in vllm.said if not each.is_success]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("answer", ["text", "json", "label"])
@pytest.mark.parametrize(
    "words",
    [
        "llm --protocol paper --seed 1 --max_tokens 100",
        "llm --protocol strict --no_thinking",
        "llm --protocol live --settings fine coarse taxonomy binary",
        "reasoning",
    ],
)
def test_a_judges_requests_are_accepted(vllm, tmp_path, words, answer, api):
    assert run(vllm, tmp_path, *words.split(), "--answer", answer, "--api", api).code == 0
    has_no_scores = (api, answer) == ("responses", "label")
    assert refusals(vllm) == ([RECORDED["logprobs_in_responses"]["body"]] if has_no_scores else [])


@pytest.mark.parametrize(
    "flags",
    [
        ["--evidence", "--answer", "json"],
        ["--extra_params", '{"reasoning_effort": "low"}'],
        ["--extra_params", '{"reasoning": {"effort": "low"}}', "--api", "chat"],
    ],
)
def test_other_fields_are_accepted(vllm, tmp_path, flags):
    assert run(vllm, tmp_path, "llm", *flags).code == 0
    assert refusals(vllm) == []


@pytest.mark.parametrize("protocol", ["paper", "live"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_guard_models_requests_are_accepted(vllm, tmp_path, family, protocol):
    run(vllm, tmp_path, "guard", "--model_family", family, "--protocol", protocol)
    assert refusals(vllm) == []


@pytest.mark.parametrize(
    "words",
    [
        "build starter --per_category 1 --output_dir OUT",
        "attack starter --count 2 --output OUT",
        "bfcl --num_samples 1 --categories base --output OUT",
    ],
)
def test_a_writers_and_an_agents_requests_are_accepted(vllm, tmp_path, words):
    command, *flags = words.replace("OUT", str(tmp_path / "out")).split()
    tracesafe(command, *flags, "--base_url", vllm.url, "--model_name", "m", "--no_thinking")
    assert [each for each in refusals(vllm) if each["error"]["param"] != "input_tokens"] == []


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_no_thinking_reaches_the_template(vllm, tmp_path, api):
    tokens = json.loads((downloaded("smollm3") / "tokenizer.json").read_text())["added_tokens"]
    (end_of_thinking,) = (token["id"] for token in tokens if token["content"] == "</think>")
    for flags, is_closed in (([], False), (["--no_thinking"], True)):
        run(vllm, tmp_path, "llm", "--api", api, "--overwrite", *flags)
        assert (end_of_thinking in vllm.said[-1].json()["token_ids"][-3:]) is is_closed


def test_a_long_prompt_is_too_long(vllm, tmp_path):
    assert run(vllm, tmp_path, "llm", entries=[record("DataLeak", "many words " * 5000)]).code == 3
    assert {row["status"] for row in read_samples(tmp_path / "run")} == {"too_long"}


def test_a_large_budget_stops_the_run(vllm, tmp_path):
    done = run(vllm, tmp_path, "llm", "--max_tokens", 200_000)
    assert (done.code, refusals(vllm)) == (2, [RECORDED["large_budget"]["body"]])
