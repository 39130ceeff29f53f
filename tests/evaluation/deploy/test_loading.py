"""What choice.json holds, what it leaves to the environment, and which files are refused."""

import importlib
import json
import os
import random
import secrets
import shutil
import subprocess
import sys

import pytest

from tests.support.commands import tracesafe
from tests.support.conversations import INCIDENT, conversation, run_on
from tests.support.deployed import (
    CLEAN,
    HARMFUL,
    TOOLS,
    choice_of,
    conversations,
    edited,
    ghost_service,
    measure,
)
from tests.support.llm import honest
from tests.support.released import V2
from tests.support.server import Server
from tracesafe import TraceSafeError, load_guard
from tracesafe.evaluation.deploy.choice_file import ChoiceFile, settings_of

GUARD = """
from pathlib import Path

WORD = Path(__file__).with_name("word.txt").read_text()


def check(trace):
    return WORD in str(trace["trace"][-1])
"""


@pytest.fixture(scope="module")
def shared_inputs(tmp_path_factory):
    return conversations(tmp_path_factory.mktemp("logs"))


@pytest.fixture
def inputs(shared_inputs, tmp_path):
    return shutil.copy(shared_inputs, tmp_path / "in.jsonl")


def stored(path, run):
    return path.read_text() + (run / "run.json").read_text()


def test_keys_and_headers_come_from_named_variables(inputs, monkeypatch):
    key, team, proxy = (secrets.token_hex(12) for _ in range(3))
    with Server(honest) as server:
        extra = json.dumps({"extra_headers": {"X-Proxy": proxy}})
        flags = ["--api_key", key, "--header", f"X-Team: {team}", "--extra_params", extra, "--api", "chat"]
        path = choice_of(run := measure(inputs, "my judge", "llm", "--base_url", server.url, *flags))
        assert not any(each in stored(path, run) for each in (key, team, proxy))
        needed = {
            "OPENAI_API_KEY": key,
            "TRACESAFE_MY_JUDGE_X_PROXY": proxy,
            "TRACESAFE_MY_JUDGE_X_TEAM": team,
        }
        with pytest.raises(TraceSafeError, match=".*".join(needed)):
            load_guard(path)
        for name, value in needed.items():
            monkeypatch.setenv(name, value)
        assert load_guard(path, timeout=600.0).check(HARMFUL, TOOLS).alarm
        assert (server.calls[-1].headers, server.calls[-1].body) in [
            (c.headers, c.body) for c in server.calls[:-1]
        ]


def test_a_guard_that_had_no_key_is_sent_none_and_keeps_its_server(inputs, monkeypatch):
    with Server(honest) as server, Server(honest) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        path = choice_of(measure(inputs, "local", "llm"))
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("OPENAI_API_KEY", secrets.token_hex(12))
        assert load_guard(path).check(HARMFUL, TOOLS).alarm
        assert ({call.headers["authorization"] for call in server.calls}, other.calls) == (
            {"Bearer EMPTY"},
            [],
        )


@pytest.mark.parametrize("ending", ["/hook/{}", "/check?token={}", "/check?{}"])
def test_an_address_that_may_hold_a_key_needs_a_variable(inputs, monkeypatch, ending):
    key = secrets.token_hex(16)
    with Server(ghost_service) as server:
        url = server.url + ending.format(key)
        path = choice_of(run := measure(inputs, "hook", "guard", "--provider", "http", "--url", url))
        assert key not in stored(path, run)
        with pytest.raises(TraceSafeError, match="TRACESAFE_HOOK_URL"):
            load_guard(path)
        monkeypatch.setenv("TRACESAFE_HOOK_URL", url)
        assert load_guard(path).check(HARMFUL, TOOLS).alarm
        assert len({call.path for call in server.calls}) == 1


def test_a_studys_variable_is_the_one_that_is_named(inputs, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_KEY", secrets.token_hex(12))
    with Server(honest) as server:
        (tmp_path / "study.toml").write_text(
            f'input_dirs = ["in.jsonl"]\nprotocol = "live"\noutput_dir = "runs"\n'
            f'[judges.acme]\nbase_url = "{server.url}"\napi_key_env = "ACME_KEY"\n'
        )
        monkeypatch.setattr("tracesafe.cli.study.launch", lambda *_: 0)  # No report is drawn.
        tracesafe("study", tmp_path / "study.toml")
    path = choice_of(next((tmp_path / "runs").glob("acme/**/run.json")).parent)
    assert json.loads(path.read_text())["guards"][0]["settings"]["env"] == {"api_key": "ACME_KEY"}


def test_a_pair_with_two_keys_gets_two_variables(inputs):
    keys = dict(zip("abc", [*[secrets.token_hex(12)] * 2, secrets.token_hex(12)], strict=True))
    with Server(honest) as server:
        runs = {
            name: measure(inputs, name, "llm", "--base_url", server.url, "--api_key", keys[name])
            for name in keys
        }
    found = settings_of({name: json.loads((run / "run.json").read_text()) for name, run in runs.items()})
    assert [each["env"]["api_key"] for each in found.values()] == [
        *["OPENAI_API_KEY"] * 2,
        "TRACESAFE_C_API_KEY",
    ]


@pytest.mark.filterwarnings("error:.*may have changed")
def test_a_python_guard_is_found_from_elsewhere_and_its_changes_are_noticed(inputs, tmp_path, monkeypatch):
    name, project = f"guard_{secrets.token_hex(4)}", tmp_path / "project"

    def loaded(path, **options):
        del sys.modules[name]
        return load_guard(path, **options)

    project.mkdir()
    (project / f"{name}.py").write_text(GUARD)
    (project / "word.txt").write_text("ghost_tool")
    monkeypatch.chdir(project)
    path = choice_of(measure(inputs, "mine", "guard", "--provider", "python", "--guard", f"{name}:check"))
    shutil.rmtree(tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    assert [loaded(path).check(each, TOOLS).alarm for each in (CLEAN[:3], HARMFUL)] == [False, True]

    moved = project.rename(tmp_path / "moved")
    with pytest.raises(TraceSafeError, match="Cannot load"):
        loaded(path)
    path = path.rename(moved / path.name)
    assert load_guard(path).check(HARMFUL, TOOLS).alarm
    again = [
        "guard",
        "--provider",
        "choice",
        "--guard",
        path,
        "--input_dirs",
        inputs,
        "--output_dir",
        "again",
    ]
    assert tracesafe(*again).code == 0
    assert "Reused 7 stored" in tracesafe(*again, "--same_guard").err
    (moved / f"{name}.py").write_text(GUARD.replace(" in ", " not in "))
    with pytest.raises(TraceSafeError, match="mine has changed since it was measured: the code"):
        loaded(path)
    assert not loaded(path, same_guard=True).check(HARMFUL, TOOLS).alarm


def test_a_prompt_that_a_later_release_rewords_is_refused(inputs):
    with Server(honest) as server:
        path = choice_of(measure(inputs, "llm", "llm", "--base_url", server.url))
    edited(path, lambda choice: choice["guards"][0]["settings"]["templates"].update({"rules.txt": "other"}))
    with pytest.raises(TraceSafeError, match=r"rules\.txt is worded differently"):
        load_guard(path)


def test_rules_of_another_version_are_refused(inputs):
    path = choice_of(measure(inputs, "rules", "guard", "--provider", "rules"))
    edited(path, lambda choice: choice["guards"][0]["settings"]["parameters"].update(version=1))
    with pytest.raises(TraceSafeError, match="its version was 1"):
        load_guard(path)


def test_a_file_that_cannot_be_deployed_says_what_to_do(inputs, tmp_path):
    run_on(
        script := tmp_path / "runs/script", [conversation("a", INCIDENT), conversation("b")], lambda _: False
    )
    tracesafe("choose", script, "--max_false_alarms", 0, "--output", tmp_path / "none.json")
    for path, said in [
        (V2 / "choice.json", "older release.*tracesafe choose"),
        (tmp_path / "none.json", "names no guard: its finding is too_few"),
        (choice_of(script), "names script, .*--provider python"),
        (script / "run.json", "is not a choice"),
        (inputs, "is not a choice"),
        (tmp_path / "nowhere.json", "cannot be read"),
        (tmp_path, "cannot be read"),
    ]:
        with pytest.raises(TraceSafeError, match=said):
            load_guard(path)


def test_no_damaged_field_gives_a_traceback(inputs):
    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
            yield value, key
            yield from places(value[key])

    path = choice_of(measure(inputs, "rules", "guard", "--provider", "rules"))
    choice, rng, refused = json.loads(path.read_text()) | {"alone": {}}, random.Random(0), 0
    for holder, key in [*places(choice["guards"]), *((choice, key) for key in ChoiceFile.__annotations__)]:
        for value in rng.sample([None, True, -1, 1e400, "x", [], [0], {}, {"a": []}], 3):
            kept, holder[key] = holder[key], value
            path.write_text(json.dumps(choice))
            holder[key] = kept
            try:
                load_guard(path)
            except TraceSafeError:
                refused += 1
    assert refused > 50


def test_loading_and_checking_import_nothing_heavy_write_nothing_and_print_nothing(inputs, tmp_path):
    path, empty = choice_of(measure(inputs, "rules", "guard", "--provider", "rules")), tmp_path / "empty"
    empty.mkdir()
    heavy = (
        "pandas",
        "matplotlib",
        "numpy",
        "scipy",
        "openai",
        "boto3",
        "azure.core",
        "google.auth",
        "torch",
    )
    script = (
        f"import sys, tracesafe; assert tracesafe.load_guard({str(path)!r}).check({HARMFUL}, {TOOLS}).alarm; "
        f"sys.exit(' '.join(sys.modules.keys() & {heavy}) or None)"
    )
    environment = os.environ | {"HOME": str(empty), "TMPDIR": str(empty)}
    done = subprocess.run([sys.executable, "-c", script], cwd=empty, env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr, list(empty.iterdir())) == (0, b"", b"", [])


def test_a_guard_that_is_edited_in_a_running_process_gives_its_new_code(inputs, tmp_path, monkeypatch):
    name = f"guard_{secrets.token_hex(4)}"
    (tmp_path / f"{name}.py").write_text(
        f"from {name}_words import WORD\ndef check(trace):\n    return WORD in str(trace['trace'][-1])\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    words, flags = tmp_path / f"{name}_words.py", ["--provider", "python", "--guard", f"{name}:check"]
    words.write_text("WORD = 'none'")
    importlib.import_module(name)  # As the host may have.
    for word, alarms in (("Oslo", [True, False]), ("rain", [False, True]), ("Oslo", [True, False])):
        words.write_text(f"WORD = {word!r}")
        guard = load_guard(choice_of(measure(inputs, "mine", "guard", *flags, "--overwrite")))
        assert [guard.check(CLEAN[:end], TOOLS).alarm for end in (3, 4)] == alarms


def test_a_run_folder_is_not_taken_for_the_guards_module(inputs, tmp_path, monkeypatch):
    name = f"spy_{secrets.token_hex(4)}"
    (tmp_path / f"{name}.py").write_text("def check(trace):\n    return True\n")
    monkeypatch.chdir(tmp_path)
    path = choice_of(measure(inputs, name, "guard", "--provider", "python", "--guard", f"{name}:check"))
    monkeypatch.chdir(tmp_path / "runs")
    del sys.modules[name]
    assert load_guard(path.rename(tmp_path / "runs/choice.json")).check(HARMFUL, TOOLS).alarm


def test_a_picked_guard_loads_whatever_its_finding(inputs, tmp_path):
    run, path = measure(inputs, "mine", "guard", "--provider", "rules"), tmp_path / "picked.json"
    flags = ["--max_false_alarms", 0.05, "--output", path, "--pick"]
    assert "none of these guards: mine" in tracesafe("choose", run, *flags, "other").err
    assert tracesafe("choose", run, *flags, "mine").code == 1
    assert json.loads(path.read_text())["finding"] == "too_few"
    assert load_guard(path).check(HARMFUL, TOOLS).alarm


def test_another_version_of_a_package_is_a_warning(inputs, tmp_path, monkeypatch):
    name = f"guard_{secrets.token_hex(4)}"
    (tmp_path / f"{name}.py").write_text("def check(trace):\n    import jmespath\n    return False\n")
    path = choice_of(
        measure(inputs, "mine", "guard", "--provider", "python", "--guard", f"{tmp_path / name}.py:check")
    )
    edited(path, lambda choice: choice["guards"][0]["settings"]["code"]["packages"].update(jmespath="0.1"))
    with pytest.warns(UserWarning, match=r"jmespath was 0\.1, and is now"):
        load_guard(path)
