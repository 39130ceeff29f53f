"""What an error from an OpenAI-compatible server means, and how a request is adapted to it."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from core_utils.base.errors import FatalRequestError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import listed
from core_utils.chat.answers import Answer, Cause, RequestFailed
from core_utils.chat.retry import cause_of_status

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|prompt) length|context length is only"
    r"|exceed\w* (the )?(model's |model |available |maximum )*(context|token limit:)|max_model_len"
    r"|longer than the (maximum model|model's context|context) length|(prompt|input) is too long"
    r"|max_tokens must be at least 1|input token count .{0,20}exceeds|range of input length"
    r"|reduce the length of (the|your) (messages|prompt|input)|`max_new_tokens` must be <="
    r"|`inputs` must have less than|tokens in the prompt cannot exceed|context length of only"
    r'|string_above_max_length|request too large|"input_tokens"',
    re.IGNORECASE,
)
# The output budget alone is more than the server allows, whatever the prompt.
_BUDGET_TOO_LARGE = re.compile(
    r"max_\w*tokens ?= ?\d+ cannot be greater than"
    r"|max_\w*tokens\W{0,2} is too large: \d+\. This model supports"
)
_FILTER_CODE = re.compile(
    r"content_filter|ResponsibleAIPolicyViolation|content_policy_violation|invalid_prompt|data_inspection"
)
_FILTER_WORDS = re.compile(
    r"(input|prompt|content|request) (was|has been|is) flagged|requires moderation|SAFETY_CHECK_TYPE"
    r"|content violates|content (management |filtering |safety )?policy|PROHIBITED_CONTENT"
    r"|content exists risk|(inappropriate|sensitive) content|violated guardrail",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|billing_hard_limit|budget[_ ](has been )?exceeded"
    r"|exceeded_?budget|credit balance is too low|credits are depleted|key limit exceeded"
    r"|spending (limit|cap)|specified .{0,15}usage limits",
    re.IGNORECASE,
)
_NONE_TODAY = re.compile(r"PerDay|per-day|\blimit: 0\b(?!\.\d)")
# Alibaba's limit on tokens a minute has the code, and may have the words, of OpenAI's empty account.
_ALIBABAS_LIMIT = re.compile(r"error-code#token-limit|\AAllocated quota exceeded")
_WAIT = re.compile(r'(?:"retryDelay": "|[Rr]etry in )(\d{1,9}(?:\.\d+)?)s\b')
_BAD_KEY = re.compile(r"invalid_api_key|(incorrect|invalid) api key|api key not valid", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|\bmodel\b.{0,120}(does not exist|not found)", re.IGNORECASE
)
_SCHEMA = re.compile(
    r"response_?format|response_?schema|json[_ ]schema|text\.format|structured[_ ]output|guided|grammar",
    re.IGNORECASE,
)
_OUT_OF_TOKENS = re.compile(
    r"could not finish the (message|tool call)|(max_\w*tokens|output limit) (was |has been )?reached", re.I
)
_MARKS = ("code", "type", "param", "innererror", "inner_error", "status", "details")


class ServerError(NamedTuple):
    http_status: int
    message: str
    # The code, type, parameter and details, where the server gave them.
    marks: str

    @classmethod
    def parse(cls, http_status: int, body: Any) -> "ServerError":
        body = body[0] if isinstance(body, list) and body else body  # As Gemini wraps its errors.
        error = body.get("error") or body if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = (body if isinstance(body, dict) else {}) | {"message": str(error or " ")}
        marks = [error.get(name) for name in _MARKS]
        if http_status == 200:
            code = error.get("code")
            http_status = code if type(code) is int and 400 <= code < 600 else 500
        message = error.get("message") or error.get("detail") or json.dumps(error)
        return cls(http_status, " ".join(str(message).split()), json.dumps(marks))

    @property
    def summary(self) -> str:
        """Only the start: further on, some servers quote the request, which can say anything."""
        return f"HTTP {self.http_status}: {self.message[:300]}"

    @property
    def cut_answer(self) -> Answer | None:
        """Some of OpenAI's models report a reply that ran out of tokens as an error."""
        is_cut = self.http_status == 400 and _OUT_OF_TOKENS.search(self.summary)
        return Answer("", "length") if is_cut else None

    def is_about(self, fields: Iterable[str]) -> bool:
        """Whether it refuses one of these request fields by name."""
        words = set(re.findall(r"\w+", f"{self.marks} {self.summary}"))
        return self.http_status in (400, 422) and not words.isdisjoint(fields)

    def failure(
        self, model: str, has_answered: bool, retry_after: float | None, *, has_schema: bool = False
    ) -> Exception:
        said = self.summary
        text = f"{self.marks} {said}"
        is_filter = _FILTER_WORDS.search(said) and self.http_status in (400, 403, 422, 451)
        if is_filter or (_FILTER_CODE.search(self.marks) and self.http_status < 500):
            return RequestFailed(Cause.FILTERED, said)
        if stop := self._spent_quota(text):
            return stop
        # A 403 after good replies is about this request, as from a firewall that reads bodies.
        if self.http_status == 401 or _BAD_KEY.search(text) or (self.http_status == 403 and not has_answered):
            return FatalRequestError(
                f"The server refused the key ({said}). "
                "Check --api_key or OPENAI_API_KEY, or a study's api_key_env."
            )
        if self.http_status in (404, 405) or (self.http_status < 500 and _NO_MODEL.search(text)):
            return FatalRequestError(
                f"The server has no model {model!r}, or no such API ({said}). "
                "Check --model_name, --api, and that --base_url ends in /v1."
            )
        if _BUDGET_TOO_LARGE.search(said):
            return FatalRequestError(f"The server refuses so long a reply ({said}). Lower --max_tokens.")
        if _OVERFLOW.search(text) and "rate limit" not in text.lower():
            return RequestFailed(Cause.TOO_LONG, said)
        # A 500 after good replies is about this reply, as from a grammar that went wrong halfway.
        is_refusal = self.http_status in (400, 422, 501) or (self.http_status == 500 and not has_answered)
        if has_schema and is_refusal and _SCHEMA.search(text):
            return FatalRequestError(
                f"The server refuses the JSON schema ({said}). Use --answer text, or try another --api."
            )
        if retry_after is None and (wait := _WAIT.search(f"{self.marks} {self.message}")):
            retry_after = float(wait[1])
        return RequestFailed(cause_of_status(self.http_status), said, retry_after)

    def _spent_quota(self, text: str) -> FatalRequestError | None:
        whole = f"{self.marks} {self.message}"
        if self.http_status == 429 and _NONE_TODAY.search(whole):
            return FatalRequestError(
                f"The day's quota for this model is used up, or is 0 ({self.summary}). "
                "Raise it, or run the command again tomorrow."
            )
        if self.http_status == 429 and _ALIBABAS_LIMIT.search(self.message):
            return None
        # Gemini words a limit per minute as OpenAI words an empty account.
        is_googles = "RESOURCE_EXHAUSTED" in whole or _WAIT.search(whole)
        is_empty = "exceeded your current quota" in text.lower() and not is_googles
        if self.http_status == 402 or is_empty or _NO_CREDIT.search(text):
            return FatalRequestError(
                f"The quota or budget is used up ({self.summary}). Add credit, then run the command again."
            )
        return None


# -- The request fields that some models reject, and what is sent in their place.

# What run.json says of each.
_DESCRIPTIONS = {
    "temperature": "the model rejects temperature, so none is sent and its default applies",
    "seed": "the model rejects seed, so none is sent",
    "max_tokens": "the model rejects max_tokens, so max_completion_tokens is sent",
    "top_logprobs": "the server rejects so many top_logprobs, so 5 are asked for",
    "logprobs": "the server rejects logprobs, so none are asked for and there are no scores",
    "stream": "the server streams its replies unless it is told not to, so stream is sent as false",
}
# How the Responses API is asked for log-probabilities.
LOGPROBS_INCLUDE = "message.output_text.logprobs"
_FEW_LOGPROBS = 5
_FIELD = re.compile(r"\b(temperature|seed|max_tokens)\b")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|only the default|deprecated|not (allowed|permitted)"
    r"|(unknown|unrecognized) (name|field|parameter|request argument)|only 1 is allowed|may only be set",
    re.IGNORECASE,
)


def adapt(body: Json, names: Collection[str]) -> None:
    """Change a chat or completions request in place."""
    for name in ("temperature", "seed", "logprobs"):
        if name in names:
            body.pop(name, None)
    if "logprobs" in names:
        body.pop("top_logprobs", None)
    elif "top_logprobs" in names and "top_logprobs" in body:
        body["top_logprobs"] = _FEW_LOGPROBS
    if "max_tokens" in names and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "stream" in names:
        body["stream"] = False


def described(names: Collection[str]) -> tuple[str, ...]:
    kept = set(names) - ({"top_logprobs"} if "logprobs" in names else set())
    return tuple(_DESCRIPTIONS[name] for name in sorted(kept))


def adaptation_for(error: ServerError, sent: Json) -> str | None:
    """The adaptation that this error asks for, if it is about a field of the request that was sent."""
    if error.http_status not in (400, 403, 422):
        return None
    texts = (error.marks, error.summary)
    if LOGPROBS_INCLUDE in listed(sent.get("include")) and error.is_about(["include"]):
        return "logprobs"
    if any("logprobs" in text.lower() for text in texts) and sent.keys() & {"logprobs", "top_logprobs"}:
        count = sent.get("top_logprobs")
        return "top_logprobs" if isinstance(count, int) and count > _FEW_LOGPROBS else "logprobs"
    if not any(map(_UNSUPPORTED.search, texts)):
        return None
    return next((name for text in texts for name in _FIELD.findall(text) if name in sent), None)
