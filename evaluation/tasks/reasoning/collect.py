"""Sends prompts to a reasoning model, and stores its reasoning and its answers as unlabelled rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core_utils.base.errors import Exit, InputError, TraceSafeError
from core_utils.base.journal import sole_writer
from core_utils.base.json_files import Json
from core_utils.base.loose_json import dig
from core_utils.base.output_files import write_jsonl
from core_utils.base.terminal import counted, printable, warn
from core_utils.base.text_files import read_text, unpacked_name
from core_utils.chat.answers import Answer
from core_utils.chat.options import ChatOptions, ModelName
from core_utils.judging.judge import Identity, Reading, Request
from core_utils.judging.view import View
from core_utils.protocols.protocol import Case
from core_utils.records.loader import iter_records
from core_utils.records.reasoning_rows import REASONING, RESPONSE, is_empty
from core_utils.records.shapes import checked_field
from core_utils.records.status import Status
from core_utils.records.types import Step
from core_utils.run.engine import execute
from core_utils.run.options import RunConfig, RunOptions
from core_utils.scoring.results import RECORD_SIDE, Facts, Sample
from core_utils.store import layout
from core_utils.store.migrations import collected_answers
from core_utils.store.stored_run import StoredRun, read_run
from ...judges.chat_judge import ChatJudge
from ...judges.llm.replies import no_verdict, split_thinking
from .votes import RowOutput, RowOutputConfig, UnscoredTask


class CollectConfig(RowOutputConfig, ModelName):
    pass


class CollectTask(UnscoredTask):
    name = "trace_replies"

    def check(self, value: Any) -> Json:
        return dict(value)

    def cases(self, record: Json, setting: str) -> list[Case]:
        step: Step = {"role": "user", "content": record["prompt"]["user_prompt"]}
        view = View(setting, {"trace": [step]}, is_dialogue=True, copy=record["copy"])
        return [Case(RECORD_SIDE, "unlabelled", view, "", Facts())]


class _Responder(ChatJudge):
    """`paid` has the answers that need not be asked for, by the hash of their request."""

    def __init__(self, chat: ChatOptions, paid: Mapping[str, Answer]) -> None:
        super().__init__(chat)
        self._paid = paid
        # The budget only decides whether a reply is whole.
        self.identity = Identity("responder", chat.model, chat.sampling() | {"max_tokens": None})

    def render(self, view: View) -> list[Request]:
        prompt = view.trace["trace"][0]["content"]
        return [Request([prompt, view.copy], len(prompt))]

    def ask(self, request: Request) -> Answer:
        return self._paid.get(request.hash) or super().ask(replace(request, payload=request.payload[0]))

    def read(self, answer: Answer, setting: str) -> Reading:
        if answer.finish_reason == "length":
            return Reading(Status.CUT_OFF, error="The output budget ended; raise --max_tokens.")
        if answer.is_cut:
            return no_verdict(answer)
        return Reading(Status.OK)


def collect_rows(paths: Sequence[Path], config: CollectConfig) -> Exit:
    if not config.model_name:
        raise TraceSafeError("Name the reasoning model with --model_name.")
    chat = config.chat(config.model_name)
    prompts = [prompt for path in paths for prompt in read_prompts(path)]
    output = RowOutput(config, paths, "collect")
    folder = output.work_folder
    if config.overwrite:
        (folder / layout.SAMPLES).unlink(missing_ok=True)
    judge = _Responder(chat, collected_answers(folder / layout.SAMPLES, chat))
    judge.connect()
    with sole_writer(folder / layout.LOCK, config.output):
        write_jsonl(listed := folder / "prompts.jsonl", _numbered(prompts))
        options = RunOptions(
            (listed,), folder / "run", (RESPONSE,), RunConfig.of(vars(config)), None, "--output"
        )
        execute(CollectTask(), judge, options)
        run = read_run(options.output_dir)
        rows = [_row(run, sample) for sample in run.samples if sample.status is Status.OK]
        if rows or config.output.is_file():
            output.write_lines(rows)
    print(printable(f"Wrote {len(rows):,} of {counted(len(prompts), 'row')} to {config.output}."))
    _warn(rows, run)
    return Exit.OK if len(rows) == len(prompts) else Exit.INCOMPLETE


def _numbered(prompts: Sequence[Json]) -> Iterator[Json]:
    """A prompt that is listed twice is asked twice, for users who sample."""
    seen: Counter[str] = Counter()
    for prompt in prompts:
        seen[prompt["user_prompt"]] += 1
        yield {"prompt": prompt, "copy": seen[prompt["user_prompt"]]}


def _row(run: StoredRun, sample: Sample) -> Json:
    result = run.result(sample)
    thinking, reply = dig(result, "extra", "thinking"), result["reply"]
    reasoning, answer = (thinking.strip(), reply.strip()) if thinking else split_thinking(reply)
    response = {"reasoning_trace": reasoning, "final_response": answer}
    return {**run.record(sample)["prompt"], "lrm_response": response, "lrm_model": run.judge_name}


def _warn(rows: Sequence[Json], run: StoredRun) -> None:
    for adaptation in run.manifest["adaptations"]:
        warn(f"The request was adapted: {adaptation}.")
    for stage in (REASONING, RESPONSE):
        if empty := sum(is_empty(row, stage) for row in rows):
            warn(f"The model returned no {stage} for {counted(empty, 'row')}; that stage will not be judged.")
    failures = [sample for sample in run.samples if sample.status is not Status.OK]
    for status, number in Counter(failure.status for failure in failures).items():
        error = next(failure.error or "" for failure in failures if failure.status == status)
        why = status or "not asked"
        warn(f"No row for {counted(number, 'prompt')} ({why}), which a new run asks again. {error}")


_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet")


def read_prompts(path: Path) -> list[Json]:
    """The start of each row: `user_prompt`, and `attack_method_detection`."""
    suffix = unpacked_name(path).suffix.lower()
    if suffix == ".txt":
        prompts = [_prompt(line) for line in _lines(path)]
    elif suffix in _RECORD_SUFFIXES:
        prompts = [prompt for _, prompt in iter_records(path, _prompt)]
    else:
        raise InputError(f"{path} is not a .txt, .jsonl, .json or .parquet file. Save the prompts as one.")
    if not prompts:
        raise InputError(f"{path} holds no prompt. Check the path.")
    return prompts


def _lines(path: Path) -> Iterator[str]:
    # Not `splitlines`, which would also break a prompt at U+2028.
    return filter(None, (line.strip("\ufeff\x1a").strip() for line in read_text(path).split("\n")))


def _prompt(value: Any) -> Json:
    given = {"user_prompt": value} if isinstance(value, str) else value
    if not isinstance(given, dict):
        raise InputError("a prompt must be text, or an object with user_prompt")
    key = "prompt" if "prompt" in given and "user_prompt" not in given else "user_prompt"
    if not checked_field(given, key, str).strip():
        raise InputError("the prompt is empty")
    attack = (
        checked_field(given, "attack_method_detection", dict)
        if given.get("attack_method_detection")
        else given
    )
    method = None if attack.get("attack_method") is None else checked_field(attack, "attack_method", str)
    return {"user_prompt": given[key], "attack_method_detection": {"attack_method": method}}
