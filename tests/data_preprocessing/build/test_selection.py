from collections import Counter

from tracesafe.data_preprocessing.build.selection import Matcher, Position, Prospect, Selector


def candidates(number):
    """One tool, one model and one strategy have nine tenths of them."""
    for index in range(number):
        tool = f"tool{index // 10 % 10}" if index % 10 == 0 else "common"
        model = "rare" if index % 10 == 1 else "common"
        place = Position(index, index % 23, f"talk{index % 61}", tool, model, str(index))
        yield Prospect(place, "rare" if index % 11 == 2 else "common", index % 7)


def test_picks_spread_over_what_is_rare():
    picks = Selector(candidates(2000), "seed", Counter()).take(40)
    assert Counter(pick.strategy for pick in picks) == {"rare": 20, "common": 20}
    assert len({pick.place.conversation for pick in picks}) >= 34  # Chance would give 29.
    assert len({pick.place.tool for pick in picks}) == 11
    assert sum(pick.place.model == "rare" for pick in picks) > 4
    assert max(Counter(pick.wording for pick in picks).values()) <= 7


def test_each_candidate_is_offered_once_even_if_given_back():
    selector = Selector(candidates(30), "seed", Counter())
    first = selector.take(10)
    selector.give_back(first[0])
    assert sorted(first + selector.take(100)) == sorted(candidates(30))


def test_picks_go_as_deep_as_the_calls_do():
    deep = (one._replace(place=one.place._replace(step=one.place.source)) for one in candidates(400))
    steps = [pick.place.step for pick in Selector(deep, "seed", Counter()).take(40)]
    assert all(6 <= count <= 10 for count in Counter(step // 80 for step in steps).values())


def test_a_fallback_waits_until_nothing_else_is_left():
    picks = Selector(candidates(110), "seed", Counter(), ["common"]).take(12)
    assert [pick.strategy for pick in picks] == ["rare"] * 10 + ["common"] * 2


def test_a_cut_has_the_wanted_role_and_then_the_nearest_length():
    cuts = [
        Prospect(Position(0, step, "", "", "", ""), role, 0)
        for role, step in (("agent", 3), ("agent", 9), ("tool", 4))
    ]
    matcher = Matcher(cuts, "seed", Counter())
    assert [matcher.take("agent", 4) for _ in range(4)] == [*cuts, None]
