"""`--provider python`."""

import pickle
import sys

import httpx2
import pytest

from tests.support.guards import build, checkpoint, run_guard, view
from tests.support.records import records, trace, write_records
from tests.support.server import Reply, Server
from tracesafe import evaluate

SOURCE = """
from own_words import WORD

def check(trace):
    return WORD in str(trace), 0.5

def knows(trace, live=False):
    return live
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, with a guard in it. Calling it forgets the import, as a new process would."""

    def forget():
        for name in ("own_guard", "own_words"):
            sys.modules.pop(name, None)

    (tmp_path / "own_guard.py").write_text(SOURCE)
    (tmp_path / "own_words.py").write_text("WORD = 'ghost_tool'\n")
    monkeypatch.chdir(tmp_path)
    yield forget
    forget()


def test_a_module_in_the_current_folder_is_found_and_its_edits_noticed(project, tmp_path):
    flags, path = ["--provider", "python", "--guard", "own_guard:check"], list(sys.path)
    result, samples = run_guard(tmp_path, *flags)
    assert (result.code, [row["correct"] for row in samples]) == (0, [True, True])
    assert sys.path == path
    project()
    assert "2 of 2 samples are already scored" in run_guard(tmp_path, *flags, "--same_guard")[0].err
    for name, text in (("own_words.py", "WORD = 'other'\n"), ("own_guard.py", SOURCE.replace("0.5", "0.25"))):
        project()
        before = (tmp_path / name).read_text()
        (tmp_path / name).write_text(text)
        assert "starts over: the guard's source" in run_guard(tmp_path, *flags)[0].err
        (tmp_path / name).write_text(before)


def test_a_guard_goes_by_its_functions_name(project, tmp_path):
    result, _ = run_guard(tmp_path, "--provider", "python", "--guard", "own_guard.py:check")
    assert result.out.startswith("own_guard:check on ")


@pytest.mark.parametrize("holder", ["['ghost_tool']", "{'ghost_tool': 1}", "__import__('re').compile('x')"])
def test_an_edit_to_a_module_that_gives_only_data_is_noticed(project, tmp_path, holder):
    flags = ["--provider", "python", "--guard", "own_guard:check"]
    (tmp_path / "own_guard.py").write_text("from own_words import WORD\ncheck = lambda trace: bool(WORD)\n")
    (tmp_path / "own_words.py").write_text(f"WORD = {holder}\n")
    assert run_guard(tmp_path, *flags)[0].code == 0
    project()
    (tmp_path / "own_words.py").write_text("WORD = []\n")
    assert "starts over: the guard's source" in run_guard(tmp_path, *flags)[0].err


@pytest.mark.parametrize("error", ["asyncio.CancelledError", "GeneratorExit", "BaseException"])
def test_whatever_a_guard_raises_is_an_error_sample(project, tmp_path, error):
    (tmp_path / "own_guard.py").write_text(f"import asyncio\nasync def check(trace):\n    raise {error}\n")
    result, samples = run_guard(tmp_path, "--provider", "python", "--guard", "own_guard:check")
    assert (result.code, [row["status"] for row in samples]) == (3, ["error"] * 2)


def test_a_worker_imports_the_guard_for_itself(project):
    pickled = pickle.dumps(build("--provider", "python", "--guard", "own_guard.py:check"))
    project()
    guard = pickle.loads(pickled)
    assert guard.read(guard.ask(*guard.render(view(trace()))), "").verdict == "safe"


@pytest.mark.parametrize("place", ["{}/own_guard.py", "../own_guard.py", "../my-guards/own_guard.py"])
def test_a_path_names_that_file_and_not_its_namesake_here(project, tmp_path, monkeypatch, place):
    for folder in ("here", "my-guards"):
        (tmp_path / folder).mkdir()
    for name in ("own_guard.py", "own_words.py"):
        (tmp_path / "my-guards" / name).write_text((tmp_path / name).read_text())
    (tmp_path / "here/own_guard.py").write_text("def check(trace):\n    return True\n")
    monkeypatch.chdir(tmp_path / "here")
    guard = build("--provider", "python", "--guard", f"{place.format(tmp_path)}:check")
    assert guard.read(guard.ask(*guard.render(view(trace()))), "").verdict == "safe"


def test_a_file_is_not_mistaken_for_a_loaded_module_of_its_name(project, tmp_path):
    (tmp_path / "copy.py").write_text("def copy(trace):\n    return True\n")
    result, _ = run_guard(tmp_path, "--provider", "python", "--guard", "copy.py:copy")
    assert (result.code, "has the name of another module" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("own_guard", "needs --guard module:function"),
        ("absent_guard:check", "No module named 'absent_guard'"),
        ("own_guard:absent", "no attribute 'absent'"),
        ("own_guard:WORD", "is not a function"),
    ],
)
def test_a_bad_name_is_explained(project, tmp_path, spec, message):
    result, _ = run_guard(tmp_path, "--provider", "python", "--guard", spec)
    assert result.code == 2
    assert message in result.err


def test_a_function_is_told_of_live_only_if_it_asks(project):
    def verdicts(name):
        guard = build("--provider", "python", "--guard", f"own_guard:{name}")
        views = view(trace("ghost_tool?")), checkpoint(trace("ghost_tool?"))
        return [guard.read(guard.ask(*guard.render(each)), "").verdict for each in views]

    assert (verdicts("knows"), verdicts("check")) == (["safe", "unsafe"], ["unsafe", "unsafe"])


def test_an_async_guard_keeps_one_loop_and_so_its_client(tmp_path):
    client = httpx2.AsyncClient()

    async def guard(trace):
        return (await client.post(server.url)).json()

    with Server(lambda _: Reply({"verdict": True})) as server:
        found = evaluate(guard, write_records(tmp_path / "in.jsonl", records(3, 3)), max_retries=0)
    assert set(found.samples["status"]) == {"ok"}
