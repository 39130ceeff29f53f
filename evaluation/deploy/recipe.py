"""What run.json keeps so that its judge can be made again. It holds no key and no header's value."""

import os
import re
import sys
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object
from core_utils.base.options import Config, FromVariable, options_of
from core_utils.base.own_keys import stand_in
from core_utils.base.urls import public_url
from core_utils.chat.given_keys import with_stand_ins
from core_utils.chat.options import NO_KEY, OPENAI_URL, Headers, ServerConfig
from core_utils.judging.judge import Judge
from core_utils.judging.source_files import package_versions
from tracesafe.evaluation.judges.guards.classifier import ClassifierConfig
from tracesafe.evaluation.judges.guards.function import FunctionConfig, FunctionGuard, located_guard
from tracesafe.evaluation.judges.guards.service import Service
from tracesafe.evaluation.judges.templates import KeptPrompts, PromptConfig

# Where the details of run.json keep it.
RECIPE = "recipe"
# The options that sign in, each with its provider's usual variable.
USUAL_VARIABLES = {
    "api_key": "OPENAI_API_KEY",
    "azure_key": "CONTENT_SAFETY_KEY",
    "gcp_key_file": "GOOGLE_APPLICATION_CREDENTIALS",
}
_ADDRESSES = ("base_url", "url", "azure_endpoint", "aws_endpoint_url", "gcp_endpoint")
# Options that the environment may have filled in, and the parameter that shows what they came to.
_AS_PARAMETER = {"aws_region": "region", "gcp_project": "project", "gcp_region": "region"}
# run.json shows these anyway, and a header's value may be a word in one.
_NAMES = ("model_name", "guard")
_API_VERSION = re.compile(r"\?api-version=[\w.-]+\Z")


class Code(TypedDict):
    """Of a Python guard."""

    folder: str
    digest: str
    # The versions of the packages that were loaded when it was measured.
    packages: NotRequired[dict[str, str]]


class Recipe(TypedDict):
    # Its name in the table of judges.
    provider: str
    options: Json
    # The options that may hold a key, each with the variable that gave it, if one is known.
    withheld: dict[str, str | None]
    # Tells whether two judges had the same key.
    key: str | None
    headers: list[str]
    # The user's own templates, as `Prompts.kept` gives them.
    prompts: KeptPrompts | None
    code: Code | None


def recipe_of(provider: str, config: Config, judge: Judge) -> Recipe:
    values = _as_used(config, judge)
    headers = config.headers() if isinstance(config, Headers) else {}
    if "extra_headers" in (extra := values.get("extra_params") or {}):
        # Emptied and not removed, since having any extra parameter changes an LLM's defaults.
        headers, values["extra_params"] = extra["extra_headers"] | headers, extra | {"extra_headers": {}}
    code: Code | None = None
    if isinstance(config, FunctionConfig) and isinstance(judge, FunctionGuard):
        values["guard"], folder = located_guard(config)
        loaded = {name.partition(".")[0] for name in list(sys.modules)}
        versions = package_versions(loaded | judge.code.packages)
        code = {"folder": folder, "digest": judge.code.digest, "packages": versions}
    withheld = [name for name, value in values.items() if _may_hold_a_key(name, value, judge)]
    return {
        "provider": provider,
        "options": {name: value for name, value in values.items() if name not in withheld},
        "withheld": {name: _variable_of(getattr(config, name)) for name in withheld},
        "key": stand_in(values["api_key"]) if "api_key" in withheld else None,
        "headers": list(headers),
        "prompts": config.prompts().kept(judge.identity.templates)
        if isinstance(config, PromptConfig)
        else None,
        "code": code,
    }


def _as_used(config: Config, judge: Judge) -> Json:
    """With what the environment and the current folder added, which may differ where it is deployed."""
    values: Json = {each.name: getattr(config, each.name) for each in options_of(type(config))}
    values |= {
        name: judge.identity.parameters[used] for name, used in _AS_PARAMETER.items() if name in values
    }
    if isinstance(config, ServerConfig):
        values["base_url"] = config.urls() or (OPENAI_URL,)
        values["api_key"] = (config.api_key or os.environ.get(USUAL_VARIABLES["api_key"], "")).strip()
        values["extra_params"] = as_object(config.extra_params) or None
        values["api"] = "chat" if config.api == "batch" else config.api
    if isinstance(judge, Service):
        values |= {name: judge.endpoint for name in _ADDRESSES if name in values}
    if "azure_key" in values:
        values["azure_key"] = getattr(judge, "key", None)
    if isinstance(config, ClassifierConfig) and (folder := Path(config.model_name or "")).is_dir():
        values["model_name"] = str(folder.resolve())
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if name not in ("header", "prompt_dir", "protocol") and value not in (None, "", (), NO_KEY)
    }


def _may_hold_a_key(name: str, value: Any, judge: Judge) -> bool:
    if name in _ADDRESSES:
        urls = value if isinstance(value, list) else [value]
        return any(_API_VERSION.sub("", url) != public_url(url) for url in urls)
    if name == "extra_params" and value.get("extra_query", {}).keys() - {"api-version"}:
        return True
    return name in USUAL_VARIABLES or (name not in _NAMES and with_stand_ins(value, judge.secrets()) != value)


def _variable_of(given: object) -> str | None:
    return given.variable if isinstance(given, FromVariable) else None
