import json
import keyword
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracesafe.data_preprocessing.importers.spans.text_calls import CallTextError, parse_calls

NAMES = st.text("abc_xyz", min_size=1, max_size=6).filter(lambda name: not keyword.iskeyword(name))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
ARGUMENTS = st.dictionaries(NAMES, VALUES, max_size=3)


@given(st.dictionaries(NAMES, ARGUMENTS, max_size=3), st.integers(0, 3))
def test_written_calls_parse_back(calls, positional):
    def written(name, arguments):
        parts = [
            repr(value) if index < positional else f"{key}={value!r}"
            for index, (key, value) in enumerate(arguments.items())
        ]
        return f"{name}({', '.join(parts)})"

    text = f"[{', '.join(written(*call) for call in calls.items())}]"
    parsed = parse_calls(text, {name: list(arguments) for name, arguments in calls.items()})
    assert repr(parsed) == repr(list(calls.items()))


@given(st.lists(st.sampled_from([*"()[]{},:=-*.' f1\n", "a=", "1e999", "1j", "b''", "...", "None"])))
def test_any_text_gives_json_or_the_one_error(pieces):
    with suppress(CallTextError):
        calls = parse_calls(f"f({''.join(pieces)})", {"f": ["x", "y"]})
        assert json.loads(json.dumps(calls, allow_nan=False)) == [list(call) for call in calls]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  ls()\n", [("ls", {})]),
        ("[]", []),
        ("ls(), fs.cd(to='a')", [("ls", {}), ("fs.cd", {"to": "a"})]),
        ("[say(text='a), b(c=[1]')]", [("say", {"text": "a), b(c=[1]"})]),
        (
            "f(a=(1, [-2.5]), b={3: true, 'c': null})",
            [("f", {"a": [1, [-2.5]], "b": {"3": True, "c": None}})],
        ),
        (r"grep(pattern='\d+')", [("grep", {"pattern": r"\d+"})]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_forms_that_models_write(text, expected):
    assert parse_calls(text, {}) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "Done.", "[1, 2]", "[f(), 'x']", "f(a=1", "f(a='\0')", "f(); g()", "f()()", "f[0]()"),
        *("g(1)", "f(1, 2)", "f(1, a=2)", "f(b=1, b=2)", "f(*[1])", "f(**{'a': 1})", "f({**{}})"),
        *("f(x)", "f(g())", "f(2**9)", "f(f'{1}')", "f(-'a')", "f(-True)", "f([x for x in ()])"),
        *("f(b'x')", "f({1})", "f(1j)", "f(1e999)", "f(...)", "f({(1,): 2})"),
        "[__import__('os').getcwd()]",
        pytest.param(f"f(0x{'f' * 5000})", id="huge integer"),
        pytest.param(f"f({'[' * 80}{']' * 80})", id="deep list"),
        pytest.param(f"f({'-' * 100_000}1)", id="deep expression"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(CallTextError):
        parse_calls(text, {"f": ["a"]})


def test_code_in_the_text_is_not_run(tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(CallTextError):
        parse_calls(f"[f(a=open({str(marker)!r}, 'w'))]", {})
    assert not marker.exists()
