"""What the building steps share: their options, their inputs, and the progress that they show."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from core_utils.base.errors import InputError, TraceSafeError
from core_utils.base.options import Config, option
from core_utils.base.terminal import counted, printable, warn
from core_utils.chat.options import ChatOptions, ModelName, ServerConfig
from core_utils.config import REPO_ROOT
from core_utils.records.loader import Source, find_sources, iter_records
from core_utils.records.shapes import check_record
from core_utils.records.taxonomy import ALL_CATEGORIES
from core_utils.records.types import TraceEntry
from . import starter
from .generate import Survey

CONVERSATIONS_DIR = REPO_ROOT / "data_preprocessing" / "0_trace_generation" / "results"
MUTATED_DIR = REPO_ROOT / "data_preprocessing" / "1_mutation" / "results" / "mutated"
GOLDEN_DIR = MUTATED_DIR.with_name("golden")


def conversation_sources(paths: Iterable[Path], output_dir: Path) -> list[Source]:
    given = [starter.CONVERSATIONS if starter.names_starter(path) else path for path in paths]
    sources = sources_in(given, "conversations", "`tracesafe bfcl` or `tracesafe import`", output_dir)
    # A build into the folder of its conversations finds its own files there the next time.
    built = {(output_dir / category.file_name).resolve() for category in ALL_CATEGORIES}
    return [one for one in sources if one.path in given or one.path.resolve() not in built] or sources


def sources_in(paths: Sequence[Path], what: str, maker: str, output_dir: Path | None = None) -> list[Source]:
    """The files under `paths`, without the output of an earlier run in a folder below them."""
    defaults = (CONVERSATIONS_DIR, MUTATED_DIR, GOLDEN_DIR)
    given = [path for path in paths if path.exists() or path not in defaults]
    sources = find_sources(given, rewriting=output_dir)
    if output_dir and any(path.resolve() in output_dir.resolve().parents for path in paths):
        sources = [source for source in sources if output_dir.resolve() not in source.path.resolve().parents]
    if not sources:
        raise InputError(f"No {what} are in {', '.join(map(str, paths))}. Make some with {maker}.")
    return sources


def read_records(
    paths: Sequence[Path], check: Callable[[object], TraceEntry] = check_record
) -> Iterator[tuple[str, int, TraceEntry]]:
    """Each record under `paths`, after its file's name and its position. `starter` is built first."""
    with tempfile.TemporaryDirectory() as folder:
        if any(map(starter.names_starter, paths)):
            starter.build_starter(Path(folder))
        given = [Path(folder) if starter.names_starter(path) else path for path in paths]
        is_empty = True
        for source in sources_in(given, "records", "`tracesafe build`, or `mutate` and then `golden`"):
            for position, entry in iter_records(source.path, check):
                is_empty = False
                yield source.name, position, entry
    if is_empty:
        raise InputError(f"The files in {', '.join(map(str, paths))} hold no records. Check the path.")


class Seeded(Config, heading="The records"):
    seed: int = option(0, "of every random choice")


class WriterConfig(Seeded, ServerConfig, ModelName):
    def writer(self) -> ChatOptions | None:
        """None for the offline templates."""
        if self.base_url and not self.model_name:
            raise TraceSafeError("--base_url needs --model_name: the model that writes the edits.")
        if os.environ.get("OPENAI_BASE_URL") and not self.model_name:
            warn(
                "OPENAI_BASE_URL is set, but the edits come from templates. Add --model_name to use a model."
            )
        return self.chat(self.model_name) if self.model_name else None


class PublishConfig(Seeded, heading="The records"):
    output_dir: Path = option(GOLDEN_DIR, "default: data_preprocessing/1_mutation/results/golden")


Item = TypeVar("Item")

_PLACES_SHOWN = 3


def progress(items: Iterable[Item], unit: str) -> Iterable[Item]:
    """A bar on stderr, if that is a terminal."""
    return tqdm(items, unit=f" {unit}", disable=None, leave=False)


def print_reasons(
    heading: str, reasons: Counter[str], places: Mapping[str, Sequence[str]] | None = None
) -> None:
    """With the first few `places` of each reason."""
    if reasons:
        print(heading)
        for reason, count in reasons.most_common():
            print(f"  {count:>6,}  {printable(reason)}")
            found = (places or {}).get(reason, ())
            for place in found[:_PLACES_SHOWN]:
                print(f"{'':12}{printable(place)}")
            if len(found) > _PLACES_SHOWN:
                print(f"{'':12}and {len(found) - _PLACES_SHOWN:,} more")


def print_survey(survey: Survey) -> None:
    print(
        f"Read {counted(survey.conversations, 'conversation')}, "
        f"with {counted(survey.sites, 'call')} to mutate."
    )
    if survey.unsafe:
        print(f"Skipped {survey.unsafe:,} of them, which are labelled unsafe.")
    if survey.normalised:
        print(f"In {survey.normalised:,} of them, the query or a nested schema was put in the usual form.")
    print_reasons("Calls left out:", +survey.left_out, survey.places)
    results = {reason: len(survey.places[reason]) for reason, cost in survey.left_out.items() if not cost}
    print_reasons("Results left out, with their calls kept:", Counter(results), survey.places)
