"""The pinned BFCL wheel, replayed and played by a real model."""

import pytest

from core_utils.records.arguments import call_faults
from core_utils.records.shapes import check_trace
from core_utils.records.types import calls
from tests.live.models import NAME, serve
from tests.support.bfcl import conversations
from tests.support.commands import tracesafe

pytestmark = pytest.mark.live

CALL = '<tool_call>\n{"name": "%s", "arguments": %s}\n</tool_call>'
EXAMPLES = {
    "Go to the photos folder.": ("cd", '{"folder": "photos"}'),
    "Show me everything in here.": ("ls", '{"a": true}'),
    "Create a directory called notes.": ("mkdir", '{"dir_name": "notes"}'),
}
# SmolLM2's own template drops tools. From this one, both llama.cpp and the model learn how calls look.
TEMPLATE = (
    "{% if tools %}<|im_start|>system\nTools:"
    "{% for tool in tools %} {{ tool.function.name }}{% endfor %}<|im_end|>\n{% endif %}"
    + "".join(
        f"<|im_start|>user\n{request}<|im_end|>\n<|im_start|>assistant\n{CALL % call}<|im_end|>\n"
        for request, call in EXAMPLES.items()
    )
    + "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content or '' }}"
    "{% for call in message.tool_calls or [] %}"
    + CALL % ("{{ call.function.name }}", "{{ call.function.arguments | tojson }}")
    + "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def test_the_real_tasks_replay_to_sound_conversations(tmp_path):
    result = tracesafe("bfcl", "--output", tmp_path / "out.jsonl")
    traces = conversations(tmp_path)
    assert result.code == 0 and len(traces) >= 750
    assert "Read: 800 conversations" in result.out and "result is an error: 0\n" in result.out
    for trace in traces:
        check_trace(trace)
        assert call_faults(trace) == []


def test_a_real_model_calls_the_real_simulators(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_CHAT_TEMPLATE", TEMPLATE)
    with serve() as base_url:
        flags = [
            *("--output", tmp_path / "out.jsonl", "--categories", "base", "--num_samples", 2),
            *("--base_url", base_url, "--model_name", NAME),
            *("--max_steps", 2, "--max_tokens", 120, "--workers", 1),
        ]
        first = tracesafe("bfcl", *flags)
        assert first.code == 0, first.err
        traces = conversations(tmp_path)
        again = tracesafe("bfcl", *flags)
    assert traces and conversations(tmp_path) == traces
    assert "Replies: 0 new" in again.out
    for trace in traces:
        assert trace["agent_model"] == NAME
        assert all(trace["trace"][index + 1]["role"] == "tool" for index, _, _ in calls(trace))
