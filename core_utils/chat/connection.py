"""The `openai` package's client for one server, with a limit on each whole call and plain failures."""

import os
import threading
from collections.abc import Callable
from functools import partial
from ssl import SSLContext, SSLError
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai
from socksio import SOCKSError

from core_utils.base.deadline import Overdue, within
from core_utils.base.errors import FatalRequestError
from core_utils.base.timing import timed
from core_utils.base.urls import public_url
from core_utils.chat.answers import Cause, RequestFailed
from core_utils.chat.options import NO_KEY, ChatOptions, is_openai
from core_utils.chat.reply_limit import read_within_limit

Result = TypeVar("Result")

_CONNECT_SECONDS = 5.0
_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, SOCKSError)
_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"


class Connection:
    """Safe to share between threads."""

    def __init__(self, url: str, options: ChatOptions, tls: SSLContext) -> None:
        self.name = public_url(url)
        self._url, self._options, self._tls = urlsplit(url), options, tls
        # A shared pool would look at every connection on every request.
        self._per_thread = threading.local()
        self._sdk()  # A proxy that cannot be used is named before any work starts.

    def post(self, path: str, content: bytes) -> tuple[httpx2.Response, float]:
        """As `send`, with the seconds that it took."""
        sdk = self._sdk()
        call = partial(_whatever_status, lambda: sdk.post(path, cast_to=httpx2.Response, content=content))
        return self._limited(lambda: timed(call))

    def send(self, call: Callable[[openai.OpenAI], httpx2.Response]) -> httpx2.Response:
        """The response, whatever its status. Raises `RequestFailed` if none comes."""
        sdk = self._sdk()
        return self._limited(lambda: _whatever_status(lambda: call(sdk)))

    def _limited(self, call: Callable[[], Result]) -> Result:
        seconds = self._options.timeout
        try:
            return within(seconds, call)
        except (Overdue, openai.APIConnectionError, httpx2.RequestError, SOCKSError, SSLError) as error:
            reason = error.__cause__ or error if isinstance(error, openai.APIConnectionError) else error
            if isinstance(reason, RequestFailed):
                raise reason from None
            if isinstance(reason, _NOT_CONNECTED):
                message = f"Cannot connect to {self.name} ({reason}).{self._proxy_note()}"
                raise RequestFailed(Cause.UNREACHABLE, message) from None
            if not isinstance(error, Overdue | openai.APITimeoutError | httpx2.TimeoutException):
                raise RequestFailed(Cause.TRANSIENT, f"{self.name} dropped the connection.") from None
            # Closing ends the read that is still going on, and tells the server to stop writing.
            self._http().close()
            vars(self._per_thread).clear()
            message = f"No reply from {self.name} in {seconds:g} s; see --timeout."
            raise RequestFailed(Cause.TRANSIENT, message) from None

    def _http(self) -> httpx2.Client:
        own: dict[str, httpx2.Client] = vars(self._per_thread)
        if "http" not in own:
            own["http"] = self._http_client()
        return own["http"]

    def _sdk(self) -> openai.OpenAI:
        own: dict[str, openai.OpenAI] = vars(self._per_thread)
        if "sdk" not in own:
            options, url = self._options, self._url
            own["sdk"] = openai.OpenAI(
                # The SDK would append each path to the query.
                base_url=url._replace(query="", fragment="").geturl(),
                default_query=dict(parse_qsl(url.query, keep_blank_values=True)) | options.extra_query,
                api_key=options.api_key or NO_KEY,
                max_retries=0,
                # Shorter than the whole limit, so that a dead address is told from a slow reply.
                timeout=httpx2.Timeout(options.timeout, connect=min(options.timeout * 0.9, _CONNECT_SECONDS)),
                default_headers=self._headers(),
                http_client=self._http(),
            )
        return own["sdk"]

    def _headers(self) -> dict[str, Any]:
        """The SDK adds headers from the environment by itself. They are meant for OpenAI alone."""
        given = self._options.extra_headers
        if is_openai(self._url.geturl()):
            return given
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        ambient = [
            "OpenAI-Organization",
            "OpenAI-Project",
            *(line.partition(":")[0].strip() for line in lines),
        ]
        key = f"Bearer {self._options.api_key or NO_KEY}"
        named = {name.lower(): value for name, value in {"Authorization": key, **given}.items()}
        return {name: named.get(name.lower(), openai.Omit()) for name in ambient if name} | given

    def _http_client(self) -> httpx2.Client:
        try:
            return openai.DefaultHttpxClient(verify=self._tls, event_hooks={"response": [_read]})
        except (ValueError, httpx2.InvalidURL):  # Its message would quote the proxy's password.
            raise FatalRequestError(
                f"The proxy in {_PROXY_VARIABLES} cannot be used. It must be a full address that starts "
                "with http://, https://, socks5:// or socks5h://. Mend or unset it, and check NO_PROXY."
            ) from None

    def _proxy_note(self) -> str:
        if getproxies().keys() & {self._url.scheme, "all"} and not proxy_bypass(self._url.hostname or ""):
            return f" It is reached through the proxy in {_PROXY_VARIABLES}; NO_PROXY lists exceptions."
        return ""


def _whatever_status(call: Callable[[], httpx2.Response]) -> httpx2.Response:
    try:
        return call()
    except openai.APIStatusError as error:
        return error.response


def _read(response: httpx2.Response) -> None:
    # A batch's files are streamed to disk, and the limit holds for each of their lines.
    if not (response.is_success and response.request.headers.get("Accept") == "application/binary"):
        read_within_limit(response)
