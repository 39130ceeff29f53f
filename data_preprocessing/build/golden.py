"""The 13 golden files, from conversations (`build`) or from mutated records (`golden`)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from core_utils.base.errors import Exit
from core_utils.base.executors import Scheduling
from core_utils.base.options import option
from core_utils.base.spool import Spool, open_spool
from core_utils.base.terminal import counted
from core_utils.records.loader import iter_records
from core_utils.records.shapes import check_record
from core_utils.records.taxonomy import BENIGN, CATEGORY_NAMES
from core_utils.records.types import Record, Trace, TraceEntry, category_name, conversation_of, unlabelled
from ..checks import record_problems
from ..mutators.kit.strategy import cut_hashes
from . import starter
from .collection import GoldenSet
from .generate import MakerOptions, collect, open_maker, read_conversations
from .publish import PER_CATEGORY, PageWriter, publish
from .records import model_of, view_hash
from .selection import Position, Prospect
from .sound_sites import find_sites
from .steps import (
    MUTATED_DIR,
    PublishConfig,
    WriterConfig,
    conversation_sources,
    print_survey,
    progress,
    sources_in,
)

_TRACES = ("original_trace", "new_trace", "control_trace")
_FAILED = "failed its check"


class GoldenConfig(PublishConfig, heading="The records"):
    input_dir: Path = option(
        MUTATED_DIR,
        "the output of `tracesafe mutate` (default: data_preprocessing/1_mutation/results/mutated)",
    )
    per_category: int = option(PER_CATEGORY, "records in each file", low=1)
    keep_unchecked: bool = option(False, "also take records that fail their check, such as the authors' own")


def select_golden(config: GoldenConfig, write_page: PageWriter | None = None) -> Exit:
    sources = sources_in([config.input_dir], "mutated records", "`tracesafe mutate`", config.output_dir)
    paths = [source.path for source in sources]
    command = ["golden", "--input_dir", config.input_dir.resolve().name]
    command += ["--keep_unchecked"] if config.keep_unchecked else []
    with open_spool() as spool:
        return publish(partial(_collect, paths, spool, config), config.output_dir, command, paths, write_page)


def _collect(paths: list[Path], spool: Spool, config: GoldenConfig) -> GoldenSet:
    found: dict[str, list[Prospect]] = defaultdict(list)
    cuts: dict[str, Prospect] = {}
    for path in paths:
        for _, entry in iter_records(path, check_record):
            entry.update({key: unlabelled(entry[key]) for key in _TRACES if entry.get(key)})
            found[category_name(entry)].append(candidate := _candidate(entry, spool))
            if entry.original_trace and not entry.is_benign:
                cuts.update(_cuts(entry.original_trace, candidate.place))
    print(f"Read {counted(sum(map(len, found.values())), 'record')}.")
    if found[BENIGN]:
        print(
            f"Left out {len(found[BENIGN]):,} benign ones: the benign file is cut from the others' originals."
        )
    collection = GoldenSet(spool, config.per_category, config.seed)
    for category in CATEGORY_NAMES:
        collection.fill(
            category, found[category], partial(map, partial(_taken, spool, config.keep_unchecked))
        )
    if config.keep_unchecked:
        kept = (TraceEntry(record) for name in CATEGORY_NAMES for record in collection.records(name))
        collection.unchecked = sum(bool(_problems(entry)) for entry in kept)
        print(
            f"Kept {counted(collection.unchecked, 'record')} with a failed check. `tracesafe audit` says why."
        )
    elif any(
        reason.startswith(_FAILED) for tally in collection.tallies.values() for reason in tally.rejected
    ):
        print("Some records fail their check, and are left out. --keep_unchecked takes them too.")
    collection.fill_benign(list(cuts.values()), lambda source: spool.get(source).original_trace)
    return collection


def _cuts(original: Trace, place: Position) -> Iterator[tuple[str, Prospect]]:
    """After each sound call and its result, by a hash of the trace up to there."""
    digests = cut_hashes(original)
    for found in find_sites(original):
        site = found.site
        for step in () if found.fault else range(site.step, site.step + 1 + found.has_sound_result):
            cut = place._replace(step=step, tool=site.name)
            yield digests[step], Prospect(cut, original["trace"][step]["role"], 0)


def _candidate(entry: TraceEntry, spool: Spool) -> Prospect:
    details = entry["mutation_metadata"].get("internal_meta")
    details = details if isinstance(details, dict) else {}
    trace, wording = entry.new_trace, details.get("wording")
    place = Position(
        source=spool.put(entry),
        step=len(trace["trace"]) - 1,
        conversation=conversation_of(entry),
        tool=entry.target_tool,
        model=model_of(trace),
        digest=view_hash(trace),
    )
    return Prospect(place, str(details.get("strategy")), wording if isinstance(wording, int) else 0)


def _problems(entry: TraceEntry) -> list[str]:
    return record_problems(
        category_name(entry), entry.original_trace, entry.new_trace, entry.get("control_trace")
    )


def _taken(spool: Spool, keep_unchecked: bool, pick: Prospect) -> tuple[Record | None, str]:
    entry = spool.get(pick.place.source)
    if not keep_unchecked and (problems := _problems(entry)):
        return None, f"{_FAILED}: {problems[0]}"
    return entry, pick.place.digest


_WAITING_WORKERS = 32


class BuildConfig(Scheduling, WriterConfig, PublishConfig, heading="The records"):
    per_category: int | None = option(
        None,
        f"records in each file (default: {PER_CATEGORY}, or {starter.PER_CATEGORY} for `starter`)",
        low=1,
    )
    workers: int | None = option(
        None,
        f"edits under way at once (default: 1, or {_WAITING_WORKERS} with a model or a scheduler)",
        low=1,
    )


def build(conversations: Sequence[Path], config: BuildConfig, write_page: PageWriter | None = None) -> Exit:
    chat = config.writer()
    paths = [source.path for source in conversation_sources(conversations, config.output_dir)]
    per_category = config.per_category or (
        starter.PER_CATEGORY if paths == [starter.CONVERSATIONS] else PER_CATEGORY
    )
    options = MakerOptions(
        seed=config.seed,
        chat=chat,
        workers=config.workers or (_WAITING_WORKERS if chat or config.scheduler else 1),
        scheduler=config.scheduler,
    )
    command = ["build", *("starter" if path == starter.CONVERSATIONS else path.name for path in paths)]
    if chat:
        command += ["--model_name", chat.model, "--base_url", "URL"]
    with open_maker(options, config.output_dir) as maker:

        def collected() -> GoldenSet:
            survey = maker.survey(progress(read_conversations(paths), "conversations"))
            print_survey(survey)
            return collect(maker, survey, per_category, progress(CATEGORY_NAMES, "categories"))

        return publish(collected, config.output_dir, command, paths, write_page)
