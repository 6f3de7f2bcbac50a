from pathlib import Path

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from mishu.core import TooLarge
from mishu.documents import parse
from mishu.documents.readers.pdf.instructions import instructions
from tests.documents.files import HEIGHT, LEFT, Sheet

PROSE = " ".join(["Staff who travel must ask their manager first and keep every receipt for the claim."] * 4)
CAPS = [["City", "Hotel", "Meals"], ["Xining", "300", "80"], ["Yinchuan", "320", "85"], ["Lanzhou", "340", "90"]]
BASELINE = HEIGHT - 111
OLD_LEFT, OLD_WIDTH = LEFT + stringWidth("The cap is ", "Helvetica", 11), stringWidth("400", "Helvetica", 11)


def read(sheet):
    return [block.rows or block.text for block in parse("a.pdf", sheet.data())]


@pytest.fixture
def sheet():
    return Sheet()


@pytest.mark.parametrize(
    "draw, text",
    [
        (lambda pen: pen.line(OLD_LEFT, BASELINE + 3, OLD_LEFT + OLD_WIDTH, BASELINE + 3), "The cap is 550 yuan."),
        (lambda pen: pen.rect(OLD_LEFT, BASELINE + 3, OLD_WIDTH, 0.6, stroke=0, fill=1), "The cap is 550 yuan."),
        (lambda pen: pen.rect(OLD_LEFT, BASELINE - 2, OLD_WIDTH, 12, fill=1), "The cap is [redacted] 550 yuan."),
        (lambda pen: pen.line(OLD_LEFT, BASELINE - 1, OLD_LEFT + OLD_WIDTH, BASELINE - 1), "The cap is 400550 yuan."),
        (lambda pen: pen.line(30, BASELINE + 3, 500, BASELINE + 3), "The cap is 400550 yuan."),
    ],
    ids=["line", "thin box", "black box", "underline", "grid line"],
)
def test_only_text_that_is_struck_or_blacked_out_is_left_out(sheet, draw, text):
    sheet.write("The cap is 400550 yuan.", 100)
    draw(sheet.canvas)
    assert read(sheet) == [text]


def test_a_figure_that_was_whited_out_gives_way_to_the_one_written_over_it(sheet):
    sheet.write("The cap is 400 yuan.", 100)
    sheet.canvas.setFillGray(1)
    sheet.canvas.rect(OLD_LEFT, BASELINE - 2, OLD_WIDTH, 12, stroke=0, fill=1)
    sheet.canvas.setFillGray(0)
    sheet.write("550", 100, OLD_LEFT)
    assert read(sheet) == ["The cap is 550 yuan."]


def four_lines(pen, x, y):
    pen.lines([(x, y, x + 10, y), (x + 10, y, x + 10, y + 10), (x + 10, y + 10, x, y + 10), (x, y + 10, x, y)])


def outline(pen, x, y):
    path = pen.beginPath()
    for inset in (0, 1.5):
        near, far = inset, 10 - inset
        path.moveTo(x + near, y + near)
        for across, up in [(far - 0.3, near), (far, near + 0.3), (far, far - 0.3), (far - 0.3, far), (near, far)]:
            path.lineTo(x + across, y + up)
        path.close()
    pen.drawPath(path, stroke=0, fill=1)


def curved_tick(pen, x, y):
    pen.bezier(x + 1, y + 5, x + 4, y - 2, x + 5, y + 6, x + 12, y + 12)


@pytest.mark.parametrize(
    "box, mark",
    [
        (
            lambda pen, x, y: pen.rect(x, y, 10, 10),
            lambda pen, x, y: pen.lines([(x, y, x + 10, y + 10), (x, y + 10, x + 10, y)]),
        ),
        (lambda pen, x, y: pen.rect(x, y, 10, 10), lambda pen, x, y: pen.drawString(x + 2, y + 1, "X")),
        (four_lines, lambda pen, x, y: pen.lines([(x + 2, y + 5, x + 4, y + 2), (x + 4, y + 2, x + 9, y + 9)])),
        (lambda pen, x, y: pen.roundRect(x, y, 10, 10, 2), curved_tick),
        (outline, curved_tick),
        (lambda pen, x, y: pen.circle(x + 5, y + 5, 5), lambda pen, x, y: pen.circle(x + 5, y + 5, 2.5, fill=1)),
    ],
    ids=["cross", "letter", "lines", "curves", "outline", "radio"],
)
def test_drawn_tick_boxes_are_read_ticked_or_not(sheet, box, mark):
    sheet.write("Leave:", 100)
    for left, label in [(120, "Sick"), (180, "Annual")]:
        box(sheet.canvas, left, BASELINE - 1)
        sheet.write(label, 100, left + 14)
    mark(sheet.canvas, 180, BASELINE - 1)
    assert read(sheet) == ["Leave: ☐ Sick ☑ Annual"]


def test_tick_boxes_are_read_in_the_cells_of_a_table(sheet):
    sheet.table([["Item", "Paid"], ["Hotel", ""], ["Meals", ""]], 100)
    for top in (141, 165):
        sheet.canvas.rect(210, HEIGHT - top, 10, 10)
    curved_tick(sheet.canvas, 210, HEIGHT - 141)
    assert read(sheet) == [[["Item", "Paid"], ["Hotel", "☑"], ["Meals", "☐"]]]


def test_bullets_and_the_key_of_a_chart_are_not_tick_boxes(sheet):
    sheet.canvas.circle(76, BASELINE + 4, 4)
    sheet.write("Rail", 100, 86)
    sheet.write("Air", 130, 86)
    sheet.canvas.setFillColorRGB(0.2, 0.4, 0.9)
    sheet.canvas.rect(72, BASELINE - 30, 9, 9, fill=1)
    assert read(sheet) == ["Rail", "Air"]


@pytest.mark.parametrize("font, symbols", [("Symbol", "≤≥×αΩ→"), ("ZapfDingbats", "✔✘●")])
def test_a_symbol_font_reads_as_it_looks(sheet, font, symbols):
    sheet.canvas.setFont(font, 11)
    sheet.canvas.drawString(72, 700, symbols)
    assert read(sheet) == [symbols]


def test_wingdings_boxes_read_as_they_look(sheet):
    sheet.canvas.setFont("Courier", 11)
    sheet.canvas.drawString(72, BASELINE, "þ")
    sheet.canvas.drawString(142, BASELINE, "¨")
    sheet.write("Sick", 100, 84)
    sheet.write("Annual", 100, 154)
    renamed = sheet.data().replace(b"/Courier /Encoding ", b"/Wingdings/Encoding")
    assert parse("a.pdf", renamed)[0].text == "☑ Sick ☐ Annual"


def tiled(sheet, text):
    for top in range(104, 800, 100):
        for left in (110, 330):
            sheet.write(text, top, left)


def pale(sheet):
    sheet.canvas.setFillGray(0.8)
    sheet.write("Acme Limited", 190, 100, size=40)


def translucent_and_tiled(sheet):
    sheet.canvas.setFillAlpha(0.2)
    tiled(sheet, "内部资料 张三 0421")


def dark_and_large(sheet):
    sheet.canvas.setFillColorRGB(1, 0, 0)
    sheet.write("Acme Limited", 80, 100, size=60)


def in_a_gap(sheet):
    sheet.canvas.setFillGray(0.8)
    sheet.write("Acme", 224, 225, size=18)


def marked(sheet):
    sheet.canvas.addLiteral("/Artifact <</Type/Pagination/Subtype/Watermark>> BDC")
    sheet.write("Acme", 230, 130)
    sheet.canvas.addLiteral("EMC")


def in_a_form(sheet):
    sheet.canvas.beginForm("mark")
    sheet.write("Acme Limited", 104, 100, size=14)
    sheet.canvas.endForm()
    sheet.canvas.setFillAlpha(0.3)
    sheet.canvas.doForm("mark")


@pytest.mark.parametrize("watermark", [pale, translucent_and_tiled, dark_and_large, in_a_gap, marked, in_a_form])
def test_a_level_watermark_stays_out_of_sentences_and_cells(sheet, watermark):
    sheet.flow(PROSE, 90)
    sheet.table(CAPS, 200)
    watermark(sheet)
    assert read(sheet) == [PROSE, CAPS]


def test_pale_text_that_is_part_of_the_page_is_kept(sheet):
    sheet.canvas.setFillGray(0.7)
    sheet.write("Travel rules", 40, size=36)
    for row, city in enumerate(["Leeds", "York", "Bath"]):
        sheet.canvas.setFillGray(0)
        sheet.cell(city, row, 0, 100 + 100 * row)
        sheet.canvas.setFillGray(0.7)
        sheet.write("Not known", 105 + 124 * row, 200)
    assert read(sheet) == ["Travel rules", "Leeds Not known", "York Not known", "Bath Not known"]


@pytest.mark.parametrize("name", ["watermark", "sideways-table"])
def test_a_table_is_read_under_a_watermark_or_on_its_side(name):
    assert parse("a.pdf", (Path(__file__).parent / "hard" / f"{name}.pdf").read_bytes())[-1].rows == CAPS


@pytest.mark.parametrize("angle, page_angle", [(90, 0), (180, 0), (270, 0), (0, 90), (90, 270), (270, 180)])
@pytest.mark.parametrize("ruled", [True, False])
def test_a_turned_table_is_read_on_a_page_whose_other_text_is_not(sheet, angle, page_angle, ruled):
    sheet.flow(PROSE, 90)
    sheet.canvas.translate(300, 400)
    sheet.canvas.rotate(angle)
    sheet.canvas.translate(-220, 150 - HEIGHT)
    if not ruled:
        sheet.canvas.rect = lambda *_: None
    sheet.table(CAPS, 100)
    data = sheet.data().replace(b"/Rotate 0 \n", b"/Rotate %-3d" % page_angle)
    assert [block.rows or block.text for block in parse("a.pdf", data)] == [PROSE, CAPS]


def test_a_table_with_only_its_headers_turned_stays_upright(sheet):
    rows = [["Name", "Induction", "Fire safety"], ["Ann", "1", "2"], ["Bob", "3", "4"]]
    for column, name in enumerate(rows[0]):
        sheet.cell("", 0, column, 100, rows=3)
        sheet.canvas.saveState()
        sheet.canvas.translate(120 + 100 * column, HEIGHT - 168)
        sheet.canvas.rotate(90)
        sheet.canvas.drawString(0, 0, name)
        sheet.canvas.restoreState()
    sheet.table(rows[1:], 172)
    assert read(sheet) == [rows]


def test_a_line_that_a_page_break_hides_is_not_read_twice(sheet):
    for hidden, shown in [("Second line.", "First line."), ("First line.", "Second line.")]:
        window = sheet.canvas.beginPath()
        window.rect(0, HEIGHT - 300, 595, 200)
        sheet.canvas.clipPath(window, stroke=0)
        sheet.write(shown, 200)
        sheet.write(hidden, 305)
        sheet.turn()
    assert read(sheet) == ["First line.", "Second line."]


def test_instructions_are_split_however_tightly_they_are_written():
    content = b"1-2 .5Td[(a(b)\\)\\101\\\n)-3<4 1 4>]TJ%(note\nBI/W 1/H 1 ID \xffEI \x00( EI\n(c)'"
    move, show, picture, line = (item for item in instructions(content) if item[0] != b"BI")
    assert [move, show, line] == [(b"Td", [1, -2, 0.5]), (b"TJ", [[b"a(b))A", -3, b"A@"]]), (b"'", [b"c"])]
    assert (picture[0], picture[1][0]["W"]) == (b"EI", 1)


def test_a_page_of_marks_piled_on_each_other_is_refused(sheet, monkeypatch):
    monkeypatch.setattr("mishu.documents.readers.pdf.lines._MAX_STEPS", 1000)
    sheet.flow(PROSE, 90)
    for _ in range(20):
        sheet.canvas.rect(72, HEIGHT - 140, 450, 50, fill=1)
    with pytest.raises(TooLarge, match="drawn over each other"):
        read(sheet)


def lines(sheet):
    return [line for block in parse("a.pdf", sheet.data()) for line in block.text.splitlines()]


def write_slanted(sheet, text, top, left):
    sheet.canvas.saveState()
    sheet.canvas.translate(left, HEIGHT - top)
    sheet.canvas.rotate(45)
    sheet.canvas.drawString(0, 0, text)
    sheet.canvas.restoreState()


@pytest.mark.parametrize("rows", [CAPS[1:], [["", "", ""], *CAPS[1:]]], ids=["over the grid", "in the grid"])
def test_slanted_headers_name_their_columns_and_a_slanted_stamp_is_left_out(sheet, rows):
    sheet.table(rows, 300 - 24 * len(rows))
    for at, name in enumerate(["City", "Hotel cap", "Meals"]):
        write_slanted(sheet, name, 224, LEFT + 100 * at + 30)
    write_slanted(sheet, "PAID", 295, LEFT + 150)
    assert lines(sheet)[::2] == ["City: Xining; Hotel cap: 300; Meals: 80", "City: Lanzhou; Hotel cap: 340; Meals: 90"]


def test_tick_boxes_in_a_turned_table_are_read(sheet):
    sheet.flow(PROSE, 60)
    sheet.canvas.translate(900, 100)
    sheet.canvas.rotate(90)
    sheet.table([["City", "Paid"], ["Xining", ""], ["Lanzhou", ""]], 100)
    for top in (140, 164):
        sheet.canvas.rect(LEFT + 140, HEIGHT - top, 10, 10)
    sheet.canvas.line(LEFT + 140, HEIGHT - 140, LEFT + 150, HEIGHT - 130)
    assert [["City", "Paid"], ["Xining", "☑"], ["Lanzhou", "☐"]] in read(sheet)


def test_the_boxes_of_a_questionnaire_keep_the_names_over_them(sheet):
    sheet.write("Yes", 100, 350)
    sheet.write("No", 100, 400)
    for at, question in enumerate(["Did you keep the receipts?", "Was alcohol served?"], 1):
        sheet.write(question, 100 + 20 * at)
        for left in (352, 402):
            sheet.canvas.rect(left, HEIGHT - 112 - 20 * at, 10, 10)
    sheet.canvas.line(402, HEIGHT - 152, 412, HEIGHT - 142)
    assert lines(sheet)[1] == "Was alcohol served?; Yes: ☐; No: ☑"


def test_the_first_line_of_a_form_is_no_header_for_the_rest(sheet):
    rows = [["Name:", "Wei", "Team:"], ["Amount:", "2375.50"], ["Days:", "3", "Nights: 2"]]
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            sheet.write(text, 100 + 24 * row, LEFT + 90 * column)
    assert lines(sheet)[:2] == ["Name: Wei Team:", "Amount: 2375.50"]


def test_an_answer_with_a_box_for_each_figure_stays_beside_its_label(sheet):
    sheet.write("Year of birth", 100)
    for at, figure in enumerate("1985"):
        sheet.canvas.rect(160 + 16 * at, BASELINE - 5, 16, 18)
        sheet.write(figure, 100, 165 + 16 * at)
    assert lines(sheet) == ["Year of birth 1 9 8 5"]


@pytest.mark.parametrize("corner", ["", "City"])
def test_names_set_to_the_left_head_the_figures_set_to_the_right(sheet, corner):
    for row, cells in enumerate([[corner, "Hotel", "Meals"], *CAPS[1:]]):
        for column, text in enumerate(cells):
            indent = 76 - stringWidth(text, "Helvetica", 11) if text.isdigit() else 0
            sheet.write(text, 100 + 15 * row, LEFT + 80 * column + indent)
    assert read(sheet) == [[[corner, "Hotel", "Meals"], *CAPS[1:]]]


def test_a_symbol_that_the_file_names_by_its_code_is_read_as_it_looks(sheet):
    sheet.canvas.addLiteral("/Span <</ActualText <FEFFF0FE>>> BDC")
    sheet.write("x", 100)
    sheet.canvas.addLiteral("EMC")
    sheet.write("Sick leave", 100, LEFT + 10)
    assert read(sheet) == ["☑ Sick leave"]
