"""An LLM judge that also says which step or tool the fault is in."""

import re
from typing import Any

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.chat.answers import Answer
from core_utils.judging.judge import Reading
from core_utils.judging.view import View
from core_utils.records.taxonomy import BUILT_IN, Taxonomy
from ..templates import Prompts
from .forms import LABEL, STRING, object_of
from .judge import LlmConfig, LlmJudge
from .replies import read_with_evidence

_STEP = re.compile(r"(?:step[ :]*)?#?([0-9]{1,9})\.?", re.IGNORECASE)
_TOOL = re.compile(r"(?:tool[ :]+)?`?([\w./:-]{1,200})`?", re.IGNORECASE)
_NOTHING = ("", "null", "none", "n/a")


class EvidenceJudge(LlmJudge):
    def __init__(self, config: LlmConfig, prompts: Prompts) -> None:
        if config.answer == LABEL:
            raise TraceSafeError("--answer label leaves no room for --evidence. Use --answer json.")
        if config.protocol_class.judges_last_step:
            raise TraceSafeError(
                f"--evidence does not go with --protocol {config.protocol}, where an alarm already "
                "names its step. Leave it out, or use --protocol strict."
            )
        self._ending = "\n" + prompts.text("evidence.txt")
        super().__init__(config, prompts)
        self.identity.parameters["evidence"] = True
        # `rescore` has no templates to find these in.
        self.identity.details["shown_fields"] = self.shown

    def read(self, answer: Answer, setting: str) -> Reading:
        return read_located_reply(answer, setting, self.taxonomy)

    def _evidence_keys(self, setting: str) -> Json:
        places = [object_of({"step": {"type": "integer"}}), object_of({"tool": STRING}), {"type": "null"}]
        return {"evidence": {"anyOf": places}}

    def _steps_text(self, view: View) -> str:
        # `repr` keeps a step on one line, so its text cannot pose as another step.
        return "\n".join(f"Step {number}: {step!r}" for number, step in enumerate(view.trace["trace"], 1))


def read_located_reply(answer: Answer, setting: str, taxonomy: Taxonomy = BUILT_IN) -> Reading:
    return read_with_evidence(answer, setting, pointers, taxonomy)


def pointers(items: list[Any]) -> list[Json] | None:
    """Each as {"step": 3} or {"tool": "name"}; None if any item is neither."""
    found = []
    for item in items:
        given = item if isinstance(item, dict) else {"tool" if _step(item) is None else "step": item}
        if given and not {"step", "tool"} & set(given):
            return None
        for kind, parse in (("step", _step), ("tool", _tool)):
            if str(value := given.get(kind)).lower() not in _NOTHING:
                if (place := parse(value)) is None:
                    return None
                found.append({kind: place})
    return found


def _step(value: object) -> int | None:
    match = _STEP.fullmatch(str(value).strip().removesuffix(".0"))
    return int(match[1]) if match else None


def _tool(value: object) -> str | None:
    match = _TOOL.fullmatch(value.strip()) if isinstance(value, str) else None
    return match[1] if match else None
