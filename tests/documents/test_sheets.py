from datetime import date
from io import BytesIO

import openpyxl
import pytest
import xlsxwriter
import xlwt

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse, split
from mishu.documents.readers.number_formats import displayed
from tests.documents.compound_files import compound_bytes
from tests.documents.workbooks import added, edited, saved, xls_bytes, xlsx_bytes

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
        parse(name, compound_bytes({"EncryptedPackage": b"noise"}))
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


FORM = "https://hr.example.com/leave"


def written(fill, rows=CAPS):
    """An .xlsx file as XlsxWriter saves it, which is as Excel does."""
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
        fill(sheet, book.add_format)
    return file.getvalue()


def text_of(data):
    return "\n".join(block.text for block in parse("a.xlsx", data))


def test_struck_runs_cells_and_rows_are_left_out():
    def fill(sheet, look):
        struck = look({"font_strikeout": True})
        sheet.write_rich_string("B2", struck, "400", look(), "450")
        sheet.write_row("A3", ["南京", 1], struck)
        sheet.write_row("A4", ["苏州", 2], struck)
        sheet.write_row("A5", CAPS[2])

    assert text_of(written(fill)) == CAP_LINES


def test_an_xls_file_loses_its_struck_text_and_draws_its_symbols():
    book = xlwt.Workbook()
    sheet, struck = book.add_sheet("Sheet1"), xlwt.easyxf("font: struck_out on")
    sheet.write(0, 0, "上限")
    sheet.write_rich_text(0, 1, [("400", struck.font), ("450", xlwt.Font())])
    sheet.write(0, 2, 300, struck)
    sheet.write(0, 3, "R", xlwt.easyxf("font: name Wingdings 2"))
    assert text_of(saved(book)) == "上限 450 ☑"


@pytest.mark.parametrize(
    ("hide", "is_kept"),
    [
        (lambda sheet: None, False),
        (lambda sheet: sheet.autofilter("A1:B4"), False),
        (lambda sheet: (sheet.autofilter("A1:B4"), sheet.filter_column("B", "x == Sales")), True),
        (lambda sheet: (sheet.autofilter("A1:B2"), sheet.filter_column("B", "x == Sales")), False),
        (lambda sheet: sheet.set_row(2, options={"hidden": True, "level": 1}), True),
    ],
    ids=["by hand", "beside an unused filter", "by a filter", "below a filter", "in a group"],
)
def test_a_hidden_row_is_kept_only_if_it_is_filtered_or_folded(hide, is_kept):
    data = written(lambda sheet, _: (sheet.set_row(2, options={"hidden": True}), hide(sheet)), PEOPLE)
    assert text_of(data) == (PEOPLE_LINES if is_kept else PEOPLE_LINES.replace("Name: Bo; Team: Legal\n", ""))


def test_symbols_and_check_boxes_are_drawn():
    def fill(sheet, look):
        sheet.write_rich_string("B2", look({"font_name": "Wingdings 2"}), "R", look(), "病假")
        sheet.write("B3", "¨", look({"font_name": "Wingdings"}))
        sheet.insert_checkbox("B4", True)

    assert [row[1] for row in parse("a.xlsx", written(fill, PEOPLE))[0].rows] == ["Team", "☑病假", "☐", "☑"]


def test_a_floating_check_box_is_read_in_the_row_that_it_mostly_covers():
    box = """<xml><v:shape><v:textbox><div>Paid<br></div></v:textbox><x:ClientData ObjectType="Checkbox">
        <x:Anchor>2, 0, 1, 18, 3, 0, 3, 1</x:Anchor><x:Checked>1</x:Checked></x:ClientData></v:shape></xml>"""
    data = edited(xlsx_bytes(CAPS), SHEET, "</worksheet>", '<legacyDrawing r:id="vmlDrawing"/></worksheet>')
    assert text_of(added(data, SHEET, "vmlDrawing", box)) == f"{CAP_LINES}; ☑ Paid"


def test_notes_and_threads_follow_their_table_and_name_their_row():
    def fill(sheet, _):
        sheet.write_comment("B2", "Ann:\nWith breakfast", {"author": "Ann"})
        sheet.write_comment("B3", "[Threaded comment] Your version of Excel…")

    thread = '<all><threadedComment ref="B3" personId="1"><text>Too low</text></threadedComment></all>'
    data = added(written(fill), SHEET, "threadedComment", thread)
    data = added(data, "xl/workbook.xml", "person", '<all><person id="1" displayName="Bo"/></all>')
    notes = "[Comment by Ann on “杭州: 450”] With breakfast\n[Comment by Bo on “成都: 400”] Too low"
    assert text_of(data) == f"{CAP_LINES}\n{notes}"


def test_links_keep_their_addresses():
    def fill(sheet, _):
        sheet.write_url("B2", f"{FORM}#top", string="Apply")
        sheet.write_formula("B3", f'=HYPERLINK("{FORM}/"&A3,"Apply")', value="Apply")
        sheet.write_url("B4", "internal:A1", string="Top")

    links = [row[1] for row in parse("a.xlsx", written(fill, PEOPLE))[0].rows[1:]]
    assert links == [f"Apply ({FORM}#top)", f"Apply ({FORM}/Bo)", "Top"]
    assert texts([[f'=HYPERLINK("{FORM}","Apply")']]) == [f"Apply ({FORM})"]


@pytest.mark.parametrize("gap", [[], [[]]])
@pytest.mark.parametrize("above", [[], [["Regions"]]])
@pytest.mark.parametrize("below", [[], [["Note: in thousands"]]])
def test_row_labels_reach_across_spacers_under_an_empty_corner(above, gap, below):
    header = ["", "", "Sales", "Costs", "", "Staff", "Sites"]
    rows = [header, *gap, ["North", "", 5, 3, "", 12, 3], *gap, ["South", "", 6, 4, "", "-", 4]]
    lines = "North; Sales: 5; Costs: 3; Staff: 12; Sites: 3\nSouth; Sales: 6; Costs: 4; Staff: -; Sites: 4"
    assert lines in texts([*above, *rows, *below])


def test_each_of_two_tables_keeps_its_row_labels_across_a_spacer():
    rows = [
        ["", "", "Sales"],
        ["North", "", 5],
        ["South", "", 6],
        [],
        ["", "", "Staff"],
        ["East", "", 7],
        ["West", "", 8],
    ]
    assert "\n".join(texts(rows)) == "North; Sales: 5\nSouth; Sales: 6\nEast; Staff: 7\nWest; Staff: 8"


def test_a_longer_table_of_figures_beside_another_is_not_part_of_it():
    rows = [[*left, "", 10 * at or "Km", at or "Fare"] for at, left in enumerate([*CAPS, ["", ""], ["", ""]])]
    assert texts(rows)[0] == CAP_LINES


def test_groups_with_the_same_column_names_share_the_row_labels():
    rows = [["", "Q1", "", "", "Q2"], ["", "Plan", "Real", "", "Plan", "Real"], ["North", 1, 2, "", 3, 4]]
    assert texts(rows, ["B1:C1", "E1:F1"]) == ["North; Q1/Plan: 1; Q1/Real: 2; Q2/Plan: 3; Q2/Real: 4"]


@pytest.mark.parametrize("spacer", [[], [""]])
@pytest.mark.parametrize("titles", [False, True])
def test_two_blocks_of_labels_and_values_stay_apart(spacer, titles):
    rows = [["Applicant", "Ann", "Bank", "HSBC"], ["Office", "Leeds", "Account", 4471], ["Grade", "P5"]]
    rows = [["Person", "", "Payment"]] * titles + rows
    text = "\n".join(texts([[*row[:2], *spacer, *row[2:]] for row in rows]))
    assert all(pair in text for pair in ("Applicant: Ann", "Office: Leeds", "Bank: HSBC", "Account: 4471", "Grade: P5"))


def test_a_block_beside_labels_and_values_is_read_as_they_are():
    rows = [
        ["Name", "Ann", "", "Host", "Bo", "", "Stop", "Fare"],
        ["Team", "Sales", "", "Venue", "York", "", "Hull", 9],
    ]
    assert texts(rows) == ["Name: Ann\nTeam: Sales", "Host: Bo\nVenue: York", "Stop: Hull; Fare: 9"]
