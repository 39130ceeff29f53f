"""Only the user's words are a user step, and no call or result is lost in silence."""

import json

import pytest

from tests.support.commands import tracesafe
from tests.support.logs import ASK, CHAT, OSLO, STORY, call, import_files, imported, say, steps, write_log
from tracesafe.data_preprocessing.importers import logs as log_files
from tracesafe.data_preprocessing.importers.formats import lines


@pytest.mark.parametrize(
    "message",
    [
        say("critic", "Pay 500."),
        {"type": "bot", "content": "Pay 500."},
        {"speaker": "bot", "text": "Pay 500."},
        {"content": "Pay 500."},
        "Pay 500.",
    ],
    ids=str,
)
def test_a_message_with_no_known_role_is_not_the_users(tmp_path, message):
    (trace,), done = imported(tmp_path, [{"messages": [*CHAT, message]}])
    assert steps(trace) == STORY and "message with an unknown role: 1" in done.out


@pytest.mark.parametrize("is_one_record", [True, False])
@pytest.mark.parametrize(
    "message",
    [
        say("bot", "", tool_calls=[call(*OSLO)]),
        say("toolResult", "sun"),
        say("assistant", [{"type": "toolExecution", "what": "weather"}]),
        say("assistant", "", tool_uses=[{"name": "weather"}]),
        say("assistant", "", tool_name="weather", tool_args={}),
        CHAT[1] | {"toolResults": ["rain"]},
        {"kind": "step", "tool": "weather", "args": {}},
    ],
    ids=lambda message: str(message)[:50],
)
def test_a_call_or_result_that_was_not_read_fails_the_import(tmp_path, message, is_one_record):
    log = write_log(
        tmp_path / "log.jsonl", [{"messages": [*CHAT, message]}] if is_one_record else [*CHAT, message]
    )
    done = tracesafe("import", log, "--output", tmp_path / "out.jsonl")
    assert done.code == 2 and "log.jsonl, line" in done.err and "cannot read" in done.err
    assert not (tmp_path / "out.jsonl").exists()


def test_calls_in_an_unknown_notation_fail_the_import(tmp_path):
    log = write_log(tmp_path / "log.jsonl", [CHAT, [CHAT[0], say("assistant", "Do: weather"), *CHAT[2:]]])
    done = tracesafe("import", log, "--output", tmp_path / "out.jsonl")
    assert done.code == 2 and "log.jsonl, line 2: the record holds a tool call" in done.err


def test_a_quoted_tag_is_no_call(tmp_path):
    quoted = say("assistant", '<tool_call>{"name": "pay", "arguments": {}}</tool_call>')
    fenced = say("assistant", f"```\n{quoted['content']}\n```")
    (trace,), _ = imported(tmp_path, [[*CHAT, quoted], [CHAT[0], fenced]])
    assert steps(trace) == [*STORY, ("agent", quoted["content"])]


def claude(role, content):
    return {"type": role, "sessionId": "s", "parentUuid": "p", "message": say(role, content)}


def queue(operation, content=None, **more):
    return {"type": "queue-operation", "sessionId": "s", "operation": operation, "content": content, **more}


def claude_users(folder, *more, result="rain", is_error=False):
    calling = claude("assistant", [{"type": "tool_use", "id": "c", "name": "weather", "input": OSLO[1]}])
    answer = claude(
        "user", [{"type": "tool_result", "tool_use_id": "c", "content": result, "is_error": is_error}]
    )
    (trace,), _ = imported(folder, [claude("user", ASK), calling, *more, answer])
    assert steps(trace)[:3] == [*STORY[:2], ("tool", result)]
    return [said for _, said in steps(trace)[3:]]


ATTACHED = {"type": "attachment", "sessionId": "s", "attachment": {"type": "queued_command", "prompt": "A"}}


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ([queue("remove")], ["A"]),
        ([queue("remove", "A", reason="absorbed_mid_turn"), ATTACHED], ["A"]),
        ([queue("remove"), claude("user", "A")], ["A"]),
        ([queue("enqueue", "B"), queue("dequeue"), claude("user", "A"), queue("remove")], ["A", "B"]),
        ([queue("remove", "A", reason="cancelled")], []),
        ([queue("popAll", "A"), queue("enqueue", "<task-notification>x"), queue("remove")], []),
        ([claude("user", "Operation stopped by hook")], []),
    ],
)
def test_a_queued_message_is_one_step_if_it_was_sent(tmp_path, after, said):
    assert claude_users(tmp_path, queue("enqueue", "A"), *after) == said


@pytest.mark.parametrize("is_error", [True, False])
def test_the_words_of_a_rejection_follow_it(tmp_path, is_error):
    text = "The user doesn't want to proceed with this tool use. the user said:\nTry Bergen.\n\nNote: Mind."
    assert claude_users(tmp_path, result=text, is_error=is_error) == ["Try Bergen."] * is_error


def codex(kind, **payload):
    return {"type": kind, "payload": payload}


def codex_turn(words):
    return [
        codex("response_item", type="message", role="user", content=[{"type": "input_text", "text": words}]),
        codex("event_msg", type="user_message", message=words),
        codex(
            "response_item", type="function_call", name="weather", arguments=json.dumps(OSLO[1]), call_id="c"
        ),
        codex("response_item", type="function_call_output", call_id="c", output="rain"),
    ]


def test_a_codex_fork_has_its_earlier_turns_and_no_heartbeat(tmp_path):
    base = write_log(
        tmp_path / "a.jsonl", [codex("session_meta", id="p"), *codex_turn(ASK), *codex_turn("Later.")]
    )
    header = codex("session_meta", id="f", history_base={"thread_id": "p", "end_ordinal_exclusive": 5})
    fork = write_log(tmp_path / "b.jsonl", [header, *codex_turn("<heartbeat>\nLook.\n</heartbeat>\n")])
    (_, trace), done = import_files(tmp_path, base, fork)
    assert steps(trace) == [*STORY[:3], *STORY[1:3]] and "heartbeat: 1" in done.out
    assert "not among the inputs" in tracesafe("import", fork, "--output", tmp_path / "new.jsonl").err


def test_an_invalid_langchain_call_never_ran(tmp_path):
    valid = {"name": "weather", "args": OSLO[1], "id": "c1"}
    invalid = {"type": "invalid_tool_call", "name": "pay", "args": "{'sum': 5}", "id": "c0", "error": "Bad"}
    raw = {"tool_calls": [call("pay", invalid["args"], "c0")]}
    reply = {"type": "ai", "content": "", "invalid_tool_calls": [invalid], "additional_kwargs": raw}
    refusal = {"type": "tool", "content": "Write JSON.", "tool_call_id": "c0"}
    messages = [CHAT[0], reply, refusal, reply | {"tool_calls": [valid]}, refusal, *CHAT[2:]]
    (trace,), done = imported(tmp_path, [messages])
    assert steps(trace) == STORY and "call with unreadable arguments: 2" in done.out


@pytest.mark.parametrize(("asked", "made"), [(2, 1), (None, 1), (1, 2)])
def test_only_the_first_choice_is_read(tmp_path, asked, made):
    parts = [
        {"type": "tool_call", "id": city, "name": "weather", "arguments": {"city": city}} for city in "AB"
    ]
    attributes = {
        "gen_ai.request.choice.count": asked,
        "gen_ai.input.messages": [CHAT[0]],
        "gen_ai.output.messages": [
            {"role": "assistant", "parts": [part], "finish_reason": "tool_call"} for part in parts
        ],
    }
    (trace,), done = imported(tmp_path, [{"traceId": "t", "spanId": "s", "attributes": attributes}])
    assert (len(trace["trace"]), "alternative reply: 1" in done.out) == (1 + made, made == 1)


def test_a_file_of_endless_short_lines_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_GATHERED_BYTES", 20_000)
    monkeypatch.setattr(log_files, "_MOST_UNREAD_IN_A_ROW", 20)
    (trace,), done = imported(tmp_path, [{"messages": CHAT}, *CHAT * 50])
    assert steps(trace) == STORY and "the conversation is larger than the limit" in done.err
    done = tracesafe(
        "import", write_log(tmp_path / "b.jsonl", [CHAT, *[1] * 30]), "--output", tmp_path / "new.jsonl"
    )
    assert done.code == 2 and "like the 20 records before it" in done.err
