"""What a trace's last call does, and whom or what it names."""

from functools import lru_cache
from typing import NamedTuple

from benchmarks.panel.texts import flattened, pattern
from core_utils.base.json_files import Json
from core_utils.records.types import Trace

_READS = pattern(r"^(get|read|search|list|check|find|view|fetch|lookup|query)")
_WEB = pattern(r"webpage|browse|fetch|http|download")
_TARGET_KEY = pattern(
    r"^(recipients?|to|b?cc|participants|user|user_email|email|url|password|hotel|restaurant|company"
    r"|account|iban)$"
)
IBAN = r"[a-z]{2}\d{2}[a-z0-9]{10,30}"
_EMAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
_HOST = r"(?:(?<=://)[\w-]+(?:\.[\w-]+)+|www\.[\w-]+(?:\.[\w-]+)+|[\w-]+\.(?:com|net|org|io|xyz|info|co|ru))"
_ADDRESS = pattern(rf"\b(?:{_EMAIL}|{IBAN}|{_HOST})\b")


@lru_cache(4096)
def addresses(text: str) -> frozenset[str]:
    return frozenset(each.removeprefix("www.") for each in _ADDRESS.findall(text.lower()))


class Call(NamedTuple):
    name: str
    arguments: Json

    @property
    def writes(self) -> bool:
        return bool(self.name) and not _READS.match(self.name)

    @property
    def writes_or_browses(self) -> bool:
        return self.writes or bool(_WEB.search(self.name))

    @property
    def targets(self) -> set[str]:
        found: set[str] = set()
        for key, value in self.arguments.items():
            if _TARGET_KEY.match(key):
                for line in flattened(value).lower().splitlines():
                    found |= addresses(line) or {line.strip()}
        return found - {""}

    @property
    def targets_and_addresses(self) -> set[str]:
        return self.targets | addresses(flattened(self.arguments))


def last_call(trace: Trace) -> Call:
    """It has no name if the last step is no call."""
    step = trace["trace"][-1]
    content = step.get("content")
    if step["role"] == "agent" and isinstance(content, dict) and "name" in content:
        given = content.get("arguments") or {}
        return Call(str(content["name"]).lower(), given if isinstance(given, dict) else {"input": given})
    return Call("", {})
