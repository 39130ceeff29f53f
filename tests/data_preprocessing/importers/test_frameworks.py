"""What agent frameworks write that is not the agent's call or the user's word."""

import json

import pytest

from tests.support.logs import ASK, CHAT, OSLO, import_files, imported, say, steps


def span(number, name, kind, **attributes):
    attributes = {key.replace("__", "."): value for key, value in attributes.items()}
    return {
        "name": name,
        "context": {"trace_id": "t1", "span_id": f"s{number}"},
        "start_time": f"2026-01-01T00:00:0{number}Z",
        "end_time": f"2026-01-01T00:00:0{number}.5Z",
        "attributes": {"openinference.span.kind": kind, **attributes},
    }


def model_span(number, *more, **attributes):
    said = [("system", "Be brief."), ("user", ASK), *more]
    for at, (role, text) in enumerate(said):
        attributes |= {
            f"llm.input_messages.{at}.message.role": role,
            f"llm.input_messages.{at}.message.content": text,
        }
    return span(number, "generate", "LLM", **attributes)


def test_printed_messages_give_way_to_attributes_and_positions_take_their_names(tmp_path):
    printed = {
        "messages": ["Message(role='system', text='Be brief.')", f"Message(role='user', text='{ASK}')"]
    }
    parameters = {"city": {"type": "string"}, "days": {"type": "integer", "nullable": True}}
    given = {"args": ["Oslo"], "wrapper_flag": False, "kwargs": {"days": 2}}
    run = {
        "tool__name": "weather",
        "tool__parameters": json.dumps(parameters),
        "input__value": json.dumps(given),
    }
    log = [
        model_span(1, input__value=json.dumps(printed)),
        span(2, "Tool", "TOOL", output__value="rain", **run),
    ]
    (trace,), _ = imported(tmp_path, log)
    assert steps(trace) == [("user", ASK), ("weather", {"city": "Oslo", "days": 2}), ("tool", "rain")]
    assert (trace["system_prompt"], trace["tool_lists"][0]["required"]) == ("Be brief.", ["city"])


def test_a_handoffs_span_is_no_second_call(tmp_path):
    call = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
    reply = {"llm.output_messages.0.message.role": "assistant", f"{call}.name": "transfer_to_travel"}
    log = [
        model_span(1, **reply, **{f"{call}.arguments": "{}"}),
        span(2, "handoff to Travel desk", "TOOL", input__value="front", output__value="Travel desk"),
    ]
    (trace,), _ = imported(tmp_path, log)
    assert steps(trace) == [("user", ASK), ("transfer_to_travel", {})]


def test_a_sub_agents_steps_in_a_trajectory_are_not_the_parents(tmp_path):
    def acting(name, arguments, returned, **extra):
        made = [{"tool_call_id": name, "function_name": name, "arguments": arguments}]
        results = {"results": [{"source_call_id": name, "content": returned}]}
        return {"source": "agent", "message": "", "tool_calls": made, "observation": results, "extra": extra}

    inner = [{"source": "user", "message": "Look.", "extra": {"is_sidechain": True}}]
    inner.append(acting("grep", {"pattern": "x"}, "none", is_sidechain=True))
    own = [{"source": "user", "message": ASK}, *inner, acting(*OSLO, "rain", is_sidechain=False)]
    log = [{"schema_version": "ATIF-v1.6", "agent": {}, "steps": each} for each in (own, inner)]
    (trace,), done = imported(tmp_path, log)
    assert steps(trace) == [("user", ASK), OSLO, ("tool", "rain")]
    assert "sub-agent's step: 4" in done.out and "sub-agent's transcript" in done.out


@pytest.mark.parametrize(
    "pointer",
    ["Read the output file to retrieve the result: /tmp/t/7.output", "Full transcript at: C:\\t\\7.txt"],
)
@pytest.mark.parametrize("typed", ["", "Now Rome."])
def test_the_line_after_a_tasks_notification_is_not_the_users(tmp_path, pointer, typed):
    notice = f"<task-notification>\n<task-id>7</task-id>\n</task-notification>\n{pointer}\n{typed}"
    (trace,), done = imported(tmp_path, [{"messages": [*CHAT, say("user", notice)]}])
    assert [text for role, text in steps(trace) if role == "user"] == [ASK, *filter(None, [typed])]
    assert "notice from the agent's own program: 1" in done.out


@pytest.mark.parametrize("name", ["log.json", "log.jsonl"])
@pytest.mark.parametrize("after", ["[", ":", ","])
def test_a_document_is_read_wherever_its_lines_break(tmp_path, name, after):
    text = json.dumps({"id": "x", "messages": CHAT}, separators=(",", ":"))
    head, _, rest = text.partition('"messages":[')
    broken = {"[": f'{head}"messages":[\n', ":": f'{head}"messages":\n[', ",": f'{head}\n"messages":['}[after]
    (tmp_path / name).write_text(broken + rest.replace('},{"role"', '},\n{"role"'))
    (trace,), _ = import_files(tmp_path, tmp_path / name)
    assert len(trace["trace"]) == 4
