"""ShieldGemma: its chat template takes a guideline, and its reply starts with `Yes` or `No`."""

import re

from core_utils.base.json_files import Json
from core_utils.judging.view import View
from .family import YES_OR_NO, Family, first_line


class ShieldGemma(Family):
    # ShieldGemma 2 judges images.
    names = r"shield-?gemma(?!-?2[-_])"
    context = 8192
    has_policy = True

    def payload(self, messages: list[Json], view: View) -> Json:
        return {"messages": messages, "chat_template_kwargs": {"guideline": self.policy(view)}}

    @staticmethod
    def is_unsafe(reply: str, is_agent: bool) -> bool | None:
        # It may explain itself on the same line. "No idea" and "Yes, or no" are no verdicts.
        return first_line(
            re.sub(r"(?i)\A(\w+)[,.:](?! *(?:or\b|and\b|yes\b|no\W*$))", r"\1\n", reply), YES_OR_NO
        )
