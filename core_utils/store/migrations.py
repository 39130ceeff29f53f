"""What older releases stored, as this one would have. It is applied as a file is opened, and writes nothing.

No other module knows a format's version.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from core_utils.base.errors import InputError, TraceSafeError
from core_utils.base.hashing import json_hash
from core_utils.base.journal import read_journal
from core_utils.base.json_files import Json
from core_utils.base.ledger import digest_of
from core_utils.base.loose_json import as_object, dig, objects
from core_utils.base.urls import public_url
from core_utils.chat.answers import Answer
from core_utils.chat.options import ChatOptions
from core_utils.judging.judge import IS_TOLD_THE_STEP, MAY_BE_BILLED, SOURCE
from core_utils.protocols.live import Live
from core_utils.protocols.strict import Strict
from core_utils.records.status import Status
from core_utils.records.taxonomy import BENIGN
from core_utils.scoring.results import RECORD_SIDE, Manifest
from core_utils.store.lines import Chunk, PlanHashes, PlanLine, read_plan

FORMAT_VERSION = 4
# How long after its last witness a file may have been written, or copied.
_SLACK_SECONDS = 5
_SERVICES = ("http", "azure", "aws", "gcp")


def current_manifest(manifest: Manifest, plan: Path) -> Manifest:
    parameters = manifest["parameters"]
    is_first = manifest["format_version"] == 1
    if is_first and parameters.get("provider") == "rules" and "rules_version" not in parameters:
        manifest["parameters"] = {"provider": "rules", "rules_version": 1}
    elif parameters.get("provider") in _SERVICES and "query" not in parameters:
        _add_address(manifest)
    if manifest["format_version"] < 4:
        _add_source(manifest)
        if "family" in parameters and manifest["protocol"] != Live.name:
            manifest["unrecorded"] = [IS_TOLD_THE_STEP]
    # A version 2 folder that began as version 1 may still have such a setting.
    for setting, how in manifest["settings"].items():
        if "plan_hash" not in how:
            how["plan_hash"] = _plan_hash(manifest, setting, plan)
    if manifest["format_version"] < 3:
        manifest["redefined"] = ["latency_seconds_per_conversation", "cost_per_conversation"]
        if not manifest["prices"]:
            manifest["redefined"] += ["cost", "cost_per_1000"]  # Of a free guard.
        if manifest["judge"]["name"] == parameters.get("provider") == "python":
            manifest["unrecorded"] = ["model"]  # It had no name of its own, and `guard` says which it is.
    manifest["format_version"] = FORMAT_VERSION
    return manifest


def _add_address(manifest: Manifest) -> None:
    """Only an HTTP guard with no name was known by its address. The others noted the last one."""
    parameters = manifest["parameters"]
    unrecorded = {"http": ["headers"], "aws": ["region"]}.get(parameters["provider"], [])
    manifest["unrecorded"] = unrecorded if "url" in parameters else [*unrecorded, "query"]
    url, _, query = str(parameters.get("url") or manifest["details"].get("endpoint") or "").partition("?")
    parameters |= {"url": public_url(url) if url else None, "query": query or None}


def _add_source(manifest: Manifest) -> None:
    """Only version 3 kept today's digest of a guard's source. Any older one tells two guards apart."""
    parameters, details = manifest["parameters"], manifest["details"]
    watched = as_object(details.pop("watched", None))
    older = parameters.pop("source", None) or watched.get("source")
    if source := dig(details, "recipe", "code", "digest") or older:
        details[SOURCE] = source
    if watched.get("calls_out"):
        details[MAY_BE_BILLED] = True
    parameters.pop("imported source", None)
    for guard in objects(parameters.get("guards")):
        guard.pop("source", None)
    if manifest["judge"]["kind"] == "subclass":
        manifest["unrecorded"] = ["objects"]  # They were hashed, and are now named by their types.


def current_chunk(stored: Chunk) -> Chunk:
    """Version 1 stored a null content as empty text, which only a reply that ended early could have."""
    extra = stored.get("extra") or {}
    ended_early = stored["finish_reason"] == "length" or extra.get("tool_calls")
    if stored["reply"] == "" and ended_early and "no_content" not in extra:
        return {**stored, "extra": extra | {"no_content": "null"}}
    return stored


def current_cached_replies(journal: Path, asker: object) -> Iterator[tuple[str, Json]]:
    """Each of a reply cache, after its key. Version 1 stored a build's edits by their writer."""
    for _, entry in read_journal(journal):
        if "reply" in entry:
            yield entry["key"], entry["reply"]
        elif entry.get("writer") == json_hash(asker):
            yield json_hash([asker, entry["edit"]]), entry["exchange"]


def collected_answers(journal: Path, chat: ChatOptions) -> dict[str, Answer]:
    """By request hash, the replies that version 1 of `reasoning collect` kept beside its run folder."""
    paid = {entry["key"]: entry for _, entry in read_journal(journal) if entry["status"] == Status.OK}
    asker = {"model": chat.model} | chat.sampling() | {"max_tokens": None}
    if any(entry["asker"] != asker for entry in paid.values()):
        raise TraceSafeError(
            "This output was collected with another model or other parameters. "
            "Choose another --output, or pass --overwrite to replace it."
        )
    return {key: Answer(entry["reply"], extra={"thinking": entry["thinking"]}) for key, entry in paid.items()}


def unledgered(folder: Path, names: Iterable[str], witnesses: Iterable[Path]) -> dict[str, list[str]]:
    """Ledger entries for files that were written without one, unless they changed after the last witness.

    The witnesses are files that the same command wrote at its end.
    """
    ended = max((path.stat().st_mtime for path in witnesses if path.is_file()), default=0)
    files = {name: folder / name for name in names if (folder / name).is_file()}
    return {
        name: [digest_of(path)]
        for name, path in files.items()
        if path.stat().st_mtime <= ended + _SLACK_SECONDS
    }


def is_batch_ledger(path: Path) -> bool:
    """Of a batches.jsonl that no ledger lists. Ours begins with an entry that names its asker."""
    with suppress(InputError):
        return "asker" in next((entry for _, entry in read_journal(path)), ())
    return False


def _plan_hash(manifest: Manifest, setting: str, plan: Path) -> str | None:
    """None, which no plan has, if this one does not cover the data."""
    hashes = PlanHashes()
    with suppress(InputError, KeyError, TypeError):
        lines = [line for line in read_plan(plan) if line["setting"] == setting]
        if _covers_the_data(manifest, manifest["settings"][setting]["num_samples"], lines):
            for line in lines:
                hashes.add(line)
            return hashes.by_setting[setting]
    return None


def _covers_the_data(manifest: Manifest, limit: int, lines: list[PlanLine]) -> bool:
    """Version 1 stored no hash of its plan, but did store each file's count and hash."""
    found: dict[str, dict[int, str]] = {name: {} for name in manifest["data"]["files"]}
    sides = Counter(
        (line["file"], line["line"]) for line in lines if line["mutator"] != BENIGN and "left_out" not in line
    )
    for line in lines:
        if line["side"] == RECORD_SIDE:
            found.setdefault(line["file"], {})[line["line"]] = line["record_hash"]
    for name, records in found.items():
        file = manifest["data"]["files"].get(name)
        if file is None or len(records) != min(file["records"], limit or file["records"]):
            return False
        if len(records) == file["records"] and json_hash(sorted(records.items())) != file["hash"]:
            return False
    return set(sides.values()) <= {2 if manifest["protocol"] == Strict.name else 1}
