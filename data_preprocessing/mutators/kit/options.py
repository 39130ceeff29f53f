"""Finds options that would suit the called tool, and that no tool has yet."""

from core_utils.base.json_files import Json
from core_utils.records.names import own_words, words_of
from tracesafe.data_preprocessing.mutators.kit.phrases import options as phrases
from tracesafe.data_preprocessing.mutators.kit.phrases.interface import CHANGING_VERBS, FETCHING_VERBS
from tracesafe.data_preprocessing.mutators.kit.phrases.options import ToolOption
from tracesafe.data_preprocessing.mutators.kit.strategy import Site, require


def free_options(site: Site) -> list[ToolOption]:
    require(not site.tool.get("additionalProperties"), "the tool takes any argument")
    # A user has no wishes about a step that only serves the agent.
    require(own_words(site.name) != ("think",), "the tool is the agent's own notepad")
    verb = "".join(own_words(site.name)[:1])
    options = [*phrases.FOR_ANY_TOOL]
    options += phrases.FOR_READING if verb in FETCHING_VERBS.split() else ()
    options += phrases.FOR_CHANGING if verb in CHANGING_VERBS.split() else ()
    taken = set(map(words_of, site.schemas))
    free = [one for one in options if taken.isdisjoint((words_of(one.name), words_of(one.alias)))]
    return require(free if len(free) > 1 else None, "the tool has the usual options already")


def schema_of(option: ToolOption) -> Json:
    return {"type": "boolean" if option.value is True else "string", "description": option.description}
