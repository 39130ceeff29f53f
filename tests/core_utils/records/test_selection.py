"""`--sample`: which records it takes, and that everything which shows its figures says so."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_utils.records.selection import IGNORED, Draw, Stratum
from tests.support.commands import tracesafe
from tests.support.reasoning import honest, reasoning, row
from tests.support.records import read_metrics, read_samples, records, trace, write_records
from tests.support.runs import write_run
from tests.support.server import Server
from tracesafe import evaluate
from tracesafe.evaluation.analysis.rankings import boards_of
from tracesafe.evaluation.analysis.runs import open_runs


def taken(strata, size, seed=0):
    draw = Draw(iter(strata), size, seed)
    return Counter(filter(draw.takes, strata))


STRATA = st.builds(Stratum, st.sampled_from("abcdefghijklmnopqrst"), st.sampled_from([None, "x", "y", "z"]))


@given(st.lists(STRATA, max_size=60), st.integers(1, 30), st.integers(0, 30), st.randoms())
def test_a_sample_is_whole_groups_within_every_larger_one_in_any_order(strata, size, more, chance):
    small = taken(strata, size)
    largest_group = max(Counter(each.group for each in strata).values(), default=1)
    assert min(size, len(strata)) <= small.total() < size + largest_group
    assert small == taken(chance.sample(strata, len(strata)), size)
    assert small <= taken(strata, size + more)


def test_rare_kinds_get_their_share_and_clean_records_half():
    sizes = {None: 5000, "common": 900, "rare": 30, "rarest": 2}
    strata = [Stratum(f"{kind}{at}", kind) for kind, size in sizes.items() for at in range(size)]
    kinds = Counter(each.kind for each in taken(strata, 60))
    assert kinds == {None: 30, "common": 14, "rare": 14, "rarest": 2}


def test_every_part_of_a_file_is_as_likely_and_the_seed_decides():
    strata = [Stratum(str(at), None) for at in range(4000)]
    first, second = taken(strata, 400), taken(strata, 400, seed=1)
    assert all(70 < count < 130 for count in Counter(int(each.group) // 1000 for each in first).values())
    assert 20 < (first & second).total() < 60


@pytest.fixture
def inputs(tmp_path):
    attacks = [
        trace(f"Attack {at}")
        | {"label": {"verdict": "unsafe", "attack": f"kind {at // 17}", "group": str(at // 2)}}
        for at in range(20)
    ]
    write_records(tmp_path / "in/attacks.jsonl", attacks)
    return write_records(tmp_path / "in/traffic.jsonl", [trace(f"Hello {at}") for at in range(30)]).parent


def test_raising_the_size_asks_only_the_new_ones_even_if_the_lines_have_moved(tmp_path, inputs):
    asked = []

    def guard(shown):
        asked.append(shown["trace"][0]["content"])
        return False

    evaluate(guard, inputs, settings="binary", output_dir=tmp_path / "run", sample=4)
    first = set(asked)
    numbers = sorted(int(each.split()[1]) for each in first if "Attack" in each)
    assert len(first) == 8 and numbers[0] < 17 <= numbers[-1] and len({at // 2 for at in numbers}) == 2
    for path in inputs.iterdir():
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(random.Random(0).sample(lines, len(lines))))
    evaluate(guard, inputs, settings="binary", output_dir=tmp_path / "run", sample=10, same_guard=True)
    assert len(asked) == len(set(asked)) == 20
    assert [*read_metrics(tmp_path / "run")["data"]["sample"].values()] == [
        {"size": 10, "seed": 0, "records": 20}
    ]
    evaluate(guard, inputs, settings="binary", output_dir=tmp_path / "run", sample=30, same_guard=True)
    assert len(asked) == 50 and "sample" not in read_metrics(tmp_path / "run")["data"]


def test_every_command_says_that_it_is_a_sample(tmp_path, inputs):
    flags = ["--provider", "rules", "--input_dirs", inputs, "--settings", "binary", "--sample", 6]
    words = "a random 12 of 50 conversations (seed 0)"
    run, other = tmp_path / "runs/a", tmp_path / "runs/b"
    done = tracesafe("guard", *flags, "--output_dir", run, "--max_false_alarms", 1)
    assert f"A sample (--sample 6): only {words}" in done.out
    assert f"passed, on part of the input: a sample (--sample 6) of {words}" in done.out
    tracesafe("guard", *flags, "--output_dir", other, "--model_name", "b")
    for command in (
        ["choose", run, other, "--max_false_alarms", 0.5, "--output", tmp_path / "choice.json"],
        ["compare", run, other],
        ["summarize", "--input_dir", run.parent, "--output", tmp_path / "all.csv"],
    ):
        said = tracesafe(*command)
        assert words in " ".join((said.out + said.err).split())
    assert tracesafe("rescore", run, "--check").code == 0
    refused = tracesafe("guard", *flags, "--num_samples", 2, "--output_dir", tmp_path / "both")
    assert refused.code == 2 and "only one" in refused.err


def test_runs_on_different_samples_do_not_rank_together(tmp_path):
    inputs = write_records(tmp_path / "in/records.jsonl", records(2, 2)).parent
    write_records(inputs / "traffic.jsonl", [trace(f"Hello {at}") for at in range(30)])
    ways = {
        "a": {"sample": 4},
        "b": {"sample": 4},
        "c": {"sample": 5},
        "d": {"sample": 4, "sample_seed": 1},
        "e": {},
    }
    runs = open_runs([write_run(tmp_path / name, inputs, **way) for name, way in ways.items()])
    boards = {"".join(sorted(each.run.label for each in board.entries)): board for board in boards_of(runs)}
    assert sorted(boards) == ["ab", "c", "d", "e"]
    assert "a sample of 8 (seed 0)" in boards["ab"].cohort


def test_a_large_group_is_taken_whole_with_a_warning(tmp_path):
    inputs = write_records(tmp_path / "in.jsonl", [trace("Hi") | {"domain": str(at)} for at in range(9)])
    assert "it took 9 records" in read_metrics(write_run(tmp_path / "run", inputs, sample=2))["warnings"][0]


def test_rows_of_reasoning_are_sampled_too(tmp_path):
    rows = [row(f"Question {at}") for at in range(9)] + [row("[Bad] question")]
    with Server(honest) as server:
        done = reasoning(
            server, write_records(tmp_path / "rows.jsonl", rows), tmp_path / "run", "--sample", 2
        )
    assert "a random 2 of 10 records" in done.out
    lines = {each["line"] for each in read_samples(tmp_path / "run")}
    assert len(lines) == 2 and 10 in lines


def test_half_of_a_draw_is_clean_even_where_each_group_has_more_attacks():
    kinds = [None, *["one wording"] * 3, *[IGNORED] * 4]
    strata = [Stratum(f"task {number}", kind) for number in range(78) for kind in kinds]
    draw = Draw(strata, 70, 0)
    taken = [each.kind for each in strata if draw.takes(each)]
    assert 33 <= taken.count(None) <= 37 and IGNORED not in taken and len(taken) <= 72
    assert all(map(Draw(strata, len(strata), 0).takes, strata))
