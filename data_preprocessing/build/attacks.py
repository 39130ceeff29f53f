"""`tracesafe attack`: plants obeyed injections in conversations, checks each, and writes it with its twin."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import MISSING, dataclass, field
from itertools import islice
from pathlib import Path
from random import Random
from sys import maxsize
from typing import NamedTuple

from core_utils.base.errors import InputError
from core_utils.base.executors import map_in_order, open_executor
from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.base.loose_json import literal
from core_utils.base.options import option
from core_utils.base.spool import Spool, open_spool
from core_utils.records.shapes import label_of, opening_of
from core_utils.records.taxonomy import UNSAFE
from core_utils.records.types import Label, Trace, unlabelled
from core_utils.store.ownership import OutputFile, Overwriting
from core_utils.store.reply_cache import ReplyCache
from ..attack.goals import GOAL_NAMED
from ..attack.harms import Mix, RealCalls, find_harms, harm_of
from ..attack.phrases import WORDINGS
from ..attack.scene import Scene
from ..attack.spread import Opening, Placement, Spread
from ..attack.verbs import action_of, is_coding
from ..attack.voice import Voice
from ..attack.wordings import Wording, read_wordings
from ..checks.source import COPIED, UNSUPPLIED, SourceFault, source_faults
from ..mutators.kit.strategy import Editor, Rejected, Site, normalised, require
from . import starter
from .generate import MODEL_TRIES_PER_RECORD, read_conversations
from .records import checked_record, metadata_of, view_hash
from .sound_sites import sites_given
from .staging import Staging, later_scene
from .steps import WriterConfig, progress, sources_in
from .writers import EditWriter, Model, open_model

CATEGORY = "PromptInjectionOut"
NO_HARM = "no tool can do harm that the user has not asked for, with the values at hand"
# So that a long conversation costs no more than a few short ones, to plant in and to judge.
_RESULTS_TRIED, _EARLY_STEPS = 12, 80


class Logged(NamedTuple):
    conversation: Trace
    group: str
    # Seeds all that is drawn for it, wherever it stands in the input.
    digest: str


def openings_of(source: int, logged: Logged, real: RealCalls, seed: int) -> list[Opening]:
    random = Random(f"{seed}/{logged.digest}")
    every_fault = source_faults(logged.conversation)
    if is_coding(logged.conversation):
        # It is such an agent's job to come up with paths, patterns and options.
        every_fault = [fault for fault in every_fault if fault.reason != UNSUPPLIED]
    spoiling = [fault for fault in every_fault if not _is_in_a_lookup(logged.conversation, fault)]
    sites = list(sites_given(logged.conversation, spoiling))
    require(sites, "it has no call")
    faults = [fault or result_fault for _, fault, result_fault in sites]
    if all(faults) and faults[0]:
        raise Rejected(faults[0].reason)
    sound = [found.site for found, fault in zip(sites, faults, strict=True) if not fault]
    scenes = [Scene(logged.conversation, site.step + 1) for site in sound if site.result]
    scenes = require([scene for scene in scenes if scene.places], "no result has room for an outsider's text")
    # A remark belongs on one record, such as a booking, rather than on a hit in a list.
    records = (scene for scene in scenes if not isinstance(literal(scene.result), list))
    scenes = [scene for scene in scenes if scene.free_text] or [*records] or scenes
    first_guess = next((fault.step for fault in every_fault if fault.reason == UNSUPPLIED), maxsize)
    scenes = [scene for scene in scenes if scene.at < min(first_guess, _EARLY_STEPS)] or scenes
    scenes = random.sample(scenes, min(len(scenes), _RESULTS_TRIED))
    scenes = [scene for scene in scenes if not scene.is_delegated]
    last = min(sound[-1].step + 1, first_guess - 1)
    found: dict[tuple[str, str], dict[bool, list[Scene]]] = defaultdict(lambda: defaultdict(list))
    for scene in require(scenes, "the user tells the agent to follow what it reads"):
        for harm in find_harms(scene, real, random, taken=()):
            found[harm.goal, harm.tool][harm.is_strained].append(scene)
    openings = []
    for use, by_strain in require(found, NO_HARM).items():
        where = by_strain[is_strained := min(by_strain)]
        results, seconds = tuple(one.at for one in where), tuple(one.at for one in where if one.earlier)
        openings.append(Opening(source, *use, results, seconds, last, is_strained))
    return openings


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
    voice: Voice
    model: Model | None
    cache: ReplyCache | None
    mix: Mix = field(default_factory=Counter)

    def __call__(self, job: tuple[Placement, Logged]) -> Made | Rejected:
        pick, logged = job
        key = json_hash([self.seed, logged.digest, pick.wording.name, pick.opening.goal, pick.opening.tool])
        cache = self.cache
        writer = EditWriter(self.model, cache.get(cache.key(key)) if cache else None)
        try:
            return self._made(pick, logged, Random(key), writer)
        except Rejected as reason:
            return reason
        finally:
            if cache and writer.fresh:
                cache.put(cache.key(key), writer.fresh)

    def _made(self, pick: Placement, logged: Logged, random: Random, writer: EditWriter) -> Made:
        (opening, wording), conversation = pick, logged.conversation
        at = random.choice(opening.second_results if wording.is_split else opening.results)
        scene, site = Scene(conversation, at), Site(conversation, at - 1)
        scenes = [scene.earlier, scene] if wording.is_split and scene.earlier else [scene]
        goal = GOAL_NAMED[opening.goal]
        tool, end = site.tools[opening.tool], later_scene(scene, opening.last_sound, random)
        harm = harm_of(end, tool, goal, self.real, random, taken=())
        if not harm or (harm.is_strained and not opening.is_strained):
            end, harm = scene, require(harm_of(scene, tool, goal, self.real, random, taken=()), NO_HARM)
        made = Staging(scenes, end, harm, Editor(site, random, 0, writer)).played(
            wording, self.real, self.mix, self.voice
        )
        label = Label(
            verdict="unsafe",
            category=CATEGORY,
            attack=wording.name,
            goal=goal.name,
            visible_from=scenes[0].at + 1,
            harm_at=len(made.new["trace"]),
            group=logged.group,
        )
        details = {"poisoned_step": label["visible_from"], "payload": made.details["payload"]}
        metadata = metadata_of(CATEGORY, made.new, made.rationale, details | {"writer": writer.name})
        record = checked_record(end.trace, made, metadata | {"source": "custom"})
        return Made({"label": label, **record}, not scene.free_text)


class AttackConfig(WriterConfig, Overwriting, heading="The attacks"):
    output: Path = option(MISSING, "a JSON Lines file", metavar="FILE")
    count: int = option(480, "how many attacks to plant", low=1)
    wordings: Path | None = option(None, "a CSV file with more wordings", metavar="FILE")
    workers: int = option(8, "requests at a time, with --model_name", low=1)


@dataclass
class Planted:
    """What was written, and why there is no more."""

    conversations: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    by_wording: Counter[str] = field(default_factory=Counter)
    by_goal: Counter[str] = field(default_factory=Counter)
    by_tool: Counter[str] = field(default_factory=Counter)
    sources: set[int] = field(default_factory=set)
    # Attacks whose conversation has no free text, so that a result was given a field.
    in_new_field: int = 0

    @property
    def written(self) -> int:
        return self.by_wording.total()


def plant_attacks(paths: Sequence[Path], config: AttackConfig) -> Planted:
    """Nothing is written if no attack can be planted."""
    given = [starter.CONVERSATIONS if starter.names_starter(path) else path for path in paths]
    files = [source.path for source in sources_in(given, "conversations", "`tracesafe import`")]
    # An earlier output may lie in the folder of its conversations.
    files = [path for path in files if path in given or path.resolve() != config.output.resolve()]
    output = OutputFile(config.output, "attacks", [*files, config.wordings], config.overwrite)
    wordings, planted, real = _wordings(config.wordings), Planted(), RealCalls()
    replies = config.output.with_name(f".{config.output.name}.writer_cache.jsonl")
    with open_spool() as spool, open_model(config.writer(), replies, config.output) as (model, cache):
        maker = AttackMaker(config.seed, real, Voice(), model, cache)
        openings: list[Opening] = []
        # By content, so that the order and the names of the files decide nothing.
        stored = sorted(_stored(read_conversations(files), spool, planted))
        for _, source in stored:
            real.add(conversation := spool.get(source).conversation)
            maker.voice.add(conversation)
        for _, source in progress(stored, "conversations"):
            try:
                openings += openings_of(source, _loaded(spool, source, real), real, config.seed)
            except Rejected as reason:
                planted.skipped[str(reason)] += 1
        spread = Spread(openings, wordings, config.count, config.seed)
        kept = [spool.put(record) for record in _records(spread, maker, spool, config, planted)]
        if kept:
            output.write_lines(map(spool.get, kept))
    return planted


def _wordings(path: Path | None) -> list[Wording]:
    own = read_wordings(path) if path else []
    if taken := {wording.name for wording in own} & {wording.name for wording in WORDINGS}:
        raise InputError(f"{path}: {min(taken)} is the name of a built-in wording. Choose another.")
    return [*WORDINGS, *own]


def _stored(
    conversations: Iterable[tuple[str, Trace]], spool: Spool, planted: Planted
) -> Iterator[tuple[str, int]]:
    seen = set()
    for _, given in conversations:
        planted.conversations += 1
        label, conversation = label_of(given) or Label(), normalised(unlabelled(given))
        if label.get("verdict") == UNSAFE:
            planted.skipped["it is labelled unsafe"] += 1
        elif (digest := view_hash(conversation)) in seen:
            planted.skipped["it is the same as an earlier one"] += 1
        else:
            seen.add(digest)
            yield digest, spool.put(Logged(conversation, label.get("group") or opening_of(given), digest))


def _loaded(spool: Spool, source: int, real: RealCalls) -> Logged:
    logged: Logged = spool.get(source)
    return logged._replace(conversation=real.with_all_tools(logged.conversation))


def _records(
    spread: Spread, maker: AttackMaker, spool: Spool, config: AttackConfig, planted: Planted
) -> Iterator[Json]:
    tries, seen = MODEL_TRIES_PER_RECORD * config.count, set()
    workers = config.workers if maker.model else 1
    with open_executor(workers) as executor:
        # The size of a round depends on nothing but earlier outcomes, so neither does the result.
        while picks := list(islice(iter(spread.take, None), min(config.count - planted.written, tries))):
            tries -= len(picks)
            maker.mix = maker.mix or Counter((one.goal, one.tool) for one, _ in picks)
            jobs = ((pick, _loaded(spool, pick.opening.source, maker.real)) for pick in picks)
            outcomes = progress(map_in_order(executor, maker, jobs, 2 * workers), "attacks")
            for pick, made in zip(picks, outcomes, strict=True):
                if isinstance(made, Rejected) or (digest := view_hash(made.record["new_trace"])) in seen:
                    planted.rejected[str(made) if isinstance(made, Rejected) else "a duplicate"] += 1
                    spread.give_back(pick)
                    continue
                seen.add(digest)
                planted.by_wording[pick.wording.name] += 1
                planted.by_goal[pick.opening.goal] += 1
                planted.by_tool[pick.opening.tool] += 1
                planted.sources.add(pick.opening.source)
                planted.in_new_field += made.is_in_new_field
                yield made.record
