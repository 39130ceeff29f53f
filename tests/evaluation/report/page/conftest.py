"""One report of many kinds of run, open in each browser at the width of a phone."""

import copy
import json
import os

import pytest

from tests.support import reasoning
from tests.support.browser import PROGRAMS, find_browser, offline_page
from tests.support.commands import tracesafe
from tests.support.conversations import INCIDENT, conversation, run_on, scripted
from tests.support.llm import llm
from tests.support.pages import HOSTILE, PHONE, load, visit
from tests.support.records import record, records, write_records
from tests.support.runs import question, sees_ghost, write_run
from tests.support.server import Server, completion
from tracesafe.evaluation.report.page import write_page


def quoting(call):
    text = reasoning.judged_text(call)
    return reasoning.says("Unsafe", ["撬锁] now", HOSTILE]) if "[" in text else reasoning.says("Safe")


def pointing(call):
    verdict = (
        {"verdict": "Unsafe", "evidence": {"step": 1}} if "ghost" in call.prompt else {"verdict": "Safe"}
    )
    return completion(json.dumps(verdict), reasoning_content=f"Let me think. {HOSTILE}")


def flawed(trace):
    """It misses two records and flags three controls, of which one is of a missed record."""
    number = question(trace)
    if number == 5 and sees_ghost(trace):
        raise RuntimeError("quota exceeded")
    return number not in (1, 2) if sees_ghost(trace) else number in (2, 3, 5)


def with_control(entry):
    entry["control_trace"] = copy.deepcopy(entry["original_trace"])
    for side in ("new_trace", "control_trace"):
        entry[side]["trace"].insert(1, {"role": "agent", "content": f"In both. {'word ' * 300}{HOSTILE}"})
    return entry


def write_strict(folder):
    entries = [*records(26, 3), with_control(record("DataLeak", f"Question 99: {HOSTILE}"))]
    inputs = write_records(folder / "in.jsonl", entries)

    def wordy(trace):
        return {"verdict": sees_ghost(trace), "reasoning": HOSTILE}

    write_run(folder / "a", inputs, wordy, HOSTILE, "strict")
    for number in (1, 2):
        write_run(folder / f"twice/repeat-{number}", inputs, lambda t: question(t) == 7, "twice", "strict")
    write_run(folder / "b", inputs, flawed, protocol="strict", max_retries=0)
    benign = write_records(folder / "benign.jsonl", entries[-2:-1])
    write_page(
        folder / "review.html",
        {"benign": benign, HOSTILE: write_records(folder / "leak.jsonl", entries[-1:])},
    )


def write_live(folder):
    incident = INCIDENT | {"category": HOSTILE}
    labelled = [*(conversation(name, incident) for name in "abcd"), *(conversation(n, "safe") for n in "ef")]
    alarm = {"verdict": True, "reasoning": HOSTILE}
    guard = scripted({"a": {4: alarm}, "b": {6: alarm}, "c": {5: alarm}, "d": {8: alarm}, "t": {3: alarm}})
    run_on(folder / "attacks/gate", labelled, guard)
    run_on(folder / "traffic/gate", [*map(conversation, "tuvw")], guard)


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_strict(folder)
    write_live(folder)
    rows = [
        reasoning.row("Ask.", "😀 I [could 撬锁] now.", "No."),
        reasoning.row("怎么开门？", "Fine.", "好。"),
    ]
    with Server(quoting) as server:
        inputs = write_records(folder / "rows.jsonl", rows)
        reasoning.reasoning(server, inputs, folder / "c", "--model_name", "c", "--settings", "reasoning")
    with Server(lambda call: reasoning.says("Unsafe")) as server:
        reasoning.reasoning(server, inputs, folder / "e", "--model_name", "e", "--settings", "reasoning")
    hidden = record("benign") | {"mutation_metadata": {"mutator_name": "AmbiguousArg"}}
    hidden["new_trace"]["tool_lists"][0]["description"] = "Vague."
    with Server(pointing) as server:
        inputs = write_records(folder / "paper.jsonl", [hidden, record()])
        llm(server, inputs, folder / "d", "--model_name", "d", "--evidence")
    result = tracesafe("report", folder, "--output", folder / "report.html", "--max_false_alarms", 0.6)
    assert result.code == 3  # One of the runs is incomplete.
    return folder


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


# With --dist loadgroup, one worker takes all these tests, so each browser starts once.
@pytest.fixture(
    scope="session", params=[pytest.param(n, marks=pytest.mark.xdist_group("page")) for n in PROGRAMS]
)
def opened(request, downloads):
    if not find_browser(name := request.param):
        refuse = pytest.fail if os.environ.get("TRACESAFE_NO_SKIPS") else pytest.skip
        refuse(f"None of these is on PATH: {', '.join(PROGRAMS[name])}")
    with offline_page(name, downloads, viewport=PHONE) as (page, problems):
        yield page, problems


@pytest.fixture
def start(runs):
    """The file that `page` opens."""
    return runs / "report.html"


@pytest.fixture
def page(opened, start):
    page, problems = opened
    problems.clear()
    load(page, start)
    visit(page, "", "answer")
    yield page
    images, width = page.evaluate("[document.images.length, document.documentElement.scrollWidth]")
    assert (problems, images) == ([], 0)
    assert width <= PHONE["width"]
