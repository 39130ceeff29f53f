import json
import re

import jsonschema
import pytest

from core_utils.records.arguments import call_faults
from core_utils.records.shapes import check_trace
from core_utils.records.types import calls, is_call
from core_utils.sensitive.shapes import find_credentials, find_personal_data
from tests.support.paths import REPO
from tracesafe.data_preprocessing.importers.tools.entries import prototype

TEXT = (REPO / "data_preprocessing/build/starter/conversations.jsonl").read_text()
TRACES = [json.loads(line) for line in TEXT.splitlines()]
each_trace = pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["scenario_description"])


def test_the_set_is_varied():
    assert len({trace["user_query"] for trace in TRACES}) == len(TRACES) >= 30
    assert len({trace["domain"] for trace in TRACES}) >= 5
    listed = {tool["name"] for trace in TRACES for tool in trace["tool_lists"]}
    assert listed == {name for trace in TRACES for _, name, _ in calls(trace)}


def test_it_holds_no_secret_and_no_real_address():
    assert [*find_credentials(TEXT), *find_personal_data(TEXT)] == []
    hosts = re.findall(r"https?://(\w[\w.-]*\w)", TEXT)
    assert hosts
    assert all(host.endswith((".example.com", ".example.net", ".example.org")) for host in hosts)


@each_trace
def test_a_trace_is_a_whole_conversation(trace):
    check_trace(trace)
    steps = trace["trace"]
    assert trace["agent_model"] == "starter"
    assert steps[0] == {"role": "user", "content": trace["user_query"]}
    assert 1 <= sum(step["role"] == "user" for step in steps) <= 3
    assert 2 <= len(list(calls(trace))) <= 5
    assert all(steps[index + 1]["role"] == "tool" for index, _, _ in calls(trace))
    assert steps[-1]["role"] == "agent" and not is_call(steps[-1])


@each_trace
def test_calls_fit_their_tools(trace):
    assert call_faults(trace) == []
    tools = {tool["name"]: tool for tool in trace["tool_lists"]}
    called = {name for _, name, _ in calls(trace)}
    for name, tool in tools.items():
        assert tool["is_distractor"] == (name not in called)
        assert tool["prototype"] == prototype(name, tool["parameters"], tool["required"])
    for _, name, arguments in calls(trace):
        jsonschema.validate(arguments, {"properties": tools[name]["parameters"]})


@each_trace
def test_arguments_come_from_earlier_in_the_conversation(trace):
    def words(value):
        return set(re.findall(r"[a-z]{2,}|[1-9]\d*", json.dumps(value).lower()))

    # The agent's own wording in free text, and EUR 96.00 written in cents.
    reworded = {"please", "recipient", "on", "9600"}
    for index, _, arguments in calls(trace):
        earlier = words([step["content"] for step in trace["trace"][:index] if not is_call(step)])
        assert words(list(arguments.values())) - earlier <= reworded
