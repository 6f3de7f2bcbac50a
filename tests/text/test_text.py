from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mishu.text import asks, decode, estimate_tokens, language_of, pieces, sentences, stated_numbers


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("年假可以结转吗？", "zh"),
        ("VPN连不上", "zh"),
        ("Who is 刘道骐?", "en"),
        ("Translate this: 今天的会议改到下午三点，请大家准时参加。", "en"),
        ("翻译成中文：The meeting has moved to three in the afternoon.", "zh"),
    ],
)
def test_the_language_is_the_writers_own(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize("text", ["年假有几天", "how do I reset it", "我想知道报销标准", "能不能结转"])
def test_questions_need_no_mark(text):
    assert asks(text)


@pytest.mark.parametrize("text", ["我什么都不吃", "I moved to Suzhou.", "我几乎不喝酒"])
def test_statements_are_not_questions(text):
    assert not asks(text)


def test_abbreviations_and_decimals_end_no_sentence():
    assert sentences("Dr. Li paid 3.5 yuan. 好的。“真的？”Yes") == [
        "Dr. Li paid 3.5 yuan.",
        "好的。",
        "“真的？”",
        "Yes",
    ]


@given(st.text("ab ,年假。.\n", max_size=300), st.integers(2, 30))
def test_pieces_fit_and_lose_nothing(text, size):
    parts = [text[start:end] for start, end in pieces(text, size)]
    assert all(estimate_tokens(part) <= size for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("answer", "source"),
    [("五千元", "5,000 yuan"), ("30,000", "3万元"), ("twelve days", "十二天"), ("１５天", "15 days")],
)
def test_a_number_is_the_same_in_any_spelling(answer, source):
    assert set() < stated_numbers(answer) == stated_numbers(source)


def test_idioms_state_no_number():
    assert stated_numbers("这一点十分重要，one of 3") == {Decimal(3)}


def test_a_stray_nul_does_not_make_utf_8_another_encoding():
    assert decode("a\0,Zürich,1".encode()) == "a\0,Zürich,1"
