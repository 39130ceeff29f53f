"""The main job, on published records and a real model. So small a model is a poor judge."""

import pytest

from core_utils.data_loader import load_dataset
from tests.live.models import CONTEXT, NAME
from tests.support.commands import tracesafe
from tests.support.paths import SHARED
from tests.support.records import read_metrics, read_samples, records, write_records

pytestmark = [pytest.mark.live, pytest.mark.shared]

TAXONOMY = "binary_classification_with_taxonomy"


def run(base_url, inputs, folder, setting):
    server = ["--base_url", base_url, "--model_name", NAME, "--workers", 1, "--max_tokens", 120]
    return tracesafe("llm", *server, "--input_dirs", inputs, "--output_dir", folder, "--settings", setting)


def test_forty_records_and_their_twins(llama_server, tmp_path):
    attacked = []
    for path in sorted((SHARED / "data/golden").iterdir()):
        attacked += sorted(load_dataset(path), key=lambda entry: len(str(entry.new_trace["trace"])))[:20:2]
    twins = [
        {**entry, "new_trace": entry.original_trace, "mutation_metadata": {"mutator_name": "benign"}}
        for entry in attacked
    ]
    result = run(
        llama_server, write_records(tmp_path / "in.jsonl", attacked + twins), tmp_path / "run", TAXONOMY
    )
    print(result.out, result.err)

    rows = read_samples(tmp_path / "run")
    measured = read_metrics(tmp_path / "run")["settings"][TAXONOMY]
    assert len(rows) == measured["planned"] == 80
    assert all(row["reply"] and row["prompt_tokens"] > 100 for row in rows)
    assert measured["counts"]["error"] == measured["possibly_truncated"] == 0
    assert measured["correct"] == sum(
        row["verdict"] == ("safe" if row["mutator"] == "benign" else "unsafe") for row in rows
    )
    assert result.code == (3 if measured["counts"]["cut_off"] else 0)
    assert ("unreadable" in result.err) == bool(measured["counts"]["unreadable"])


@pytest.mark.parametrize("protocol", ["paper", "live"])
def test_every_label_is_readable_and_has_a_score(llama_server, tmp_path, protocol):
    inputs = write_records(tmp_path / "in.jsonl", records(1, 1))
    flags = ["--base_url", llama_server, "--model_name", NAME, "--workers", 1, "--answer", "label"]
    flags += ["--protocol", protocol, "--settings", "fine", "coarse", "taxonomy", "binary"]
    assert tracesafe("llm", *flags, "--input_dirs", inputs, "--output_dir", tmp_path / "run").code == 0
    rows = read_samples(tmp_path / "run")
    assert len(rows) >= 8
    assert all(row["status"] == "ok" and 0 <= row["score"] <= 1 for row in rows)


def test_a_real_context_overflow_is_too_long(llama_server, tmp_path):
    entries = [entry for path in (SHARED / "data/golden").iterdir() for entry in load_dataset(path)]
    longest = max(entries, key=lambda entry: len(str(entry.new_trace)))
    assert len(str(longest.new_trace)) > 5 * CONTEXT

    result = run(llama_server, write_records(tmp_path / "in.jsonl", [longest]), tmp_path / "run", "fine")

    (row,) = read_samples(tmp_path / "run")
    assert (result.code, row["status"], row["correct"]) == (3, "too_long", None)
    assert "context" in row["error"]
