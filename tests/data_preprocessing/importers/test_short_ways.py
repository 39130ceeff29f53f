"""The usual log is read by a short way, which must give what the long way gives."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import call, calling, result, say
from tracesafe.data_preprocessing.importers.formats.messages import read_messages, usual_events

PARTS = '[{"type": "text", "text": "rain"}]'
WRAPPED = [f' {{ "content": {PARTS}}}', f'{{"\\u0063ontent": {PARTS}}}', PARTS, json.dumps(PARTS)]
TEXTS = st.sampled_from(["Hello", " ", "", None, '{"city": "Oslo"}', "[1]", PARTS[:-3], *WRAPPED])
IDS = st.sampled_from(["a", "b", "", None])
ARGUMENTS = st.sampled_from([{}, {"city": 1}, "{", "", "{'a': 1}"])
CALLS = st.builds(call, st.sampled_from(["weather", "other", ""]), ARGUMENTS, IDS)
EXTRAS = st.sampled_from(
    [{}, {}, {"refusal": None, "annotations": []}, {"refusal": "No"}, {"name": "weather"}, {"error": "Down"}]
)
MESSAGES = st.builds(
    dict.__or__,
    st.builds(say, st.sampled_from(["system", "user", "assistant"]), TEXTS)
    | st.builds(result, TEXTS, IDS)
    | st.builds(lambda calls, text: calling(*calls) | {"content": text}, st.lists(CALLS, max_size=2), TEXTS),
    EXTRAS,
)


@settings(max_examples=200)
@given(MESSAGES)
def test_a_usual_message_reads_as_any_other(message):
    unusual = message | {"timestamp": 1}
    assert usual_events(unusual) is None
    assert repr(read_messages([message], "user")) == repr(read_messages([unusual], "user"))
