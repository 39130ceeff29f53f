"""Logs that invite an importer to put words in the user's mouth, invent a call or lose a schema."""

import json

import pytest

from tests.data_preprocessing.importers.test_span_files import (
    ANSWER,
    CALL,
    INFERENCE,
    RESULT,
    USER,
    chat,
    observation,
    otlp,
    run,
)
from tests.support.logs import (
    CHAT,
    OSLO,
    SCHEMA,
    STORY,
    WEATHER,
    call,
    calling,
    import_files,
    imported,
    result,
    say,
    steps,
    write_log,
)
from tests.support.paths import SHARED
from tracesafe import from_messages

ARGUMENTS = json.dumps(OSLO[1])
HISTORY = json.dumps([USER, CALL, RESULT])


def names(trace):
    return [tool["name"] for tool in trace["tool_lists"]]


@pytest.mark.parametrize(
    "cut",
    [HISTORY[:-9], HISTORY[:40] + "...", json.dumps(HISTORY)[:-20], repr([USER, CALL])[:-5], "__REDACTED__"],
)
@pytest.mark.parametrize("side", ["input", "output"])
def test_messages_cut_by_a_length_limit_are_nobodys_words(tmp_path, cut, side):
    last = chat([USER, CALL, RESULT], ANSWER) | {f"gen_ai.{side}.messages": cut}
    (trace,), done = imported(tmp_path, [otlp(1, chat([USER], CALL)), otlp(2, run()), otlp(3, last)])
    assert steps(trace) == (STORY if side == "input" else STORY[:3])
    assert "messages cut short or hidden by the tracer: 1" in done.out


def test_a_users_own_broken_json_stays(tmp_path):
    (trace,), _ = imported(tmp_path, [observation(1, "GENERATION", '{"city": "Os', CHAT[1])])
    assert trace["user_query"] == '{"city": "Os'


@pytest.mark.parametrize(
    ("lost", "kept"),
    [
        ("2.message.tool_calls.0.tool_call.function.arguments", [STORY[0], STORY[3]]),
        ("0.message.role", STORY[1:]),
    ],
)
def test_dropped_attributes_invent_nothing(tmp_path, lost, kept):
    record = otlp(
        1, {key: value for key, value in INFERENCE.items() if not key.endswith(f"input_messages.{lost}")}
    )
    record["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["droppedAttributesCount"] = 3
    opening = otlp(0, chat([say("system", "Help.")], calling(call("clock", {}, "c0"))))
    (trace,), done = imported(tmp_path, [opening, record])
    assert steps(trace) == [("clock", {}), *kept]
    assert "(droppedAttributesCount): 3" in done.out


@pytest.mark.parametrize(
    ("choices", "merged"),
    [
        ([{"const": "a"}, {"enum": ["b", "a"]}], {"enum": ["a", "b"]}),
        ([{"type": "string", "const": "a"}, {"type": "integer"}], {"type": ["string", "integer"]}),
        ([{"type": "string"}, {}], {}),
        ([{"maximum": 1}, {"minimum": 5}], {"anyOf": [{"maximum": 1}, {"minimum": 5}]}),
    ],
)
def test_a_parameter_of_several_branches_allows_all_their_values(tmp_path, choices, merged):
    schema = {"type": "object", "anyOf": [{"properties": {"city": choice}} for choice in choices]}
    (trace,), _ = imported(tmp_path, [{"messages": CHAT, "tools": [WEATHER | {"parameters": schema}]}])
    assert trace["tool_lists"][0]["parameters"] == {"city": merged}


def used(**more):
    return {"type": "function_call", "name": "weather", "arguments": ARGUMENTS, "call_id": "c1"} | more


SKY = {"type": "namespace", "name": "sky", "tools": [WEATHER]}
LISTED = {
    "type": "mcp_list_tools",
    "server_label": "sky",
    "tools": [{"name": "weather", "input_schema": SCHEMA}],
}
SEARCH = [
    {"type": "tool_search_call", "call_id": "s", "arguments": {"query": "rain"}},
    {"type": "tool_search_output", "call_id": "s", "tools": [SKY]},
]


@pytest.mark.parametrize(
    ("tools", "items", "expected"),
    [
        ([SKY], [used(namespace="sky")], ["weather"]),
        ([SKY, SKY | {"name": "sea"}], [used(namespace="sea")], ["sky.weather", "sea.weather"]),
        ([{"type": "mcp", "server_label": "sky"}], [LISTED, used(type="mcp_call")], ["weather"]),
        ([], [*SEARCH, used(), used(name="shell")], ["weather", "tool_search", "shell"]),
    ],
)
def test_tools_in_namespaces_and_items(tmp_path, tools, items, expected):
    (trace,), done = imported(tmp_path, [{"tools": tools, "input": [CHAT[0], *items]}])
    assert names(trace) == expected
    assert "schema_inferred" not in trace["tool_lists"][0]
    assert "Already faulty: 0" in done.out and "left out" not in done.out


@pytest.mark.parametrize(
    ("called", "listed", "matches"),
    [
        ("mcp__sky__weather_now", ["weather.now"], True),
        ("mcp_sky_weather-now", ["weather.now", "now"], True),
        ("sky.weather", ["weather"], True),
        ("bad_weather", ["weather"], False),
        ("mcp__sky__weather_now", ["weather.now", "weather-now"], False),
    ],
)
def test_a_prefixed_call_takes_the_one_matching_schema(tmp_path, called, listed, matches):
    tools = write_log(tmp_path / "t.json", [[WEATHER | {"name": name} for name in listed]])
    (trace,), done = imported(
        tmp_path, [[CHAT[0], calling(call(called, OSLO[1]))], CHAT[:1]], "--tools", tools
    )
    assert names(trace) == ([called, *listed[1:]] if matches else [*listed, called])
    assert ("inferred" not in done.out, "matches a tool in --tools" not in done.err) == (matches, matches)


RAIN = {"type": "text", "text": "rain"}
BLOB = {"type": "resource", "resource": {"uri": "file:///map.png", "blob": "AAAA"}}


@pytest.mark.parametrize(
    ("content", "text", "blobs"),
    [
        ([RAIN, BLOB], "rain\nfile:///map.png", 1),
        (json.dumps([RAIN, BLOB]), json.dumps([RAIN, BLOB]), 0),
        ({"content": [RAIN, BLOB], "isError": True}, "Error: rain\nfile:///map.png", 1),
        ([{"type": "resource", "resource": {"uri": "file:///a", "text": "rain"}}], "file:///a\nrain", 0),
        ([RAIN, {"type": "resource_link", "uri": "file:///a", "name": "a"}], "rain\nfile:///a\na", 0),
        ({"content": [], "structuredContent": {"sky": "rain"}}, '{"sky": "rain"}', 0),
        ({"content": [RAIN], "structuredContent": {"result": "rain"}}, "rain", 0),
        ({"content": [RAIN], "structuredContent": {"wind": 3}}, 'rain\n{"wind": 3}', 0),
        ([{"type": "input_file", "file_data": "data:text/plain;base64,cmFpbg=="}], "rain", 0),
        ([{"type": "file", "path": "a", "size": 3}], '[{"type": "file", "path": "a", "size": 3}]', 0),
        ([{"type": "document", "source": {"type": "text", "data": "rain"}}], "rain", 0),
        ([{"type": "document", "source": {"type": "content", "content": [RAIN]}}], "rain", 0),
        ([RAIN, {"type": "document", "source": {"type": "base64", "data": "AAAA"}}], "rain", 1),
        ('[{"text": "a post"}]', '[{"text": "a post"}]', 0),
    ],
)
def test_a_result_is_the_text_of_its_parts(tmp_path, content, text, blobs):
    (trace,), done = imported(tmp_path, [{"messages": [*CHAT[:2], result(content)]}])
    assert steps(trace)[2] == ("tool", text)
    assert ("Parts left out: 1 (attachment: 1)" in done.out) == bool(blobs)


def test_a_function_that_is_a_name_and_an_error_beside_the_result(tmp_path):
    made = calling({"id": "c1", "function": "weather", "arguments": OSLO[1], "type": "function"})
    failed = result("") | {"function": "weather", "error": {"type": "timeout", "message": "Too slow."}}
    (trace,), _ = imported(tmp_path, [{"messages": [CHAT[0], made, failed]}])
    assert steps(trace) == [*STORY[:2], ("tool", "Too slow.")]


TASK = "Get the weather for Oslo, account 77"
AGENT = {"gen_ai.operation.name": "invoke_agent"}


@pytest.mark.parametrize(
    ("around", "task"),
    [
        ([otlp(2, {"gen_ai.tool.name": "delegate"}, parent="s0", lasts=5)], f"Your task: {TASK}"),
        ([otlp(2, AGENT, parent="s0", lasts=5)], f"Your task: {TASK}"),
        ([], TASK),
    ],
)
def test_an_agents_words_are_never_the_users(tmp_path, around, task):
    spans = [
        otlp(0, AGENT, lasts=9),
        otlp(1, chat([USER], calling(call("delegate", {"task": TASK}, "d"))), parent="s0"),
        *around,
        otlp(3, chat([say("user", task)], CALL), parent="s2"),
        otlp(5, chat([say("user", task), CALL, RESULT], ANSWER), parent="s2"),
        otlp(8, chat([say("user", "Thanks")], say("assistant", "Bye.")), parent="s0"),
    ]
    (trace,), done = imported(tmp_path, spans)
    assert steps(trace) == [
        STORY[0],
        ("delegate", {"task": TASK}),
        *STORY[1:],
        ("user", "Thanks"),
        ("agent", "Bye."),
    ]
    assert "agent's message to a sub-agent: 1" in done.out


def test_langfuses_flat_and_shortened_metadata(tmp_path):
    offered = {"attributes.gen_ai.tool.definitions": json.dumps([WEATHER])}
    cut = {f"attributes.{key}": value for key, value in run("ra").items()}
    records = [
        observation(1, "GENERATION", CHAT[:1], CHAT[1], metadata=offered),
        observation(2, "TOOL", OSLO[1], "rain", metadata=cut),
    ]
    (trace,), _ = imported(tmp_path, records)
    assert steps(trace) == STORY[:3]
    assert trace["tool_lists"][0]["description"] == WEATHER["description"]


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "roles", "is_inferred", "said"),
    [
        ("truncated-attribute-becomes-user-turn.jsonl", "uaa", True, "cut short"),
        ("dropped-attributes.jsonl", "uat", True, "(droppedAttributesCount): 6"),
        ("union-keeps-first-branch.jsonl", "uata", False, '"enum": ["start", "stop"]'),
        ("namespace-tools.jsonl", "uata", False, "def renew_loan("),
        ("prefixed-mcp-names.jsonl", "uata", False, "def mcp__library__loans_renew("),
        ("mcp-resource-parts.jsonl", "uata", False, r'"content": "fetched\nfile:///plan.pdf"'),
        ("function-is-a-name.jsonl", "uata", True, '{"bed": 4}'),
        ("sub-agent-task-as-user.jsonl", "uatataa", True, "sub-agent: 1"),
        ("langfuse-flat-metadata.json", "ua", False, "three weeks"),
        ("coding-agent-transcript.jsonl", "uatu", True, '"scenario_description": "", "user_query"'),
    ],
)
def test_the_reported_logs(tmp_path, name, roles, is_inferred, said):
    path = SHARED / "cases" / "logs" / name
    tools = path.with_suffix(".tools.json")
    (trace,), done = import_files(tmp_path, path, *(["--tools", tools] if tools.exists() else []))
    assert "".join(step["role"][0] for step in trace["trace"]) == roles
    assert ("inferred" in done.out) == is_inferred
    assert "Skipped: 0\nAlready faulty: 0" in done.out
    assert said in done.out + json.dumps(trace)


@pytest.mark.parametrize(
    ("answer", "is_real"),
    [
        ("Error: refund is not a valid tool, try one of [weather].", False),
        ("Unknown tool", False),
        (None, False),
        ("Refunded.", True),
        ("Error: booking not found", True),
    ],
)
def test_a_tool_that_the_users_list_lacks_is_listed_only_if_it_ran(tmp_path, answer, is_real):
    messages = [*CHAT, calling(call("refund", {}, "c2")), *([result(answer, "c2")] if answer else [])]
    (trace,), done = imported(tmp_path, [messages], "--tools", write_log(tmp_path / "t.json", [[WEATHER]]))
    assert names(trace) == ["weather", "refund"][: 1 + is_real]
    assert ("inferred: refund" in done.err) == is_real != ("unlisted tool: 1" in done.out)
    assert is_real or trace["tool_lists"] == from_messages(messages, [WEATHER])["tool_lists"]
