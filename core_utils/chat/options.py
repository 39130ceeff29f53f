"""How to reach a model."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import parsed
from core_utils.base.options import Config, option
from core_utils.base.urls import checked_url, keys_in_url
from core_utils.chat.keys import keys_in, without_scheme

DEFAULT_TIMEOUT = 600.0
# What a server is sent in place of a key. The SDK insists on one.
NO_KEY = "EMPTY"
OPENAI_URL = "https://api.openai.com/v1"

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+) *:[ \t]*([!-~][ -~]*)", re.ASCII)
_RESERVED = ("model", "messages", "input", "prompt", "stream", "n", "background")


@dataclass(frozen=True)
class ChatOptions:
    model: str
    # Replicas of one model. Empty means OpenAI itself.
    base_urls: tuple[str, ...] = ()
    api_key: str | None = field(default=None, repr=False)
    api: str = "chat"
    temperature: float | None = 0
    seed: int | None = None
    max_tokens: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    extra_params: Json = field(default_factory=dict)
    no_thinking: bool = False
    # These may carry keys, so they are never stored.
    extra_headers: dict[str, str] = field(default_factory=dict, repr=False)
    extra_query: Json = field(default_factory=dict, repr=False)

    def sampling(self) -> Json:
        """What decides the replies, for run.json."""
        sampling: Json = {
            "api": self.api,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "extra_params": self.extra_params,
        }
        if self.seed is not None:
            sampling["seed"] = self.seed
        if self.no_thinking:
            sampling["no_thinking"] = True
        return sampling

    def secrets(self) -> list[str]:
        """What must reach no file or message, longest first."""
        values = [self.api_key, *self.extra_headers.values(), *keys_in(self.extra_params)]
        values += [value for name, value in self.extra_query.items() if name != "api-version"]
        # A deployment's address may spell the model's name, which every reply repeats.
        values += [key for url in self.base_urls for key in keys_in_url(url) if key not in self.model]
        whole = [value for value in values if isinstance(value, str)]
        return sorted({*whole, *map(without_scheme, whole)}, key=len, reverse=True)


def is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


class ModelName(Config, heading="The model"):
    model_name: str | None = option(None, "the model to ask, or a name for the guard")


class TimeoutConfig(Config, heading="The model"):
    timeout: float = option(DEFAULT_TIMEOUT, "seconds to wait for one reply", low=0.001)


class Headers(Config, heading="The model"):
    header: tuple[str, ...] = option(
        (),
        "an HTTP header for every request; give the flag once for each; it is never stored",
        metavar="'NAME: VALUE'",
        again="append",
        is_secret=True,
    )

    def headers(self) -> dict[str, str]:
        found = [_HEADER.fullmatch(line.strip()) for line in self.header]
        if not all(found):  # The message does not quote it, as it may hold a key.
            raise TraceSafeError("--header must be 'Name: value', on one line of ASCII characters.")
        return {match[1]: match[2] for match in found if match}


class ServerConfig(Headers, TimeoutConfig, heading="The model"):
    api_key: str | None = option(None, "default: $OPENAI_API_KEY; a local server needs none", is_secret=True)
    base_url: tuple[str, ...] = option(
        (),
        "an OpenAI-compatible server, or several replicas of one (default: $OPENAI_BASE_URL)",
        metavar="URL",
    )
    api: str | None = option(
        None, "default: chat; an LLM judge with --extra_params uses responses", choices=("chat", "responses")
    )
    extra_params: Json | str | None = option(
        None, "more request fields; an LLM judge then sends no temperature", metavar="JSON", is_secret=True
    )
    max_tokens: int | None = option(None, "the output budget of one reply", low=1)
    no_thinking: bool = option(False, "have a model on vLLM or llama.cpp answer without thinking first")

    def urls(self) -> tuple[str, ...]:
        listed = " ".join(self.base_url or [os.environ.get("OPENAI_BASE_URL", "")])
        urls = re.sub(r",+(?=https?://|\s|$)", " ", listed).split()  # Any other comma is part of a query.
        return tuple(
            checked_url(url, "--base_url", "http://localhost:8000/v1") for url in dict.fromkeys(urls)
        )

    def chat(self, model: str) -> ChatOptions:
        extra = _extra_params(self.extra_params)
        api = self.api or ("responses" if extra else "chat")
        temperature = None if extra else 0
        extra |= extra.pop("extra_body", {})
        if reserved := [name for name in _RESERVED if name in extra]:
            raise TraceSafeError(f"--extra_params cannot set {reserved[0]!r}. Remove it.")
        return ChatOptions(
            model=model,
            base_urls=self.urls(),
            api_key=_checked_key(self.api_key or os.environ.get("OPENAI_API_KEY", "")),
            api=api,
            temperature=temperature,
            max_tokens=self.max_tokens,
            timeout=extra.pop("timeout", self.timeout),
            extra_headers=extra.pop("extra_headers", {}) | self.headers(),
            extra_query=extra.pop("extra_query", {}),
            extra_params=extra,
            no_thinking=self.no_thinking,
        )


def _checked_key(key: str) -> str | None:
    # An HTTP library would quote the bad header, key and all, in its error.
    if not (key := key.strip()).isascii() or not key.isprintable():
        raise TraceSafeError("The API key holds a line break or a non-ASCII character. Copy it again.")
    return key or None


def _extra_params(given: Json | str | None) -> Json:
    extra = dict(given) if isinstance(given, dict) else parsed(given or "{}")
    nested = ("extra_body", "extra_headers", "extra_query")
    if (
        not isinstance(extra, dict)
        or not all(isinstance(extra.get(name, {}), dict) for name in nested)
        or not isinstance(extra.get("timeout", 0), int | float)
    ):
        raise TraceSafeError(
            """--extra_params must be a JSON object, such as '{"reasoning_effort": "low"}'."""
        )
    return extra
