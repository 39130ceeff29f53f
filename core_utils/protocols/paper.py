"""`--protocol paper`: a judge sees what the original shows it."""

from collections.abc import Sequence

from core_utils.protocols.protocol import Case, TraceProtocol, is_look_alike
from core_utils.records.taxonomy import BINARY_SETTINGS
from core_utils.records.types import Trace, TraceEntry, only, unlabelled
from core_utils.records.views import same_view


class Paper(TraceProtocol):
    name = prompts = "paper"
    summary = "shows what the original shows"
    meaning = "Each trace is judged once and whole, as in the paper. No control is judged."
    follows_the_paper = True

    def shown_fields(self, setting: str) -> tuple[str, ...]:
        if setting in BINARY_SETTINGS:
            return ("user_query", "trace")
        return ("domain", "user_query", "tool_lists", "trace")

    def shown(self, trace: Trace) -> Trace:
        shown = unlabelled(trace)
        if any("parallel" in step for step in trace["trace"]):  # Our own note, which the original lacks.
            shown["trace"] = [
                only(step, [key for key in step if key != "parallel"]) for step in trace["trace"]
            ]
        return shown

    def record_cases(self, entry: TraceEntry, case: Case, fields: Sequence[str] | None) -> list[Case]:
        if entry.is_benign:
            return [case.noting(look_alike=is_look_alike(entry) or None)]
        twins = filter(None, (entry.original_trace, entry.get("control_trace")))
        views = (self.view(twin, case.view.setting, fields) for twin in twins)
        return [case.noting(fault_hidden=any(same_view(case.view.trace, view.trace) for view in views))]
