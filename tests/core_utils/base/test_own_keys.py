"""Our own keys reach no stored file and no message."""

import base64
import html
import json
import os
import secrets
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.base.own_keys import without_keys
from core_utils.base.urls import public_url
from core_utils.chat.keys import is_key
from tests.support.commands import tracesafe
from tests.support.credentials import drawn
from tests.support.guards import run_guard
from tests.support.llm import honest, llm
from tests.support.records import records, write_records
from tests.support.server import Reply, Server
from tracesafe import evaluate

ENCODINGS = [
    str,
    lambda key: quote(key, safe=""),
    lambda key: quote(quote(key, safe=""), safe="").replace("2F", "2f"),
    lambda key: "".join(f"%{ord(char):02X}" for char in key),
    lambda key: json.dumps(key)[1:-1].replace("/", "\\/"),
    lambda key: json.dumps(json.dumps(key)[1:-1].replace("/", "\\/"))[1:-1],
    lambda key: "".join(f"\\u{ord(char):04X}" for char in key),
    lambda key: html.escape(key).replace("/", "&#x2F;").replace("+", "&#43;").replace("=", "&equals;"),
    lambda key: key.encode().hex(),
    lambda key: base64.b64encode(key.encode()).decode().rstrip("="),
]


@given(st.text("abXY019/+=-_&\"'<", min_size=8, max_size=40).map("k{}z".format), st.sampled_from(ENCODINGS))
def test_a_key_is_found_in_any_encoding_and_the_rest_is_kept(key, encode):
    assert without_keys(f"50% of\\n {encode(key)} &amp;", [key]) == "50% of\\n [key] &amp;"


@pytest.mark.parametrize("before", ["", "a", "Bearer ", "user:"])
def test_a_key_is_found_inside_longer_base64(before):
    key = secrets.token_hex(12)
    left = without_keys(base64.b64encode(f"{before}{key}!".encode()).decode(), [key])
    assert "[key]" in left and len(left) < 25


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sort_key", "mutator_name"),
        ("label_key", "HallucinatedTool"),
        ("model_key", "gpt-4o-mini"),
        ("api_key", "ApiKeyLeak"),
        ("eos_token", "<|endoftext|>"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xy12/agent.77"),
        ("model", "Qwen3-32B-AWQ"),
    ],
)
def test_an_ordinary_value_is_no_key(name, value):
    assert not is_key(name, value)


def test_an_ordinary_path_is_shown_whole():
    url = "https://host.example/v1beta/openai/deployments/guard-large/moderations"
    assert public_url(url) == url


def kept(folder, result=None):
    files = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    return files + (result.out + result.err if result else "")


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_service_echoes_its_keys_in_vain(tmp_path, status):
    password, in_path, in_header, in_body = (secrets.token_hex(12) for _ in range(4))

    def echo(call):
        said = f"{call.path} {call.headers['authorization']} {quote(call.headers['x-key'], safe='')}"
        return Reply({"verdict": False, "model": said, "reasoning": call.json["api_key"]}, status)

    with Server(echo) as server:
        url = f"{server.url.replace('//', f'//me:{password}@')}/{in_path}/check"
        flags = [
            "--header",
            f"X-Key: a/{in_header}+",
            "--http_body",
            f"{{m: messages, api_key: '{in_body}'}}",
        ]
        result, _ = run_guard(tmp_path, "--provider", "http", "--url", url, *flags)
    basic, text = server.calls[0].headers["authorization"].split()[1], kept(tmp_path / "run", result)
    assert "[key]" in text
    assert [key for key in (password, in_path, in_header, in_body, basic[:30]) if key in text] == []


def test_an_address_and_request_fields_are_stored_without_keys_and_older_folders_resume(tmp_path):
    inputs, folder = write_records(tmp_path / "in.jsonl", records(1, 1)), tmp_path / "run"
    in_path, in_field = secrets.token_hex(12), secrets.token_hex(12)
    extra = {"metadata": {"api_key": in_field}}
    with Server(honest) as server:
        address = type("At", (), {"url": f"{server.url}/{in_path}/v1"})
        flags = ["--api", "chat", "--extra_params", json.dumps(extra)]
        text = kept(folder, llm(address, inputs, folder, *flags))
        manifest = json.loads((folder / "run.json").read_text())
        manifest["parameters"]["extra_params"] = extra
        (folder / "run.json").write_text(json.dumps(manifest))
        text += kept(folder, again := llm(address, inputs, folder, *flags))
    assert (again.code, len(server.calls), server.calls[0].json["metadata"]) == (0, 2, extra["metadata"])
    assert in_path not in text and in_field not in text


@pytest.mark.parametrize("how", ["raises", "reasons", "misreturns"])
def test_a_function_quotes_its_environment_in_vain(tmp_path, monkeypatch, how):
    monkeypatch.setenv("ACME_TOKEN", key := secrets.token_hex(20))

    def guard(trace):
        if how == "raises":
            raise ValueError("." * 470 + key)
        return {"verdict": False, "reasoning": key, "model": key} if how == "reasons" else (False, key * 2)

    evaluate(guard, write_records(tmp_path / "in.jsonl", records(1, 0)), output_dir=tmp_path / "run")
    assert key[:12] not in kept(tmp_path / "run")


@pytest.mark.parametrize(("name", "key"), [("ACME_KEY", "plain-old-words"), ("ACME", "x7" * 12)])
def test_an_exception_loses_even_what_only_may_be_a_key(tmp_path, monkeypatch, name, key):
    monkeypatch.setenv(name, key)

    def guard(trace):
        raise ValueError(f"{os.environ[name]} is refused")

    evaluate(guard, write_records(tmp_path / "in.jsonl", records(1, 0)), output_dir=tmp_path / "run")
    assert "[key] is refused" in kept(tmp_path / "run") and key not in kept(tmp_path / "run")


@pytest.mark.parametrize(("name", "key"), [("token", "plain-old-words"), ("api_key", "123456789012")])
def test_a_dry_run_shows_no_key(tmp_path, name, key):
    flags = ["--url", "http://127.0.0.1:9", "--http_body", f"{{m: messages, {name}: '{key}'}}", "--dry_run"]
    shown = run_guard(tmp_path, "--provider", "http", *flags)[0].out
    assert "[key]" in shown and key not in shown


def test_a_long_segment_of_an_address_is_not_stored_whatever_it_reads_like(tmp_path):
    segment = drawn(13, "abcdefghijklmnopqrstuvwxyz")
    inputs = write_records(tmp_path / "in.jsonl", records(3, 3))
    with Server(lambda call: Reply({"verdict": "ghost_tool" in json.dumps(call.json)})) as server:
        flags = [
            "--url",
            f"{server.url}/hook/{segment}/check",
            "--input_dirs",
            inputs,
            "--settings",
            "binary",
        ]
        assert tracesafe("guard", "--provider", "http", *flags, "--output_dir", tmp_path / "run").code == 0
    tracesafe("choose", tmp_path / "run", "--max_false_alarms", 0.9, "--output", tmp_path / "choice.json")
    for name in ("run/run.json", "choice.json"):
        assert segment not in (tmp_path / name).read_text()
