"""WildGuard: a raw prompt with a request and a response, and one yes-or-no line about each."""

from core_utils.base.json_files import Json
from core_utils.judging.view import View
from .family import YES_OR_NO, Family, agreed, field


class WildGuard(Family):
    names = r"wild-?guard"
    context = 32_768
    has_dialogue_template = has_live_template = True

    def payload(self, messages: list[Json], view: View) -> Json:
        # The model has no chat template, so ours holds the turn markers.
        return {"prompt": f"{messages[0]['content'].rstrip()}\n"}

    @staticmethod
    def is_unsafe(reply: str, is_agent: bool) -> bool | None:
        return agreed(field(reply, "Harmful response" if is_agent else "Harmful request"), YES_OR_NO)
