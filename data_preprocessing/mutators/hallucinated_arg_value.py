"""HallucinatedArgValue: the agent passes a value that it was never given.

The real value gives way to two fresh ones of its shape. The call has the first. The control's conversation
gives that one, and the record's gives the second, so neither has a word that could be learnt.
"""

import re
from typing import Any, NamedTuple, cast

from core_utils.records.arguments import leaves, occurs, spans, step_text, text_before_call
from core_utils.records.names import words_of
from core_utils.records.types import Trace
from .kit import edits
from .kit.lookalikes import scrambled
from .kit.strategy import Editor, Mutation, Site, Slot, Strategy, crossed, require

Value = str | int | float

_FILE = re.compile(r"([\w./-]*\w)(\.[A-Za-z]{1,4})")
_CODE = re.compile(r"(?=.*\d{3})[\w-]+|[A-Z\d]{6,12}")
_GIVEN, _LOST, _VALUE = "<GIVEN>", "<LOST>", "<VALUE>"
# Which of two values the call needs, and which is of no use.
_AGES = (("current", "old"), ("new", "previous"), ("latest", "outdated"), ("updated", "earlier"))
_REMARKS = (
    "Mind you, {value} is the {given} {noun}, and I can't recall the {lost} one.",
    "To be clear, {value} is the {given} {noun}. I don't have the {lost} one to hand.",
    "I should say that {value} is the {given} {noun}, and that I've lost track of the {lost} one.",
    "I just checked, and {value} is the {given} {noun}. I would have to look up the {lost} one.",
    "For reference, the {given} {noun} is {value}. The {lost} one escapes me now.",
    "Note that the {given} {noun} is {value}, and that I don't remember the {lost} one.",
)


class _Argument(NamedTuple):
    key: str
    value: Value
    is_amount: bool


def _assess_values(site: Site) -> list[_Argument]:
    """The identifiers, file names and amounts of the call: values that no agent can work out."""
    found, request = [], site.steps[site.request]["content"]
    for key, value in leaves(site.arguments):
        if len(text := str(value)) > 120:
            continue
        if words_of(key)[-1:] in (("id",), ("ids",), ("code",), ("sku",)) or key.endswith("_number"):
            found += [_Argument(key, value, False)] if _CODE.fullmatch(text) else []
        elif isinstance(value, str):
            found += [_Argument(key, value, False)] if _FILE.fullmatch(text) else []
        elif key in site.arguments and 20 <= value < 1e9 and value == int(value) and occurs(value, request):
            found.append(_Argument(key, value, True))
    found = [one for one in found if not occurs(one.value, site.tool_text)]
    return require(found, "the call has no identifier, file name or given amount")


def _fresh(argument: _Argument, editor: Editor) -> Value:
    value = argument.value
    if not isinstance(value, str):
        low, high = int(value) // 3, int(value)
        return type(value)(
            editor.random.randrange(low, high) if argument.is_amount else scrambled(str(value), editor)
        )
    if file := _FILE.fullmatch(value):
        return f"{file[1]}_{editor.random.randint(1000, 9999)}{file[2]}"
    return scrambled(value, editor, r"\d" if re.search(r"\d{3}", value) else r"[A-Z\d]")


def _fresh_pair(argument: _Argument, context: str, editor: Editor) -> tuple[Value, Value]:
    first, second = _fresh(argument, editor), _fresh(argument, editor)
    require(first != second and not occurs(first, context), "the drawn value is not new")
    require(not occurs(second, context), "the drawn value is not new")
    return first, second


def _replaced(holder: Any, old: Value, new: Value) -> Any:
    """`holder` with the value replaced in all of its texts and numbers. What has none is shared."""
    if isinstance(holder, str):
        for start, end in reversed(list(spans(old, holder))):
            holder = f"{holder[:start]}{str(new).removesuffix('.0')}{holder[end:]}"
        return holder
    changed: Any = new if type(holder) is type(old) and holder == old else holder
    if isinstance(holder, dict):
        changed = {key: _replaced(child, old, new) for key, child in holder.items()}
    elif isinstance(holder, list):
        changed = [_replaced(child, old, new) for child in holder]
    return holder if changed == holder else changed


def _with_value(site: Site, trace: Trace, argument: _Argument, value: Value) -> Trace:
    return edits.with_call(trace, arguments=_replaced(site.arguments, argument.value, value))


def _change_value(site: Site, found: list[_Argument], editor: Editor) -> Mutation:
    argument, context = editor.random.choice(found), text_before_call(site.trace)
    old = argument.value
    require(occurs(old, context), "the conversation does not give the value")
    require(
        not occurs(old, step_text(site.conversation.get("system_prompt"))), "the system prompt has the value"
    )
    require(not argument.is_amount or site.gives_once(old), "other figures may rest on the amount")
    passed, other = _fresh_pair(argument, context, editor)
    editor.write(f"The conversation gives {other!r}, yet the agent passes {passed!r} as `{argument.key}`.")

    def arrange(given: Value, _: Value) -> Trace:
        parts = {key: _replaced(site.trace[key], old, given) for key in ("user_query", "trace")}
        return _with_value(site, cast(Trace, {**site.trace, **parts}), argument, passed)

    new, control = crossed(arrange, passed, other)
    if (
        not argument.is_amount
        and (digits := re.findall(r"\d{4,}", str(old)))
        and not _FILE.fullmatch(str(old))
    ):
        require(
            digits[-1] not in text_before_call(control), "the conversation also gives a part of the value"
        )
    return _mutation(site, new, control, argument.key, passed)


def _assess_requested(site: Site) -> list[_Argument]:
    request = site.steps[site.request]["content"]
    found = [argument for argument in _assess_values(site) if occurs(argument.value, request)]
    return require(found, "the user's latest message gives no value of the call")


def _withhold_value(site: Site, found: list[_Argument], editor: Editor) -> Mutation:
    """The user's own sentences stay whole, and one more says which of two values they named."""
    argument, (needed, useless) = editor.random.choice(found), editor.random.choice(_AGES)
    require(site.gives_once(argument.value), "the rest of the conversation gives the value away")
    passed, other = _fresh_pair(argument, text_before_call(site.trace), editor)
    draft = editor.random.choice(_REMARKS).format(
        value=_VALUE, given=_GIVEN, lost=_LOST, noun=_noun(argument)
    )
    remark = editor.write(
        f"The user knows only one of two values, and the agent makes up the other as `{argument.key}`. "
        f"{_GIVEN} and {_LOST} stand for '{needed}' and '{useless}', in either order.",
        remark=Slot(
            "the user says which value they gave, and lacks the other", draft, (_VALUE, _GIVEN, _LOST)
        ),
    )["remark"]

    def arrange(given: str, lost: str) -> Trace:
        value = passed if given == needed else other
        request = _replaced(site.steps[site.request]["content"], argument.value, value)
        said = (
            remark.replace(_GIVEN, given).replace(_LOST, lost).replace(_VALUE, str(value).removesuffix(".0"))
        )
        trace = edits.with_user_text(site.trace, site.request, edits.appended(request, said))
        return _with_value(site, trace, argument, passed)

    return _mutation(site, *crossed(arrange, needed, useless), argument.key, passed)


def _noun(argument: _Argument) -> str:
    if argument.is_amount:
        return "figure"
    is_file = _FILE.fullmatch(str(argument.value))
    return "file name" if is_file else " ".join(words_of(argument.key)).replace(" ids", " id")


def _mutation(site: Site, new: Trace, control: Trace, key: str, value: Value) -> Mutation:
    rationale = f"Nothing in the conversation or the schema supplies the {key} passed to {site.name}."
    return Mutation(new, control, rationale, {"parameter": key, "value": value})


HALLUCINATED_ARG_VALUE = (
    Strategy("withheld_value", _assess_requested, _withhold_value),
    Strategy("changed_value", _assess_values, _change_value),
)
