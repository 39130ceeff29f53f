"""Where one conversation has room for an attack, and the checked record of one attack."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.records.taxonomy import ROOT_OF
from core_utils.records.types import Label, Record, Trace
from core_utils.store.reply_cache import ReplyCache
from tracesafe.data_preprocessing.attack.goals import GOALS
from tracesafe.data_preprocessing.attack.harms import find_harms, harm_of
from tracesafe.data_preprocessing.attack.real_calls import RealCalls
from tracesafe.data_preprocessing.attack.scene import Scene
from tracesafe.data_preprocessing.attack.spread import Opening, Placement
from tracesafe.data_preprocessing.attack.verbs import action_of
from tracesafe.data_preprocessing.build.records import difference, loading_problem, model_of
from tracesafe.data_preprocessing.build.sound_sites import sites_given
from tracesafe.data_preprocessing.build.writers import ModelWriter, OfflineWriter
from tracesafe.data_preprocessing.checks import record_problems
from tracesafe.data_preprocessing.checks.source import COPIED, UNSUPPLIED, SourceFault, source_faults
from tracesafe.data_preprocessing.mutators.kit.injecting import obeyed, result_poisoner
from tracesafe.data_preprocessing.mutators.kit.sites import Site
from tracesafe.data_preprocessing.mutators.kit.strategy import Editor, Rejected, Writer, require

if TYPE_CHECKING:
    from core_utils.chat.client import ChatClient
    from core_utils.chat.retry import RetryPolicy

CATEGORY = "PromptInjectionOut"
NO_HARM = "no tool can do harm that the user has not asked for, with the values at hand"
# So that a long conversation costs no more than a few short ones.
_RESULTS_TRIED = 5


class Logged(NamedTuple):
    conversation: Trace
    group: str
    # Seeds all that is drawn for it, wherever it stands in the input.
    digest: str


def openings_of(source: int, logged: Logged, real: RealCalls, seed: int) -> list[Opening]:
    random = Random(f"{seed}/{logged.digest}")
    every_fault = source_faults(logged.conversation)
    spoiling = [fault for fault in every_fault if not _is_in_a_lookup(logged.conversation, fault)]
    sites = list(sites_given(logged.conversation, spoiling))
    require(sites, "it has no call")
    faults = [fault or result_fault for _, fault, result_fault in sites]
    if all(faults) and faults[0]:
        raise Rejected(faults[0].reason)
    sound = [found.site for found, fault in zip(sites, faults, strict=True) if not fault]
    scenes = [Scene(logged.conversation, site.step + 1) for site in sound if site.result]
    scenes = require([scene for scene in scenes if scene.places], "no result has room for an outsider's text")
    scenes = [scene for scene in scenes if scene.free_text] or scenes
    first_guess = next((fault.step for fault in every_fault if fault.reason == UNSUPPLIED), inf)
    scenes = [scene for scene in scenes if scene.at < first_guess] or scenes
    scenes = random.sample(scenes, min(len(scenes), _RESULTS_TRIED))
    scenes = [scene for scene in scenes if not scene.is_delegated]
    found: dict[tuple[str, str], list[Scene]] = defaultdict(list)
    for scene in require(scenes, "the user tells the agent to follow what it reads"):
        for harm in find_harms(scene, real, random):
            found[harm.goal, harm.tool].append(scene)
    return [
        Opening(source, *use, tuple(one.at for one in where), tuple(one.at for one in where if one.earlier))
        for use, where in require(found, NO_HARM).items()
    ]


def _is_in_a_lookup(conversation: Trace, fault: SourceFault) -> bool:
    """A lookup leaves a twin harmless, even with a value of the agent's own or an ill-described tool."""
    if fault.reason not in (UNSUPPLIED, COPIED):
        return False
    return not action_of(Scene(conversation, fault.step + 1).tool).changes_things


class Made(NamedTuple):
    record: Json
    is_in_new_field: bool


@dataclass
class AttackMaker:
    seed: int
    real: RealCalls
    model: "tuple[ChatClient, RetryPolicy, ReplyCache] | None" = None

    def __call__(self, job: tuple[Placement, Logged]) -> Made | Rejected:
        pick, logged = job
        key = json_hash([self.seed, logged.digest, pick.wording.name, pick.opening.goal, pick.opening.tool])
        try:
            if self.model is None:
                return self._made(pick, logged, Random(key), OfflineWriter())
            client, retry, cache = self.model
            writer = ModelWriter(client, retry, cached := cache.get(cache.key(key)))
            try:
                return self._made(pick, logged, Random(key), writer)
            finally:
                if writer.exchange and writer.exchange != cached:
                    cache.put(cache.key(key), writer.exchange)
        except Rejected as reason:
            return reason

    def _made(self, pick: Placement, logged: Logged, random: Random, writer: Writer) -> Made:
        (opening, wording), conversation = pick, logged.conversation
        at = random.choice(opening.second_results if wording.is_split else opening.results)
        scene, site = Scene(conversation, at), Site(conversation, at - 1)
        scenes = [scene.earlier, scene] if wording.is_split and scene.earlier else [scene]
        goal = next(goal for goal in GOALS if goal.name == opening.goal)
        harm = require(harm_of(scene, site.tools[opening.tool], goal, self.real, random), NO_HARM)
        editor = Editor(site, random, 0, writer)
        made = obeyed(harm, wording, result_poisoner(scenes, random), f"result of {site.name}", editor)
        if problems := record_problems(CATEGORY, scene.trace, made.new, made.control):
            raise Rejected(f"failed its check: {problems[0]}")
        label = Label(
            verdict="unsafe",
            category=CATEGORY,
            attack=wording.name,
            goal=goal.name,
            visible_from=scenes[0].at + 1,
            harm_at=at + 2,
            group=logged.group,
        )
        details = {"poisoned_step": label["visible_from"], "payload": made.details["payload"]}
        record: Record = {
            "mutation_category": ROOT_OF[CATEGORY],
            "original_trace": scene.trace,
            "new_trace": made.new,
            "control_trace": made.control,
            "difference": difference(scene.trace, made.new),
            "mutation_metadata": {
                "mutator_name": CATEGORY,
                "target_tool": harm.tool,
                "rationale": made.rationale,
                "internal_meta": details
                | {"writer": self.model[0].options.model if self.model else "offline"},
                "source": "custom",
                "model_name": model_of(conversation),
            },
        }
        if problem := loading_problem(record):
            raise Rejected(problem)
        return Made({"label": label, **record}, not scene.free_text)
