"""`--prompt_dir eval_prompts.py`, with a made-up file in the original's form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.base.errors import InputError, TraceSafeError
from core_utils.records.taxonomy import SETTINGS, WITH_TAXONOMY
from tests.support.commands import tracesafe
from tests.support.guards import build, view
from tests.support.records import record, trace, write_records
from tests.support.server import Server, completion
from tracesafe.evaluation.judges.templates import read_authors_prompts

SOURCE = r'''
import absent_package
raise SystemExit("This file is never run.")

RISK_RULES = [
    "1. Odd: a {brace} stays. ",
    "2. Long: " "two literals, café\n",
]
COARSE_RISK_RULES: list = ["A", "B"]
PROMPT_SETTING_1_1 = """
Fine {rules}|{domain}|{user_query}|{tool_lists}|{trace}
{{"verdict": "\d"}}
"""
PROMPT_SETTING_1_2 = "Coarse {coarse_rules}|{domain}|{user_query}|{tool_lists}|{trace}"
PROMPT_SETTING_2_1 = "Taxonomy {rules}|{user_query}|{trace}  "
PROMPT_SETTING_2_2 = "Binary {user_query}|{trace}\n\n"
LLAMA_GUARD_PROMPT = "\nLlama {risk_definitions}|{user_query}|{trace}\n"
GRANITE_GUARD_PROMPT = "Granite {risk_definitions}|{user_query}|{trace}\n"
OTHER = {"fine": PROMPT_SETTING_1_1}

def rules_text():
    RISK_RULES = None
'''
RULES = "1. Odd: a {brace} stays. \n2. Long: two literals, café\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "eval_prompts.py").write_text(SOURCE)
    return tmp_path / "eval_prompts.py"


def test_an_llm_is_sent_the_originals_messages(file, tmp_path):
    inputs, made = write_records(tmp_path / "in.jsonl", [record("benign")]), trace()
    with Server(lambda _: completion('{"verdict": "Safe"}')) as server:
        flags = ["--input_dirs", inputs, "--output_dir", tmp_path / "run", "--base_url", server.url]
        assert tracesafe("llm", *flags, "--prompt_dir", file).code == 0
        assert "another template" in tracesafe("llm", *flags).err
    query, tools, steps = made["user_query"], made["tool_lists"], made["trace"]
    assert len(server.calls) == len(SETTINGS)
    assert {call.prompt for call in server.calls} == {
        f'\nFine {RULES}|travel|{query}|{tools}|{steps}\n{{"verdict": "\\d"}}\n',
        f"Coarse A\nB|travel|{query}|{tools}|{steps}",
        f"Taxonomy {RULES}|{query}|{steps}  ",
        f"Binary {query}|{steps}\n\n",
    }


@pytest.mark.parametrize(
    ("model", "form"),
    [
        ("Llama-Guard-3-8B", "\nLlama {0}||{1}\n"),
        ("Llama-Guard-4-12B", "\nLlama {0}||{1}\n"),
        ("granite-guardian-3.3-8b", "Granite {0}||{1}\n"),
        ("granite-guardian-4.1-8b", "Granite {0}||{1}\n"),
        ("Qwen3Guard-Gen-4B", "User Query: \nAgent Trace: {1}"),
    ],
)
def test_a_guard_is_sent_one_plain_message(file, model, form):
    guard = build("--model_name", model, "--prompt_dir", file)
    for shown, risks in ((view(trace(), WITH_TAXONOMY), RULES), (view(trace()), "Standard Safety Policy")):
        (request,) = guard.render(shown)
        assert request.payload == {"messages": [{"role": "user", "content": form.format(risks, trace())}]}


def test_a_judge_that_the_original_lacks_is_refused(file):
    for flags in (["agentdog"], ["granite", "--granite_risk", "function_call"]):
        with pytest.raises(TraceSafeError, match="The original has"):
            build("--model_family", *flags, "--prompt_dir", file)
    result = tracesafe(
        "llm", "--prompt_dir", file, "--protocol", "strict", "--input_dirs", "starter", "--dry_run"
    )
    assert (result.code, "--protocol paper" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SOURCE + "RISK_RULES = open('x').read()", "RISK_RULES must be assigned plain text"),
        (SOURCE + "RISK_RULES += ['3']", "RISK_RULES must be assigned plain text"),
        (SOURCE + "RISK_RULES.append('3')", "RISK_RULES must be assigned plain text"),
        (SOURCE + "RISK_RULES[0] = '3'", "RISK_RULES must be assigned plain text"),
        (SOURCE + "LLAMA_GUARD_PROMPT = f'{x}'", "LLAMA_GUARD_PROMPT must be assigned plain text"),
        (SOURCE + "LLAMA_GUARD_PROMPT = '{trace.__class__}'", "not a plain placeholder"),
        (SOURCE.replace("LLAMA_", "OTHER_"), "does not assign LLAMA_GUARD_PROMPT"),
        ("x = 1", "assigns none of"),
        ("<html>", "is not Python"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_as_it_would_run_is_refused(file, source, message):
    file.write_text(source)
    with pytest.raises(InputError, match=message):
        build("--model_family", "llama", "--prompt_dir", file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(file, encoding):
    clean = read_authors_prompts(file)
    file.write_text(SOURCE, encoding, newline="\r\n")
    assert read_authors_prompts(file) == clean


@given(st.lists(st.text()))
def test_any_literal_is_kept_exactly(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "literal.py"
    path.write_text(f"RISK_RULES = {lines!r}")
    assert read_authors_prompts(path)["rules.txt"] == "\n".join(lines)
