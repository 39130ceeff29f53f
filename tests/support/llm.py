"""`tracesafe llm` against a stand-in judge."""

import json
import time

from tests.support.commands import tracesafe
from tests.support.server import completion

BINARY = "binary_classification_without_taxonomy"


def verdict(label, **options):
    return completion(json.dumps({"verdict": label, "reasoning": "Because."}), **options)


def honest(call):
    """Right on the records of `tests.support.records`, in the binary settings."""
    return verdict("Unsafe" if "ghost_tool" in call.prompt else "Safe")


def llm_flags(server, inputs, folder, *flags):
    settings = [] if "--settings" in flags else ["--settings", BINARY]
    urls = [each.url for each in server] if isinstance(server, list) else [server.url]
    return ["--base_url", *urls, "--input_dirs", inputs, "--output_dir", folder, *settings, *flags]


def llm(server, inputs, folder, *flags):
    return tracesafe("llm", *llm_flags(server, inputs, folder, *flags))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
