import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from core_utils.scoring.rates import mean_rate, t95
from tests.support.runs import clustered_normals


@pytest.mark.parametrize(("hits", "total"), [(0, 90), (1, 90), (45, 90), (90, 90), (1, 1), (2, 3)])
def test_independent_records_get_scipys_wilson_interval(hits, total):
    estimate = mean_rate([[(number, number < hits) for number in range(total)]])
    assert estimate[1:3] == pytest.approx(stats.binomtest(hits, total).proportion_ci(method="wilson"))


@pytest.mark.parametrize("freedom", [2, 3, 7.5, 30, 1000])
def test_the_t_quantile_is_scipys(freedom):
    assert t95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


@pytest.mark.parametrize("hits", [0, 4, 10])
def test_copies_of_a_conversation_add_no_certainty(hits):
    once = [(number, number < hits) for number in range(10)]
    assert mean_rate([once * 9])[:3] == pytest.approx(mean_rate([once])[:3])


def test_nothing_measured_is_no_estimate():
    assert mean_rate([[], []]) is None


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.booleans() | st.floats(0, 1)), min_size=1), min_size=1)
)
def test_an_interval_holds_its_rate_and_is_never_a_point(groups):
    value, low, high, *_ = mean_rate(groups)
    assert 0 <= low <= value <= high <= 1
    assert low < high


@pytest.mark.parametrize(
    ("count", "link", "truth"),
    [(15, 0.3, 0.5), (15, 0.7, 0.85), (15, 0.95, 0.97), (30, 0, 0.5), (30, 0.7, 0.15), (61, 0.3, 0.85)],
)
def test_intervals_cover_the_truth_for_90_clustered_records(count, link, truth):
    chance, covered, cut = np.random.default_rng(0), 0, stats.norm.ppf(truth)
    for _ in range(1000):
        conversations = chance.integers(count, size=90)
        right = clustered_normals(chance, conversations, link) < cut
        estimate = mean_rate([list(zip(conversations.tolist(), right.tolist(), strict=True))])
        covered += estimate.low <= truth <= estimate.high
    assert 920 <= covered <= 980
