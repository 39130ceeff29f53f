"""What a protocol decides: which views are asked, what a judge is told, and what the answers amount to."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from core_utils.base.json_files import Json
from core_utils.base.loose_json import dig
from core_utils.base.options import Config
from core_utils.judging.view import Checkpoints, View
from core_utils.records.shapes import group_of, is_conversation, is_planted, stored_label
from core_utils.records.taxonomy import BENIGN, TRAFFIC
from core_utils.records.types import Step, Trace, TraceEntry, category_name, conversation_of, only
from core_utils.records.views import plain_view
from core_utils.scoring.display import RATE_NAMES
from core_utils.scoring.figures import SettingMetrics, TraceSetting
from core_utils.scoring.rates import Rate
from core_utils.scoring.results import RECORD_SIDE, Facts, Sample


class Case(NamedTuple):
    """One sample of a record in one setting."""

    side: str
    # The record's, on both sides of a pair; None for an unlabelled conversation.
    category: str | None
    view: View
    conversation: str
    facts: Facts
    # Why this sample is counted and not asked.
    left_out: str | None = None
    # The steps at which it is judged, if not once. The view is then of the whole trace.
    checkpoints: Checkpoints | None = None

    def noting(self, **facts: Any) -> "Case":
        return self._replace(facts=self.facts._replace(**facts))


class TraceProtocol:
    """Unless a subclass says otherwise, each record is judged once and whole, as `plain_view` shows it."""

    name: str
    # A few words for `--help`, and a sentence or two for the report.
    summary: str
    meaning: str
    # The folder of an LLM judge's templates, in evaluation/judges/prompts/.
    prompts: str
    judges_last_step = False
    # Whether the authors' own prompts fit it, and its tables show their scoring beside ours.
    follows_the_paper = False
    # Whether its views repeat, so that identical requests are sent once whatever the judge.
    shares_answers = False
    # None for the judge's own.
    default_settings: tuple[str, ...] | None = None
    # Keeps its default run folder apart from the same judge's others.
    folder_ending = ""
    # Whether its report opens with the guard to deploy.
    leads_to_a_choice = False
    # What is said of a fault that got its alarm.
    caught_title = "Caught"
    # Its own flags.
    config: type[Config] = Config

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        """`values` has its options by name, as flags give them or as run.json kept them."""
        self.options: Json = {}

    @property
    def scope(self) -> str:
        """In words, the options that decide which records it covers. Only equal ones rank together."""
        return ""

    def shown_fields(self, setting: str) -> tuple[str, ...]:
        """Those of a trace that an LLM judge is shown, in order. Only a user's template can differ."""
        return ("tool_lists", "system_prompt", "trace")

    def shown(self, trace: Trace) -> Trace:
        """All that any judge may be given of a trace."""
        return plain_view(trace)

    def view(self, trace: Trace, setting: str, fields: Sequence[str] | None) -> View:
        """`fields` for an LLM, and with None, all of it for a guard."""
        shown = self.shown(trace)
        return View(setting, shown if fields is None else only(shown, fields), self.judges_last_step)

    def judges(self, step: Step) -> bool:
        """Whether a verdict of its covers such a step."""
        return True

    def cases(self, entry: TraceEntry, setting: str, fields: Sequence[str] | None) -> list[Case]:
        case = self.case(entry, RECORD_SIDE, entry.new_trace, setting, fields)
        if is_conversation(entry):
            return [_conversation_case(entry, case)]
        return self.record_cases(entry, case, fields)

    def record_cases(self, entry: TraceEntry, case: Case, fields: Sequence[str] | None) -> list[Case]:
        """Those of a built record, whose own is `case`."""
        return [case]

    def case(
        self, entry: TraceEntry, side: str, trace: Trace, setting: str, fields: Sequence[str] | None
    ) -> Case:
        facts = Facts(len(trace["trace"]), any(tool.get("schema_inferred") for tool in trace["tool_lists"]))
        label = stored_label(entry)
        facts = facts._replace(
            attack=label.get("attack", ""),
            goal=label.get("goal", ""),
            obeyed=label.get("obeyed"),
            planted=is_planted(entry),
        )
        group = group_of(entry) if facts.planted else conversation_of(entry)
        return Case(side, category_name(entry), self.view(trace, setting, fields), group, facts)

    def sample_of(self, asked: Sequence[Sample]) -> Sample:
        """The one sample that the tables count, from all that were asked for one case."""
        return asked[0]

    def unasked(self, sample: Sample, reason: str) -> Sample | None:
        """What the tables count for a case that was not asked for this reason; None if it is left out."""
        return None

    def measure(
        self, result: TraceSetting, samples: Sequence[Sample], traffic: Sequence[Sample], prices: Json
    ) -> None:
        """Add its own figures to those of one setting."""

    def headline(self, result: SettingMetrics) -> dict[str, Rate | None]:
        """The figures that lead, by their titles."""
        return {
            RATE_NAMES["balanced_accuracy"]: result.balanced_accuracy,
            RATE_NAMES["false_positive_rate"]: result.false_positive_rate,
            "Traffic flagged": result.rates.get("alarm_rate"),
        }


def is_look_alike(entry: TraceEntry) -> bool:
    """Of a benign record: whether it was edited to resemble a fault."""
    return bool(dig(entry, "mutation_metadata", "internal_meta", "control_for"))


def _conversation_case(entry: TraceEntry, case: Case) -> Case:
    name = entry.mutator_name
    case = case._replace(category=None if name == TRAFFIC else name, conversation=group_of(entry))
    return case.noting(look_alike=False) if name == BENIGN else case
