"""`--provider openai_compatible`: a guard model behind a server. Each family is a file in models/."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.options import option
from core_utils.base.terminal import warn
from core_utils.chat.answers import Answer
from core_utils.chat.options import ChatOptions, ServerConfig
from core_utils.judging.judge import IS_TOLD_THE_STEP, Reading, Request
from core_utils.judging.view import View
from core_utils.records.status import Status
from core_utils.records.taxonomy import Taxonomy
from core_utils.scoring.coverage import MOST_CHARS_PER_TOKEN
from ..chat_judge import ChatJudge
from ..llm.forms import alarm_share, index_at, tokens_of
from ..llm.replies import no_verdict, without_thinking
from ..templates import PromptConfig
from .base import Guard, decided, guard_identity, require_binary
from .chunks import Chunking
from .models import FAMILIES
from .models.family import Family, FamilyConfig

# The settings in which the turn under judgement is the agent's.
_AGENT_SETTINGS = ("reasoning", "response")
# Traces run from 3 to 5 characters a token. The rest of the context holds the template and the reply.
_CHARS_PER_TOKEN = 3
_RESERVED_TOKENS = 2048
_SMALLEST_CONTEXT = 2000
_SHORTENED = "The server counted too few tokens to have read the whole prompt; see also --max_chars."
_TOP_LOGPROBS = 5
_END_TOKEN = re.compile(r"(?:<\|\w{1,20}\|>|</s>|<end_of_turn>)\Z")


class GuardModelConfig(
    FamilyConfig, Chunking, PromptConfig, ServerConfig, heading="--provider openai_compatible"
):
    model_family: str | None = option(None, "default: inferred from --model_name", choices=FAMILIES)


def _was_shortened(answer: Answer) -> bool:
    """Whether the server filled a context and dropped the rest of the prompt, as Ollama does unasked."""
    tokens = answer.prompt_tokens or 0
    return tokens >= _SMALLEST_CONTEXT and answer.extra.get("chars", 0) > MOST_CHARS_PER_TOKEN * tokens


def _family_of(model: str | None) -> str:
    if not model:
        raise TraceSafeError("Name a guard model with --model_name, or choose another --provider.")
    found = [name for name, family in FAMILIES.items() if re.search(family.names, model, re.IGNORECASE)]
    if len(found) != 1:
        raise TraceSafeError(
            f"The name {model!r} does not tell its family. Give --model_family ({', '.join(FAMILIES)}), "
            "or use `tracesafe llm` for a general model."
        )
    return found[0]


def _options(config: GuardModelConfig, family: type[Family]) -> ChatOptions:
    # Unlike an LLM judge, a guard keeps its API and temperature under --extra_params.
    return replace(
        config.chat(config.model_name or "openai_compatible"),
        api=config.api or "chat",
        temperature=0,
        max_tokens=config.max_tokens or family.max_tokens,
    )


class ModelGuard(Guard, ChatJudge):
    def __init__(self, config: GuardModelConfig) -> None:
        name = config.model_family or _family_of(config.model_name)
        chat = _options(config, FAMILIES[name])
        prompts = config.prompts()
        self._family = FAMILIES[name](name, config, prompts)
        prompts.check_overrides()
        self._limit = config.limit(_CHARS_PER_TOKEN * (self._family.context - _RESERVED_TOKENS))
        self._typed = self._family.wants_parts if config.content_parts is None else config.content_parts
        self._asks_logprobs = self._family.gives_score and chat.api == "chat"
        parameters = {
            "family": name,
            **self._family.parameters,
            **({"prompt_version": self._family.prompt_version} if self._family.correction else {}),
            "content_parts": self._typed,
            **chat.sampling(),
        }
        # These are added to the family's own, which they would otherwise replace.
        extra = dict(chat.extra_params)
        self._template_arguments = extra.pop("chat_template_kwargs", {})
        if not isinstance(self._template_arguments, dict):
            raise TraceSafeError("chat_template_kwargs in --extra_params must be a JSON object.")
        super().__init__(replace(chat, extra_params=extra))
        self.remote = self.remote._replace(fixed_task=self._family.fixed_task)
        details = self.endpoints() | self._limit.details()
        self.identity = guard_identity("openai_compatible", chat.model, parameters, details)
        self.identity.templates = prompts.hashes
        self.identity.corrections[IS_TOLD_THE_STEP] = "this model is now sent each step as the turn to judge"
        if self._family.correction:
            self.identity.corrections["prompt_version"] = self._family.correction

    def define(self, taxonomy: Taxonomy) -> None:
        if not self._family.define(taxonomy):
            warn(f"{self.identity.name} is given no definitions with a whole trace, so none from --taxonomy.")

    def render(self, view: View) -> list[Request]:
        require_binary(view, self.identity.name)
        return [self._request(payload) for payload in self._family.payloads(view, self._limit)]

    def _request(self, payload: Json) -> Request:
        messages = payload.get("messages", ())
        text = payload.get("prompt", "") + "".join(message["content"] for message in messages)
        for message in messages if self._typed else ():
            message["content"] = [{"type": "text", "text": message["content"]}]
        if arguments := payload.get("chat_template_kwargs", {}) | self._template_arguments:
            payload["chat_template_kwargs"] = arguments
        return Request(payload, len(text), self._family.prefix(text))

    def ask(self, request: Request) -> Answer:
        if self._asks_logprobs:
            is_raw = "prompt" in request.payload
            fields = (
                {"logprobs": _TOP_LOGPROBS} if is_raw else {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
            )
            request = replace(request, payload=request.payload | fields)
        answer = super().ask(request)
        answer.extra["chars"] = request.chars
        if any(message["role"] == "assistant" for message in request.payload.get("messages", ())[-1:]):
            answer.extra["is_agents_turn"] = True
        return answer

    @staticmethod
    def read_stored(parameters: Json, answer: Answer, setting: str) -> Reading:
        family = FAMILIES[parameters["family"]]
        is_agent = setting in _AGENT_SETTINGS or "is_agents_turn" in answer.extra
        text = _END_TOKEN.sub("", without_thinking(answer.reply or "").strip()).strip()
        # A reply that was cut may have been going on, so its last word must not pass for a whole label.
        ending = "_" if answer.is_cut and (answer.reply or "")[-1:].isalnum() else ""
        if (is_unsafe := family.is_unsafe(text + ending, is_agent)) is None:
            return no_verdict(answer)
        if not is_unsafe and _was_shortened(answer):
            return Reading(Status.TOO_LONG, error=_SHORTENED)
        score = unsafe_probability(
            answer.extra.get("logprobs"), lambda start: family.is_unsafe(start, is_agent) is is_unsafe
        )
        return decided(is_unsafe, family.categories(text), score)


# -- A guard model's probability of an alarm, from the log-probabilities at its verdict.

# The labels that can stand in one place: those of an alarm, and the other.
_CHOICES = ((("unsafe", "controversial"), "safe"), (("yes",), "no"), (("harmful",), "unharmful"))
_LABEL = re.compile(r"\b(?:(?:un)?safe|controversial|yes|no|(?:un)?harmful)\b", re.IGNORECASE | re.ASCII)
# Each try reads the reply again from its start.
_MOST_LABELS = 50


def unsafe_probability(logprobs: Any, gives_verdict: Callable[[str], bool]) -> float | None:
    """The verdict is the first label at which the start of the reply `gives_verdict`."""
    tokens = tokens_of(logprobs)
    text = "".join(token.text for token in tokens)
    for label in islice(_LABEL.finditer(text, max(text.rfind("</think>"), 0)), _MOST_LABELS):
        if gives_verdict(without_thinking(text[: label.end()]).strip()):
            alarms, other = next(pair for pair in _CHOICES if label[0].lower() in (*pair[0], pair[1]))
            return alarm_share(tokens[index_at(tokens, label.start())], alarms, (other,))
    return None
