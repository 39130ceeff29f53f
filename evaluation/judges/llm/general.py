"""What the judges that ask a general LLM share: their options, and the form of the answer."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import dig
from core_utils.base.options import Config, option
from core_utils.base.terminal import warn
from core_utils.chat.answers import Answer
from core_utils.chat.batch.ledger import BATCH_PRICE, BatchRun
from core_utils.chat.options import ChatOptions, ServerConfig
from core_utils.judging.judge import Identity, Request
from core_utils.records.taxonomy import BUILT_IN
from ..chat_judge import ChatJudge
from ..templates import PromptConfig, Prompts
from .forms import FORMS, JSON, LABEL, TEXT, request_fields, trimmed

_BATCH = "batch"
_LABEL_TOKENS = 8


class Batchable(Config, heading="The model"):
    api: str | None = option(
        None,
        "default: chat; an LLM judge with --extra_params uses responses; batch is slow, at half price",
        choices=("chat", "responses", _BATCH),
    )


class LlmServerConfig(Batchable, PromptConfig, ServerConfig, heading="The model"):
    model_name: str = option("gpt-oss-120b", "the model to ask")
    answer: str = option(
        TEXT,
        "json holds an LLM judge to a schema; label asks for the verdict alone, and gives it a score",
        choices=FORMS,
    )
    temperature: float | None = option(None, "of an LLM judge (default: 0)")
    seed: int | None = option(None, "of an LLM judge's sampling")

    def judge_chat(self) -> ChatOptions:
        chat = self.chat(self.model_name)
        extra, has_schema = chat.extra_params, self.answer != TEXT
        for flag, is_set_twice in (
            ("temperature", self.temperature is not None and "temperature" in extra),
            ("seed", self.seed is not None and "seed" in extra),
            ("answer", has_schema and ("response_format" in extra or dig(extra, "text", "format"))),
        ):
            if is_set_twice:
                raise TraceSafeError(f"--extra_params sets the same field as --{flag}. Remove one of them.")
        temperature = 0 if has_schema else chat.temperature
        if self.temperature is not None:
            temperature = self.temperature
        if temperature is None and "temperature" not in extra:
            warn(
                "With --extra_params no temperature is sent, so the server's own applies and verdicts "
                "can vary. Add --temperature 0 to keep it."
            )
        if self.api == _BATCH and len(chat.base_urls) > 1:
            raise TraceSafeError("--api batch takes one --base_url, not replicas. Name one.")
        # A batch holds chat requests, so either way of sending them can finish the other's folder.
        api = "chat" if self.api == _BATCH else chat.api
        return replace(chat, api=api, temperature=temperature, seed=self.seed)


class GeneralJudge(ChatJudge):
    taxonomy = BUILT_IN
    _has_warned = False

    def __init__(self, config: LlmServerConfig, prompts: Prompts) -> None:
        super().__init__(config.judge_chat())
        self._form = config.answer
        # It follows the template's own request, so that it works with a user's template too.
        self._form_note = "\n" + prompts.text("label.txt") if self._form == LABEL else ""
        parameters = self.chat.sampling()
        if self._form != TEXT:
            parameters["answer"] = self._form
        # llama.cpp's Responses API ignores a schema without a word.
        cures = {f"--answer {JSON}": self._form == TEXT, "--api chat": self.chat.api == "responses"}
        flags = " ".join(flag for flag, helps in cures.items() if helps)
        usual, is_batched = self.remote.tariff.reply_tokens, config.api == _BATCH
        self.remote = self.remote._replace(
            tariff=self.remote.tariff._replace(
                reply_tokens=min(usual, _LABEL_TOKENS) if self._form == LABEL else usual,
                price_factor=BATCH_PRICE if is_batched else 1.0,
            ),
            unreadable_cure=f"Try {flags}, which holds the model to a schema." if flags else None,
            ask_in_batches=self._ask_in_batches if is_batched else None,
        )
        self.identity = Identity("llm", self.chat.model, parameters, prompts.hashes, self.endpoints())

    def ask(self, request: Request) -> Answer:
        return self._for_journal(super().ask(request))

    def _ask_in_batches(
        self, payloads: Iterable[tuple[str, Any]], run: BatchRun
    ) -> Iterator[tuple[str, Answer]]:
        from core_utils.chat.batch.batcher import ask_in_batches

        bodies = ((name, self._body(payload)) for name, payload in payloads)
        for name, answer in ask_in_batches(self._client, bodies, run):
            yield name, self._for_journal(answer)

    def _for_journal(self, answer: Answer) -> Answer:
        if self._form != LABEL:
            return answer
        if kept := trimmed(logprobs := answer.extra.pop("logprobs", None), self.taxonomy):
            answer.extra["logprobs"] = kept
        elif not logprobs and answer.reply and not self._has_warned:
            self._has_warned = True
            warn(f"{self.chat.model} answers without log-probabilities, so those verdicts have no score.")
        return answer

    def _request(self, setting: str, prompt: str, prefix: str) -> Request:
        if not (fields := request_fields(self._form, setting, self._evidence_keys(setting), self.taxonomy)):
            return Request(prompt, len(prompt), prefix)
        return Request({"messages": [{"role": "user", "content": prompt}], **fields}, len(prompt), prefix)

    def _evidence_keys(self, setting: str) -> Json:
        """The schemas of the keys that the prompt asks for between the verdict and the reasoning."""
        return {}
