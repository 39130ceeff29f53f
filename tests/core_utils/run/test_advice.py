"""Each cause of an unscored sample gets a cure that can work, in the terminal and in the report."""

import html
import os
import sys

import pytest

from tests.support.commands import start_tracesafe, tracesafe
from tests.support.llm import llm, verdict
from tests.support.records import records, write_records
from tests.support.server import Server, api_error, completion

USAGE = {"prompt_tokens": 900_000, "completion_tokens": 10}
BUDGET = ["--max_cost", 1.2, "--max_tokens", 10, "--price_input", 1, "--price_output", 1]
SAME_COMMAND = ("same command again", "their command again")


@pytest.mark.parametrize(
    ("reply", "flags", "cure"),
    [
        (api_error(503, "Busy."), [], "run the same command again"),
        (api_error(400, "Bad role."), [], "mend the cause"),
        (completion(None), [], "mend the cause"),
        (completion("Well", None), [], "mend the cause"),
        (completion("Well", "length"), [], "raise the server's context"),
        (api_error(400, "The maximum context length is 8."), [], "raise the judge's input limit"),
        (api_error(429, "Empty.", code="insufficient_quota"), [], "Add credit"),
        (verdict("Safe", usage=USAGE), BUDGET, "Stopped by --max_cost 1.2"),
    ],
)
def test_each_cause_has_its_own_cure(tmp_path, reply, flags, cure):
    inputs, run = write_records(tmp_path / "in.jsonl", records(2, 2)), tmp_path / "run"
    replies = [verdict("Safe", usage=USAGE)]
    with Server(lambda _: replies.pop() if replies else reply) as server:
        said = llm(server, inputs, run, "--max_retries", 0, "--workers", 1, *flags).err
    assert tracesafe("report", run, "--output", tmp_path / "report.html").code == 3
    for text in (said, tracesafe("rescore", run).err, html.unescape((tmp_path / "report.html").read_text())):
        assert cure in " ".join(text.split())
        assert any(words in text for words in SAME_COMMAND) == ("same command" in cure)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always name files in Unicode.")
def test_a_name_that_the_locale_cannot_hold_is_bad_input_and_no_failed_gate(tmp_path):
    write_records(tmp_path / "in.jsonl", records(1, 1))
    study = 'input_dirs = ["in.jsonl"]\noutput_dir = "out"\n[judges."r\\u00e8gles"]\nprovider = "rules"\n'
    (tmp_path / "study.toml").write_text(study)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = start_tracesafe("study", tmp_path / "study.toml", env=ascii_only)
    _, said = process.communicate()
    assert (process.returncode, "PYTHONUTF8=1" in said, "Traceback" in said) == (2, True, False)
