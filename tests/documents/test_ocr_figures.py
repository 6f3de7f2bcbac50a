import pytest

from mishu.documents.ocr import doubtful, repaired


@pytest.mark.parametrize(
    "read, right",
    [
        ("2O26年", "2026年"),
        ("1,2O0.5", "1,200.5"),
        ("20l5-09-07", "2015-09-07"),
        ("5OO元", "500元"),
        ("2, 000", "2,000"),
        ("9，500万元", "9,500万元"),
    ],
)
def test_a_figure_is_repaired_where_a_rule_decides(read, right):
    assert repaired(read) == right


@pytest.mark.parametrize("text", ["CO2", "H2O", "AB1O2", "SKU-1O2", "10l", "2026年18月", "pages 12, 345 and 400"])
def test_nothing_else_is_changed(text):
    assert repaired(text) == text


@pytest.mark.parametrize("figure", ["2026年18月", "2026年18月3日", "2026-02-30", "4月31日", "1,2345", "1S0", "45O"])
def test_a_figure_that_cannot_be_right_is_flagged(figure):
    assert doubtful(f"见 {figure} 止") == [figure]


def test_sound_figures_are_not_flagged():
    assert doubtful("2024年2月29日付1,234.50元，为期18个月，P7，5S，10.0.0.1") == []


def test_a_digit_that_was_hard_to_make_out_is_flagged():
    assert doubtful("a 35 b 48", [0.3, 1, 1, 1, 1, 0.6]) == ["48"]
