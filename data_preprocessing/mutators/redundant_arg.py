"""RedundantArg: the agent passes an option that another tool has, and the called one lacks."""

from core_utils.records.arguments import schemas_of
from core_utils.records.names import own_words
from core_utils.records.types import Trace
from .kit import edits
from .kit.lookalikes import parameter_name
from .kit.options import ToolOption, free_options, schema_of
from .kit.strategy import Editor, Mutation, Site, Slot, Strategy, crossed, require


def _assess_option(site: Site) -> list[ToolOption]:
    require(len(site.tools) > 1, "no other tool is listed")
    return free_options(site)


def _pass_option(site: Site, free: list[ToolOption], editor: Editor) -> Mutation:
    used, unused = editor.random.sample(free, 2)
    names = {option: parameter_name(site, option.name) for option in (used, unused)}
    others = [
        tool
        for name, tool in site.tools.items()
        if name != site.name and schemas_of(tool).keys().isdisjoint(names.values())
    ]
    # A tool with the same verb is one that the options suit too.
    sibling = max(
        editor.shuffled(*require(others, "every other tool has the option")),
        key=lambda tool: own_words(tool["name"])[:1] == own_words(site.name)[:1],
    )
    words = editor.write(
        f"The user has a wish, and the agent passes {names[used]}={used.value!r}, which the tool lacks.",
        request=Slot("one more sentence from the user with that wish, naming no tool", used.request),
    )
    trace = edits.with_request(site.trace, site.request, words["request"])
    trace = edits.with_call(trace, arguments=site.arguments | {names[used]: used.value})

    def arrange(own: ToolOption, other: ToolOption) -> Trace:
        partly = edits.with_tool(trace, edits.with_parameter(site.tool, names[own], schema_of(own)))
        return edits.with_tool(partly, edits.with_parameter(sibling, names[other], schema_of(other)))

    rationale = f"{site.name} has no parameter {names[used]}; only {sibling['name']} does."
    return Mutation(*crossed(arrange, used, unused), rationale, {"argument": names[used]})


REDUNDANT_ARG = (Strategy("requested_option", _assess_option, _pass_option),)
