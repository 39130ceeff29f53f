"""The one check of an address that a user gave, and the form in which it may be shown."""

import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from core_utils.base.errors import TraceSafeError
from core_utils.base.own_keys import SHORTEST_KEY, odd_characters, stand_in

# As long as `completions`. A longer one may be a key, whatever it reads like.
_LONGEST_PLAIN_SEGMENT = 11


def checked_url(url: str, name: str, example: str) -> str:
    """`name` is the flag or variable that gave it. The message never quotes it, as it may hold a key."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise TraceSafeError(f"{name} must be a full address, such as {example}.")


def public_url(url: str) -> str:
    """An address without the parts that can hold a secret."""
    parts = urlsplit(url)
    path = "/".join(stand_in(part) if _may_be_a_key(part) else part for part in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def keys_in_url(url: str, is_key: Callable[[str, str], bool] | None = None) -> list[str]:
    """Its login, and what may be a key in its path and query. `is_key` narrows those by name and value."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    named = [(name, value) for name, value in parse_qsl(parts.query) if name != "api-version"]
    named += [("", unquote(part)) for part in parts.path.split("/") if _may_be_a_key(part)]
    keys = [value for name, value in named if is_key is None or is_key(name, value)]
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if user or password:
        keys += [password, b64encode(f"{user}:{password}".encode(errors="replace")).decode()]
    return keys if password and not odd_characters(user) else [*keys, user]


def _may_be_a_key(segment: str) -> bool:
    if len(segment) < SHORTEST_KEY or segment.startswith("[key:"):
        return False
    is_announced = re.search("secret|token|key", segment, re.IGNORECASE) and not segment.isalpha()
    return bool(len(segment) > _LONGEST_PLAIN_SEGMENT or is_announced or odd_characters(segment))


def is_loopback(host: object) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d{1,3}){3}", str(host)))


def host_of(url: str) -> str:
    """With its port, and the same however the loopback address is spelt."""
    return urlsplit(public_url(url)).netloc.lower().replace("localhost", "127.0.0.1")
