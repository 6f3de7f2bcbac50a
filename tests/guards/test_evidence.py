import pytest
from hypothesis import given
from hypothesis import strategies as st

from mishu.guards import AnswerCheck, Source

SOURCES = [
    Source("年假为10天，可结转5天。", "员工手册.md", cited=True),
    Source("Hotels cost at most 1,450.50 yuan a night.", "travel.md", cited=True),
    Source("My desk is on floor 7.", "user, 2026-01-02", cited=False),
]


def checked(*deltas, question="?", whole=True):
    check = AnswerCheck(question, SOURCES)
    shown = "".join(map(check.feed, deltas)) + check.finish(whole)
    assert shown == check.answer
    return shown.strip()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("年假为10天[1]。", "年假为10天[1]。"),
        ("年假为十天。【1】另有规定。", "年假为十天[1]。另有规定。"),
        ("At most 1450.5 yuan. [2] Leave is ten days [1, 9].", "At most 1450.5 yuan [1]. Leave is ten days [2]."),
        ("年假为10天[1]。奖金很高[9]。", "年假为10天[1]。"),
        ("年假为10天[1]。病假为30天[1]。", "年假为10天[1]。"),
        ("年假为二十天[1]。", ""),
        ("年假可结转5天。", "年假可结转5天[1]。"),
        ("Hotels cost at most 10 yuan [2].", ""),
        ("年假为10天[2]。", "年假为10天[1][2]。"),
        ("可结转一天[1]。", ""),
        ("可结转半年[1]。", ""),
        ("上限是八十万[1]。", ""),
        ("Leave is one day [1]. Hotels cost a hundred yuan [2].", ""),
        ("You sit on floor 7 [3].", "You sit on floor 7."),
        ("The chief executive likes golf.", ""),
        ("Yes.\n\n1. 可结转5天[1]", "Yes.\n\n1. 可结转5天[1]"),
        ("NO_ANSWER", ""),
    ],
)
def test_only_what_the_sources_bear_out_is_shown(written, shown):
    assert checked(written) == shown
    assert checked(*written) == shown


def test_the_askers_figure_is_not_confirmed_on_its_own():
    assert checked("Yes, it is 99 days [1].", question="Is leave 99 days?") == ""
    assert checked("It is 10 days, not 99 [1].", question="Is leave 99 days?") == "It is 10 days, not 99 [1]."


def test_a_sentence_that_was_cut_off_is_dropped():
    assert checked("年假为10天[1]。酒店上限为5", whole=False) == "年假为10天[1]。"


@given(st.lists(st.sampled_from(["年假", "10天", "77", "。", ". ", "[1]", "[9]", "[", "9", "]", "\n"]), max_size=20))
def test_no_reply_shows_an_invented_figure_or_source(deltas):
    shown = checked(*deltas)
    assert "77" not in shown and "[9]" not in shown
