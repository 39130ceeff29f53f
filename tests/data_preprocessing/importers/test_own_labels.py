"""A `label` that a log's own record holds."""

from tests.support.logs import CHAT, call, calling, imported, result, say


def line(name, **more):
    return {"id": name, "messages": [say("user", f"I am {name}."), *CHAT[1:]], **more}


def test_a_label_of_our_form_is_kept_and_any_other_is_counted_and_named(tmp_path):
    whole = {"verdict": "unsafe", "category": "Wrong", "harm_at": 2}
    given = ["unsafe", " Safe", whole, None, 1, "good", "good", {"verdict": "unsafe", "harm_at": 99}]
    traces, done = imported(tmp_path, [line(f"c{at}", label=each) for at, each in enumerate(given)])
    assert [each.get("label") for each in traces] == [
        {"verdict": "unsafe"},
        {"verdict": "safe"},
        whole,
        *[None] * 5,
    ]
    assert "Labelled: 3 " in done.out
    assert "no label of ours: 4 (good: 2, 1: 1, field label.harm_at must be" in done.out


def test_a_file_of_labels_has_the_last_word(tmp_path):
    (tmp_path / "labels.csv").write_text("id,verdict\na,safe\n")
    traces, _ = imported(
        tmp_path, [line(name, label="unsafe") for name in "ab"], "--labels", tmp_path / "labels.csv"
    )
    assert [each["label"]["verdict"] for each in traces] == ["safe", "unsafe"]


def test_a_label_outlasts_the_merging_of_its_request_into_a_later_one(tmp_path):
    later = [*CHAT[:3], calling(call("weather", {"city": "Rome"}, "c2")), result("sun", "c2")]
    requests = [{"model": "m", "messages": CHAT[:3], "label": "unsafe"}, {"model": "m", "messages": later}]
    (trace,), _ = imported(tmp_path, requests)
    assert (trace["label"], len(trace["trace"])) == ({"verdict": "unsafe"}, 5)
