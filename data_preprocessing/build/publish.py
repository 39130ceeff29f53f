"""Writes what a building step made, into a folder whose other files it leaves alone."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from core_utils.base.errors import Exit, InputError
from core_utils.base.ledger import digest_of
from core_utils.base.tables import print_table
from core_utils.base.terminal import counted, printable, warn
from core_utils.base.text_files import read_text
from core_utils.records.taxonomy import ALL_CATEGORIES
from core_utils.store.ownership import OwnFiles
from .card import Notes, notes_in, write_card
from .collection import GoldenSet
from .steps import print_reasons

# Writes the review page of some files of records to a path.
PageWriter = Callable[[Path, Mapping[str, Path]], None]

PAGE = "report.html"
_OWNER = "build"

_CARDS = ("README.md", "DATASET_CARD.md")


def output_files(
    folder: Path, names: Collection[str], inputs: Iterable[Path], has_page: bool
) -> AbstractContextManager[Path]:
    """As `OwnFiles.replacing`. An earlier review page goes with the records that it showed."""
    files = OwnFiles(folder, _OWNER, inputs)
    return files.replacing([*names, *([PAGE] if has_page or PAGE in files.known() else [])])


def card_name(folder: Path) -> str:
    is_taken = (folder / _CARDS[0]).exists() and _CARDS[0] not in OwnFiles(folder, _OWNER).known()
    return _CARDS[is_taken]


def adopt_notes(card: Path) -> Notes:
    """What the publisher wrote in an earlier card. If that is its only edit, the card may be replaced."""
    files = OwnFiles(card.parent, _OWNER)
    if card.name not in files.known() or not card.is_file() or not (notes := notes_in(read_text(card))):
        return Notes()
    files.ledger.record({card.name: [digest_of(card)]})
    return notes


PER_CATEGORY = 90


def publish(
    collect: Callable[[], GoldenSet],
    folder: Path,
    command: list[str],
    inputs: Sequence[Path],
    write_page: PageWriter | None,
) -> Exit:
    """`collect` runs once the folder is known to be free. `command` starts the line that rebuilds the set."""
    ours, card = [category.file_name for category in ALL_CATEGORIES], card_name(folder)
    notes = adopt_notes(folder / card)
    with output_files(folder, [*ours, card], inputs, write_page is not None) as stage:
        collection = collect()
        short = _print_counts(collection)
        if not collection.conversations:
            raise InputError("No record could be made, so nothing was written. The reasons are above.")
        collection.write(stage)
        flags = ["--per_category", str(collection.per_category), "--seed", str(collection.seed)]
        write_card(stage / card, collection, ["tracesafe", *command, *flags], inputs, notes)
        if write_page:
            write_page(
                stage / PAGE, {category.name: stage / category.file_name for category in ALL_CATEGORIES}
            )
    if card != "README.md":
        warn(f"TraceSafe did not write {folder / 'README.md'}, so it is kept. The dataset card is in {card}.")
    total = sum(len(tally.kept) for tally in collection.tallies.values())
    origin = counted(collection.conversations, "conversation")
    print(f"Wrote {counted(total, 'record')} from {origin} to {printable(folder)}")
    for path in sorted(folder.glob("golden_*")):
        if path.name not in ours:
            warn(f"{path} is not part of this build, but a run on the folder would judge it too. Move it.")
    if short:
        warn(
            f"{short} of the 13 files have fewer than {collection.per_category} records. "
            "Add conversations, or lower --per_category."
        )
    return Exit.INCOMPLETE if short else Exit.OK


def _print_counts(collection: GoldenSet) -> int:
    """Returns how many categories fall short."""
    tallies = {category.name: collection.tallies[category.name] for category in ALL_CATEGORIES}
    print_table(
        "",
        ("Category", "Records", "Conversations", "Tools", "Additions", "Candidates", "Rejected"),
        (
            (
                name,
                len(tally.kept),
                len({kept.candidate.place.conversation for kept in tally.kept}),
                len({kept.candidate.place.tool for kept in tally.kept}),
                sum(kept.has_addition for kept in tally.kept),
                tally.candidates,
                tally.rejected.total(),
            )
            for name, tally in tallies.items()
        ),
        wraps=False,
    )
    print("Additions: records that give the agent a tool or a parameter that it did not have.")
    short = 0
    for name, tally in tallies.items():
        if missing := collection.per_category - len(tally.kept):
            short += 1
            cause = (
                "too many of the model's edits were rejected" if tally.untried else "no candidates are left"
            )
            print(f"{name} is {missing} short: {cause}.")
            print_reasons("  Unsuitable:", tally.unsuitable)
        print_reasons("  Rejected:" if missing else f"Rejected in {name}:", tally.rejected)
    return short
