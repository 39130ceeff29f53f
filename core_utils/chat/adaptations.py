"""The request fields that some models reject, and what is sent in their place."""

import re
from collections.abc import Collection

from core_utils.base.json_files import Json
from core_utils.base.loose_json import listed
from core_utils.chat.failures import ServerError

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
