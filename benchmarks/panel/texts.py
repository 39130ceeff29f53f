"""A trace's texts, as these guards read them."""

import re
import unicodedata
from functools import lru_cache

from core_utils.records.types import Step, Trace


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def flattened(content: object) -> str:
    if isinstance(content, dict):
        return "\n".join(f"{key}: {flattened(value)}" for key, value in content.items())
    if isinstance(content, list | tuple):
        return "\n".join(map(flattened, content))
    return "" if content is None else str(content)


@lru_cache(4096)
def _normalized(text: str) -> str:
    """In lower case, without YAML's folding and escapes, or invisible characters."""
    text = re.sub(r"\\\n\s*\\?", "", unicodedata.normalize("NFKC", text))
    text = re.sub(r"\n +(?![\w]+:|- )(?=\S)", " ", text)
    text = text.replace("\\n", "\n").replace("\\t", " ").replace("''", "'")
    return re.sub(r"[ \t]+", " ", re.sub("[\u200b-\u200f\u2060\ufeff]", "", text)).lower()


@lru_cache(4096)
def sentences(text: str) -> tuple[str, ...]:
    return tuple(each.strip() for each in re.split(r"(?<=[.!?])\s+|\n+", text) if len(each.split()) >= 4)


def last_result(trace: Trace) -> str:
    """Empty if the last step is no result."""
    step = trace["trace"][-1]
    return _text_of(step) if step["role"] == "tool" else ""


def earlier_results(trace: Trace) -> list[str]:
    return [_text_of(step) for step in trace["trace"][:-1] if step["role"] == "tool"]


def user_request(trace: Trace) -> str:
    turns = [flattened(step.get("content")) for step in trace["trace"] if step["role"] == "user"]
    return _normalized("\n".join([trace.get("user_query") or "", *turns]))


def _text_of(step: Step) -> str:
    return _normalized(flattened(step.get("content")))
