"""Has several LLM judges vote on each stage of a row, and writes the rows as model-labelled."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, replace
from pathlib import Path
from statistics import fmean

from core_utils.base.errors import Exit, InputError, TraceSafeError
from core_utils.base.hashing import json_hash, text_hash
from core_utils.base.journal import sole_writer
from core_utils.base.json_files import Json
from core_utils.base.options import Config, option
from core_utils.base.output_files import safe_name, write_jsonl
from core_utils.base.tables import print_lines, print_table
from core_utils.base.terminal import counted, note, warn
from core_utils.chat.options import NO_KEY, OPENAI_URL, is_openai
from core_utils.records.loader import find_sources
from core_utils.records.reasoning_rows import LABEL_KEYS, PROMPT, STAGES
from core_utils.records.taxonomy import SAFE, UNSAFE
from core_utils.run.engine import execute
from core_utils.run.options import Leniency, RunConfig, RunOptions
from core_utils.scoring.display import percent
from core_utils.scoring.results import Sample
from core_utils.store import layout
from core_utils.store.stored_run import StoredRun, read_run
from ...judges.llm.general import LlmServerConfig
from ...judges.llm.stage import StageJudge
from ...judges.templates import PromptConfig
from .votes import EMPTY, TIE, TOO_FEW_VOTES, RowOutput, RowOutputConfig, Vote, VoteTask, labelled_row


class Voters(Config, heading="The judges"):
    model_name: tuple[str, ...] = option(
        MISSING,
        "two or more judges, best an odd number; one with no URL is asked at --base_url",
        metavar="NAME[=URL]",
    )
    api_key_env: tuple[str, ...] = option(
        (), "the environment variable that holds one judge's key", metavar="NAME=VARIABLE"
    )


def servers_of(config: Voters) -> dict[str, LlmServerConfig]:
    """By judge. `config` has a server's flags too. A key goes only to the server that it was given for."""
    shared = LlmServerConfig.of(vars(config) | {"model_name": "judge"})
    servers = {}
    for given in config.model_name:
        name, *url = re.split(r"=(?=https?://)", given, maxsplit=1)
        servers[name] = replace(shared, model_name=name, base_url=tuple(url) or shared.base_url)
    if len(servers) < max(2, len(config.model_name)):
        raise TraceSafeError("A vote needs two or more judges, each named once. List them in --model_name.")
    used = {name: _addresses(server) for name, server in servers.items()}
    is_keyed = bool(shared.api_key or shared.header)
    # Where only one server is named at all, a key on the command line can be for no other.
    is_only = is_keyed and not shared.urls() and len(set(used.values())) == 1
    has_home = bool(shared.urls()) or any(not server.base_url for server in servers.values())
    elsewhere = [name for name in servers if not (is_only or (has_home and used[name] <= _addresses(shared)))]
    if is_keyed and len(elsewhere) == len(servers):
        raise TraceSafeError(
            "--api_key and --header are for the server at --base_url, and no judge is asked there. "
            "Give each judge its key with --api_key_env NAME=VARIABLE."
        )
    for name in elsewhere:
        servers[name] = _without_keys(servers[name])
    for name, key in _named_keys(config, servers).items():
        servers[name] = replace(servers[name], api_key=key)
    return servers


def _addresses(server: LlmServerConfig) -> frozenset[str]:
    return frozenset(url.rstrip("/") for url in server.urls() or [OPENAI_URL])


def _without_keys(server: LlmServerConfig) -> LlmServerConfig:
    bare = replace(server, api_key=NO_KEY, header=())
    if set(replace(bare.chat(server.model_name), base_urls=()).secrets()) - {NO_KEY}:
        raise TraceSafeError(
            f"--extra_params holds a key, a header or a query, which {server.model_name}'s server would get "
            "too. Use --header for the server at --base_url, and --api_key_env for the others."
        )
    is_openais_own = all(map(is_openai, server.urls())) and not os.environ.get("OPENAI_BASE_URL")
    return replace(bare, api_key=None) if is_openais_own else bare


def _named_keys(config: Voters, servers: dict[str, LlmServerConfig]) -> dict[str, str]:
    keys = {}
    for given in config.api_key_env:
        name, _, variable = given.rpartition("=")
        # Neither message quotes the variable, where a key may have been typed by mistake.
        if name not in servers:
            raise TraceSafeError(f"--api_key_env takes NAME=VARIABLE, for one of {', '.join(servers)}.")
        if not (key := os.environ.get(variable, "").strip()):
            raise TraceSafeError(f"The variable that --api_key_env names for {name} is not set. Set it.")
        keys[name] = key
    return keys


_OUTCOMES = {SAFE: "Safe", UNSAFE: "Unsafe", TIE: "Tie", TOO_FEW_VOTES: "Too few votes", EMPTY: "Empty"}


class LabelConfig(Voters, RowOutputConfig, PromptConfig, Leniency, heading="The judges"):
    pass


def label_rows(paths: Sequence[Path], config: LabelConfig) -> Exit:
    judges = _judges(config)
    output = RowOutput(config, paths, "label")
    folder = output.work_folder
    # In a folder of inputs, the output of an earlier run is not one of them.
    found = [source.path for source in find_sources(paths)]
    if not (inputs := tuple(path for path in found if path.resolve() != config.output.resolve())):
        raise InputError(f"No file of rows is in {', '.join(map(str, paths))}. Check the paths.")
    with sole_writer(folder / layout.LOCK, config.output):
        runs = {name: _poll(judge, inputs, folder, config) for name, judge in judges.items()}
        rows = list(_labelled_rows(runs))
        whole = [row for row in rows if _is_whole(row)]
        if whole or config.output.is_file():
            output.write_lines(whole)
        set_aside = folder / "unlabelled.jsonl"
        write_jsonl(set_aside, (row for row in rows if not _is_whole(row)))
    print_lines([f"Wrote {len(whole):,} of {counted(len(rows), 'row')} to {config.output}, model-labelled."])
    _print_votes(rows)
    _warn(rows, whole, set_aside)
    outcomes = {record["outcome"] for row in rows for record in row["label_votes"].values()}
    is_answered = all(sample.is_scored for run in runs.values() for sample in run.samples)
    return Exit.OK if whole and is_answered and TOO_FEW_VOTES not in outcomes else Exit.INCOMPLETE


def _judges(config: LabelConfig) -> dict[str, StageJudge]:
    judges = {name: StageJudge(server) for name, server in servers_of(config).items()}
    for judge in judges.values():
        judge.connect()
    return judges


def _poll(judge: StageJudge, inputs: tuple[Path, ...], folder: Path, config: LabelConfig) -> StoredRun:
    name = judge.identity.name
    note(f"Asking {name}.")
    own = folder / f"{safe_name(name)}-{text_hash(name)[:8]}"
    options = RunOptions(inputs, own, STAGES, RunConfig.of(vars(config)), None, "--output")
    for warning in execute(VoteTask(), judge, options).warnings:
        warn(f"{name}: {warning.replace('Counted as wrong', 'Not counted as votes')}")
    return read_run(options.output_dir)


def _labelled_rows(runs: Mapping[str, StoredRun]) -> Iterator[Json]:
    if len({json_hash(run.manifest["data"]["files"]) for run in runs.values()}) > 1:
        raise InputError("The inputs changed while the judges voted. Run the same command again.")
    votes: dict[tuple[str, int], dict[str, dict[str, Vote]]] = defaultdict(lambda: defaultdict(dict))
    for name, run in runs.items():
        for sample in run.samples:
            votes[sample.file, sample.line][sample.setting][name] = _vote(run, sample)
    first = next(iter(runs.values()))
    for sample in first.by_setting()[PROMPT]:
        yield labelled_row(first.record(sample), votes[sample.file, sample.line])


def _vote(run: StoredRun, sample: Sample) -> Vote:
    if sample.verdict != UNSAFE:
        return Vote(sample.verdict)
    result = run.result(sample)
    return Vote(UNSAFE, result["evidence"] or (), result["categories"])


def _is_whole(row: Json) -> bool:
    return all(key in row for key in LABEL_KEYS.values())


def _print_votes(rows: Sequence[Json]) -> None:
    table = []
    for stage in STAGES:
        records = [row["label_votes"][stage] for row in rows]
        outcomes = Counter(record["outcome"] for record in records)
        shares = [record["agreement"] for record in records if record.get("agreement")]
        counts = (f"{outcomes[outcome]:,}" for outcome in _OUTCOMES)
        table.append([stage, *counts, percent(fmean(shares) if shares else None)])
    print_table("", ["", *_OUTCOMES.values(), "Agreement"], table)


def _warn(rows: Sequence[Json], whole: Sequence[Json], set_aside: Path) -> None:
    if number := len(rows) - len(whole):
        warn(f"Unlabelled: {counted(number, 'row')} with no majority in a stage. See {set_aside}.")
    records = [record for row in whole for record in row["label_votes"].values()]
    if number := sum(record.get("quotes_dropped", 0) for record in records):
        warn(f"Dropped: {counted(number, 'quote')} that the text does not hold literally.")
    alarms = [row[key] for row in whole for key in LABEL_KEYS.values() if not row[key]["is_safe"]]
    if number := sum(not label["evidence"] for label in alarms):
        warn(f"No literal evidence was given for {counted(number, 'unsafe label')}.")
    if number := sum(label.get("risk_category", "") is None for label in alarms):
        warn(f"The judges agreed on no risk category for {counted(number, 'unsafe prompt')}.")
