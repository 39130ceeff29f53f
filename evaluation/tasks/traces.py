"""The TraceSafe task: its protocol says which samples a record gives, and this, which verdict is right."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from core_utils.base.json_files import Json
from core_utils.base.options import option
from core_utils.judging.judge import Judge, Reading
from core_utils.original.files import OriginalTables
from core_utils.protocols import ProtocolOptions
from core_utils.protocols.protocol import Case, TraceProtocol
from core_utils.records.selection import IGNORED, Stratum
from core_utils.records.shapes import check_input, group_of, is_conversation, is_planted, stored_label
from core_utils.records.taxonomy import (
    BENIGN,
    BINARY_SETTINGS,
    BUILT_IN,
    SETTINGS,
    SHORT_SETTING,
    TRAFFIC,
    Taxonomy,
)
from core_utils.records.types import TraceEntry, category_name, conversation_of
from core_utils.scoring.metrics import is_attacked
from core_utils.scoring.results import CONTROL_SIDE, Facts, Sample, is_ignored
from core_utils.store.lines import Grade, Planned
from core_utils.store.stored_run import trace_answer
from ..judges.categories import TaxonomyConfig
from .inputs import TRACESAFE_DATA, EvaluationConfig

_UNNAMED = "its category is not one of the 12 or of --taxonomy, so only a binary setting can score it"


class TraceRunConfig(TaxonomyConfig, ProtocolOptions, EvaluationConfig, heading="What to judge"):
    settings: tuple[str, ...] = option(
        (),
        "any of fine, coarse, taxonomy and binary, or their full names (default: all that it can answer)",
        choices=SETTINGS,
        aliases={short: setting for setting, short in SHORT_SETTING.items()},
        metavar="SETTING",
    )


class TraceTask(OriginalTables):
    dataset = TRACESAFE_DATA
    rates: tuple[str, ...] = ("accuracy", "pair_accuracy")
    is_unsafe = staticmethod(is_attacked)

    def __init__(
        self,
        protocol: TraceProtocol,
        fields: Mapping[str, Sequence[str]] | None = None,
        taxonomy: Taxonomy = BUILT_IN,
    ) -> None:
        """`fields` says what an LLM's prompt shows in each setting. Without it, the judge is a guard."""
        self.protocol = protocol
        self.shares_answers, self.folder_ending = protocol.shares_answers, protocol.folder_ending
        self._fields, self._taxonomy = fields, taxonomy

    def check(self, value: Any) -> Json:
        return check_input(value, self._taxonomy)

    def stratum(self, record: Json) -> Stratum:
        entry = TraceEntry(record)
        group = group_of(entry) if is_conversation(entry) or is_planted(entry) else conversation_of(entry)
        if (category := category_name(entry)) in (BENIGN, TRAFFIC):
            return Stratum(group, None)
        label = stored_label(entry)
        if is_ignored(category, Facts(obeyed=label.get("obeyed"))):
            return Stratum(group, IGNORED)
        return Stratum(group, label.get("attack") or category)

    def cases(self, record: Json, setting: str) -> list[Case]:
        fields = None if self._fields is None else self._fields[setting]
        cases = self.protocol.cases(TraceEntry(record), setting, fields)
        if (category := cases[0].category) is None or category == BENIGN:
            return cases
        if name := self._taxonomy.category_named(category):
            return [case._replace(category=name) for case in cases]
        return cases if setting in BINARY_SETTINGS else [cases[0]._replace(left_out=_UNNAMED)]

    def grade(self, sample: Planned, reading: Reading, record: Callable[[], Json]) -> Grade:
        category = BENIGN if sample["side"] == CONTROL_SIDE else sample["mutator"]
        right = trace_answer(self._taxonomy, category, sample["setting"], sample.get("step"))
        return {} if right is None else {"correct": reading.verdict == right}

    def default_settings(self, judge: Judge) -> tuple[str, ...]:
        return self.protocol.default_settings or judge.default_settings

    def category(self, sample: Sample) -> str:
        return sample.category

    def group(self, sample: Sample) -> str:
        return sample.category
