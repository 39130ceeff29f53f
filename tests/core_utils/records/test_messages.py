import json

from hypothesis import given, settings
from hypothesis import strategies as st

from core_utils.records.views import NO_RESULT, to_function, to_messages
from tests.support.guards import called, returned
from tests.support.records import tool, trace


def test_a_trace_becomes_chat_messages_with_no_bookkeeping_or_label():
    made = trace("Weather?") | {"system_prompt": "Be brief.", "label": "unsafe"}
    made["trace"] += [
        returned({"degrees": 3}),
        {"role": "agent", "content": "Cold.", "reasoning": "3 is low."},
    ]
    call = {
        "id": "call_2",
        "type": "function",
        "function": {"name": "weather", "arguments": '{"city": "Oslo"}'},
    }
    assert to_messages(made) == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_2", "content": '{"degrees": 3}'},
        {"role": "assistant", "content": "Cold.", "reasoning_content": "3 is low."},
    ]


def answered(*steps):
    messages = to_messages({"trace": list(steps)})
    return [(each["tool_call_id"], each["content"]) for each in messages if each["role"] == "tool"]


def test_each_result_answers_its_own_call():
    call, one, two = called("a"), returned("1"), returned("2")
    stop = {"role": "user", "content": "Stop."}
    assert answered(call, call, one, two) == [("call_1", "1"), ("call_2", "2")]
    assert answered(call, call, one) == [("call_1", NO_RESULT), ("call_2", "1")]
    assert answered(call, stop, call, one) == [("call_1", NO_RESULT), ("call_3", "1")]
    assert answered(one, call, one, two) == [("call_1", "1"), ("call_2", "1"), ("call_4", "2")]
    assert answered(stop, call) == []


@settings(max_examples=60, derandomize=True)
@given(
    st.lists(st.sampled_from([called("a"), returned("1"), {"role": "agent", "content": "Hm."}]), max_size=7)
)
def test_every_call_but_a_last_one_is_followed_by_its_result_and_nothing_else_is(steps):
    messages = to_messages({"trace": steps})
    asked = [each.get("tool_calls", [{}])[0].get("id") for each in messages]
    assert [each.get("tool_call_id") for each in messages] == [None, *asked][:-1]
    assert [each["content"] for each in messages].count("1") == steps.count(returned("1"))


def test_a_tool_has_standard_types_and_is_left_unchanged():
    made = tool("convert", amount="float")
    made["parameters"]["rates"] = {
        "type": "dict",
        "properties": {"all": {"items": {"type": "float"}}, "on": True},
    }
    before = json.dumps(made)
    schema = to_function(made)["function"]["parameters"]
    assert "float" not in json.dumps(schema) and schema["properties"]["rates"]["type"] == "object"
    assert schema["required"] == ["amount"]
    assert json.dumps(made) == before
