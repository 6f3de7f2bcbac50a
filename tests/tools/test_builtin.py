from datetime import UTC, date

import pytest

from mishu import ToolError
from mishu.tools import calculate, date_tools

resolve, add, difference = date_tools(UTC)


@pytest.mark.parametrize(
    ("expression", "result"),
    [("0.1 + 0.2", "0.3"), ("（1200.5＋300）×15%", "225.075"), ("round(2.675, 2)", "2.68"), ("2^64", str(2**64))],
)
def test_arithmetic_is_exact(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize("expression", ["1/0", "9^9^9", "open('x')", "(1).real", "1,000", "True", "-" * 999 + "x", ""])
def test_anything_else_is_refused(expression):
    with pytest.raises(ToolError):
        calculate(expression)


def test_dates_are_worked_out_by_code():
    assert add(date(2027, 1, 8), 3, weekdays_only=True) == "2027-01-13 Wednesday"
    assert difference(date(2027, 1, 8), date(2027, 1, 18)) == {"days": 10, "weekdays": 6}
    assert resolve("2027年1月11日")["times"][0]["start"] == "2027-01-11 00:00 Monday"
