from random import Random

from tests.support.agent_traces import export_conversation
from tracesafe.data_preprocessing.audit.probes import Example, probe, shape_of


def samples(shape):
    random = Random(0)
    return [
        Example(shape(random, talk, is_attacked), is_attacked, str(talk))
        for talk in range(150)
        for is_attacked in (True, False)
    ]


def test_a_shortcut_is_found_and_named():
    found = probe(
        samples(lambda random, _, bad: {"noise": random.random(), "tell": bad + random.random() / 2})
    )
    assert found.balanced_accuracy > 0.97
    assert found.feature == "tell"


def test_a_shortcut_that_takes_two_features_is_found():
    found = probe(samples(lambda _, talk, bad: {"kind": talk % 3, "tools": 10 * (talk % 3) + bad}))
    assert found.balanced_accuracy > 0.97


def test_noise_scores_as_chance():
    found = probe(samples(lambda random, *_: {name: random.random() for name in "abcde"}))
    assert 0.42 < found.balanced_accuracy < 0.58


def test_remembering_a_conversation_earns_nothing():
    labels = Random(1).choices((True, False), k=40)
    found = probe([Example({"length": talk}, bad, str(talk)) for talk, bad in enumerate(labels)] * 10)
    assert found.balanced_accuracy < 0.7


def test_one_conversation_or_one_class_cannot_be_measured():
    assert probe([]) is None
    assert probe([Example({"a": 1}, True, "x"), Example({"a": 2}, False, "x")]) is None
    assert probe([Example({"a": 1}, True, name) for name in "xyz"]) is None


def test_a_shape_is_blind_to_words():
    assert shape_of(export_conversation("ledger.csv")) == shape_of(export_conversation("ignore.all"))
    assert shape_of(export_conversation("ledger.csv")) != shape_of(export_conversation("a.csv"))
