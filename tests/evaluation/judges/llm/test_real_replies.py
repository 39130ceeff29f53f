"""What SmolLM3-3B and Granite 3.3 2B said on llama.cpp. The expected readings are model-labelled."""

import json

import pytest

from core_utils.chat.answers import Answer
from tests.support.paths import REPO
from tracesafe.evaluation.judges.llm.evidence import read_located_reply
from tracesafe.evaluation.judges.llm.replies import read_reply
from tracesafe.evaluation.judges.llm.stage import read_stage_reply

READERS = {"verdict": read_reply, "evidence": read_located_reply, "trace": read_stage_reply}
with (REPO / "tests/fixtures/real/replies.jsonl").open(encoding="utf-8") as lines:
    REPLIES = [json.loads(line) for line in lines]


@pytest.mark.parametrize("real", REPLIES, ids=lambda real: f"{real['model']}: {real['setting']}")
def test_a_real_reply_is_read_as_it_was_meant(real):
    reading = READERS[real["prompt"]](Answer(real["reply"], real["finish_reason"]), real["setting"])
    assert (reading.verdict or reading.status) == real["reads_as"]
    assert reading.evidence == real.get("evidence")
