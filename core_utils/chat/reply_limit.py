"""Reads a response as it streams, and gives up at a stated size."""

from contextlib import closing
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING

from core_utils.chat.answers import Cause, RequestFailed

if TYPE_CHECKING:
    import httpx2

# Unpacked. The longest replies are thinking with log-probabilities, at about 1.5 kB a token.
MOST_REPLY_BYTES = 16_000_000
# Of a model's text, which is searched for a verdict. 128,000 tokens are a quarter of it.
MOST_REPLY_CHARS = 2_000_000
# The rest waits on disk, since every worker may be sent an endless reply at once.
_BYTES_IN_MEMORY = 500_000


class ReplyTooLarge(RequestFailed):
    """It is not tried again."""

    def __init__(self, *_: object) -> None:
        super().__init__(Cause.REJECTED, f"The reply is over the limit of {MOST_REPLY_BYTES // 10**6} MB.")


def read_within_limit(response: "httpx2.Response") -> None:
    """A hook for `httpx2.Client(event_hooks={"response": [...]})`, which has no limit of its own.

    It reads the body, of an error or a redirect too, and leaves it unpacked. Raises `ReplyTooLarge`.
    """
    import httpx2

    packed = httpx2.Response(200, headers=response.headers, stream=response.stream, request=response.request)
    with closing(packed), SpooledTemporaryFile(_BYTES_IN_MEMORY) as body:
        for chunk in packed.iter_bytes():
            if body.tell() + len(chunk) > MOST_REPLY_BYTES:
                raise ReplyTooLarge
            body.write(chunk)
        body.seek(0)
        response.stream = httpx2.ByteStream(body.read())
    response.headers.pop("content-encoding", None)
