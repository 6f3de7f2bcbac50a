from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from mishu.capabilities.forms import FormDefinition, read_values
from mishu.capabilities.forms.fields import days_later
from mishu.declarations import read_yaml
from mishu.workspace.folder import _SAMPLE

NOW = datetime(2027, 1, 5, 10, tzinfo=ZoneInfo("Asia/Shanghai"))
LEAVE, EXPENSE = (FormDefinition(**read_yaml(_SAMPLE / "processes" / f"{name}.yaml")) for name in ("leave", "expense"))
MONDAY = "2027-01-11 09:00"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("我下周一请三天假，去西安", {"start_time": MONDAY, "days": 3, "location": "西安"}),
        ("下周一上午九点起请三天半病假", {"start_time": MONDAY, "days": 3.5, "leave_type": "病假"}),
        ("下周一到周三回成都探亲", {"start_time": MONDAY, "days": 3, "location": "成都"}),
        ("明天请半天假", {"start_time": "2027-01-06 09:00", "days": 0.5}),
        ("三天后请一天假", {"start_time": "2027-01-08 09:00", "days": 1}),
        (
            "two and a half days off from the day after tomorrow, in New York",
            {"start_time": "2027-01-07 09:00", "days": 2.5, "location": "New York"},
        ),
        (
            "half a day of sick leave on Friday at 2pm",
            {"start_time": "2027-01-08 14:00", "days": 0.5, "leave_type": "病假"},
        ),
        ("不去西安了，改去北京", {"location": "北京"}),
        ("不是病假，是事假", {"leave_type": "事假"}),
        ("地点改成乌鲁木齐", {"location": "乌鲁木齐"}),
        ("下周想休息", {}),
        ("请2天假，我还剩5天", {"days": 2}),
        ("I need 3 days off in January", {"days": 3}),
        ("Don't change it to 5 days", {}),
    ],
)
def test_values_are_drawn_from_either_language(text, values):
    assert read_values(LEAVE, text, NOW, {}).values == values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("改成十点", {"start_time": "2027-01-11 10:00"}),
        ("改到1月20日", {"start_time": "2027-01-20 14:00"}),
        ("到1月14日", {"days": 4}),
        ("再加一天", {"days": 4}),
        ("推迟一天", {"start_time": "2027-01-12 14:00"}),
        ("从1月11日改到1月12日", {"start_time": "2027-01-12 14:00"}),
    ],
)
def test_an_edit_keeps_the_part_that_it_does_not_name(text, values):
    assert read_values(LEAVE, text, NOW, {"start_time": "2027-01-11 14:00", "days": 3}).values == values


def test_money_and_past_dates():
    expected = {"category": "住宿", "amount": 2500, "spent_on": "2027-01-01", "reason": "拜访客户"}
    assert read_values(EXPENSE, "报销周五的酒店两千五，因为拜访客户", NOW, {}).values == expected
    assert read_values(EXPENSE, "Taxi yesterday, ¥1,200.50", NOW, {}).values["amount"] == 1200.5


def test_an_amount_is_taken_only_where_there_is_no_doubt():
    for amount, texts in {
        86.5: ["86块5"],
        450: [
            "hotel, 450 for 12 nights",
            "住了3晚，酒店450元",
            "invoice 88231, 450 yuan",
            "不是400元，是450元",
            "450 yuan in 2025",
        ],
        2000: ["报销2000"],
        2025: ["2025 yuan"],
        None: [
            *(
                "3 nights at 450 each",
                "3 nights at 450",
                "450 yuan a night",
                "¥450/night",
                "2 x 450",
                "amount: 450 per day",
            ),
            *(
                "每晚400元",
                "住了三晚，450元一晚",
                "人均80",
                "打车35元和午餐60元",
                "taxi 35 yuan and lunch 60",
                "300到400元",
            ),
            *("about 300 yuan", "300元左右", "三百多", "sales for 2025", "2025的销售额", "20 laptops"),
        ],
    }.items():
        for text in texts:
            assert read_values(EXPENSE, text, NOW, {}).values.get("amount") == amount, text
    assert read_values(EXPENSE, "450 each", NOW, {}, ["amount", "reason"]).values == {}


def test_working_days_skip_weekends_and_a_countrys_holidays():
    start = datetime.fromisoformat("2025-09-30 09:00")
    ends = [days_later(start, 3, *how).date().isoformat() for how in ((False, None), (True, None), (True, "CN"))]
    assert ends == ["2025-10-03", "2025-10-03", "2025-10-11"]
    assert str(days_later(datetime.fromisoformat("2027-01-08 09:00"), 1.5, True, None)) == "2027-01-11 13:00:00"


def test_a_computed_field_must_name_real_ones():
    with pytest.raises(ValidationError, match="dayz"):
        FormDefinition(title="a", fields={"total": {"type": "number", "compute": "dayz * 2"}}, submit={"tool": "t"})
