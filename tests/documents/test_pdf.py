import zlib

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse, split
from tests.documents.files import Sheet, pdf_bytes

CHINESE = "员工出差须事先取得部门负责人批准，住宿费用凭发票据实报销，超出标准的部分由个人承担。" * 3
ENGLISH = " ".join(["Staff who travel must ask their manager first and keep every receipt for the claim."] * 4)
HEADER = ["职级", "城市", "上限"]


def read(sheet):
    return parse("a.pdf", sheet.data())


def texts(sheet):
    return [block.text for block in read(sheet)]


def two_pages(first, second):
    sheet = Sheet()
    for number, (rows, top) in enumerate([(first, 700), (second, 90)], 1):
        sheet.table(rows, top)
        sheet.write(f"- {number} -", 800, 280)
        sheet.turn()
    return read(sheet)


def test_wrapped_lines_are_rejoined_and_paragraphs_are_not():
    blocks = parse("a.pdf", pdf_bytes([f"{CHINESE}\n餐补35元\n住宿450元", ENGLISH]))
    assert [(block.page, block.text) for block in blocks] == [
        (1, CHINESE),
        (1, "餐补35元"),
        (1, "住宿450元"),
        (2, ENGLISH),
    ]
    assert blocks[0].bbox[:2] == pytest.approx((72, 90), abs=4)


def test_headings_are_ranked_by_size_weight_and_numbering():
    sheet = Sheet()
    sheet.write("Travel policy", 90, size=20)
    sheet.write("一、住宿", 130)
    sheet.write("（一）标准", 155)
    sheet.write("Hotels", 180, bold=True)
    sheet.write("二、餐补", sheet.flow(CHINESE, 205))
    assert [block.level for block in read(sheet)] == [1, 2, 3, 4, None, 2]


def test_a_centred_title_of_two_lines_is_one_heading():
    sheet = Sheet()
    sheet.write("关于调整差旅费标准", 90, 207, size=20)
    sheet.write("的通知", 120, 267, size=20)
    sheet.flow(CHINESE, 170)
    assert texts(sheet) == ["关于调整差旅费标准的通知", CHINESE]


def test_running_headers_footers_and_page_numbers_are_removed():
    sheet = Sheet()
    for number in (1, 2, 3):
        sheet.write("Acme staff handbook", 40, size=9)
        sheet.write("Ask first.", 100)
        sheet.write(f"Confidential, sheet {number} of 3", 790, size=9)
        sheet.write(f"第 {number} 页", 805, 280, size=9)
        sheet.turn()
    assert texts(sheet) == ["Ask first."] * 3


def test_a_footer_is_removed_where_a_second_number_in_it_changes():
    sheet = Sheet()
    for number, time in enumerate(["09:15", "09:15", "09:15", "09:16"], 1):
        sheet.write("Ask first.", 100)
        sheet.write(f"Printed at {time}, sheet {number}", 790, size=9)
        sheet.turn()
    assert texts(sheet) == ["Ask first."] * 4


def test_a_line_that_is_all_its_page_holds_is_not_a_header():
    sheet = Sheet()
    for number in (1, 2):
        sheet.write(f"Rule {number} applies.", 40)
        sheet.turn()
    assert texts(sheet) == ["Rule 1 applies.", "Rule 2 applies."]


def test_columns_are_read_one_after_the_other():
    sheet = Sheet()
    top = sheet.flow(ENGLISH, 90)
    sheet.flow(f"Right. {ENGLISH}", top, 310, 523)
    sheet.flow(CHINESE, sheet.flow(f"Left. {ENGLISH}", top, 72, 285) + 20)
    assert texts(sheet) == [ENGLISH, f"Left. {ENGLISH}", f"Right. {ENGLISH}", CHINESE]


def test_notes_under_a_column_do_not_cut_the_sentence_that_runs_on():
    sheet = Sheet()
    sheet.write("Those who stay for a week may also claim", sheet.flow(ENGLISH, 560, 72, 285))
    sheet.write("1 Receipts may be scanned or photographed if they", 720, size=8)
    sheet.write("can be read.", 730, size=8)
    sheet.flow(f"for their laundry. {ENGLISH}", 560, 310, 523)
    _, body, note = texts(sheet)
    assert "may also claim for their laundry." in body
    assert note == "1 Receipts may be scanned or photographed if they can be read."


def test_the_title_of_a_wide_table_is_not_part_of_the_middle_column():
    sheet = Sheet()
    bottom = max(sheet.flow(ENGLISH, 90, left, left + 155) for left in (72, 245, 418))
    sheet.write("Hotel limits", bottom + 5, 295)
    sheet.table([["Grade", "City", "Cap", "Days", "Meals"], ["P6", "Leeds", "90", "3", "35"]] * 2, bottom + 25)
    assert texts(sheet)[:-1] == [ENGLISH, ENGLISH, ENGLISH, "Hotel limits"]


def test_a_broken_word_keeps_its_hyphen_if_it_has_one_elsewhere():
    sheet = Sheet()
    sheet.write("Those who work away from the office may claim for any long-", 90)
    sheet.write("term stay, if they ask first and hand in each of their re-", 105)
    sheet.write("ceipts. Long-term means over a month.", 120)
    assert "any long-term stay, if they ask first and hand in each of their receipts." in texts(sheet)[0]


def test_a_table_without_rules_is_a_table():
    sheet = Sheet()
    for top, (city, cap) in zip((90, 105, 120), [("Leeds", "90"), ("York", "95"), ("Bath", "120")], strict=True):
        sheet.write(city, top)
        sheet.write(cap, top, 450)
    assert [block.rows for block in read(sheet)] == [[["Leeds", "90"], ["York", "95"], ["Bath", "120"]]]


def test_a_watermark_and_text_drawn_twice_are_dropped():
    sheet = Sheet()
    sheet.write("Ask first.", 100)
    sheet.write("Ask first.", 100, 72.3)
    sheet.canvas.rotate(30)
    sheet.write("DRAFT", 500, 300, size=60)
    assert texts(sheet) == ["Ask first."]


def test_a_page_printed_sideways_is_read():
    sheet = Sheet()
    sheet.canvas.translate(842, 0)
    sheet.canvas.rotate(90)
    sheet.table([HEADER, ["P7", "成都", "520"]], 400)
    assert texts(sheet) == ["职级: P7; 城市: 成都; 上限: 520"]


def test_merged_cells_are_repeated():
    sheet = Sheet()
    for text, row, column, rows, columns in [("区域", 0, 0, 2, 1), ("2026年", 0, 1, 1, 2), ("华东", 2, 0, 2, 1)]:
        sheet.cell(text, row, column, 100, rows, columns)
    for at, text in enumerate(["预算", "实际", "1", "2", "3", "4"]):
        sheet.cell(text, 1 + at // 2, 1 + at % 2, 100)
    [block] = read(sheet)
    assert block.rows == [
        ["区域", "2026年", "2026年"],
        ["区域", "预算", "实际"],
        ["华东", "1", "2"],
        ["华东", "3", "4"],
    ]
    assert block.text.endswith("区域: 华东; 2026年/预算: 3; 2026年/实际: 4")


@pytest.mark.parametrize("repeated", [[], [HEADER]])
def test_a_continued_table_keeps_its_header_and_cites_each_row_at_its_page(repeated):
    [block] = two_pages([HEADER, ["P6", "杭州", "450"]], [*repeated, ["P7", "成都", "520"]])
    assert [(chunk.page, chunk.text) for chunk in split([block])] == [
        (1, "职级: P6; 城市: 杭州; 上限: 450"),
        (2, "职级: P7; 城市: 成都; 上限: 520"),
    ]


def test_a_header_alone_at_the_foot_of_a_page_heads_the_next():
    assert [block.rows for block in two_pages([HEADER], [["P7", "成都", "520"]])] == [[HEADER, ["P7", "成都", "520"]]]


def test_a_table_with_another_header_stays_apart():
    assert len(two_pages([HEADER, ["P6", "杭州", "450"]], [["岗位", "班次", "补贴"], ["司机", "夜班", "300"]])) == 2


def test_a_password_is_refused_but_mere_restrictions_are_not():
    locked, restricted = Sheet(encrypt="secret"), Sheet(encrypt=StandardEncryption("", "owner", canCopy=0))
    for sheet in (locked, restricted):
        sheet.write("Words.", 100)
    assert texts(restricted) == ["Words."]
    with pytest.raises(UnreadableFile, match="encrypted"):
        read(locked)


def test_blank_pages_are_refused_as_empty():
    with pytest.raises(UnreadableFile, match="empty of text"):
        parse("a.pdf", pdf_bytes([""]))


def test_too_many_pages_are_refused():
    with pytest.raises(TooLarge, match="1,000 pages"):
        parse("a.pdf", pdf_bytes([""] * 1001))


def test_a_page_that_unpacks_without_bound_is_refused():
    sheet = Sheet()
    sheet.canvas.addLiteral(" " * 11 * 2**20)
    with pytest.raises(TooLarge, match="drawing instructions"):
        read(sheet)


def test_a_page_crammed_with_characters_is_refused():
    sheet = Sheet()
    sheet.write("x" * 100_001, 100)
    with pytest.raises(TooLarge, match="100,000 characters"):
        read(sheet)


def test_a_page_packed_twice_over_is_refused_before_it_is_unpacked():
    packed = zlib.compress(zlib.compress(bytes(60 * 2**20), 1))
    data = (
        b"%%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n"
        b"2 0 obj\n<</Type/Pages/Kids[3 0 R]/Count 1>>\nendobj\n"
        b"3 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R>>\nendobj\n"
        b"4 0 obj\n<</Length %d/Filter[/FlateDecode/FlateDecode]>>\nstream\n%b\nendstream\nendobj\n"
        b"trailer\n<</Root 1 0 R>>\n"
    ) % (len(packed), packed)
    with pytest.raises(TooLarge, match="unpacks to over"):
        parse("a.pdf", data)


def test_a_file_cut_short_is_refused_as_damaged():
    with pytest.raises(UnreadableFile, match="damaged"):
        parse("a.pdf", pdf_bytes([ENGLISH])[:300])
