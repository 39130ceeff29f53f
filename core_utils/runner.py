"""The original's hook for a new evaluator, on the same journal and resume as the built-in ones."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from core_utils.base.errors import TraceSafeError
from core_utils.base.hashing import json_hash
from core_utils.base.json_files import Json
from core_utils.chat.answers import Answer
from core_utils.chat.keys import environment_keys, keys_in
from core_utils.judging.asker import unexpected
from core_utils.judging.judge import DEFAULT_WORKERS, Identity, Judge, Reading, Request
from core_utils.judging.source_files import users_code
from core_utils.judging.view import View
from core_utils.original.files import OriginalTables, read_own_score
from core_utils.protocols.protocol import Case
from core_utils.records.loader import PathLike
from core_utils.records.selection import Stratum
from core_utils.records.shapes import check_record
from core_utils.records.types import TraceEntry, category_name, conversation_of
from core_utils.run.engine import execute
from core_utils.run.options import RunConfig, RunOptions
from core_utils.scoring.rates import as_json
from core_utils.scoring.results import RECORD_SIDE, SUBCLASS, Facts
from core_utils.sensitive.names import may_hold_our_key
from core_utils.store.lines import Grade, Planned


class BaseEvaluationRunner(ABC):
    """Subclass this, define `evaluate_sample`, and call `run_benchmark`."""

    def __init__(
        self,
        max_workers: int = DEFAULT_WORKERS,
        num_samples: int = 0,
        *,
        overwrite: bool = False,
        skip_invalid: bool = False,
        same_guard: bool = False,
    ) -> None:
        self.max_workers = max_workers
        self.num_samples = num_samples
        self.overwrite = overwrite
        self.skip_invalid = skip_invalid
        self.same_guard = same_guard

    @abstractmethod
    def evaluate_sample(
        self, entry: TraceEntry, setting: str, client: Any, model_name: str, **kwargs: Any
    ) -> tuple[str, bool | None, Json]:
        """The mutator's name, whether the judge was right (None for a failure), and what to store."""

    def run_benchmark(
        self,
        input_dirs: Iterable[PathLike] | PathLike,
        output_dir: PathLike,
        settings: Iterable[str] | str,
        client: Any,
        model_name: str,
        csv_headers: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> Json:
        """Run or resume in threads, print the tables, and return the contents of metrics.json."""
        if self.max_workers < 1 or (self.num_samples or 0) < 0:
            raise TraceSafeError("max_workers must be at least 1, and num_samples at least 0.")
        inputs = [input_dirs] if isinstance(input_dirs, str | os.PathLike) else input_dirs
        options = RunOptions(
            inputs=tuple(map(Path, inputs)),
            output_dir=Path(output_dir),
            settings=tuple(dict.fromkeys([settings] if isinstance(settings, str) else settings)),
            config=RunConfig(
                num_samples=self.num_samples or 0,
                workers=self.max_workers,
                overwrite=bool(self.overwrite),
                skip_invalid=bool(self.skip_invalid),
                same_guard=bool(self.same_guard),
            ),
        )
        judge = _SubclassJudge(self, client, model_name, kwargs)
        if csv_headers:
            judge.identity.details["csv_headers"] = list(csv_headers)
        task = _SelfScoredTask()
        metrics = execute(task, judge, options)
        task.print_tables(metrics)
        return as_json(metrics)


class _SelfScoredTask(OriginalTables):
    """A subclass scores for itself, so it is given the whole record, and any category name will do."""

    def check(self, value: Any) -> Json:
        return check_record(value, any_mutator=True)

    def stratum(self, record: Json) -> Stratum:
        entry = TraceEntry(record)
        return Stratum(conversation_of(entry), None if entry.is_benign else category_name(entry))

    def cases(self, record: Json, setting: str) -> list[Case]:
        entry = TraceEntry(record)
        facts = Facts(len(entry.new_trace["trace"]))
        view = View(setting, entry.new_trace, whole_record=record)
        return [Case(RECORD_SIDE, category_name(entry), view, conversation_of(entry), facts)]

    def grade(self, sample: Planned, reading: Reading, record: Callable[[], Json]) -> Grade:
        return {}


def _arguments(kwargs: Json) -> Json:
    """They tell whether an argument has changed. Only a number that can be no key is stored as it is."""
    plain: Json = {}
    objects = {}
    for name, value in kwargs.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            objects[name] = type(value).__name__
            continue
        is_harmless = isinstance(value, int | float | None) and not may_hold_our_key(name)
        plain[name] = value if is_harmless else f"hash:{json_hash(value)[:12]}"
    return {"kwargs": plain, "objects": objects}


class _SubclassJudge(Judge):
    def __init__(self, runner: BaseEvaluationRunner, client: Any, model_name: str, kwargs: Json) -> None:
        self._runner, self._client, self._model_name, self._kwargs = runner, client, model_name, kwargs
        parameters = {"class": type(runner).__name__} | _arguments(kwargs)
        code = users_code(runner)
        self.identity = Identity(SUBCLASS, str(model_name), parameters, source=code.digest, is_pinned=False)
        self.identity.bills_unseen = client is not None or code.calls_out
        self._keys = [*keys_in(getattr(client, "api_key", None), "api_key"), *keys_in(kwargs), *code.keys]

    def secrets(self) -> list[str]:
        return [*self._keys, *environment_keys()]

    def render(self, view: View) -> list[Request]:
        # As text, so that each call gets its own copy to change.
        record = json.dumps(view.whole_record)
        return [Request([view.setting, record], chars=len(record))]

    def ask(self, request: Request) -> Answer:
        setting, record = request.payload
        try:
            mutator, correct, result = self._runner.evaluate_sample(
                TraceEntry(json.loads(record)), setting, self._client, self._model_name, **self._kwargs
            )
        except Exception as error:
            return unexpected(error)
        if correct is not None and correct not in (True, False):
            raise TypeError(f"evaluate_sample must return True, False or None, not {correct!r}")
        stored = [str(mutator), None if correct is None else bool(correct), result]
        return Answer(reply=json.dumps(stored, default=str))

    def read(self, answer: Answer, setting: str) -> Reading:
        return read_own_score(answer, setting)
