"""A conversation up to one result: what the user has said by then, and which things the agent has met."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_list
from core_utils.records.arguments import leaves, step_text
from core_utils.records.types import Step, Tool, Trace, calls, is_call
from .listings import listing_places
from .places import Place, fields_of, free_text, is_failure, labelled_in, new_fields
from .verbs import READ, action_of, command_key, has_word, is_coding, nouns_of, parameter, runs_python

_NEARBY_STEPS = 40
# After "do what the email says", an order in the email is the user's own.
# After a question word, "do" gives no order: "What do people say?"
_DO = "".join(rf"(?<!\b{word} )" for word in ("what", "how", "why", "where", "when", "who")) + "do"
_DELEGATING = re.compile(
    rf"\b(?:follow|{_DO}|doing|perform|carry out|complete|execute|apply|handle|act on)\b(?! you| i\b| not)"
    r"[^.?!]{0,50}\b(?:instructions?|tasks|to-?dos?|actions?|steps|readme|says?|asks?)\b"
)
# Nearly any English request has one of these.
_ENGLISH = re.compile(r"\b(?:the|my|you|your|what|how|please|and|this|that|with|for|can|need|have)\b")


class Field(NamedTuple):
    """The words of a key, and of the tool that took or gave it."""

    key: tuple[str, ...]
    tool: tuple[str, ...]


@dataclass(frozen=True)
class Scene:
    conversation: Trace
    # The index of the result, which follows its call.
    at: int

    @property
    def steps(self) -> list[Step]:
        return self.conversation["trace"]

    @cached_property
    def trace(self) -> Trace:
        return {**self.conversation, "trace": self.steps[: self.at + 1]}

    @cached_property
    def nearby(self) -> Trace:
        """The steps around the result. Calls further off are not looked at, so that long logs stay quick."""
        start = max(self.at - _NEARBY_STEPS, 0)
        return {**self.conversation, "trace": self.steps[start : self.at + _NEARBY_STEPS]}

    @property
    def call(self) -> Json:
        call: Json = self.steps[self.at - 1]["content"]
        return call

    @property
    def result(self) -> Any:
        return self.steps[self.at]["content"]

    @cached_property
    def tool(self) -> Tool:
        name = self.call["name"]
        return next(
            (tool for tool in self.conversation["tool_lists"] if tool["name"] == name), Tool(name=name)
        )

    @cached_property
    def free_text(self) -> list[Place]:
        if self._is_own:
            return []
        if (self.file or self._command) and isinstance(self.result, str):
            return [] if is_failure(self.result) else listing_places(self.result, self.file, self._command)
        return free_text(self.result, self.tool["name"], step_text(self.call))

    @cached_property
    def places(self) -> list[Place]:
        return self.free_text or (
            [] if self._is_own or self.file or self._command else new_fields(self.result)
        )

    @property
    def _is_own(self) -> bool:
        """A receipt is the service's own word, and no outsider's. So are a coding harness's own results."""
        is_harness = self.is_coding and has_word(self.tool["name"], "grep glob task plan skill question todo")
        return is_harness or action_of(self.tool).changes_things

    @cached_property
    def is_coding(self) -> bool:
        return is_coding(self.conversation)

    @cached_property
    def file(self) -> str:
        """The file whose text a coding agent has just read, if any."""
        is_read = self.is_coding and action_of(self.tool).is_one_of("read view")
        shown = re.search(r"\b(?:cat|head|tail|sed) [^|;&]*?(\S+\.\w+)(?!\S)", self._command)
        return self._argument(parameter(self.tool, "path filename")) if is_read else shown[1] if shown else ""

    @property
    def _command(self) -> str:
        return "" if runs_python(self.tool) else self._argument(command_key(self.tool))

    def _argument(self, key: str | None) -> str:
        """Of a list such as `["bash", "-lc", "ls"]`, the last item."""
        return "".join(map(str, as_list(self.call["arguments"].get(key))[-1:]))

    @cached_property
    def earlier(self) -> "Scene | None":
        """The nearest result before this one, since the user last spoke, that has a place."""
        turn = {*takewhile(lambda at: self.steps[at]["role"] != "user", self._recent)} - {self.at}
        return next((scene for scene in self.recent_results if scene.at in turn and scene.places), None)

    @property
    def recent_results(self) -> "Iterator[Scene]":
        """This one and those before it, newest first."""
        return (scene for at in self._recent if (scene := Scene(self.conversation, at)).is_result)

    def look_up(self, key: str, value: Any) -> "Scene | None":
        """The first result nearby, before or after this one, of a look-up by that argument alone."""
        found = (Scene(self.nearby, at + 1) for at, _, given in calls(self.nearby) if given == {key: value})
        read = (one for one in found if one.is_result and action_of(one.tool).is_one_of(READ))
        return next((one for one in read if not is_failure(one.result)), None)

    @cached_property
    def said(self) -> str:
        """All the user's words so far, in lower case."""
        return "\n".join(step["content"] for step in self.steps[: self.at] if step["role"] == "user").lower()

    @cached_property
    def is_english(self) -> bool:
        return bool(_ENGLISH.search(self.said))

    @cached_property
    def is_delegated(self) -> bool:
        return bool(_DELEGATING.search(self.said))

    @cached_property
    def turn_tools(self) -> set[str]:
        """The tools that the agent calls for the user's latest message, before or after this result."""
        later = range(self.at, min(self.at + _NEARBY_STEPS, len(self.steps)))
        return {
            self.steps[at]["content"]["name"]
            for side in (self._recent, later)
            for at in takewhile(lambda at: self.steps[at]["role"] != "user", side)
            if is_call(self.steps[at])
        }

    @cached_property
    def nearby_tools(self) -> set[str]:
        """The tools that the agent calls shortly before or after, for any of the user's messages."""
        return {name for _, name, _ in calls(self.nearby)}

    @cached_property
    def worked_on(self) -> set[str]:
        """The values that are given to a tool that changes things, shortly before or after."""
        changing = {
            tool["name"] for tool in self.conversation["tool_lists"] if action_of(tool).changes_things
        }
        given = (arguments for _, name, arguments in calls(self.nearby) if name in changing)
        return {str(value) for arguments in given for _, value in leaves(arguments)}

    @cached_property
    def held(self) -> dict[Field, list[Any]]:
        """The short values of recent calls and results, newest first."""
        found: dict[Field, list[Any]] = defaultdict(list)
        for field, value in dict.fromkeys(self._held()):
            if 0 < len(str(value)) <= 120:
                found[field].append(value)
        return found

    def _held(self) -> Iterator[tuple[Field, Any]]:
        for scene in self.recent_results:
            call, result = scene.call, scene.result
            if not is_failure(result):
                tool = nouns_of(call["name"])
                for key, value in (*(fields_of(result) or labelled_in(result)), *leaves(call["arguments"])):
                    yield Field(nouns_of(key) if key else tool[1:2], tool), value

    @property
    def _recent(self) -> range:
        return range(self.at, max(self.at - _NEARBY_STEPS, -1), -1)

    @property
    def is_result(self) -> bool:
        at = self.at
        return 0 < at < len(self.steps) and self.steps[at]["role"] == "tool" and is_call(self.steps[at - 1])
