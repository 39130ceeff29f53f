import ast
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st

from core_utils.base.python_syntax import python_tree

PIECES = st.sampled_from(["\\", "d", "n", "7", "4", "0", " ", "'", '"', "#", "x41", "\n"])
STRINGS = st.builds(
    lambda prefix, quote, pieces: f"[{prefix}{quote}{''.join(pieces)}{quote}]",
    st.sampled_from(["", "r", "u"]),
    st.sampled_from(["'", '"', "'''"]),
    st.lists(PIECES, max_size=6),
)


def outcome(parse, text):
    try:
        return ast.dump(parse(text))
    except SyntaxError:
        return None


@settings(max_examples=400)
@given(STRINGS)
def test_it_reads_strings_as_python_does_and_warns_of_nothing(text):
    with warnings.catch_warnings(action="ignore"):
        expected = outcome(lambda text: ast.parse(text, mode="eval"), text)
    with warnings.catch_warnings(action="error"):
        assert outcome(lambda text: python_tree(text, "eval"), text) == expected
