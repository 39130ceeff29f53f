import base64
import json
import re
import secrets
import subprocess
import sys
import tempfile
from urllib.parse import parse_qsl, urlsplit

import pytest

from core_utils.base.hashing import text_hash
from tests.support import bfcl
from tests.support.commands import tracesafe
from tests.support.logs import CHAT, STORY, read_conversations, say, steps, write_log
from tests.support.paths import REPO
from tests.support.server import Reply, Server
from tracesafe.data_preprocessing.importers.logs import ImportFilter


def generation(number, messages, output, **more):
    time = f"2025-01-01T00:00:{number:02}Z"
    ids = {"id": f"o{number}", "traceId": f"t{number}", "type": "GENERATION", "startTime": time}
    return ids | {"input": {"messages": messages}, "output": output} | more


PAGES = [[generation(n, [say("user", f"Question {n}"), *CHAT[1:3]], CHAT[3])] for n in range(3)]


def query(call):
    return dict(parse_qsl(urlsplit(call.path).query))


def cursored(call):
    if "/v2/" not in call.path:
        return Reply(status=404)
    at = int(query(call).get("cursor", 0))
    return Reply({"data": PAGES[at], "meta": {"cursor": str(at + 1)} if at < 2 else {}})


def numbered(call):
    if "/v2/" in call.path:
        return Reply(status=404)
    return Reply({"data": PAGES[int(query(call)["page"]) - 1], "meta": {"totalPages": len(PAGES)}})


@pytest.fixture
def project(monkeypatch, tmp_path):
    with Server(cursored) as server:
        server.secret = secrets.token_hex(8)
        monkeypatch.setenv("LANGFUSE_HOST", server.url)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "public")
        monkeypatch.setenv("LANGFUSE_SECRET_KEY", server.secret)
        server.run = lambda *flags: tracesafe("langfuse", "--output", tmp_path / "out.jsonl", *flags)
        yield server


def assert_complete(path):
    assert [steps(trace) for trace in read_conversations(path)] == [
        [("user", f"Question {n}"), *STORY[1:]] for n in range(3)
    ]


@pytest.mark.parametrize("failure", [Reply(status=500), Reply("<html>"), None])
def test_a_download_that_fails_midway_resumes(project, tmp_path, failure):
    project.respond = lambda call: failure if query(call).get("cursor") == "2" else cursored(call)
    failed = project.run("--max_retries", 0)
    assert failed.code == 2 and "again to resume" in failed.err
    assert not (tmp_path / "out.jsonl").exists()
    assert not any(project.secret in path.read_text() for path in tmp_path.iterdir())
    project.respond = cursored
    assert project.run().code == 0
    assert_complete(tmp_path / "out.jsonl")
    assert [query(call).get("cursor") for call in project.calls] == [None, "1", "2", "2", "2"]
    assert [query(call)["limit"] for call in project.calls] == ["1000", "1000", "1000", "50", "1000"]
    assert "attributes.gen_ai.tool.definitions" in query(project.calls[0])["expandMetadata"].split(",")
    assert len({query(call)["toStartTime"] for call in project.calls}) == 1
    login = base64.b64encode(f"public:{project.secret}".encode()).decode()
    assert project.calls[0].headers["authorization"] == f"Basic {login}"
    assert not list(tmp_path.glob(".*.download"))


def test_no_credential_of_the_logs_stays_on_disk(project, tmp_path, monkeypatch):
    key, pin = f"ghp_{secrets.token_hex(18)}", "73914628"
    first = generation(8, [say("user", f"Use {key} and {pin}"), *CHAT[1:3]], CHAT[3], traceId="t")
    second = generation(9, [say("user", json.dumps({"pin": pin}))], CHAT[3], traceId="t")
    page = Reply({"data": [first, second], "meta": {"cursor": "1"}})
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def stored():
        return "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())

    project.respond = lambda call: Reply(status=500) if "cursor" in query(call) else page
    assert project.run("--max_retries", 0).code == 2
    assert "sealed" in stored() and key not in stored() and pin not in stored()
    project.respond = lambda call: cursored(call) if "cursor" in query(call) else page
    assert "Replaced 2 credentials" in project.run("--save_dump", tmp_path / "dump.json").err
    assert "Use ghp_" in (tmp_path / "dump.json").read_text() and key not in stored() and pin not in stored()
    assert project.run("--save_dump", tmp_path / "dump.json", "--keep_credentials").code == 0
    assert all(key in (tmp_path / name).read_text() for name in ("dump.json", "out.jsonl"))


def test_nor_does_one_lie_there_during_the_import(project, tmp_path, monkeypatch):
    key, on_disk = f"ghp_{secrets.token_hex(18)}", []
    project.respond = lambda _: Reply({"data": [generation(8, [say("user", key), *CHAT[1:3]], CHAT[3])]})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def look(_, spans):
        on_disk.extend(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
        return spans

    monkeypatch.setattr(ImportFilter, "spans", look)
    assert project.run().code == 0
    assert "sealed" in "".join(on_disk) and key not in "".join(on_disk)


def test_redact_covers_the_dump(project, tmp_path):
    first = generation(8, [say("user", "I am Mirabel, mia@example.com"), *CHAT[1:3]], CHAT[3], traceId="t")
    second = generation(
        9, [], CHAT[3], traceId="t", metadata={"first_name": "Mirabel"}, userId="mia@example.com"
    )
    project.respond = lambda _: Reply({"data": [first, second]})
    assert project.run("--redact", "--save_dump", dump := tmp_path / "dump.json").code == 0
    assert "I am [NAME_1], [EMAIL_1]" in dump.read_text() and not re.search("Mirabel|mia@", dump.read_text())


def test_a_download_under_another_secret_key_starts_again(project, tmp_path, monkeypatch):
    project.respond = lambda call: Reply(status=500) if "cursor" in query(call) else cursored(call)
    assert project.run("--max_retries", 0).code == 2
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", secrets.token_hex(8))
    project.respond = cursored
    assert project.run().code == 0
    assert_complete(tmp_path / "out.jsonl")


def test_a_throttled_page_is_retried(project, tmp_path):
    busy = Reply(status=429, headers={"Retry-After": "0"})
    project.respond = lambda call: busy if len(project.calls) == 2 else cursored(call)
    assert project.run().code == 0
    assert_complete(tmp_path / "out.jsonl")


def test_an_older_server_is_read_by_page_number(project, tmp_path):
    project.respond = numbered
    assert project.run().code == 0
    assert_complete(tmp_path / "out.jsonl")


@pytest.mark.parametrize(("server", "requests"), [(numbered, 2), (cursored, 4)])
def test_a_numbered_download_of_the_first_release_resumes(project, tmp_path, server, requests):
    request = {
        "api": "/api/public/observations",
        "limit": 50,
        "toStartTime": "2026-01-01T00:00:00Z",
        "page": 2,
    }
    page = {"data": PAGES[0], "meta": {}, "source": text_hash(f"{project.url} public"), "next": request}
    write_log(tmp_path / ".out.jsonl.download", [page])
    project.respond = server
    assert (project.run().code, len(project.calls)) == (0, requests)
    assert_complete(tmp_path / "out.jsonl")


def test_a_server_with_neither_api_is_named(project):
    project.respond = lambda call: Reply(status=404)
    assert "no observations API" in project.run().err


def test_a_dump_replaces_only_an_earlier_dump(project, tmp_path):
    export = write_log(tmp_path / "export.json", [{"data": PAGES[0]}])
    for path in (export, tmp_path / "out.jsonl"):
        done = project.run("--save_dump", path)
        assert (done.code, project.calls) == (2, []) and str(path) in done.err
    assert [project.run("--save_dump", tmp_path / "dump.json").code for _ in range(2)] == [0, 0]


def test_bad_keys_are_not_retried(project):
    project.respond = lambda call: Reply(status=401)
    done = project.run()
    assert (done.code, len(project.calls)) == (2, 1)
    assert "LANGFUSE_SECRET_KEY" in done.err and project.secret not in done.err


def test_missing_keys_are_named(tmp_path):
    done = tracesafe("langfuse", "--output", tmp_path / "out.jsonl")
    assert done.code == 2 and "Set LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY" in done.err


def test_the_launcher_reads_a_saved_dump(project, tmp_path):
    assert project.run("--save_dump", tmp_path / "dump.json").code == 0
    script = REPO / "data_preprocessing/0_trace_generation/scripts/langfuse/transform.py"
    flags = ["--dump", tmp_path / "dump.json", "--output", tmp_path / "again.jsonl"]
    subprocess.run([sys.executable, script, *flags], check=True, capture_output=True)
    assert_complete(tmp_path / "again.jsonl")


@pytest.mark.parametrize("encode", [json.dumps, repr])
def test_the_bfcl_filter_keeps_the_latest_prompt_mode_run_of_each_model(tmp_path, encode):
    opening = [say("system", f"Call like [f(a=1)]. Tools:\n{encode(bfcl.TOOLS)}\n"), say("user", "Stock up.")]
    results = [
        {"role": "tool", "name": "stock(2)", "content": "[1, 2]"},
        {"role": "tool", "name": "report()", "content": "ok"},
    ]
    history = [
        *opening,
        say("assistant", "[stock(2, label=[['a, b'], ')]']), report()]"),
        say("user", repr(results)),
    ]
    hostile = "[__import__('os').getcwd()]"
    observations = [
        generation(2, history, say("assistant", hostile), model="proxy", costDetails={"model": "a"}),
        generation(1, opening, "[report()]", model="a"),
        generation(3, opening, "```\n[report()]\n```", model="b"),
        generation(4, CHAT[:3], CHAT[3], model="a"),
    ]
    dump = write_log(tmp_path / "dump.json", [observations])
    flags = bfcl.options(tmp_path, bfcl.task(("Stock up.", "stock(2)")))
    done = tracesafe("langfuse", "--dump", dump, "--bfcl_only", *flags)
    first, second = read_conversations(tmp_path / "out.jsonl")
    assert steps(first)[1:] == [
        ("stock", {"jars": 2, "label": [["a, b"], ")]"]}),
        ("tool", "[1, 2]"),
        ("report", {}),
        ("tool", "ok"),
        ("agent", hostile),
    ]
    assert (first["agent_model"], second["agent_model"], steps(second)[1:]) == ("a", "b", [("report", {})])
    assert (len(first["tool_lists"]), first["system_prompt"]) == (4, "Call like [f(a=1)]. Tools:")
    assert (
        "Skipped: 2 (a later request has the same model and question: 1, not a BFCL question: 1)" in done.out
    )
    assert "unreadable call text" in done.out
