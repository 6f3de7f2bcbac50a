from datetime import date

import openpyxl
import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse, split
from mishu.documents.readers.number_formats import displayed
from tests.documents.workbooks import edited, saved, xls_bytes, xlsx_bytes

CAPS = [["城市", "上限"], ["杭州", 450], ["成都", 400]]
CAP_LINES = "城市: 杭州; 上限: 450\n城市: 成都; 上限: 400"
PEOPLE = [["Name", "Team"], ["Ann", "Sales"], ["Bo", "Legal"], ["Cy", "Audit"]]
PEOPLE_LINES = "Name: Ann; Team: Sales\nName: Bo; Team: Legal\nName: Cy; Team: Audit"
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(params=["xlsx", "xls"])
def read(request):
    write = xlsx_bytes if request.param == "xlsx" else xls_bytes
    return lambda rows, merges=(): parse(f"a.{request.param}", write(rows, merges))


def texts(rows, merges=()):
    return [block.text for block in parse("a.xlsx", xlsx_bytes(rows, merges))]


def test_merged_cells_are_carried_into_every_row_and_column_they_cover(read):
    rows = [["区域", "城市", "2026年"], ["", "", "预算", "实际"], ["华东", "上海", 1, 2], ["", "南京", 3, 4]]
    (table,) = read(rows, ["A1:A2", "B1:B2", "C1:D1", "A3:A4"])
    assert table.rows[0] == ["区域", "城市", "2026年", "2026年"]
    assert table.text.splitlines()[1] == "区域: 华东; 城市: 南京; 2026年/预算: 3; 2026年/实际: 4"


@pytest.mark.parametrize("gap", [[], [[]]])
@pytest.mark.parametrize("merges", [[], ["A1:B1"]])
def test_titles_above_the_header_become_headings(read, gap, merges):
    (chunk,) = split(read([["住宿标准"], ["", "单位：元"], *gap, *CAPS], merges))
    assert (chunk.headings, chunk.text) == (("住宿标准", "单位：元"), CAP_LINES)


def test_labels_down_the_side_go_with_their_values(read):
    assert read([["岗位", "司机"], ["补贴", 300]])[0].text == "岗位: 司机\n补贴: 300"


def test_values_are_read_as_they_are_shown(read):
    cells = [(date(2026, 3, 1), "yyyy-mm-dd"), (0.125, "0.0%"), (1234.5, "#,##0.00"), 0.1 + 0.2, 13800138000, True]
    (table,) = read([list("uvwxyz"), cells])
    assert table.rows[1] == ["2026-03-01", "12.5%", "1,234.50", "0.3", "13800138000", "TRUE"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (46082, 'yyyy"年"m"月"d"日"', "2026年3月1日"),
        (46082.75, "d mmm yy h:mm AM/PM", "1 Mar 26 6:00 PM"),
        (46082, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2026-03-01"),
        (1.5, "[h]:mm", "36:00"),
        (2.675, "0.00", "2.68"),
        (42, "00000", "00042"),
        (13800138000, "000-0000-0000", "138-0013-8000"),
        (-5, '"¥"#,##0.00', "-¥5.00"),
        (-1200, "#,##0_);(#,##0)", "(1,200)"),
        (-1200, '0"元";[Red]0"元"', "-1200元"),
        (0, '_ * #,##0.00_ ;_ * \\-#,##0.00_ ;_ * "-"??_ ;_ @_ ', "-"),
        (1500000, '0.0,,"M"', "1.5M"),
        (123456, '0\\.0,"万"', "12.3万"),
        (5, "[$€-407] 0.##", "€ 5"),
        (1.5, "# ?/?", "1 1/2"),
        (3, 'General" days"', "3 days"),
        (-1, "yyyy-mm-dd", "-1"),
    ],
)
def test_number_formats(value, code, shown):
    assert displayed(value, code) == shown


@pytest.mark.parametrize(("rows", "lines"), [(CAPS, CAP_LINES), (PEOPLE, PEOPLE_LINES)])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_an_empty_row_or_column_does_not_break_a_table(rows, lines, at):
    assert texts([*rows[:at], [], *rows[at:]]) == [lines]
    assert texts([[*row[:at], "", *row[at:]] for row in rows]) == [lines]


def test_separate_tables_are_separate_blocks():
    assert texts([*CAPS, [], *PEOPLE]) == [CAP_LINES, PEOPLE_LINES]
    assert texts([*PEOPLE, [], ["住宿"], *CAPS]) == [PEOPLE_LINES, "住宿", CAP_LINES]
    assert texts([[*left, "", *right] for left, right in zip(PEOPLE, [*CAPS, []], strict=True)]) == [
        PEOPLE_LINES,
        CAP_LINES,
    ]


def test_a_note_under_a_table_is_not_one_of_its_rows():
    assert texts([*CAPS, ["注：含早餐"]]) == [CAP_LINES, "注：含早餐"]


def test_a_form_has_no_header_to_mislabel_its_rows():
    rows = [
        ["姓名", "张三", "", "性别", "男"],
        ["毕业院校", "", "复旦", "", ""],
        ["住址", "杭州", "", "", ""],
        ["档案单位", "", "", "人才中心", ""],
    ]
    (text,) = texts(rows, ["B1:C1", "A2:B2", "C2:E2", "B3:E3", "A4:C4", "D4:E4"])
    assert text.splitlines()[1] == "毕业院校; 复旦"


def test_sheets_are_sections_and_what_is_hidden_is_left_out():
    book = openpyxl.Workbook()
    for name in ("住宿", "底稿"):
        sheet = book.create_sheet(name)
        for city, cap in CAPS:
            sheet.append([city, "内部", cap])
        sheet.column_dimensions["B"].hidden = True
    book["底稿"].sheet_state = "hidden"
    assert [(chunk.headings, chunk.text) for chunk in split(parse("a.xlsx", saved(book)))] == [(("住宿",), CAP_LINES)]


def test_a_formula_gives_its_saved_result_or_else_itself():
    data = xlsx_bytes([*CAPS, ["合计", "=B2+B3"]])
    worked_out = edited(data, SHEET, "</f>", "</f><v>850</v>")
    assert parse("a.xlsx", worked_out)[0].rows[-1] == ["合计", "850"]
    assert parse("a.xlsx", data)[0].rows[-1] == ["合计", "=B2+B3"]


def test_a_far_away_cell_costs_nothing():
    far = '<row r="1048576"><c r="XFD1048576"><v>7</v></c></row></sheetData>'
    blocks = parse("a.xlsx", edited(xlsx_bytes(CAPS), SHEET, "</sheetData>", far))
    assert [block.text for block in blocks] == [CAP_LINES, "7"]


def test_a_merge_over_the_whole_sheet_is_refused():
    far = '<row r="1048576"><c r="XFD1048576"><v>7</v></c></row></sheetData>'
    merge = '<mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    with pytest.raises(TooLarge, match="500,000 cells"):
        parse("a.xlsx", edited(xlsx_bytes(CAPS), SHEET, "</sheetData>", far + merge))


def test_a_zip_bomb_is_refused():
    with pytest.raises(TooLarge, match="when unpacked"):
        parse("a.xlsx", edited(xlsx_bytes(CAPS), SHEET, "</sheetData>", " " * 51 * 2**20 + "</sheetData>"))


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.pptx"])
def test_encrypted_and_damaged_files_are_refused(name):
    with pytest.raises(UnreadableFile, match="remove the password"):
        parse(name, b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(UnreadableFile, match="damaged"):
        parse(name, xlsx_bytes(CAPS)[:900])


@pytest.mark.parametrize(
    "data",
    [
        "城市\t上限\n杭州\t450\n成都\t400".encode("gbk"),
        "<table><tr><td>城市<td>上限<tr><td>杭州<td>450<tr><td>成都<td>400</table>".encode(),
        xlsx_bytes(CAPS),
    ],
    ids=["tabs", "html", "xlsx"],
)
def test_an_export_that_is_only_named_xls_is_read(data):
    assert parse("A.XLS", data)[0].text == CAP_LINES
