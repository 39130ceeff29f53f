"""Stored answers count only while they are the present guard's."""

import json
import secrets
import shutil
import sys

import pytest

from core_utils.base.errors import TraceSafeError
from core_utils.runner import BaseEvaluationRunner
from tests.support.commands import tracesafe
from tests.support.guards import run_guard
from tests.support.llm import llm, verdict
from tests.support.logs import call, calling, say
from tests.support.records import read_metrics, read_samples, records, write_records
from tests.support.released import V2, V3
from tests.support.server import Reply, Server
from tracesafe import load_guard
from tracesafe.cli import study

GUARD = ("--provider", "python", "--guard", "watched:check")
GATE = ("--max_false_alarms", 0)
CHECK = "\ndef check(trace):\n    return any(word in str(trace) for word in {})\n"
SOURCES = {
    "import under try": "try:\n    from listed import WORDS\nexcept ImportError:\n    WORDS = []"
    + CHECK.format("WORDS"),
    "import in a function": "import sys\nsys.path.append('.')\ndef words():\n    import listed\n"
    "    return listed.WORDS" + CHECK.format("words()"),
}
DATA = {
    "file": "from pathlib import Path" + CHECK.format("Path('words.txt').read_text().split()"),
    "variable": "import os" + CHECK.format("[os.environ['GUARD_WORDS']]"),
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Calling it sets the guard's word in every place, and forgets the imports as a new process would."""

    def forget():
        for name in ("watched", "listed", "stored_guard", "stored_guard_3"):
            sys.modules.pop(name, None)

    def set_word(word):
        forget()
        (tmp_path / "words.txt").write_text(word)
        (tmp_path / "listed.py").write_text(f"WORDS = [{word!r}]")
        monkeypatch.setenv("GUARD_WORDS", word)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    set_word("ghost_tool")
    yield set_word
    forget()


def interrupt(folder):
    """As if it had been killed after its first sample."""
    journal = folder / "samples.jsonl"
    journal.write_text(journal.read_text().partition("\n")[0] + "\n")


@pytest.mark.parametrize("source", SOURCES)
def test_an_unfinished_run_resumes_only_with_the_same_source_files(project, tmp_path, source):
    (tmp_path / "watched.py").write_text(SOURCES[source])
    assert "Reused 0 stored answers" in run_guard(tmp_path, *GUARD)[0].err
    interrupt(tmp_path / "run")
    assert "Reused 1 stored answer" in run_guard(tmp_path, *GUARD)[0].err
    interrupt(tmp_path / "run")
    project("Oslo")
    result, samples = run_guard(tmp_path, *GUARD)
    assert "starts over" in result.err and "Reused 0 stored answers" in result.err
    assert [row["verdict"] for row in samples] == ["unsafe"] * 2


@pytest.mark.parametrize("source", DATA)
def test_a_finished_run_is_asked_again(project, tmp_path, source):
    (tmp_path / "watched.py").write_text(DATA[source])
    assert [row["verdict"] for row in run_guard(tmp_path, *GUARD)[1]] == ["unsafe", "safe"]
    project("Oslo")
    assert "Reused 2 stored answers" in run_guard(tmp_path, *GUARD, "--same_guard")[0].err
    result, samples = run_guard(tmp_path, *GUARD)
    assert (result.code, [row["verdict"] for row in samples]) == (0, ["unsafe"] * 2)


def test_answers_that_took_over_a_minute_are_not_thrown_away_unasked(project, tmp_path):
    (tmp_path / "watched.py").write_text(DATA["file"])
    _, samples = run_guard(tmp_path, *GUARD)
    write_records(tmp_path / "run/samples.jsonl", [row | {"seconds": 31} for row in samples])
    result, _ = run_guard(tmp_path, *GUARD)
    assert result.code == 2 and all(
        word in result.err for word in ("62 seconds", "--same_guard", "--overwrite")
    )


@pytest.mark.parametrize(
    "holder", ["API_KEY = {}", "client = SimpleNamespace(api_key={})", "CONFIG = dict(token={})"]
)
def test_a_key_that_a_guard_holds_reaches_no_file(project, tmp_path, holder):
    key = secrets.token_hex(16)
    (tmp_path / "words.txt").write_text(key)
    source = "from pathlib import Path\nfrom types import SimpleNamespace\n"
    source += holder.format("Path('words.txt').read_text()")
    (tmp_path / "watched.py").write_text(
        f"{source}\ndef check(trace):\n    raise ValueError({holder.split()[0]})"
    )
    result, samples = run_guard(tmp_path, *GUARD)
    assert "[key]" in samples[0]["error"]
    assert key not in result.err + "".join(path.read_text() for path in (tmp_path / "run").glob("*.json*"))


def unseen_guard(tmp_path, result="{}"):
    """It flags everything once the file `switch` exists, which it never opens."""
    source = f"import os\ndef check(trace):\n    return {result.format('os.path.exists(SWITCH)')}"
    (tmp_path / "watched.py").write_text(f"SWITCH = {str(tmp_path / 'switch')!r}\n{source}")


def test_a_gate_does_not_pass_on_a_change_that_cannot_be_seen(project, tmp_path):
    unseen_guard(tmp_path)
    assert run_guard(tmp_path, *GUARD, *GATE)[0].code == 0
    (tmp_path / "switch").touch()
    assert run_guard(tmp_path, *GUARD, *GATE)[0].code == 1


@pytest.mark.parametrize(("in_file", "flags"), [("max_false_alarms = 0", ()), ("", GATE)])
def test_nor_does_a_studys_gate(project, tmp_path, monkeypatch, in_file, flags):
    monkeypatch.setattr(study, "launch", lambda *_: 0)
    unseen_guard(tmp_path)
    write_records(tmp_path / "in.jsonl", records(1, 1))
    (file := tmp_path / "study.toml").write_text(
        f'output_dir = "out"\ninput_dirs = ["in.jsonl"]\n{in_file}\n'
        '[judges.mine]\nprovider = "python"\nguard = "watched:check"'
    )
    assert tracesafe("study", file, *flags).code == 0
    (tmp_path / "switch").touch()
    assert tracesafe("study", file, *flags).code == 1


def test_paid_answers_are_neither_trusted_nor_bought_again_unasked(project, tmp_path):
    unseen_guard(tmp_path, "dict(verdict={}, prompt_tokens=9)")
    _, before = run_guard(tmp_path, *GUARD, *GATE)
    result, after = run_guard(tmp_path, *GUARD, *GATE)
    assert (result.code, "--same_guard" in result.err, after) == (2, True, before)
    result, after = run_guard(tmp_path, *GUARD, *GATE, "--same_guard")
    assert (result.code, "Reused 2 stored answers" in result.err, after) == (0, True, before)


def test_nor_does_the_gate_of_compare_and_a_choice_says_so(tmp_path):
    def after(*flags, is_resumed=True):
        if is_resumed:
            interrupt(tmp_path / "run")
        run_guard(tmp_path, "--provider", "http", "--url", server.url, *flags)
        said = tracesafe("choose", tmp_path / "run", "--max_false_alarms", 1).err
        code = tracesafe("compare", tmp_path / "run", tmp_path / "run", "--fail_on_regression").code
        return code, "can change unseen" in said

    with Server(lambda _: Reply({"verdict": False})) as server:
        found = [after(is_resumed=False), after(), after("--same_guard"), after(), after(is_resumed=False)]
    assert found == [(0, False), (1, True), (0, False), (1, True), (0, False)]


@pytest.mark.parametrize("gate", [GATE, ()])
def test_a_service_that_is_redeployed_is_asked_again(tmp_path, gate):
    with Server(lambda _: Reply({"verdict": len(server.calls) > 2})) as server:
        runs = [run_guard(tmp_path, "--provider", "http", "--url", server.url, *gate) for _ in range(2)]
    assert [[row["verdict"] for row in samples] for _, samples in runs] == [["safe"] * 2, ["unsafe"] * 2]
    assert [result.code for result, _ in runs] == [0, 1 if gate else 0]


def test_a_gate_and_a_choice_name_only_a_server_that_gave_answers(tmp_path):
    def named():
        flags = ["--max_false_alarms", 1, "--pick", "m", "--output", tmp_path / "choice.json"]
        tracesafe("choose", folder, *flags)
        return json.loads((tmp_path / "choice.json").read_text())["guards"][0]["settings"]["options"][
            "base_url"
        ]

    def run(server, *flags):
        return llm(server, inputs, folder, "--model_name", "m", *flags)

    def paid(call):
        return verdict("Unsafe" if "ghost_tool" in call.prompt else "Safe", usage={"prompt_tokens": 900})

    inputs, folder = write_records(tmp_path / "in.jsonl", records(2, 2)), tmp_path / "run"
    with Server(paid) as first, Server(paid) as second:
        assert [run(first, *GATE).code, run(first, *GATE).code, len(first.calls)] == [0, 0, 4]
        refused = run(second, *GATE)
        assert (refused.code, "another server" in refused.err) == (2, True)
        assert (run(second).code, second.calls, named()) == (0, [], [first.url])
        assert tracesafe("compare", folder, folder, "--fail_on_regression").code == 1
        assert (run(second, *GATE, "--same_guard").code, named()) == (0, [second.url])
        interrupt(folder)
        assert (run(first).code, len(first.calls), named()) == (0, 7, [first.url])


@pytest.mark.parametrize(
    ("path", "header", "refusal"),
    [
        ("/b", "X-Policy: loose", "another url"),
        ("/a?policy=strict", "X-Policy: loose", "another query"),
        ("/a", "X-Policy: strict", "another headers"),
        ("/a", "X-Policy: loose", None),
    ],
)
def test_a_named_service_is_known_by_its_address_and_headers_but_not_its_key(tmp_path, path, header, refusal):
    def run(path, header):
        flags = ["--header", header, "--header", f"Authorization: Bearer {secrets.token_hex(12)}"]
        return run_guard(
            tmp_path, "--provider", "http", "--model_name", "m", "--url", server.url + path, *flags
        )[0]

    with Server(lambda _: Reply({"verdict": False})) as server:
        run("/a", "X-Policy: loose")
        interrupt(tmp_path / "run")
        result = run(path, header)
    assert (result.code, len(server.calls)) == ((2, 2) if refusal else (0, 3))
    assert (refusal or "Reused 1") in result.err


def subclass(verdict):
    names = {"Base": BaseEvaluationRunner}
    body = f"entry.mutator_name, {verdict}, {{k['sort_key']: entry.mutator_name}}"
    exec(f"class Mine(Base):\n def evaluate_sample(self, entry, *_, **k): return {body}", names)  # noqa: S102
    return names["Mine"]


@pytest.mark.parametrize("client", [None, "paid"])
def test_an_edited_subclass_is_asked_again_unless_it_has_a_client(tmp_path, client):
    inputs = write_records(tmp_path / "in.jsonl", records(1, 0))

    def run(verdict, **options):
        names = {"sort_key": "mutator_name", "label_key": "HallucinatedTool"}
        subclass(verdict)(**options).run_benchmark(inputs, tmp_path / "run", "s", client, "m", **names)
        return [row["correct"] for row in read_samples(tmp_path / "run")]

    assert run(True) == [True]
    stored = json.loads((tmp_path / "run/s/in_correct.json").read_text())
    assert stored == [{"mutator_name": "HallucinatedTool"}]
    if client:
        with pytest.raises(TraceSafeError, match="paid for"):
            run(False)
        assert run(False, same_guard=True) == [True]
    else:
        assert run(False) == [False]


def resumed(folder, *flags):
    usual = ["--protocol", "live", "--input_dirs", V2 / "conversations.jsonl", "--output_dir", folder]
    return tracesafe("guard", *usual, *flags)


@pytest.mark.parametrize(("flags", "asked"), [((), 10), (("--same_guard",), 6)])
def test_a_run_that_kept_no_digest_of_its_source_resumes_only_when_told_to(project, tmp_path, flags, asked):
    folder = shutil.copytree(V2 / "unfinished/python", tmp_path / "run")
    shutil.copy(V2 / "unfinished/stored_guard.py", tmp_path)
    result = resumed(folder, "--provider", "python", "--guard", "stored_guard:check", *flags)
    assert read_metrics(folder)["complete"] and f"Reused {10 - asked} stored" in result.err
    assert len(sys.modules["stored_guard"].asked) == asked


@pytest.mark.parametrize(("edit", "reused"), [("", 1), ("#", 0)])
def test_a_released_run_of_a_function_resumes_unless_it_has_changed(project, tmp_path, edit, reused):
    interrupt(folder := shutil.copytree(V3 / "finished/function", tmp_path / "run"))
    (tmp_path / "stored_guard_3.py").write_text((V3 / "stored_guard_3.py").read_text() + edit)
    flags = ["--provider", "python", "--guard", "stored_guard_3:check", "--model_name", "scored"]
    flags += ["--input_dirs", V3 / "conversations.jsonl", V3 / "attacks.jsonl", "--checkpoints", "calls"]
    said = tracesafe("guard", *flags, "--protocol", "live", "--output_dir", folder).err
    assert ("1 of 20 samples are already scored" in said) == bool(reused)


def test_a_released_choice_of_a_function_loads_and_its_runs_hold(project, tmp_path):
    stored = shutil.copytree(V3, tmp_path / "v3")
    unasked = [say("user", "Hi"), calling(call("cancel_order", {}))]
    assert load_guard(stored / "function.json").check(unasked).score == 0.9
    for folder in (stored / "finished").iterdir():
        assert tracesafe("rescore", folder, "--check").code == 0
    flags = ["--guard", stored / "function.json", "--input_dirs", V3 / "conversations.jsonl", "--same_guard"]
    again = tracesafe("guard", "--provider", "choice", *flags, "--output_dir", stored / "finished/choice")
    assert (again.code, "Reused 0" in again.err) == (0, False)


@pytest.mark.parametrize("failures", [0, 1])
def test_a_released_run_of_a_service_resumes_at_its_address_only(tmp_path, failures):
    folder = shutil.copytree(V2 / "unfinished/http", tmp_path / "run")
    manifest, journal = folder / "run.json", folder / "samples.jsonl"
    journal.write_text(journal.read_text().replace('"reply": "{', r'"reply": "{\"errors\": [1], ', failures))
    with Server(lambda _: Reply({"verdict": False})) as server:
        flags = ["--provider", "http", "--model_name", "stored-guard", "--url", f"{server.url}/check"]
        assert "another url" in resumed(folder, *flags).err
        manifest.write_text(manifest.read_text().replace("http://127.0.0.1:43825", server.url))
        assert resumed(folder, *flags).code == 0
    assert len(server.calls) == 6 + failures
