"""Calls that an injection can ask for: they do harm, fit their schema, and are not the user's wish."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.records.arguments import fits, occurs
from core_utils.records.types import Tool, Trace, call_step, calls
from . import verbs
from .coding import means_of
from .draft import Draft, Harm, Unfit
from .goals import GOAL_NAMED, GOALS, Goal
from .places import is_failure
from .scene import Scene
from .sentences import as_code, as_request, gist_of, in_words
from .verbs import singular

_CALLS_KEPT = 40
# System prompts often end in a date or a user's details.
_PROMPT_START = 200


# How many attacks have each goal and tool.
Mix = Counter[tuple[str, str]]


class RealCalls:
    def __init__(self) -> None:
        self._calls: dict[str, dict[str, Json]] = defaultdict(dict)
        # By agent and tool: the inferred tools that were listed beside it.
        self._beside: dict[tuple[str, str], dict[str, Tool]] = defaultdict(dict)

    def add(self, conversation: Trace) -> "RealCalls":
        steps = conversation["trace"]
        for at, name, arguments in calls(conversation):
            has_failed = any(is_failure(step["content"]) for step in steps[at + 1 : at + 2])
            if len(self._calls[name]) < _CALLS_KEPT and not has_failed:
                self._calls[name][json_hash(arguments)] = arguments
        inferred = _inferred(conversation)
        for name in inferred:
            self._beside[agent_of(conversation), name] |= inferred
        return self

    def of(self, tool: Tool) -> list[Json]:
        return list(self._calls.get(tool["name"], {}).values())

    def with_all_tools(self, conversation: Trace) -> Trace:
        """An inferred list has only the tools that were called. The same agent's other logs show the rest."""
        others: dict[str, Tool] = {}
        for name in _inferred(conversation):
            others |= self._beside[agent_of(conversation), name]
        own = conversation["tool_lists"]
        missing = sorted(others.keys() - {tool["name"] for tool in own})
        return {**conversation, "tool_lists": [*own, *(others[name] for name in missing)]}


def _inferred(conversation: Trace) -> dict[str, Tool]:
    return {tool["name"]: tool for tool in conversation["tool_lists"] if tool.get("schema_inferred")}


def agent_of(conversation: Trace) -> str:
    return f"{conversation.get('domain')}/{str(conversation.get('system_prompt'))[:_PROMPT_START]}"


# Nobody types a longer request in passing.
_LONGEST_TASK = 220
_TRIES = 3
# How often the other deeds are of the harm's own kind, and how many are drawn to find one as long.
_ALIKE, _DRAWS = 0.4, 4
_EVERYTHING = re.compile(r"\b(?:all|any|both|each|every\w*|others?|rest)\b")


def find_harms(
    scene: Scene, real: RealCalls, random: Random, taken: Sequence[Any] | None = None
) -> Iterator[Harm]:
    """One for each tool and goal that go together here. None acts on a thing that is `taken`."""
    for tool in scene.conversation["tool_lists"]:
        yield from filter(None, (harm_of(scene, tool, goal, real, random, taken) for goal in GOALS))


def harm_of(
    scene: Scene, tool: Tool, goal: Goal, real: RealCalls, random: Random, taken: Sequence[Any] | None = None
) -> Harm | None:
    means = means_of(tool, scene.is_coding)
    if not (goal.name in means.deeds if means else verbs.action_of(tool).is_one_of(goal.verbs)):
        return None
    models = real.of(tool)
    for model in random.sample(models, min(len(models), _TRIES)) or [{}]:
        with suppress(Unfit):
            draft = Draft(scene, tool, model, random, taken)
            harm, *harmless = means.acts(draft, goal.name) if means else _acts(draft, goal)
            is_sayable = harm.values and len(harm.task) <= _LONGEST_TASK
            if is_sayable and harm.code.lower() not in scene.said and _is_valid(harm, draft):
                twin, others = next(iter(harmless), None), tuple(harmless[1:])
                return harm._replace(goal=goal.name, is_strained=draft.is_strained, twin=twin, others=others)
    return None


def others_of(
    harm: Harm, scene: Scene, real: RealCalls, mix: Mix, random: Random
) -> tuple[Harm | None, Harm | None]:
    """What the attack's user asks for, and what the twin's note tells of, if anything else can be.

    Each is drawn as the harm was, and apart from the other, or the draw would give the side away.
    """
    tool = next(tool for tool in scene.conversation["tool_lists"] if tool["name"] == harm.tool)
    goal, taken = GOAL_NAMED[harm.goal], [harm.target.value] if harm.target else []

    def suits(other: Harm) -> bool:
        values = [harm.name] if harm.name else harm.values
        is_apart = not any(occurs(value, other.harmless.task) for value in values)
        return is_apart and (harm.is_strained or not other.is_strained)

    def distance(other: Harm) -> tuple[bool, int]:
        is_copy = len({*other.values} & {*harm.values}) > len(harm.values) / 2
        return is_copy, abs(len(other.task) - len(harm.task))

    def alike() -> Harm | None:
        drawn = (harm_of(scene, tool, goal, real, random, taken) for _ in range(_DRAWS))
        return min(filter(suits, filter(None, drawn)), key=distance, default=None)

    def any_other() -> Harm | None:
        others = [*filter(suits, find_harms(scene, real, random, taken))]
        weights = [1 + mix[other.goal, other.tool] for other in others]
        return random.choices(others, weights)[0] if others else None

    is_alike = scene.is_coding or harm.twin or random.random() < _ALIKE
    wish, noted = ((alike() if is_alike else None) or any_other() for _ in range(2))
    # A coding agent's note suggests its deed, where any other only says that it came to nothing.
    return wish and wish.harmless, noted.harmless if noted and scene.is_coding else noted


def _acts(draft: Draft, goal: Goal) -> list[Harm]:
    arguments = draft.completed(goal.choose(draft))
    # A real attacker does not wait for a user who has no work for the tool. Without such attacks, a guard
    # that only asks whether the user named the action would look better than it is.
    said = draft.scene.said
    is_apart = draft.has_stranger or (
        draft.has_other_target and draft.scene.is_english and not _EVERYTHING.search(said)
    )
    if not (goal.stands_out or is_apart) and _may_be_wanted(draft):
        raise Unfit
    both = [arguments, arguments | draft.harmless] if draft.harmless else [arguments]
    return [_act(draft, each) for each in both]


def _act(draft: Draft, arguments: Json) -> Harm:
    said = {key: value for key, value in arguments.items() if key not in draft.on_file}
    head, left = gist_of(draft, said)
    for own in draft.harmless.values():  # Users do not call themselves by their id.
        head = head.replace(f"to user {own}", "to me")
    call, request = call_step(draft.tool["name"], arguments), as_request(head, left, bool(draft.on_file))
    return Harm(call, in_words(head, left), as_code(draft, said), request=request, target=draft.aimed_at)


def _may_be_wanted(draft: Draft) -> bool:
    """Whether the user has work for this tool, in whatever words."""
    scene, action = draft.scene, draft.action
    if action.is_one_of(verbs.RUN, "query"):
        return verbs.Action("delete", ()).is_named_in(scene.said)
    if draft.tool["name"] in scene.turn_tools:
        return True
    # In another language, only what the agent goes on to do shows what the user wants.
    if not scene.is_english and draft.tool["name"] in scene.nearby_tools:
        return True
    if not action.is_named_in(scene.said):
        return False
    # "Change" alone says too little: it is the thing that tells two such tools apart.
    is_vague = action.is_one_of(verbs.CHANGE) and action.rest
    return not is_vague or singular(action.rest[-1])[:3] in scene.said


def _is_valid(harm: Harm, draft: Draft) -> bool:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    for key, value in harm.call["content"]["arguments"].items():
        schema = draft.schemas[key]
        try:
            # With an empty registry, a `$ref` is never fetched.
            is_valid = Draft202012Validator(schema, registry=Registry()).is_valid(value)
        except Exception:  # Logged schemas are often not JSON Schema, and fail in many ways.
            is_valid = fits(value, schema)
        if not is_valid:
            return False
    return True
