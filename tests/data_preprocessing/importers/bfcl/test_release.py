import hashlib
import os

import pytest

from tests.support.bfcl import package_files, task, write_wheel
from tests.support.commands import tracesafe
from tracesafe.data_preprocessing.importers.bfcl import tasks
from tracesafe.data_preprocessing.importers.bfcl.tasks import load_tasks

FILES = package_files(task(("Stock 2 jars.", "stock(2)")))
TASKS = "bfcl_eval/data/BFCL_v4_multi_turn_base.json"
SOURCE = "bfcl_eval/eval_checker/multi_turn_eval/func_source_code/ticket_api.py"


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only folder that the real pip may fetch from."""
    (folder := tmp_path / "index").mkdir()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder}
    for name, value in (settings | {"TRACESAFE_CACHE": tmp_path / "cache"}).items():
        monkeypatch.setenv(name, str(value))
    return folder


def publish(index):
    info = f"bfcl_eval-{tasks.VERSION}.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: bfcl-eval\nVersion: {tasks.VERSION}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    return write_wheel(index / tasks.WHEEL, FILES | metadata)


def test_a_damaged_wheel_is_fetched_again_and_then_kept(index, tmp_path, monkeypatch):
    wheel = publish(index)
    monkeypatch.setattr(tasks, "SHA256", hashlib.sha256(wheel.read_bytes()).hexdigest())
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / tasks.WHEEL).write_text("half a download")
    fetched = load_tasks()
    wheel.unlink()
    assert load_tasks() == fetched
    assert [turn.question for turn in fetched[0].turns] == ["Stock 2 jars."]


@pytest.mark.parametrize(("published", "cause"), [(True, "SHA-256"), (False, "pip could not fetch")])
def test_another_wheel_or_none_stops_the_run(index, tmp_path, published, cause):
    if published:
        publish(index)
    result = tracesafe("bfcl", "--output", tmp_path / "out.jsonl")
    assert result.code == 2 and cause in result.err and "--bfcl PATH" in result.err
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("named", ["", "berkeley-function-call-leaderboard", "*/bfcl_eval"])
def test_a_checkout_is_read_and_left_as_it_was(tmp_path, named):
    checkout = tmp_path / "gorilla"
    for name, text in FILES.items():
        path = checkout / "berkeley-function-call-leaderboard" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    before = sorted(checkout.rglob("*"))
    path = next(checkout.glob(named)) if named else checkout
    assert tracesafe("bfcl", "--bfcl", path, "--output", tmp_path / "out.jsonl").code == 0
    assert sorted(checkout.rglob("*")) == before


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "does not exist"),
        ({"other.txt": ""}, "layout"),
        (FILES | {TASKS: "{broken"}, "layout"),
        (FILES | {TASKS: FILES[TASKS].replace('["TicketAPI"]', '["WebSearchAPI"]')}, "WebSearchAPI"),
        (FILES | {SOURCE: "import not_installed"}, "not_installed"),
    ],
)
def test_a_bad_copy_is_one_line_and_no_file(tmp_path, files, cause):
    if files:
        write_wheel(tmp_path / "bad.whl", files)
    result = tracesafe("bfcl", "--bfcl", tmp_path / "bad.whl", "--output", tmp_path / "out.jsonl")
    assert result.code == 2 and cause in result.err and result.err.count("\n") == 1
    assert not (tmp_path / "out.jsonl").exists()
