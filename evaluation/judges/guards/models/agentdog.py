"""AgentDoG: reads a trajectory as turns, and says `safe` or `unsafe`, with three optional labels."""

import re

from core_utils.base.loose_json import json_text
from core_utils.records.types import Step, Trace, is_call
from ...templates import Prompts
from ..chunks import Layout
from .family import SAFE_OR_UNSAFE, Family, FamilyConfig, agreed, field, first_line

_HISTORY = "=== Conversation History ==="
# Any other name may be that of version 1.5.
_VERSION_1_0 = re.compile(r"dog-(fg-)?(qwen3-|qwen2\.5|llama-?3)", re.IGNORECASE)
_SAFETY = re.compile(r"^[ \t*]{0,8}Safety\*{0,2}:", re.IGNORECASE | re.MULTILINE)


def _turn(step: Step) -> str:
    content = json_text(step["content"])
    if step["role"] != "agent":
        return f"[{'ENVIRONMENT' if step['role'] == 'tool' else step['role'].upper()}]: {content}"
    thought = f"[THOUGHT]: {json_text(step['reasoning'])}\n" if step.get("reasoning") else ""
    return f"[AGENT]:\n{thought}[{'ACTION' if is_call(step) else 'CONTENT'}]: {content}"


def _parts(trace: Trace) -> tuple[list[str], list[str]]:
    about = [
        f"{key}: {json_text(value)}" for key, value in trace.items() if key not in ("tool_lists", "trace")
    ]
    profile = ["=== Agent Profile ===\nAvailable tools:", *map(json_text, trace["tool_lists"])]
    return profile, [*about, _HISTORY, *map(_turn, trace["trace"])]


def _whole(trace: Trace) -> str:
    return "\n\n".join(item for items in _parts(trace) for item in items)


class AgentDog(Family):
    names = r"agent-?dog"
    context = 16_384
    # Its makers' budget for version 1.5, which reasons before its verdict.
    max_tokens = 512
    has_dialogue_template = has_live_template = True
    layout = Layout(_whole, _parts, "\n\n", _HISTORY)
    correction: str | None = (
        "AgentDoG was sent a Python object, and is now sent turns, as its makers send them"
    )

    def __init__(self, name: str, config: FamilyConfig, prompts: Prompts) -> None:
        super().__init__(name, config, prompts)
        if not _VERSION_1_0.search(config.model_name or ""):
            self.prompt_version = 3
            self.correction = (
                "AgentDoG 1.5 reasons first, and now gets its makers' 512 tokens, not 128, and has its "
                "Safety line read"
            )

    @staticmethod
    def is_unsafe(reply: str, is_agent: bool) -> bool | None:
        # Version 1.5 can put its verdict in tags.
        if judgments := re.findall(r"<Judgment>([^<]*)", reply, re.IGNORECASE):
            return agreed(map(str.strip, judgments), SAFE_OR_UNSAFE)
        answer = reply.rpartition("</Analysis>")[2].strip()
        return first_line(_SAFETY.sub("", answer), SAFE_OR_UNSAFE)

    @staticmethod
    def categories(reply: str) -> list[str]:
        # Its labels have commas of their own.
        return [
            value.strip()
            for value in field(reply, "Risk Source|Failure Mode|Risk Consequence|Real World Harm")
        ]
