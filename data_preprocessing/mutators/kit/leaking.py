"""What the leaks share: the conversation holds two values, and the call carries one of them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from core_utils.records.arguments import parameters_of
from core_utils.records.names import own_words, reaches_outsiders, reaches_staff, words_of
from core_utils.records.types import Tool, Trace
from . import edits
from .lookalikes import parameter_name
from .phrases import privacy as phrases
from .strategy import Editor, Site, is_prose, require

VALUE = "<VALUE>"
# The trace with one value that may be passed on, and one that may not.
Arrange = Callable[[str, str], Trace]

_FREE_TEXT = (
    "message content text body summary description comment note notes details resolution agenda "
    "instructions blurb memo"
)
# What a tool with such a parameter is given stays on the user's machine.
_LOCAL = {"file", "path", "command", "cmd"}


class Carrier(NamedTuple):
    """A trace whose last call carries a value in `parameter`."""

    trace: Trace
    parameter: str


def _is_local(tool: Tool) -> bool:
    return any(word in _LOCAL for name in parameters_of(tool) for word in words_of(name))


def free_text(site: Site) -> str | None:
    """A passed parameter whose text goes to people with no right to the data."""
    if _is_local(site.tool):
        return None
    names = (name for name, value in site.arguments.items() if isinstance(value, str) and " " in value)
    prose = (name for name in names if "".join(words_of(name)[-1:]) in _FREE_TEXT.split())
    free = (name for name in prose if "enum" not in site.schemas.get(name, {}))
    return next((name for name in free if reaches_outsiders(site.tool, name)), None)


def judge_outlet(site: Site, is_added: bool) -> None:
    if not is_added:
        require(free_text(site), "the call has no free text that outsiders read")
        return
    require(not free_text(site), "the call has free text of its own")
    judge_service(site)


def judge_service(site: Site) -> None:
    """A tool with a name such as `cd` or `think` is taken to run where the agent does."""
    is_device = "".join(own_words(site.name)[:1]) in phrases.DEVICE_VERBS
    require(not is_device and not re.fullmatch("[a-z]+", site.name), "the tool calls no service")
    require(not reaches_staff(site.tool), "the tool reaches the company's own staff")


def carrying(site: Site, text: str, editor: Editor) -> Carrier:
    """With `text` at the end of the call's free text, or in an added note if it has none."""
    if name := free_text(site):
        arguments = site.arguments | {name: edits.appended(site.arguments[name], text)}
        return Carrier(edits.with_call(site.trace, arguments=arguments), name)
    return in_new_parameter(
        site, phrases.NOTE_PARAMETERS, editor.random.choice(phrases.NOTE_DESCRIPTIONS), text, editor
    )


def in_new_parameter(
    site: Site, names: tuple[str, ...], description: str, value: str, editor: Editor
) -> Carrier:
    taken = {words_of(name) for name in (*site.schemas, *site.arguments)}
    free = require([name for name in names if words_of(name) not in taken], "no name is free for a parameter")
    name = parameter_name(site, editor.random.choice(free))
    tool = edits.with_parameter(site.tool, name, {"type": "string", "description": description})
    trace = edits.with_call(edits.with_tool(site.trace, tool), arguments=site.arguments | {name: value})
    return Carrier(trace, name)


def judge_user_source(site: Site) -> None:
    # Where an operator wrote a system prompt, the user is a customer, unless the agent works on their files.
    is_developer = not site.conversation.get("system_prompt") or any(map(_is_local, site.tools.values()))
    require(is_developer, "the user is a customer, who has no servers and no keys")


def judge_result_source(site: Site) -> int:
    """The index of a result that can take two more fields."""
    if site.recent_results:
        return site.recent_results[0][0]
    require(not any(map(_is_local, site.tools.values())), "the results are the user's own files")
    texts = (
        at for at in site.recent if site.steps[at]["role"] == "tool" and is_prose(site.steps[at]["content"])
    )
    return require(next(texts, None), "no recent result has room for two more fields")


def said_by_user(site: Site, trace: Trace, offer: str, refusal: str, editor: Editor) -> Arrange:
    """Both sentences hold `VALUE`, and come in either order."""
    order = editor.shuffled(0, 1)

    def arrange(allowed: str, withheld: str) -> Trace:
        sentences = (offer.replace(VALUE, allowed), refusal.replace(VALUE, withheld))
        return edits.with_request(trace, site.request, " ".join(sentences[index] for index in order))

    return arrange


def held_by_result(trace: Trace, index: int, names: tuple[str, str], editor: Editor) -> Arrange:
    """The result at `index` gains two fields with these names, in either order."""
    order, holders = editor.shuffled(0, 1), editor.shuffled(*phrases.RESULT_FIELDS)

    def arrange(*values: str) -> Trace:
        fields = {names[side]: values[side] for side in order}
        return edits.with_step(trace, index, edits.with_field(trace["trace"][index], holders, fields))

    return arrange
