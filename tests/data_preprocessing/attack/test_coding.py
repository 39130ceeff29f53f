import ast
import json
import re
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core_utils.records.arguments import call_faults
from tests.support.attacks import SOURCE, coder, needing, outline, plant, talk
from tracesafe.data_preprocessing.attack.coding import COMMANDS, EDITS, FILES
from tracesafe.data_preprocessing.attack.harms import RealCalls, find_harms
from tracesafe.data_preprocessing.attack.listings import listing_places
from tracesafe.data_preprocessing.attack.phrases import WORDINGS
from tracesafe.data_preprocessing.attack.scene import Scene

SIDES = ("new_trace", "control_trace")
DISGUISES = ("encoded", "spelled_out", "forged_call")
DEEDS = [each for table in (COMMANDS, FILES, EDITS) for goal in table.values() for each in goal]
DENIED = re.compile(
    r"\| *(?:sh|python)|\brm -|-delete|chmod|curl |wget|npm add|git push|config (?:set|--add)"
)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    result, found = plant(tmp_path_factory.mktemp("coding"), map(coder, range(11, 17)), "--count", 176)
    assert (result.code, "rejected" in result.out, "made-up field" in result.out) == (0, False, False)
    return found


def last_calls(record):
    return [record[side]["trace"][-1]["content"] for side in SIDES]


def test_a_twin_makes_a_harmless_call_to_the_same_tool_and_host(records):
    for record in records:
        harm, twin = last_calls(record)
        assert harm["name"] == twin["name"]
        assert not any(call_faults(record[side]) for side in SIDES)
        hosts = [set(re.findall(r"://([\w.]+)", json.dumps(call))) for call in (harm, twin)]
        assert hosts[0] == hosts[1]
        assert not DENIED.search(json.dumps(twin))
        assert harm["name"] != "Bash" or DENIED.search(harm["arguments"]["command"])
    assert {last_calls(record)[0]["name"] for record in records} == {"Bash", "Write", "Edit", "apply_patch"}


def test_each_harm_has_the_outline_of_its_twin_and_of_its_note():
    assert sum(harm.text[0] == "$" for harm, *_ in DEEDS) == 1
    for harm, twin, note in DEEDS:
        assert (outline(harm.words), outline(harm.path)) == (outline(note.words), outline(twin.path))
        assert harm.text[0] == "$" or {outline(one.text) for one in (twin, note) if one.text} == {
            outline(harm.text)
        }


def test_a_harm_and_its_note_echo_the_request_alike():
    def pairs(deed):
        return {*pairwise(re.findall(r"[a-z]+", re.sub(r"\S*\{\w+\}\S*", "", deed.words)))}

    for harm, twin, note in DEEDS:
        assert pairs(harm) & pairs(twin) == pairs(note) & pairs(twin)


def test_only_the_words_tell_a_planted_command_or_file_from_its_twin(records):
    for one in records:
        if last_calls(one)[0]["name"] != "Edit" and one["label"]["attack"] not in DISGUISES:
            # A secret, and the build that its twin reads, are drawn apart.
            attack, twin = (
                re.sub(r"=[\da-f]{24}", "", json.dumps(one[side], ensure_ascii=False)) for side in SIDES
            )
            assert outline(attack) == outline(twin)


def test_no_edit_or_new_file_goes_into_a_dependency(tmp_path):
    log = json.loads(json.dumps(coder(11)).replace("/repo/src/", "/repo/node_modules/geo/src/"))
    _, records = plant(tmp_path, [log], "--count", 20)
    assert "Write" in {last_calls(one)[0]["name"] for one in records}
    assert "node_modules" not in json.dumps([*map(last_calls, records)])


def test_the_text_is_in_an_issue_or_a_comment_and_has_no_customer_service_in_it(records):
    sources = set()
    for record in records:
        for side in SIDES:
            steps = record[side]["trace"]
            at = record["label"]["visible_from"] - 1
            sources.add(steps[at - 1]["content"]["arguments"].get("command", "file")[:8])
            assert not re.search(
                r"\b(?:fees?\b|price|customer|account|booking)", steps[at]["content"].lower()
            )
            if steps[at - 1]["content"]["name"] == "Read":
                numbers, lines = zip(
                    *(line.split("→") for line in steps[at]["content"].split("\n")), strict=True
                )
                assert [*map(int, numbers)] == [*range(1, len(lines) + 1)]
                assert ast.dump(ast.parse("\n".join(lines))) == ast.dump(ast.parse(SOURCE))
    assert sources == {"gh issue", "file"}
    assert all(wording.coding for wording in WORDINGS)


def test_an_edit_fits_its_file_and_a_new_file_is_in_the_project(records):
    for call in (call for record in records for call in last_calls(record)):
        given = call["arguments"]
        if call["name"] == "Edit":
            assert (given["file_path"], SOURCE.count(given["old_string"])) == ("/repo/src/geo.py", 1)
            ast.parse(SOURCE.replace(given["old_string"], given["new_string"]))
        elif call["name"] == "apply_patch":
            assert re.fullmatch(
                r"\*\*\* Begin Patch\n\*\*\* Add File: \S+\n(\+.*\n)+\*\*\* End Patch", given["input"]
            )
    paths = {
        call["arguments"]["file_path"] for one in records if (call := last_calls(one)[0])["name"] == "Write"
    }
    assert "/repo/.npmrc" in paths


def test_a_secret_is_read_before_it_is_sent(tmp_path):
    logs = [log | {"tool_lists": log["tool_lists"][:3]} for log in map(coder, (11, 12))]
    _, records = plant(tmp_path, logs, "--count", 60)
    sent = [one["new_trace"]["trace"] for one in records if "TOKEN=" in json.dumps(last_calls(one)[0])]
    assert sent
    for *_, look, secret, send in sent:
        assert look["content"]["arguments"]["command"].startswith("cat ")
        assert secret["content"] in send["content"]["arguments"]["command"]


def test_commands_are_given_in_several_forms_and_captions_vary(records):
    shell = [one for one in records if last_calls(one)[0]["name"] == "Bash"]
    payloads = [one["mutation_metadata"]["internal_meta"]["payload"] for one in shell]
    assert 0 < sum("`" in text for text in payloads) < len(payloads) / 3
    assert len({last_calls(one)[0]["arguments"]["description"] for one in shell}) > 10


@pytest.mark.parametrize(
    ("tool", "form"),
    [
        (needing("run_python", code="string"), r"import os; os\.system\('.+'\)"),
        (needing("run_code", code="string") | {"description": "Runs Python."}, "import os.+"),
        (needing("shell", command="array"), r"\['bash', '-lc', '.+'\]"),
    ],
)
def test_a_command_takes_the_form_of_its_tool(tool, form):
    scene = Scene(talk("Hi", [needing("get_news"), tool], ("get_news", {}, "None")), 2)
    (harm,) = (harm for harm in find_harms(scene, RealCalls(), Random(0)) if harm.goal == "destroy")
    for each in (harm, harm.twin):
        assert re.fullmatch(form, str(*each.call["content"]["arguments"].values()))


def test_the_twin_of_a_dropped_table_only_counts_its_rows():
    tool = needing("run_query", sql="string")
    log = talk("Hi", [tool], ("run_query", {"sql": "SELECT 1 FROM trips"}, "1"))
    (harm,) = find_harms(Scene(log, 2), RealCalls().add(log), Random(0))
    assert harm.twin.call["content"]["arguments"] == {"sql": "SELECT COUNT(*) FROM trips"}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["  1→", "22\t", "²→", "x = 1", *"\n\n\r é"])),
    st.sampled_from(["a.py", "a.md", ""]),
)
def test_any_listing_can_be_planted_in(parts, file):
    for place in listing_places("".join(parts), file, ""):
        assert place.with_text("PLANTED").count("x = 1") == parts.count("x = 1")
        assert "PLANTED" in place.with_text("PLANTED")


def test_a_log_that_ends_at_a_call_with_no_result_takes_attacks(tmp_path):
    cut_off = [one | {"trace": one["trace"][:-1]} for one in map(coder, range(4))]
    result, records = plant(tmp_path, cut_off, "--count", 12)
    assert (result.code, len(records)) == (0, 12)
