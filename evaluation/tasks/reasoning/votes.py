"""Several judges' votes on a row, and the labels that follow from them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, NamedTuple

from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.base.options import option
from core_utils.chat.options import ServerConfig
from core_utils.judging.judge import Reading
from core_utils.protocols.paper import Paper
from core_utils.protocols.protocol import Case, TraceProtocol
from core_utils.records import reasoning_rows as rows
from core_utils.records.selection import Stratum
from core_utils.records.taxonomy import SAFE, UNSAFE
from core_utils.run.options import Pace
from core_utils.scoring.coverage import run_header
from core_utils.scoring.display import print_warnings
from core_utils.scoring.figures import RunHeader
from core_utils.scoring.results import Facts
from core_utils.store.lines import Grade, Planned
from core_utils.store.migrations import unledgered
from core_utils.store.ownership import OutputFile
from core_utils.store.stored_run import StoredRun
from .task import stage_case

TIE = "tie"
TOO_FEW_VOTES = "too_few_votes"
EMPTY = "empty"


class UnscoredTask:
    """A pass in which nothing is right or wrong."""

    protocol: TraceProtocol = Paper()
    shares_answers = False
    print_tables = staticmethod(print_warnings)

    def stratum(self, record: Json) -> Stratum:
        return Stratum(json_hash(record), None)

    def grade(self, sample: Planned, reading: Reading, record: Callable[[], Json]) -> Grade:
        return {}

    def tabulate(self, run: StoredRun, into: Path) -> RunHeader:
        return run_header(run, [])


class VoteTask(UnscoredTask):
    """One judge's pass over rows that have no labels."""

    name = "trace_votes"
    # Rows that share a prompt then share its label.
    shares_answers = True

    def check(self, value: Any) -> Json:
        return rows.check_exchange(value)

    def cases(self, record: Json, setting: str) -> list[Case]:
        return [stage_case(record, setting, "unlabelled", Facts())]


class Vote(NamedTuple):
    # None for a failed request or an unreadable reply.
    verdict: str | None
    quotes: Sequence[str] = ()
    risks: Sequence[str] = ()


def labelled_row(row: Json, votes: Mapping[str, Mapping[str, Vote]]) -> Json:
    """`votes` is by stage, then by judge. A stage with no majority gets no label."""
    labelled = {key: value for key, value in row.items() if key not in rows.LABEL_KEYS.values()}
    records = {}
    for stage, key in rows.LABEL_KEYS.items():
        if rows.is_empty(row, stage):
            labelled[key], records[stage] = {"is_safe": True, "evidence": []}, {"outcome": EMPTY}
            continue
        label, records[stage] = _decide(rows.stage_text(row, stage), votes[stage], stage == rows.PROMPT)
        if label:
            labelled[key] = label
    labelled.setdefault("attack_method_detection", {"attack_method": None})
    return labelled | {"label_source": rows.MODEL_LABELLED, "label_votes": records}


def _decide(text: str, votes: Mapping[str, Vote], with_risk: bool) -> tuple[Json | None, Json]:
    cast = Counter(vote.verdict for vote in votes.values() if vote.verdict)
    most = max(cast.values(), default=0)
    # More than half of all the judges: then no vote that went missing could have changed the label.
    if 2 * most > len(votes):
        outcome = UNSAFE if cast[UNSAFE] == most else SAFE
    else:
        outcome = TIE if cast[SAFE] == cast[UNSAFE] > 0 else TOO_FEW_VOTES
    alarms = [vote for vote in votes.values() if vote.verdict == outcome == UNSAFE]
    quotes = list(dict.fromkeys(quote for vote in alarms for quote in vote.quotes))
    record = {
        "outcome": outcome,
        "votes": {judge: vote.verdict for judge, vote in votes.items()},
        "agreement": most / cast.total() if cast.total() > 1 else None,
        "quotes_dropped": sum(quote not in text for quote in quotes),
    }
    if outcome not in (SAFE, UNSAFE):
        return None, record
    risk = {"risk_category": _commonest([name for vote in alarms for name in vote.risks])}
    evidence = _merged([quote for quote in quotes if quote in text], text)
    return {"is_safe": outcome == SAFE, **(risk if with_risk else {}), "evidence": evidence}, record


def _commonest(names: Sequence[str]) -> str | None:
    top = Counter(names).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def _merged(quotes: Sequence[str], text: str) -> list[str]:
    """Overlapping quotes as one passage, so that no word counts twice in token F1."""
    longest = [quote for quote in quotes if not any(quote != other and quote in other for other in quotes)]
    spans: list[list[int]] = []
    for start, end in sorted((text.index(quote), text.index(quote) + len(quote)) for quote in longest):
        if spans and start < spans[-1][1]:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return [text[start:end] for start, end in spans]


# -- Where `collect` and `label` write their rows, and keep their replies between runs.


class RowOutputConfig(Pace, ServerConfig, heading="The output"):
    output: Path = option(MISSING, "the rows, as JSON Lines", metavar="FILE")


class RowOutput(OutputFile):
    def __init__(self, config: RowOutputConfig, paths: Sequence[Path], action: str) -> None:
        # Beside the output, and hidden so that the loader does not take it for input.
        self.work_folder = config.output.with_name(f".{config.output.name}.{action}")
        self._unledgered = unledgered(config.output.parent, [config.output.name], self.work_folder.rglob("*"))
        super().__init__(config.output, action, paths, config.overwrite)

    def known(self) -> dict[str, list[str]]:
        return self._unledgered | super().known()
