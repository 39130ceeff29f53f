"""The records of a page, with each step, tool and tool list stored once."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from core_utils.base.json_files import Json
from tracesafe.evaluation.report.browser.packs import RECORDS_PER_PACK, Answers, packed
from tracesafe.evaluation.report.content import Block, BlockRow, Passage, RecordView

_TITLE_CHARS = 160

T = TypeVar("T", bound=Hashable)


class Numbering(Generic[T]):
    """Numbers distinct values in the order they arrive."""

    def __init__(self) -> None:
        self.numbers: dict[T, int] = {}

    def add(self, value: T) -> int:
        return self.numbers.setdefault(value, len(self.numbers))


@dataclass
class Listed:
    # Its name in an address.
    id: str
    place: str
    # What it can be filtered by: always `category`.
    facets: dict[str, str]
    view: Json
    # For an imported conversation: where it came from, and how to keep a mark on it.
    source: Json | None = None
    # For each answer: the numbers of its scope, judge, repeat, side and outcome.
    outcomes: list[tuple[int, ...]] = field(default_factory=list)
    answers: Answers = field(default_factory=Answers)


class Catalogue:
    def __init__(self) -> None:
        self._passages = Numbering[Passage]()
        self._rows, self._blocks = Numbering[Hashable](), Numbering[Hashable]()

    def add(self, view: RecordView) -> Json:
        title = " ".join(view.title.split())
        return view._asdict() | {
            "title": title if len(title) <= _TITLE_CHARS else f"{title[:_TITLE_CHARS]}…",
            "blocks": [*map(self._block, view.blocks)],
        }

    def index(self, records: Iterable[Listed], **more: object) -> str:
        return packed(
            {
                "recordsPerPack": RECORDS_PER_PACK,
                "passages": [*self._passages.numbers],
                "rows": [*self._rows.numbers],
                "blocks": [*self._blocks.numbers],
                "records": [
                    {"id": r.id, "place": r.place, "facets": r.facets, "outcomes": r.outcomes, **r.view}
                    | ({"source": r.source} if r.source else {})
                    for r in records
                ],
                **more,
            }
        )

    def _block(self, block: Block) -> int:
        return self._blocks.add((block.title, tuple(map(self._row, block.rows)), *block[2:]))

    def _row(self, row: BlockRow) -> int:
        cells = tuple(None if cell is None else self._passages.add(cell) for cell in row.cells)
        return self._rows.add((cells, *row[1:]))
