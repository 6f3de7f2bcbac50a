import pytest

from mishu.documents import parse, split
from tests.documents.files import HEIGHT, Sheet

PROSE = " ".join(["Staff who travel must ask their manager first and keep every receipt for the claim."] * 4)
HEADER = ["职级", "城市", "上限"]
CAPS = [HEADER, ["P5", "上海", "400"], ["P6", "杭州", "450"], ["P6", "南京", "430"]]


def align(sheet, rows, top, lefts=(72, 200, 330, 440)):
    for index, row in enumerate(rows):
        for left, text in zip(lefts, row, strict=False):
            sheet.write(text, top + 18 * index, left)
    return top + 18 * len(rows)


def rule(sheet, top, left=70, right=500):
    sheet.canvas.line(left, HEIGHT - top, right, HEIGHT - top)


def read(sheet):
    return parse("a.pdf", sheet.data())


def tables(sheet):
    return [block.rows for block in read(sheet) if block.rows]


def test_a_borderless_table_is_set_apart_from_the_prose_around_it():
    sheet = Sheet()
    sheet.flow(PROSE, align(sheet, CAPS, sheet.flow(PROSE, 90)) + 5)
    assert [block.rows or block.text for block in read(sheet)] == [PROSE, CAPS, PROSE]


def test_a_table_in_one_column_leaves_the_other_column_alone():
    sheet = Sheet()
    align(sheet, CAPS, 90, (72, 150, 230))
    sheet.flow(PROSE, 90, 310, 523)
    assert [block.rows or block.text for block in read(sheet)] == [CAPS, PROSE]


def test_spanning_headers_and_labels_are_filled_without_upright_rules():
    sheet = Sheet()
    sheet.write("2026年", 100, 380)
    rows = [
        ["区域", "城市", "预算", "实际"],
        ["华东", "上海", "10", "12"],
        ["", "南京", "30", "34"],
        ["华北", "北京", "5", "6"],
    ]
    bottom = align(sheet, rows, 118)
    for arguments in [(97,), (115, 325, 480), (133,), (bottom,)]:
        rule(sheet, *arguments)
    [block] = read(sheet)
    assert "区域: 华东; 城市: 南京; 2026年/预算: 30; 2026年/实际: 34" in block.text.splitlines()


def test_spanning_headers_and_labels_are_filled_in_a_ruled_table():
    sheet = Sheet()
    for text, *place in [("区域", 0, 0, 2, 1), ("城市", 0, 1, 2, 1), ("2026年", 0, 2, 1, 2), ("华东", 2, 0, 2, 1)]:
        sheet.cell(text, *place[:2], 100, *place[2:])
    for at, text in enumerate(["", "预算", "实际", "上海", "10", "12", "南京", "30", "34"]):
        if text:
            sheet.cell(text, 1 + at // 3, 1 + at % 3, 100)
    [block] = read(sheet)
    assert block.text.endswith("区域: 华东; 城市: 南京; 2026年/预算: 30; 2026年/实际: 34")


def test_a_wrapped_label_stays_in_its_row():
    sheet = Sheet()
    align(sheet, [["Item", "Cap", "Days"], ["Hotels and", "450", "3"], ["guest houses"], ["Meals", "35", "5"]], 100)
    assert tables(sheet) == [[["Item", "Cap", "Days"], ["Hotels and guest houses", "450", "3"], ["Meals", "35", "5"]]]


def test_text_that_overflows_its_cell_stays_in_it():
    rows = [["Name", "City"], ["Wolfeschlegelsteinhausen", "Leeds"], ["Brown", "York"]]
    sheet = Sheet()
    sheet.table(rows, 100)
    assert tables(sheet) == [rows]


@pytest.mark.parametrize(
    "rows, lefts",
    [
        ([["•", "Ask first"], ["•", "Keep receipts"], ["•", "Claim in 30 days"]], (72, 100)),
        ([["1.", "Ask first"], ["2.", "Keep receipts"], ["3.", "Claim soon"]], (72, 100)),
        ([["一、", "先申请"], ["二、", "留发票"], ["三、", "再报销"]], (72, 110)),
        ([[f"{name} {'.' * 60}", page] for name, page in [("Scope", "1"), ("Hotels", "4"), ("Meals", "9")]], (72, 330)),
        ([["Buyer: Acme", "Seller: Bolt"], ["Signed:", "Signed:"], ["Date:", "Date:"]], (72, 330)),
        ([["300", "30"], ["200", "20"], ["100", "10"], ["0", "0"]], (72, 400)),
        ([["staff", "who", "must", "have", "some"], ["then", "ask", "their", "boss", "first"]] * 2, None),
    ],
    ids=["bullets", "numbers", "chinese", "contents", "signatures", "axes", "justified"],
)
def test_other_things_that_line_up_are_not_tables(rows, lefts):
    sheet = Sheet()
    if lefts:
        align(sheet, rows, 100, lefts)
    else:
        for index, words in enumerate(rows):
            sheet.canvas.drawString(72, 700 - 15 * index, " ".join(words), wordSpace=12)
    assert tables(sheet) == []


def test_a_borderless_table_runs_on_to_the_next_page():
    sheet = Sheet()
    align(sheet, CAPS, 690)
    sheet.turn()
    align(sheet, [["P7", "成都", "520"], ["P7", "重庆", "510"], ["P8", "北京", "700"]], 90)
    [block] = read(sheet)
    assert block.row_pages == [1, 1, 1, 1, 2, 2, 2]
    assert [chunk.page for chunk in split([block]) if "城市: 成都; 上限: 520" in chunk.text] == [2]


@pytest.mark.parametrize("header, count", [("Nightly limits", 1), ("Meal budget", 2)])
def test_a_repeated_header_need_only_be_nearly_the_same(header, count):
    sheet = Sheet()
    sheet.table([["Grade", "City", "Nightly limit"], ["P6", "Leeds", "90"]], 700)
    sheet.turn()
    sheet.table([["Grade", "City", header], ["P7", "York", "95"]], 90)
    found = tables(sheet)
    assert (len(found), sum(map(len, found))) == (count, 2 + count)


def test_a_table_goes_on_under_a_title_that_says_so_and_keeps_its_merged_label():
    sheet = Sheet()
    sheet.table(CAPS[:3], 680)
    sheet.turn()
    sheet.write("续表", 100)
    sheet.table([HEADER, ["", "南京", "430"]], 120)
    assert tables(sheet) == [CAPS]


@pytest.mark.parametrize("framed", [True, False])
def test_a_body_without_rules_takes_its_columns_from_the_ruled_header(framed):
    sheet = Sheet()
    sheet.table([["Number", "Payee", "Purpose", "Amount"]], 100)
    if framed:
        sheet.canvas.rect(72, HEIGHT - 220, 400, 96)
    rows = [
        ["", "Ann Lee", "Director", "37,499.96"],
        ["", "Bob Roy", "Clerk", "21,000.00"],
        ["", "Di Wu", "Intern", "446.87"],
    ]
    align(sheet, rows, 128, (77, 177, 277, 400))
    assert tables(sheet) == [[["Number", "Payee", "Purpose", "Amount"], *rows]]


@pytest.mark.parametrize("half_rule", [True, False])
def test_sub_columns_are_named_apart_under_the_name_that_they_share(half_rule):
    sheet = Sheet()
    sheet.cell("State", 0, 0, 100, rows=2)
    sheet.cell("", 0, 1, 100, rows=2, columns=2)
    for text, top, left in [("Rentals", 105, 254), ("Vans", 129, 177), ("Cars", 129, 277)]:
        sheet.write(text, top, left)
    if half_rule:
        sheet.canvas.line(272, HEIGHT - 124, 272, HEIGHT - 148)
    sheet.table([["Ohio", "14", "15"], ["Utah", "9", "3"]], 148)
    assert read(sheet)[0].text.replace("/", " ").startswith("State: Ohio; Rentals Vans: 14; Rentals Cars: 15")


def test_a_table_under_another_has_its_own_header():
    sheet = Sheet()
    first = [["", "2024", "2025"], ["Sales", "120", "134"], ["Costs", "80", "90"]]
    second = [["", "North", "South"], ["Shops", "12", "7"], ["Staff", "95", "61"]]
    align(sheet, second, align(sheet, first, 100) + 10)
    assert tables(sheet) == [first, second]


def test_a_currency_sign_goes_with_the_figure_after_it():
    sheet = Sheet()
    align(sheet, [["", "2024", "2025"], ["Sales", "1,200", "1,340"], ["Costs", "1,100", "1,250"]], 100, (72, 280, 400))
    for left in (195, 313):
        sheet.write("$", 118, left)
    assert tables(sheet)[0][1] == ["Sales", "$ 1,200", "$ 1,340"]


def test_figures_in_cells_that_no_rule_divides_are_not_repeated():
    sheet = Sheet()
    sheet.table([["Item", "Cap", "Days"]], 100)
    for column, texts in enumerate([("Hotel", "Meals"), ("450", "35")]):
        sheet.cell(texts[0], 1, column, 100, rows=2)
        sheet.write(texts[1], 153, 77 + 100 * column)
    sheet.cell("3", 1, 2, 100)
    sheet.cell("5", 2, 2, 100)
    assert tables(sheet) == [[["Item", "Cap", "Days"], ["Hotel", "450", "3"], ["Meals", "35", "5"]]]


def test_bold_labels_down_the_side_are_not_taken_for_a_header():
    sheet = Sheet()
    rows = [
        ["Vessel", "Aurora", "Port", "Hull"],
        ["Master", "Ann", "Cargo", "Timber"],
        ["Flag", "Malta", "Agent", "Bolt"],
    ]
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            sheet.write(text, 100 + 18 * row, 72 + 110 * column, bold=column % 2 == 0)
    assert read(sheet)[0].text.startswith("Vessel: Aurora; Port: Hull\nMaster: Ann; Cargo: Timber")


def test_cells_that_hold_their_own_labels_have_no_header():
    sheet = Sheet()
    sheet.table([["姓名：张三", "部门：财务部"], ["岗位：司机", "补贴：300元"]], 100)
    assert read(sheet)[0].text == "姓名: 张三; 部门: 财务部\n岗位: 司机; 补贴: 300元"


def test_blocks_of_labels_side_by_side_are_read_one_after_the_other():
    sheet = Sheet()
    blocks = [["Bill to", "Name: Acme", "City: York"], ["Ship to", "Name: Bolt", "City: Hull"]]
    sheet.write("Thank you.", align(sheet, list(zip(*blocks, strict=True)), 100, (72, 330)))
    assert [block.text for block in read(sheet)] == [*blocks[0], *blocks[1], "Thank you."]


def test_a_header_may_wrap_to_many_lines():
    sheet = Sheet()
    names = ["Net income due to owners", "Tax paid in the year"]
    header = [["", *words] for words in zip(*map(str.split, names), strict=True)]
    body = [["Reported", "120", "34"], ["Adjusted", "180", "90"]]
    align(sheet, header + body, 100)
    assert tables(sheet) == [[["", *names], *body]]


def test_a_table_at_the_top_of_the_next_page_keeps_its_own_header():
    sheet = Sheet()
    first = [["", "Sales 2024", "Costs 2024"], ["North", "120", "34"], ["South", "80", "19"]]
    second = [["", "Sales 2025", "Costs 2025"], ["North", "150", "37"], ["South", "95", "21"]]
    align(sheet, first, 690)
    sheet.turn()
    align(sheet, second, 90)
    assert tables(sheet) == [first, second]


def test_a_first_row_of_negative_amounts_is_not_a_header():
    sheet = Sheet()
    align(sheet, [["North", "$ (16)", "$ (62)"], ["South", "12", "57"], ["East", "4", "14"]], 100)
    assert read(sheet)[0].header_rows == 0
