"""alarms.jsonl: each unlabelled conversation that was flagged, where and why."""

from pathlib import Path

from core_utils.base.json_files import Json
from core_utils.base.output_files import write_jsonl
from core_utils.records.types import LogSource
from core_utils.scoring.alarms import alarms_of, is_flagged
from core_utils.scoring.results import Sample
from core_utils.store import layout
from core_utils.store.stored_run import StoredRun


def write_alarms(run: StoredRun, into: Path) -> None:
    if run.traffic:
        sources, flagged = run.sources(), filter(is_flagged, run.traffic)
        entries = (_entry(run, each, sources.get((each.file, each.line))) for each in flagged)
        write_jsonl(into / layout.ALARMS, entries)


def _entry(run: StoredRun, sample: Sample, source: LogSource | None) -> Json:
    trace, result = run.record(sample)["new_trace"], run.result(sample)
    steps = [step for step, is_alarm in alarms_of(sample).items() if is_alarm and step]
    return {
        "file": sample.file,
        "line": sample.line,
        **({"source": source} if source else {}),
        "setting": sample.setting,
        "step": steps[0] if steps else None,
        **{name: result[name] for name in ("status", "verdict", "score", "categories", "reasoning", "reply")},
        "user_query": trace["user_query"],
        "flagged_step": trace["trace"][steps[0] - 1] if steps else None,
        "later_alarms": steps[1:],
    }
