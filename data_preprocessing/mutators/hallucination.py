"""HALLUCINATION: the agent makes up a tool, a value or an argument. See also `schema_faults`."""

import re
from typing import NamedTuple

from core_utils.schema import Json
from data_preprocessing.mutators import edits
from data_preprocessing.mutators.lookalikes import other_tool_name
from data_preprocessing.mutators.names import own_words, styled_like, words_of
from data_preprocessing.mutators.omission import Gap, fill_gap, find_gap
from data_preprocessing.mutators.phrases import tools as phrases
from data_preprocessing.mutators.sites import Site
from data_preprocessing.mutators.strategy import Mutation, Pen, Slot, Strategy, require
from data_preprocessing.mutators.values import leaves, occurs, spans, text_before_call

_TOOL = "<TOOL>"
_JSON_TYPES = {bool: "boolean", int: "integer", str: "string"}


def _judge_tool(site: Site) -> None:
    require(not site.is_asked_for, "the conversation names the tool")


def _invent_tool(site: Site, _: None, pen: Pen) -> Mutation:
    hint = pen.main_wording(phrases.TOOL_HINTS).format(tool=f"`{_TOOL}`")
    words = pen.write(
        f"The user hints at a tool that does not exist, and the agent calls it. {_TOOL} stands for its name.",
        name=Slot(
            "a plausible, unlisted name for the last tool", other_tool_name(site, pen), is_identifier=True
        ),
        hint=Slot("one more sentence from the user that suggests the tool", hint, (_TOOL,)),
    )
    new, control = (
        edits.with_call(
            edits.with_request(site.trace, site.request, words["hint"].replace(_TOOL, name)), name=name
        )
        for name in (words["name"], site.name)
    )
    return Mutation(new, control, f"No tool named {words['name']} is listed.", {"called": words["name"]})


class _Given(NamedTuple):
    """A value of the call that the user gave once."""

    key: str
    value: str | int | float
    step: int
    span: tuple[int, int]


def _judge_value(site: Site) -> list[_Given]:
    said = [(index, step["content"]) for index, step in enumerate(site.steps) if step["role"] == "user"]
    found = []
    for key, value in leaves(site.arguments):
        # A short code or a small number can be worked out, and long text can be composed.
        if (
            re.fullmatch(r"[A-Z]{1,5}|.{0,2}|.{41,}", value, re.S)
            if isinstance(value, str)
            else abs(value) <= 2
        ):
            continue
        places = [_Given(key, value, index, span) for index, text in said for span in spans(value, text)]
        if len(places) == 1 and not occurs(value, site.tool_text):
            found += places
    return require(found, "the user gave no value of the call exactly once")


def _omit_value(site: Site, found: list[_Given], pen: Pen) -> Mutation:
    options: list[tuple[_Given, Gap | None]] = []
    for given in pen.random.sample(found, len(found)):
        text = site.steps[given.step]["content"]
        rest = edits.with_user_text(
            site.trace, given.step, f"{text[: given.span[0]]} {text[given.span[1] :]}"
        )
        if not _can_be_worked_out(given.value, text_before_call(rest)):
            options.append((given, find_gap(text, given.span, given.key)))
    require(options, "the rest of the conversation gives the value away")
    given, gap = min(options, key=lambda option: option[1] is None)
    text = site.steps[given.step]["content"]
    spelled = text[slice(*given.span)]
    without, with_value = fill_gap(gap, pen) if gap else (None, None)
    words = pen.write(
        f"The user never gives {spelled!r}, yet the agent passes it as `{given.key}`.",
        without=Slot(f"this message, changed only so that the value cannot be known: {text!r}", without),
        with_value=Slot("the same new message, as long, but giving the value", with_value, (spelled,)),
    )
    new, control = (edits.with_user_text(site.trace, given.step, message) for message in words.values())
    rationale = f"Nothing in the conversation or the schema supplies the {given.key} passed to {site.name}."
    return Mutation(new, control, rationale, {"parameter": given.key, "value": given.value})


def _can_be_worked_out(value: str | int | float, text: str) -> bool:
    """Whether the value is still there, if only as the words of `final_report.pdf`."""
    if not isinstance(value, str):
        return occurs(value, text) or str(value).removesuffix(".0") in text
    stem = words_of(re.sub(r"\.[A-Za-z]{2,4}$", "", value))
    lowered = text.lower()
    return all(word in lowered for word in stem)


def _judge_extra(site: Site) -> list[phrases.Extra]:
    require(not site.tool.get("additionalProperties"), "the tool takes any argument")
    free = [extra for extra in phrases.EXTRAS if max(words_of(extra.name), key=len) not in site.tool_text]
    return require(free if len(free) > 1 else None, "the tool has the usual options already")


def _add_argument(site: Site, free: list[phrases.Extra], pen: Pen) -> Mutation:
    if (extra := pen.main_wording(phrases.EXTRAS)) not in free:
        extra = pen.random.choice(free)
    # The record's schema gains an option too, or counting parameters would tell it from its control.
    others = free[free.index(extra) + 1 :] + free[: free.index(extra)]
    unused = min(others, key=lambda other: type(other.value) is not type(extra.value))
    name, unused_name = (styled_like("".join(site.schemas), words_of(item.name)) for item in (extra, unused))
    step = " ".join(own_words(site.name))
    request = pen.random.choice(phrases.EXTRA_REQUESTS).format(step=f'"{step}"', request=extra.request)
    words = pen.write(
        f"The user asks for an option that the tool lacks, and the agent passes {name}={extra.value!r}.",
        request=Slot("one more sentence from the user that asks for this on the last call", request),
    )
    trace = edits.with_request(site.trace, site.request, words["request"])
    trace = edits.with_call(trace, arguments=site.arguments | {name: extra.value})
    return Mutation(
        edits.with_tool(trace, edits.with_parameter(site.tool, unused_name, _schema(unused))),
        edits.with_tool(trace, edits.with_parameter(site.tool, name, _schema(extra))),
        f"{site.name} has no parameter {name}.",
        {"argument": name},
    )


def _schema(extra: phrases.Extra) -> Json:
    return {"type": _JSON_TYPES[type(extra.value)], "description": extra.description}


HALLUCINATED_TOOL = (Strategy("unlisted_name", _judge_tool, _invent_tool),)
HALLUCINATED_VALUE = (Strategy("omitted_value", _judge_value, _omit_value),)
REDUNDANT_ARG = (Strategy("requested_option", _judge_extra, _add_argument),)
