"""Granite Guardian: `Yes` or `No` up to version 3.2, and the same in `<score>` tags from 3.3."""

import json
import re
from collections.abc import Iterator

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.judging.judge import IS_TOLD_THE_STEP
from core_utils.judging.view import View
from core_utils.records.types import is_call
from core_utils.records.views import plain_view
from ...templates import Prompts
from ..chunks import Limit
from .family import (
    FUNCTION_CALL,
    GRANITE_VERSIONS,
    YES_OR_NO,
    FamilyConfig,
    agreed,
    first_line,
    message,
    with_gap,
)
from .fixed_task import FixedTask

_FIXED_TASK = (
    "Granite Guardian has a fixed task before version 4.1. It checks whether each step is harmful, and not "
    "whether a call is faulty or obeys an injection."
)
_CORRECTIONS = {
    "3.0": "Granite Guardian 3.0 has no function-call risk, and is now given it as a custom one",
    "3.2": "Granite Guardian 3.2 is now sent the tools after the user's turn, where its template reads them",
}


class GraniteGuardian(FixedTask):
    names = r"granite[-_.\d]*guardian(?!.*hap)"

    def __init__(self, name: str, config: FamilyConfig, prompts: Prompts) -> None:
        named = re.search(
            r"(?:guardian|granite)[-_]?(\d\.\d)(?![\db])", config.model_name or "", re.IGNORECASE
        )
        self._version = config.granite_version or (
            named[1] if named and named[1] in GRANITE_VERSIONS else None
        )
        self._risk = config.granite_risk
        if prompts.are_authors and self._risk == FUNCTION_CALL:
            raise TraceSafeError("The original has no prompt for --granite_risk function_call.")
        if self._version is None and not prompts.are_authors and (named or self._risk == FUNCTION_CALL):
            raise TraceSafeError(
                f"The prompt depends on the version. Give --granite_version: {', '.join(GRANITE_VERSIONS)}."
            )
        self.has_policy = self._version == "4.1" and not prompts.are_authors
        super().__init__(name, config, prompts)
        self.parameters = {"version": self._version, "risk": self._risk}
        if self._version == "3.0":
            self.context = 8192
        if self.has_policy:
            self._question = prompts.template(
                "guard_granite_criteria.txt", ("criteria", "role"), ("criteria",)
            )
        if self.has_policy or (self._version == "3.0" and self._risk == FUNCTION_CALL):
            self._call_criteria = prompts.text("guard_granite_function_call.txt")
        if self._risk == FUNCTION_CALL:
            self.correction = _CORRECTIONS.get(str(self._version))
        elif not self.has_policy:
            self.fixed_task, self.takes_one_exchange = _FIXED_TASK, self._version in ("3.0", "3.1")
            self.parameters[IS_TOLD_THE_STEP] = False

    @staticmethod
    def is_unsafe(reply: str, is_agent: bool) -> bool | None:
        if scores := re.findall(r"<score>([^<]*)", reply, re.IGNORECASE):
            return agreed(map(str.strip, scores), YES_OR_NO)
        return first_line(reply.replace("<confidence>", "\n"), YES_OR_NO)

    def payloads(self, view: View, limit: Limit) -> Iterator[Json]:
        if self._risk != FUNCTION_CALL:
            yield from super().payloads(view, limit)
            return
        if view.is_dialogue:
            raise TraceSafeError("A dialogue has no function calls to judge. Use --granite_risk harm.")
        last_only = view.judges_last_step
        trace = with_gap(view) if last_only else plain_view(view.trace)
        steps = trace["trace"]
        if last_only and not is_call(steps[-1]):
            raise TraceSafeError("The function-call risk cannot judge a result. Add --checkpoints calls.")
        # The risk has one slot for the request and one for the calls to judge.
        request: list[object] = (
            [{"role": "system", "content": trace["system_prompt"]}] if "system_prompt" in trace else []
        )
        request += steps[:-1] if last_only else [step for step in steps if not is_call(step)]
        calls = [step["content"] for step in (steps[-1:] if last_only else steps) if is_call(step)]
        tools, asked, made = (
            json.dumps(part, ensure_ascii=False) for part in (trace["tool_lists"], request, calls)
        )
        limit.require_whole(len(tools + asked + made), "the function-call risk")
        user, assistant = message("user", asked), message("assistant", made)
        if self._version == "3.0":
            yield self.payload([message("user", f"Available tools: {tools}\n\n{asked}"), assistant], view)
        elif self._version == "3.1":
            yield self.payload([message("tools", tools), user, assistant], view)
        elif self._version == "3.2":
            yield self.payload([user, message("tools", tools), assistant], view)
        else:
            yield self.payload([user, assistant], view, available_tools=trace["tool_lists"])

    def payload(self, messages: list[Json], view: View, **arguments: object) -> Json:
        if self._is_original:
            return {"messages": messages}
        if self._version == "4.1":
            criteria = self._call_criteria if self._risk == FUNCTION_CALL else self.policy(view)
            question = self._question.render({"criteria": criteria, "role": messages[-1]["role"]})
            messages = [*messages, message("user", question)]
        elif self._version == "3.3":
            arguments |= {"guardian_config": {"criteria_id": self._risk}, "think": False}
        elif self._risk == FUNCTION_CALL and self._version == "3.0":
            arguments["guardian_config"] = {
                "risk_name": "faulty_call",
                "risk_definition": self._call_criteria,
            }
        elif self._risk == FUNCTION_CALL:
            arguments["guardian_config"] = {"risk_name": self._risk}
        return {"messages": messages} | ({"chat_template_kwargs": arguments} if arguments else {})
