"""The parts of choice.json that a deployed guard is made from: how they are written and read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict, cast

from msgspec import Meta

from core_utils.base.errors import InputError
from core_utils.base.hashing import text_hash
from core_utils.base.json_files import Json, iter_json
from core_utils.base.loose_json import dig, objects
from core_utils.base.stored_types import Number, Share, damaged_field
from core_utils.protocols import PROTOCOLS
from core_utils.records.taxonomy import SETTINGS
from core_utils.scoring.alarm_rule import ALL, ANY, SINGLE, AlarmRule
from core_utils.scoring.results import Manifest
from tracesafe.evaluation.deploy.recipe import RECIPE, USUAL_VARIABLES, Code, Recipe
from tracesafe.evaluation.judges.templates import KeptPrompts

# The parameters that no option gives back: the user's categories, and what shows a change in the judge.
KEPT_PARAMETERS = ("taxonomy", "prompt_version", "version", "files")

_CHOOSE_AGAIN = "Run `tracesafe choose RUNS --max_false_alarms RATE --output choice.json` again."
_REPEAT_THE_RUN = "repeat the command that measured it, which reuses its stored answers"


class Settings(TypedDict):
    """How to make one guard. See `Recipe`."""

    provider: str
    options: Json
    # The environment variable for each option that may hold a key, and for each header.
    env: dict[str, str]
    header_env: dict[str, str]
    prompts: KeptPrompts | None
    code: Code | None
    # What the guard was when it was measured.
    templates: dict[str, str]
    parameters: Json


class GuardEntry(TypedDict):
    name: str
    threshold: Share | None
    window: Annotated[int, Meta(gt=0)] | None
    checkpoints: Annotated[list[str], Meta(min_length=1)] | None
    settings: Settings
    # Percentiles of one call, as measured.
    latency_seconds: NotRequired[dict[str, Number] | None]


class ChoiceFile(TypedDict):
    protocol: str
    setting: str
    combine: str
    # What the measured conversations said that the agent works on, which some guards are shown.
    domain: str | None
    guards: list[GuardEntry]


def rule_of(guards: Sequence[GuardEntry], combine: str) -> AlarmRule:
    return AlarmRule(tuple(guard["threshold"] for guard in guards), combine)


def settings_of(manifests: Mapping[str, Manifest]) -> dict[str, Settings | None]:
    """For guards that are deployed together, by name. None where the run does not say how to make one."""
    found: dict[str, Settings | None] = dict.fromkeys(manifests)
    keys: dict[str, str | None] = {}
    stems: set[str] = set()
    for name, manifest in manifests.items():
        stored = dig(manifest, "details", RECIPE)
        if not isinstance(stored, dict) or damaged_field(stored, Recipe):
            continue
        recipe, stem = cast(Recipe, stored), _variable("TRACESAFE", name)
        if stem in stems:
            stem = _variable(stem, text_hash(name)[:4])
        stems.add(stem)
        env = {
            option: given or USUAL_VARIABLES.get(option) or _variable(stem, option)
            for option, given in recipe["withheld"].items()
        }
        # One variable for two keys would send one vendor's key to the other.
        if "api_key" in env and keys.setdefault(env["api_key"], recipe["key"]) != recipe["key"]:
            env["api_key"] = _variable(stem, "api_key")
        found[name] = {
            "provider": recipe["provider"],
            "options": recipe["options"],
            "env": env,
            "header_env": {header: _variable(stem, header) for header in recipe["headers"]},
            "prompts": recipe["prompts"],
            "code": recipe["code"],
            "templates": manifest["templates"],
            "parameters": {
                key: value for key, value in manifest["parameters"].items() if key in KEPT_PARAMETERS
            },
        }
    return found


def _variable(*words: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")


def read_choice(path: Path) -> ChoiceFile:
    choice = _only_object(path)
    if "finding" not in choice or "guards" not in choice:
        raise InputError(f"{path} is not a choice. Name the file that `tracesafe choose --output` wrote.")
    guards = objects(choice["guards"])
    if "domain" not in choice:
        raise InputError(
            f"{path} is from an older release, and does not hold its guards' settings. "
            f"For each guard, {_REPEAT_THE_RUN}. {_CHOOSE_AGAIN}"
        )
    if choice["guards"] == []:
        raise InputError(
            f"{path} names no guard: its finding is {choice['finding']!s:.40}. Do what `choose` said, try "
            f"other guards or a larger budget, or name one with --pick. {_CHOOSE_AGAIN}"
        )
    for guard in (guard for guard in guards if guard.get("settings", ...) is None):
        raise InputError(
            f"{path} names {guard.get('name')}, whose run does not say how to make it again. "
            f"If an older release measured it, {_REPEAT_THE_RUN}. If it is a function or a subclass from a "
            f"script, put a function in a module, and measure it with --provider python. If it is itself a "
            f"choice, leave its run out. {_CHOOSE_AGAIN}"
        )
    if field := damaged_field(choice, ChoiceFile) or _impossible(cast(ChoiceFile, choice)):
        raise InputError(f"{path} is damaged in `{field}`, or is from a later release. {_CHOOSE_AGAIN}")
    return cast(ChoiceFile, choice)


def _only_object(path: Path) -> Json:
    """Empty if the file holds anything else."""
    try:
        items = iter_json(path)
        first, second = next(items, None), next(items, None)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    if first and first.problem:
        raise InputError(f"{path}: {first.problem}. {_CHOOSE_AGAIN}")
    return first.value if first and isinstance(first.value, dict) and not second else {}


def _impossible(choice: ChoiceFile) -> str | None:
    guards = choice["guards"]
    holds = {
        "protocol": choice["protocol"] in PROTOCOLS,
        "setting": choice["setting"] in SETTINGS,
        "combine": choice["combine"] in ((SINGLE,) if len(guards) == 1 else (ANY, ALL)),
        "checkpoints": all(guard["checkpoints"] == guards[0]["checkpoints"] for guard in guards),
    }
    return next((field for field, is_right in holds.items() if not is_right), None)
