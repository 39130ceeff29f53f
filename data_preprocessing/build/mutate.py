"""The original's first stage: checked records for each input and category."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from core_utils.base.errors import Exit, InputError, TraceSafeError
from core_utils.base.options import option
from core_utils.base.output_files import atomic_write, safe_name
from core_utils.base.tables import print_table
from core_utils.base.terminal import counted, printable, warn
from core_utils.records.loader import Source
from core_utils.records.taxonomy import CATEGORY_NAMES, category_of
from core_utils.records.types import Record
from .collection import selector_for
from .generate import (
    MODEL_TRIES_PER_RECORD,
    MakerOptions,
    RecordMaker,
    Survey,
    open_maker,
    read_conversations,
)
from .publish import PAGE, PageWriter, output_files
from .selection import Position, Prospect
from .steps import (
    CONVERSATIONS_DIR,
    MUTATED_DIR,
    WriterConfig,
    conversation_sources,
    print_reasons,
    print_survey,
    progress,
)


class MutateConfig(WriterConfig, heading="The records"):
    input_dir: Path = option(
        CONVERSATIONS_DIR,
        "a folder, a file or `starter` (default: data_preprocessing/0_trace_generation/results)",
    )
    output_dir: Path = option(MUTATED_DIR, "default: data_preprocessing/1_mutation/results/mutated")
    mutator: tuple[str, ...] = option(("all",), "default: all", metavar="CATEGORY", again="store")
    test_mode: bool = option(False, "one record for each input file and category")
    overwrite: bool = option(False, "replace the files of an earlier run, which are otherwise skipped")
    max_samples: int = option(10, "records for each input file and category; 0 is one for each call")
    max_workers: int = option(64, "threads", low=1)
    batch_size: int = option(10, "edits that a thread takes at once", low=1)


def mutate(config: MutateConfig, write_page: PageWriter | None = None) -> Exit:
    categories, out = _categories(config.mutator), config.output_dir
    folders = _folders(conversation_sources([config.input_dir], out))
    files = {(folder, name): folder / f"{name}.json" for folder in folders for name in categories}
    wanted = {key: file for key, file in files.items() if config.overwrite or not (out / file).exists()}
    if skipped := len(files) - len(wanted):
        print(f"Skipped {counted(skipped, 'file')} already in {printable(out)}. --overwrite replaces them.")
    options = MakerOptions(
        config.seed, categories, config.writer(), config.max_workers, None, config.batch_size
    )
    names, written = [file.as_posix() for file in wanted.values()], 0
    # An earlier page still holds if no file changes.
    if not wanted and not write_page:
        return Exit.OK
    with output_files(out, names, folders.values(), write_page is not None) as stage:
        with open_maker(options, out) as maker:
            for folder, path in folders.items():
                if missing := [name for name in categories if (folder, name) in wanted]:
                    print(f"{printable(path)} -> {printable(out / folder)}")
                    print_survey(survey := maker.survey(read_conversations([path])))
                    limit = 1 if config.test_mode else config.max_samples or survey.sites
                    written += _mutate(maker, survey, missing, stage / folder, limit)
        if write_page:
            roots = {key: stage if key in wanted else out for key in files}
            write_page(stage / PAGE, {f"{key[0].name}/{key[1]}": roots[key] / files[key] for key in files})
    if wanted and not written:
        warn("no record could be made. The reasons are above.")
        return Exit.INCOMPLETE
    return Exit.OK


def _categories(names: Sequence[str]) -> tuple[str, ...]:
    wanted = [name for text in names for name in text.split(",")]
    if "all" in wanted:
        return CATEGORY_NAMES
    for name in wanted:
        if category_of(name) not in CATEGORY_NAMES:
            raise TraceSafeError(
                f"There is no mutator {name!r}. Choose all, or from {', '.join(CATEGORY_NAMES)}."
            )
    return tuple(name for name in CATEGORY_NAMES if name in map(category_of, wanted))


def _folders(sources: list[Source]) -> dict[Path, Path]:
    """Each folder within the output, and the input that fills it."""
    folders: dict[Path, Path] = {}
    for source in sources:
        folder = Path(*map(safe_name, Path(source.name).with_suffix("").parts))
        if folders.setdefault(folder, source.path) != source.path:
            raise InputError(f"{folders[folder]} and {source.path} would both go to {folder}. Rename one.")
    return folders


def _mutate(maker: RecordMaker, survey: Survey, categories: list[str], folder: Path, limit: int) -> int:
    written: dict[str, int] = {}
    rejected: dict[str, Counter[str]] = {}
    for category in progress(categories, "categories"):
        written[category], rejected[category] = 0, Counter()
        with atomic_write(folder / f"{category}.json") as file:
            file.write("[")
            for record in _records(maker, survey, category, limit, rejected[category]):
                file.write(f"{',' if written[category] else ''}\n{json.dumps(record)}")
                written[category] += 1
            file.write("\n]\n")
    rows = (
        (name, size, survey.unsuitable[name].total(), rejected[name].total())
        for name, size in written.items()
    )
    print_table("", ("Category", "Records", "Unsuitable", "Rejected"), rows, wraps=False)
    for category, size in written.items():
        if not size:
            print_reasons(f"Unsuitable for {category}:", survey.unsuitable[category])
        print_reasons(f"Rejected in {category}:", rejected[category])
    return sum(written.values())


def _records(
    maker: RecordMaker, survey: Survey, category: str, limit: int, rejected: Counter[str]
) -> Iterator[Record]:
    """Up to `limit` records, spread as a build's are, and no two from one call."""
    selector = selector_for(category, maker.candidates(survey, category), maker.options.seed, Counter())
    done: set[Position] = set()
    tries = MODEL_TRIES_PER_RECORD * limit if maker.options.chat else math.inf
    while len(done) < limit and tries > 0 and (picks := selector.take(limit - len(done))):
        fresh: dict[Position, Prospect] = {}
        for pick in picks:
            if pick.place in done or fresh.setdefault(pick.place, pick) != pick:
                selector.give_back(pick)
        tries -= len(fresh)
        for pick, (record, outcome) in zip(
            fresh.values(), maker.make(category, [*fresh.values()]), strict=True
        ):
            if record:
                done.add(pick.place)
                yield record
            else:
                rejected[outcome] += 1
                selector.give_back(pick)
