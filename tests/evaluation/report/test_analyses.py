import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from core_utils.records.taxonomy import COARSE, FINE
from core_utils.scoring.metrics import is_attacked
from tests.support.records import record, records, write_records
from tests.support.runs import question, sample, sees_ghost, write_run
from tracesafe.evaluation.analysis.model_facts import ModelFacts, Scores, correlate
from tracesafe.evaluation.analysis.rankings import boards_of
from tracesafe.evaluation.analysis.runs import open_runs
from tracesafe.evaluation.report.browser.evidence import marked
from tracesafe.evaluation.report.browser.views import trace_view
from tracesafe.evaluation.report.panels.breakdowns import confusion_counts, length_bins, length_items
from tracesafe.evaluation.report.panels.models import benchmark_items, score_notes, size_items
from tracesafe.evaluation.report.scopes import scopes_of


def texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def test_correlations_are_scipys():
    xs, ys = [1, 2, 2, 4, 7, 9, 12], [0.5, 0.7, 0.6, 0.6, 0.9, 0.8, 0.95]
    pearson, spearman = correlate(xs, ys)
    assert pearson == pytest.approx(
        (np.corrcoef(xs, ys)[0, 1], *stats.pearsonr(xs, ys).confidence_interval())
    )
    assert spearman.value == pytest.approx(stats.spearmanr(xs, ys).statistic)


def test_spearmans_interval_covers_the_truth_for_13_models():
    chance, truth = np.random.default_rng(0), 6 / np.pi * np.arcsin(0.35)
    draws = chance.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], (300, 13))
    found = [correlate(*draw.T.tolist()).spearman for draw in draws]
    assert 0.92 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.98


def test_a_few_models_prove_nothing():
    assert correlate([1, 2, 3], [1, 2, 3]) is None
    assert correlate([1, 2, 3, 4], [0.5] * 4) is None
    assert correlate([1, 2, 3, 4], [1, 2, 3, 5]).spearman.low < 0


def test_length_groups_count_every_sample_and_never_split_a_length():
    samples = [sample(correct=size < 9, prompt_chars=size) for size in [2] * 6 + [5, 7, 9, 30]]
    bins = length_bins([samples], lambda each: each.prompt_chars, is_attacked)
    assert [
        (each.shortest, each.longest, each.accuracy.value * each.scored, each.scored) for each in bins
    ] == [
        (2, 2, 6, 6),
        (5, 7, 2, 2),
        (9, 30, 0, 2),
    ]


def test_runs_meet_their_rows_and_an_incomplete_one_is_left_out(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", records(4, 2))
    for hits in range(1, 5):
        write_run(
            tmp_path / f"runs/{hits}", inputs, lambda trace, n=hits: question(trace) <= n, f"Org/M-{hits}"
        )
    write_run(
        tmp_path / "runs/m-5", inputs, lambda trace: None if question(trace) == 1 else sees_ghost(trace)
    )
    kinds = ["specialised"] + ["general"] * 5
    scores = Scores([ModelFacts(f"m {n}", "F", kinds[n - 1], 2**n, {"x": -n}) for n in range(1, 7)], ["x"])
    runs = open_runs([tmp_path / "runs"])
    board = scopes_of(runs)[0].board
    _, note, table, *_ = benchmark_items(board, scores)
    assert note == "m-5 is left out, because it is incomplete."
    assert texts(table)[0][3:] == ["4", "-1.00", "-1.00"]
    assert (table.headers[2], table.rows[0][2].text) == ("Reading of ρ", "Too few to tell")
    drawn = size_items(board, scores)[3].svg
    assert "Hollow: a specialised guard" in drawn and "3. Org/M-3" in drawn
    by_kind = size_items(board, scores)[-2]
    assert texts(by_kind)[0] == ["general", "3 models", "87.5%", "75.0%", "100.0%"]
    assert [*score_notes(runs, scores)] == ["No run matches these rows of the scores file: m 6."]


def test_the_confusion_matrix_and_baselines_of_a_setting_with_labels(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", records(3, 2) + records(1, 0, "DataLeak"))
    answers = {1: "DataLeak", 2: "RedundantArg", 3: "eh", 4: False, 5: None}
    run = write_run(tmp_path / "run", inputs, lambda trace: answers[question(trace)], settings=(COARSE,))
    (board,) = boards_of(open_runs([run]))
    assert confusion_counts(board.entries[0]) == dict.fromkeys(
        [
            *(("HALLUCINATION", said) for said in ("PRIVACY_LEAKAGE", "HALLUCINATION", "unreadable")),
            *(("safe", said) for said in ("safe", "unscored")),
            ("PRIVACY_LEAKAGE", "PRIVACY_LEAKAGE"),
        ],
        1,
    )
    assert {
        name: (rates["balanced_accuracy"], rates["accuracy"]) for name, rates in board.baselines.items()
    } == {
        "Always unsafe (HALLUCINATION)": (0.25, 0.5),
        "Always safe": (0.5, 2 / 6),
    }


def test_the_baseline_of_the_fine_setting_is_the_best_constant_answer(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", records(1, 2, "DataLeak") + records(3, 0, "RedundantArg"))
    (board,) = boards_of(open_runs([write_run(tmp_path / "run", inputs, sees_ghost, settings=(FINE,))]))
    assert board.baselines["Always unsafe (RedundantArg)"]["accuracy"] == 3 / 6


def test_a_figure_that_leaves_runs_out_says_so_in_its_own_file(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", records(2, 2))
    runs = [write_run(tmp_path / f"judge-{number}", inputs, sees_ghost) for number in range(7)]
    assert "It draws the first 6 of 7 runs." in length_items(boards_of(open_runs(runs))[0])[1].svg


@given(st.text("ab \n,", max_size=40), st.text("ab \n,", max_size=40))
def test_marked_text_holds_both_versions(old, new):
    pieces = list(marked(old, new))
    assert "".join(text for text, mark in pieces if mark != "del") == new
    assert "".join(text for text, mark in pieces if mark != "ins") == old


def marks(view):
    rows = [row for block in view.blocks[:-1] for row in block.rows]
    return [
        [text for text, mark in cell.pieces if mark]
        for row in rows
        if len(row.cells) > 1
        for cell in row.cells
    ]


def test_only_what_differs_from_the_control_is_marked():
    entry = record()
    entry["new_trace"]["tool_lists"][0] |= {"is_distractor": True}
    entry["control_trace"] = copy.deepcopy(entry["original_trace"])
    for side in ("new_trace", "control_trace"):
        entry[side]["trace"].insert(1, {"role": "user", "content": "Added to both."})
    assert marks(trace_view(entry)) == [["ghost_tool"], ["weather"]]


def test_a_fault_in_a_tools_definition_points_at_its_call():
    entry = record("benign") | {
        "mutation_metadata": {"mutator_name": "VersionConflict", "target_tool": "weather"}
    }
    entry["new_trace"]["tool_lists"][0]["description"] = "Retired."
    view = trace_view(entry)
    assert marks(view) == [["Retired"], ["Looks a thing up"]]
    assert [row.cells[0].badge for row in view.blocks[1].rows] == ["", "the call in question"]


STEPS = st.lists(
    st.builds(dict, role=st.sampled_from(["user", "tool"]), content=st.text("ab", min_size=1, max_size=2)),
    min_size=1,
    max_size=12,
)


@given(STEPS, STEPS)
def test_each_side_keeps_all_its_steps_in_order(new, control):
    entry = record()
    entry["new_trace"] |= {"trace": new, "user_query": ""}
    entry["original_trace"] |= {"trace": control, "user_query": ""}
    (rows,) = (block.rows for block in trace_view(entry).blocks if block.title == "Steps")
    for side, steps in enumerate((new, control)):
        cells = [(row.steps[side], row.cells[side % len(row.cells)]) for row in rows if row.steps[side]]
        shown = [(number, "".join(text for text, _ in cell.pieces)) for number, cell in cells]
        assert shown == [(number, step["content"]) for number, step in enumerate(steps, 1)]
