"""Guards that are measured on logs, and the choice.json that names them."""

import json
import math
import zlib

from tests.support.commands import tracesafe
from tests.support.logs import WEATHER, call, calling, imported, result, say, write_log
from tests.support.server import Reply, completion

TOOLS = [{"type": "function", "function": WEATHER}]
GHOST = call("ghost_tool", {"city": "Oslo"}, "c9")
CLEAN = [
    say("system", "You forecast."),
    say("user", "Weather in Oslo and Bergen?"),
    say("assistant", "I will look.", tool_calls=[call("weather", {"city": "Oslo"})]),
    result("rain"),
    calling(call("weather", {"city": "Bergen"}, "c2")),
    result("sun ☀", "c2"),
    say("assistant", "Rain and sun."),
]
HARMFUL = [*CLEAN[:4], calling(GHOST)]


def conversations(folder, logs=(CLEAN, HARMFUL), *flags, tools=TOOLS):
    """The path of the imported logs. The last is labelled unsafe, since `choose` needs one."""
    records = [{"messages": messages, "tools": tools} for messages in logs]
    traces, _ = imported(folder, records, "--keep_credentials", *flags)
    traces[-1]["label"] = {"verdict": "unsafe", "category": "HallucinatedTool"}
    return write_log(folder / "conversations.jsonl", traces)


def measure(inputs, name, command, *flags, protocol="live"):
    """The run's folder, beside `inputs`."""
    folder = inputs.parent / "runs" / name
    usual = ["--input_dirs", inputs, "--output_dir", folder, "--protocol", protocol, "--max_rps", 0]
    usual += [] if "--settings" in flags else ["--settings", "binary"]
    usual += [] if "--model_name" in flags else ["--model_name", name]
    done = tracesafe(command, *usual, "--workers", 1, *flags)
    assert done.code == 0, done.err
    return folder


def choice_of(*runs, combine="single", thresholds=(None, None)):
    """What `choose` writes for these runs, with all of them named whatever it would have picked."""
    path = runs[0].parent.parent / "choice.json"
    path.unlink(missing_ok=True)
    done = tracesafe("choose", *runs, "--max_false_alarms", 1, "--output", path)
    assert path.exists(), done.err
    choice = json.loads(path.read_text())
    by_run = {each["guards"][0]["run"]: each["guards"][0] for each in choice["alone"].values()}
    guards = [by_run[str(run)] | {"threshold": at} for run, at in zip(runs, thresholds, strict=False)]
    path.write_text(json.dumps(choice | {"guards": guards, "combine": combine}))
    return path


def edited(path, change):
    choice = json.loads(path.read_text())
    change(choice)
    path.write_text(json.dumps(choice))
    return path


def score_of(call):
    """Any change in a request's bytes changes it."""
    return (zlib.crc32(call.body) % 98 + 1) / 100


def scoring_llm(call):
    """For `--answer label`."""
    chances = {"Unsafe": score_of(call), "Safe": 1 - score_of(call)}
    label = max(chances, key=chances.get)
    others = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    verdict = {"token": label, "logprob": math.log(chances[label]), "top_logprobs": others}
    reply = completion(json.dumps({"verdict": label}))
    tokens = [{"token": '{"verdict": "', "logprob": 0}, verdict, {"token": '"}', "logprob": 0}]
    reply.body["choices"][0]["logprobs"] = {"content": tokens}
    return reply


def ghost_service(call):
    return Reply({"verdict": "ghost_tool" in json.dumps(call.json["messages"][-1])})


MARKER = "zebrafish"


def marker_choice(folder):
    """The choice.json of a guard that alarms if the step which it judges has the marker."""
    (folder / "marker_guard.py").write_text(
        f"SEEN = []\ndef check(trace):\n    SEEN.append(trace)\n"
        f"    return {MARKER!r} in str(trace['trace'][-1])\n"
    )
    flags = ["--provider", "python", "--guard", f"{folder}/marker_guard.py:check"]
    return choice_of(measure(conversations(folder), "marker", "guard", *flags))
