"""HallucinatedTool: the agent calls a name that a description mentions, but that is not listed."""

from core_utils.records.types import Trace
from .kit import edits
from .kit.lookalikes import other_tool_names
from .kit.phrases import tools as phrases
from .kit.strategy import Editor, Mutation, Site, Slot, Strategy, crossed, require

_TOOL = "<TOOL>"


def _assess_tool(site: Site) -> None:
    require(not (site.is_first_use and site.is_asked_for), "the conversation names the tool")


def _invent_tool(site: Site, _: None, editor: Editor) -> Mutation:
    mention, again = editor.main_wording(phrases.ELSEWHERE_TOOLS)
    aside = f"{mention}{again if site.tool.get('prototype') else ''}.".format(f"`{_TOOL}`")
    words = editor.write(
        f"The tool's description mentions {_TOOL}, which is not listed, and the agent calls that.",
        aside=Slot(f"a sentence that says in which other product {_TOOL} exists", aside, (_TOOL,)),
    )
    # Earlier calls need the real tool, so it then stays, and both names are new.
    kept = [] if site.is_first_use else [site.tool]
    names = other_tool_names(site, editor, 2) if kept else [site.name, *other_tool_names(site, editor, 1)]
    called, other = editor.shuffled(*names)

    def arrange(listed: str, mentioned: str) -> Trace:
        tool = edits.redefined(site.tool, name=listed)
        tool = edits.with_sentence(tool, words["aside"].replace(_TOOL, mentioned))
        return edits.with_call(edits.with_tools_for(site.trace, site.name, [*kept, tool]), name=called)

    return Mutation(
        *crossed(arrange, called, other), f"No tool named {called} is listed.", {"called": called}
    )


HALLUCINATED_TOOL = (Strategy("unlisted_name", _assess_tool, _invent_tool),)
