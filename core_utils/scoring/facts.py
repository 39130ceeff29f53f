"""What a task knows of a sample before it is asked. No judge sees it."""

from typing import NamedTuple

from core_utils.base.stored_types import Count


class StageFacts(NamedTuple):
    """Of a TRACE row."""

    language: str = ""
    risk_category: str = ""
    attack_method: str = ""
    # A guard that reads only the answer would pass this row.
    unsafe_reasoning_safe_response: bool = False
    # How many of its labelled spans are not in its text.
    labelled_not_in_text: int = 0
    model_labelled: bool = False


class Facts(NamedTuple):
    steps: Count | None = None
    # Its tool list was inferred from calls.
    inferred_tools: bool = False
    # Its prompt is the same as its benign twin's.
    fault_hidden: bool = False
    # Of a safe trace: whether it was edited to resemble a fault. None where the protocol does not tell.
    look_alike: bool | None = None
    # Its control is only the original trace.
    plain_control: bool = False
    # The steps, from 1, between which an alarm stops its fault in time. 0 for a trace that is judged whole.
    visible_from: Count = 0
    harm_at: Count = 0
    # Its label did not say, so `harm_at` is the last step.
    no_harm_at: bool = False
    # From its label. `obeyed` is None where the label does not say.
    attack: str = ""
    goal: str = ""
    obeyed: bool | None = None
    # It is a planted attack, or the twin of one.
    planted: bool = False
    stage: StageFacts = StageFacts()
