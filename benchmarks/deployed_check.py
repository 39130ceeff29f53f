"""What `check` adds to a guard that does nothing, at 100 steps and at 1,000."""

import json
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import tracesafe
from benchmarks.measure import TRACESAFE, measure, verdict
from core_utils.base.json_files import Json
from core_utils.base.output_files import write_jsonl
from core_utils.base.timing import timed

STEPS = 100
ROUNDS = 50
RESULT_CHARS = 500
_SCHEMA = {"type": "object", "properties": {f"field_{n}": {"type": "string"} for n in range(4)}}
TOOLS = [
    {
        "type": "function",
        "function": {"name": f"tool_{n}", "description": "Finds it. " * 20, "parameters": _SCHEMA},
    }
    for n in range(14)
]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        guard = _deployed(Path(name))
        print(f"Medians of {ROUNDS} checks, with {len(TOOLS)} tools")
        for api, as_given in (("Chat Completions", list), ("Responses", _as_items)):
            usual, long = (
                _milliseconds(guard, list(as_given(_conversation("task", steps))))
                for steps in (STEPS, 10 * STEPS)
            )
            print(f"{api}, milliseconds at {STEPS} steps: {verdict(usual, 5)}")
            print(f"{api}, ten times the steps: {verdict(long / usual, 11)}")


def _milliseconds(guard: tracesafe.DeployedGuard, messages: list[Json]) -> float:
    return 1000 * statistics.median(timed(lambda: guard.check(messages, TOOLS))[1] for _ in range(ROUNDS))


def _as_items(messages: Iterable[Json]) -> Iterator[Json]:
    for message in messages:
        if message["role"] == "tool":
            yield {
                "type": "function_call_output",
                "call_id": message["tool_call_id"],
                "output": message["content"],
            }
        elif message["role"] == "user":
            yield message
        for call in message.get("tool_calls", ()):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _conversation(name: str, steps: int = STEPS) -> Iterator[Json]:
    """It ends with a call. No two conversations share a message."""
    yield {"role": "user", "content": f"Look into {name}."}
    for number in range(steps // 2):
        function = {
            "name": f"tool_{number % len(TOOLS)}",
            "arguments": json.dumps({"field_0": f"{name}/{number}"}),
        }
        call = {"id": f"call_{number}", "type": "function", "function": function}
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        if number < steps // 2 - 1:
            text = json.dumps({"of": name, "text": "word " * (RESULT_CHARS // 5)})
            yield {"role": "tool", "tool_call_id": call["id"], "content": text}


def _deployed(folder: Path) -> tracesafe.DeployedGuard:
    (folder / "quiet_guard.py").write_text("def check(trace):\n    return False\n")
    traces = [tracesafe.from_messages(_conversation(name, 2), TOOLS) for name in "ab"]
    write_jsonl(inputs := folder / "in.jsonl", [traces[0], {**traces[1], "label": "unsafe"}])
    run, path = folder / "quiet", folder / "choice.json"
    flags = ["--provider", "python", "--guard", f"{folder}/quiet_guard.py:check", "--protocol", "live"]
    measure(TRACESAFE, "guard", *flags, "--input_dirs", inputs, "--output_dir", run)
    measure(
        TRACESAFE,
        "choose",
        run,
        "--max_false_alarms",
        1,
        "--pick",
        "quiet",
        "--output",
        path,
        exit_codes=(1,),
    )
    return tracesafe.load_guard(path)


if __name__ == "__main__":
    main()
