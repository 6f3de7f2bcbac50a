import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mishu.documents.tables import table


def lines(*rows):
    return table([row.split("|") for row in rows]).text.splitlines()


def test_values_go_with_their_column_names():
    assert lines("城市|住宿上限", "杭州|450") == ["城市: 杭州; 住宿上限: 450"]


def test_a_title_above_the_header_is_not_a_header():
    assert lines("标准||", "职级|城市|上限", "P7|成都|520") == ["标准", "职级: P7; 城市: 成都; 上限: 520"]


def test_a_merged_header_names_the_columns_under_it():
    assert lines("城市|2026年|2026年", "城市|预算|实际", "南京|8|9") == ["城市: 南京; 2026年/预算: 8; 2026年/实际: 9"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["岗位|司机", "补贴|300"], ["岗位: 司机", "补贴: 300"]),
        (["Meals|35", "Hotel|450"], ["Meals: 35", "Hotel: 450"]),
        (["姓名|张三|性别|男", "部门|财务|年龄|30"], ["姓名: 张三; 性别: 男", "部门: 财务; 年龄: 30"]),
    ],
)
def test_labels_down_the_side_go_with_their_values(rows, expected):
    assert lines(*rows) == expected


def test_a_long_text_across_columns_is_said_once():
    note = "Agreed case by case with the finance team"
    assert lines("Grade|Hotel|Meals", "P5|Paid|Paid", f"P9|{note}|{note}") == [
        "Grade: P5; Hotel: Paid; Meals: Paid",
        f"Grade: P9; Hotel, Meals: {note}",
    ]


def test_years_can_head_columns():
    assert lines("City|2025|2026", "Leeds|8|9") == ["City: Leeds; 2025: 8; 2026: 9"]


def test_a_second_header_replaces_the_first():
    assert lines("|本期|上期", "收入|1|2", "|期末|期初", "资产|3|4")[-1] == "资产; 期末: 3; 期初: 4"


def test_a_row_of_words_among_figures_is_not_a_new_header():
    assert lines("职级|上限|餐补", "P9|不限|实报", "P7|520|35")[-1] == "职级: P7; 上限: 520; 餐补: 35"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.data(), st.integers(1, 4))
def test_no_cell_is_lost(data, width):
    cells = st.sampled_from(["", "金额", "甲", "乙", "35", "2026年"])
    rows = data.draw(st.lists(st.lists(cells, min_size=width, max_size=width), max_size=6))
    text = table(rows).text
    assert all(cell in text for row in rows for cell in row)


@pytest.mark.parametrize(
    "rows",
    [
        ["Fees|—|—|90", "Rent|10|20|30"],
        ["Ann|Sales|Leeds|ann@example.com", "Bo|Legal|York|bo@example.com"],
        ["Fees|free|waived|90", "Rent|10|20|30"],
        ["E101|Ann|Sales", "E102|Bo|Legal"],
        ["张三|财务部|杭州|2024/3/1", "李四|法务部|成都|2025/1/6"],
        ["Ann|Sales|Leeds", "Bo|Legal|York", "Cy|Sales|Hull"],
        ["Ann|Sales|2019", "Bo|Legal|2021"],
    ],
)
def test_a_first_row_like_the_others_is_not_a_header(rows):
    assert lines(*rows) == [row.replace("|", "; ") for row in rows]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        (["Team|Q1|Q2", "Sales|P5|P6"], "Team: Sales; Q1: P5; Q2: P6"),
        (["Team|2026-01-01|2026-02-01", "Sales|5|6"], "Team: Sales; 2026-01-01: 5; 2026-02-01: 6"),
        (["Name|Paid|By", "Ann|Due|Bo", "Cy|Paid|Di"], "Name: Cy; Paid; By: Di"),
        (
            ["Grade|Hotel|Seat|Meals", "P5|450|Coach|35", "P9|Any|First|90"],
            "Grade: P9; Hotel: Any; Seat: First; Meals: 90",
        ),
    ],
)
def test_a_header_that_resembles_values_is_still_one(rows, last):
    assert lines(*rows)[-1] == last


def test_spacer_columns_change_nothing():
    assert lines("City||Cap||Meals", "Leeds||90||35") == ["City: Leeds; Cap: 90; Meals: 35"]
    assert lines("Name|Ann||Age|30", "Role|Clerk||Phone|5") == ["Name: Ann; Age: 30", "Role: Clerk; Phone: 5"]


def test_labels_are_known_by_the_mixed_values_beside_them():
    assert lines("Traveller|Ann|Leaves|2026-03-01", "Goes to|York|Advance|900") == [
        "Traveller: Ann; Leaves: 2026-03-01",
        "Goes to: York; Advance: 900",
    ]


def test_a_code_beside_a_label_is_its_value():
    assert lines("Invoice no|INV-7", "Issued|2026-01-05") == ["Invoice no: INV-7", "Issued: 2026-01-05"]


def test_blocks_side_by_side_keep_their_titles():
    assert lines("Buyer|Buyer|Seller|Seller", "Name|Ann|Name|Bo", "Phone|1|Phone|2") == [
        "Buyer/Name: Ann",
        "Buyer/Phone: 1",
        "Seller/Name: Bo",
        "Seller/Phone: 2",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        ["Hotel|USD 200|per night", "Meals|USD 50|per day"],
        ["Annual leave|25 working days|paid", "Sick leave|10 working days|unpaid"],
        ["周一|9:00-18:00|张三", "周二|9:00-17:00|李四"],
        ["1月1日|元旦|放假", "5月1日|劳动节|值班"],
        ["1 Jan 2026|New Year|Closed", "25 Dec 2026|Christmas|Half day"],
    ],
)
def test_a_first_row_of_quantities_or_dates_like_those_below_is_not_a_header(rows):
    assert lines(*rows) == [row.replace("|", "; ") for row in rows]


def test_a_form_whose_values_span_several_columns_is_read_as_labels_and_values():
    rows = ["姓名|张三|部门|财务部", "请假类型|事假|事假|事假", "金额|3500|3500|3500", "起止|3月1日|至|3月3日"]
    assert lines(*rows) == ["姓名: 张三; 部门: 财务部", "请假类型: 事假", "金额: 3500", "起止: 3月1日; 至: 3月3日"]


def test_a_header_whose_every_other_name_is_unusual_stays_one():
    assert lines("项目|本期|金额|上期", "管理费用|5|6|7") == ["项目: 管理费用; 本期: 5; 金额: 6; 上期: 7"]
