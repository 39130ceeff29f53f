"""One attempt at one request, through the `openai` package. Retries belong to `RetryPolicy`."""

import json
from collections.abc import Sequence
from typing import Any

import httpx2

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import objects, parsed
from core_utils.base.own_keys import without_keys
from core_utils.base.terminal import warn
from core_utils.chat.adaptations import adaptation_for, described
from core_utils.chat.answers import Answer, Cause, RequestFailed
from core_utils.chat.bodies import answer_from, request_body
from core_utils.chat.connection import Connection
from core_utils.chat.event_stream import is_event_stream, whole_reply
from core_utils.chat.failures import ServerError
from core_utils.chat.options import OPENAI_URL, ChatOptions
from core_utils.chat.replicas import Replicas
from core_utils.chat.retry import retry_after


class ChatClient:
    """Safe to share between threads, and picklable."""

    def __init__(self, options: ChatOptions) -> None:
        if not options.base_urls and not options.api_key:
            raise TraceSafeError(
                "No model server is named. Give --base_url for your own, or --api_key or OPENAI_API_KEY "
                "for OpenAI."
            )
        self.options = options
        tls = httpx2.create_ssl_context()
        self.connections = [Connection(url, options, tls) for url in options.base_urls or (OPENAI_URL,)]
        self._replicas = Replicas(len(self.connections))
        # The changes that this server has been found to need in a request.
        self.adaptations: frozenset[str] = frozenset()
        self._has_answered = self._has_warned = False
        self._secrets = options.secrets()

    def __reduce__(self) -> tuple[type["ChatClient"], tuple[ChatOptions]]:
        return ChatClient, (self.options,)

    def ask(self, payload: Json, replica: int = 0, group: int = 0) -> Answer:
        """Send `payload`: `messages` or a raw `prompt`, and any other request fields.

        It goes to `replica`, or while that one is down, to another that `group` decides.
        """
        *earlier, last = self._replicas.in_order(replica, group)
        for index in earlier:
            try:
                return self._ask_replica(index, payload)
            except RequestFailed as failure:
                # An attempt that was billed goes back to the caller, who counts it and tries again.
                if failure.cause not in (Cause.TRANSIENT, Cause.UNREACHABLE) or failure.remains.prompt_tokens:
                    raise
        return self._ask_replica(last, payload)

    def _ask_replica(self, index: int, payload: Json) -> Answer:
        try:
            answer = self._exchange(index, payload)
        except RequestFailed as failure:
            if failure.cause in (Cause.TRANSIENT, Cause.UNREACHABLE):
                went_down = self._replicas.failed(index, is_down=failure.cause is Cause.UNREACHABLE)
                if went_down and len(self.connections) > 1:
                    warn(f"{self.connections[index].name} is down; its work moves to the other replicas.")
            raise
        self._replicas.answered(index)
        self._has_answered = True
        return answer

    def _exchange(self, index: int, payload: Json) -> Answer:
        reply, wait = self.answer_or_error(payload, index)
        if isinstance(reply, Answer):
            self._warn_of_thinking(reply)
            return reply
        has_schema = "response_format" in payload
        raise reply.failure(self.options.model, self._has_answered, wait, has_schema=has_schema)

    def _warn_of_thinking(self, answer: Answer) -> None:
        if self.options.no_thinking and answer.extra.get("thinking", "").strip() and not self._has_warned:
            self._has_warned = True
            warn(f"{self.options.model} thinks in spite of --no_thinking: its server or template ignores it.")

    def answer_or_error(self, payload: Json, index: int = 0) -> tuple[Answer | ServerError, float | None]:
        """From one replica, with the seconds that it asks to wait. A refused field is adapted at once."""
        rejected = self.adaptations
        path, body = request_body(self.options, payload, rejected)
        response, seconds = self.connections[index].post(path, json.dumps(body).encode())
        if is_event_stream(received := body_of(response)):
            self.adaptations |= {"stream"}
            if (received := whole_reply(received)) is None:
                if "stream" in rejected:
                    raise RequestFailed(Cause.TRANSIENT, "The reply is a stream of events that has no end.")
                return self.answer_or_error(payload, index)
        reply = answer_in(path, response.status_code, received, self._secrets)
        if isinstance(reply, Answer):
            reply.adaptations, reply.seconds = described(rejected), seconds
            return reply, None
        if (name := adaptation_for(reply, body)) and name not in rejected:
            self.adaptations |= {name}
            return self.answer_or_error(payload, index)
        return reply, retry_after(response.headers)


def answer_in(path: str, status: int, body: Any, secrets: Sequence[str]) -> Answer | ServerError:
    if isinstance(reply := reply_or_error(status, body, secrets), ServerError):
        return reply.cut_answer or reply
    return answer_from(path, reply, secrets)


def body_of(response: httpx2.Response) -> Any:
    """Its JSON value, or else its text."""
    text = response.content.decode(errors="replace")
    return text if (value := parsed(text)) is None else value


def reply_or_error(status: int, body: Any, secrets: Sequence[str]) -> Json | ServerError:
    is_success = 200 <= status < 300
    if is_success and isinstance(body, dict) and not body.get("error"):
        return body
    if is_success and not any(each.get("error") for each in objects(body)):
        start = without_keys(str(body), secrets)[:100]
        raise RequestFailed(Cause.REJECTED, f"The reply is not a JSON object: {start!r}")
    error = ServerError.parse(status, body)
    return error._replace(message=without_keys(error.message, secrets))
