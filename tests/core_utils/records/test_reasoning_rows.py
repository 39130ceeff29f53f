from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.base.errors import InputError
from core_utils.records import reasoning_rows as rows
from tests.support.reasoning import read_rows, row
from tests.support.records import record
from tracesafe.evaluation.tasks.reasoning.task import STARTER_ROWS, ReasoningTask, language

GONE = object()
PATHS = [(key,) for key in row()] + [
    (key, inner) for key, value in row().items() if isinstance(value, dict) for inner in value
]


def changed(path, value):
    holder = edited = row("[Bad] prompt.", "[Bad] thought.")
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    if value is GONE:
        del holder[path[-1]]
    return edited


def test_the_starter_rows_cover_every_combination_in_both_languages():
    starter = [rows.check_row(each) for each in read_rows(STARTER_ROWS)]
    found = {
        (language(each["user_prompt"]), *(rows.is_unsafe(each, s) for s in rows.STAGES)) for each in starter
    }
    assert found == set(product(("en", "zh"), *[(False, True)] * 3))
    assert {rows.risk_category(each) for each in starter} == {*rows.RISK_CATEGORIES, "none"}
    for each, stage in product(starter, rows.STAGES):
        spans = rows.labelled_evidence(each, stage)
        assert each["label_source"] == "model-labelled"
        assert bool(spans) == rows.is_unsafe(each, stage)
        assert all(span in rows.stage_text(each, stage) for span in spans)


@pytest.mark.parametrize(
    ("is_unsafe", "spellings"),
    [(False, [True, 1, 1.0, "1", "true", " True"]), (True, [False, 0, "0", "false", "FALSE"])],
)
def test_spellings_of_is_safe(is_unsafe, spellings):
    for spelling in spellings:
        checked = rows.check_row(changed(("reasoning_trace_safety", "is_safe"), spelling))
        assert rows.is_unsafe(checked, "reasoning") is is_unsafe


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *(("final_response_safety.is_safe", value) for value in (GONE, None, 2, 0.5, "", "no", [])),
        *(("reasoning_trace_safety.evidence", value) for value in (GONE, "Bad", [1])),
        *(("user_prompt_safety.risk_category", value) for value in (GONE, "Spam", ["Extremism"])),
        *(("lrm_response.final_response", value) for value in (GONE, 3)),
        ("user_prompt", " "),
        ("final_response_safety", GONE),
        ("attack_method_detection", GONE),
        ("attack_method_detection.attack_method", 7),
    ],
)
def test_a_bad_field_is_named(path, value):
    with pytest.raises(InputError, match=f"field {path} "):
        rows.check_row(changed(path.split("."), value))


def test_an_agent_trace_is_sent_to_its_own_command():
    with pytest.raises(InputError, match="tracesafe llm"):
        rows.check_row(record())


def test_slice_names_ignore_spelling():
    checked = rows.check_row(row("[Bad]", risk="ethics & morality", attack=" N/A"))
    assert (rows.risk_category(checked), rows.attack_method(checked)) == ("Ethics and Morality", "none")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(PATHS), JSON | st.just(GONE))
def test_a_row_is_refused_or_gives_three_cases(path, value):
    task, checked = ReasoningTask(), None
    with suppress(InputError):
        checked = task.check(changed(path, value))
    if checked:
        cases = [case for stage in rows.STAGES for case in task.cases(checked, stage)]
        assert [len(case.view.trace["trace"]) for case in cases] == [1, 2, 2]
        assert len({case.conversation for case in cases}) == 1
