from pathlib import Path

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfdoc
from reportlab.pdfbase.pdfmetrics import stringWidth

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse
from mishu.documents.ocr import OcrLine, OcrScan, Scanner
from tests.documents.files import HEIGHT, LEFT, Sheet

SENTENCE = "The cap for a night in a hotel is 400 yuan in every city."


class Raw(pdfdoc.PDFObject):
    """PDF syntax that reportlab has no call for."""

    def __init__(self, source):
        self.source = source

    def format(self, document):
        return self.source.encode("latin-1")


def annotate(sheet, source, left, top, width=100, height=16):
    rectangle = f"{left} {HEIGHT - top - height} {left + width} {HEIGHT - top}"
    sheet.canvas._addAnnotation(Raw(f"<</Type/Annot/Rect[{rectangle}]{source}>>"))


def mark(sheet, source, words):
    """Annotates some words of the sentence."""
    before, width = (stringWidth(text, "Helvetica", 11) for text in (SENTENCE[: SENTENCE.index(words)], words))
    annotate(sheet, source, LEFT + before, 100, width, 14)


def appearance(sheet, text):
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    content = f"BT/F 9 Tf 2 4 Td({text})Tj ET"
    form = Raw(
        f"<</Subtype/Form/BBox[0 0 99 16]/Resources{font}/Length {len(content)}>>\nstream\n{content}\nendstream\n"
    )
    document = sheet.canvas._doc
    return f"/AP<</N {document.Reference(form).format(document).decode()}>>"


def utf16(text):
    return f"<FEFF{text.encode('utf-16-be').hex()}>"


def texts(sheet):
    return [block.text for block in parse("a.pdf", sheet.data())]


@pytest.fixture
def sheet():
    return Sheet()


@pytest.fixture
def rule(sheet):
    sheet.write(SENTENCE, 100)
    return sheet


@pytest.mark.parametrize(
    "name, line", [("filled-form", "Amount claimed: 2375"), ("typed-note", "Approved budget: 610 yuan")]
)
def test_an_answer_is_read_beside_its_label(name, line):
    assert parse("a.pdf", (Path(__file__).parent / "hard" / f"{name}.pdf").read_bytes())[1].text == line


@pytest.mark.parametrize(
    "field, line",
    [
        (f"/FT/Tx/V{utf16('张三')}", "Answer: 张三"),
        ("/FT/Tx/V(one\\rtwo)", "Answer: one two"),
        ("/Parent<</Parent<</FT/Tx/V(inherited)>>>>", "Answer: inherited"),
        ("/FT/Ch/V(2)/Opt[[(1)(Leeds)][(2)(Derby)]]", "Answer: Derby"),
        ("/FT/Ch/V[(1)(York)]/Opt[[(1)(Leeds)](York)(Bath)]", "Answer: Leeds, York"),
        ("/FT/Ch/Opt[(Leeds)(York)]", "Answer:"),
        ("/FT/Btn/V/Yes", "Answer: ☑"),
        ("/FT/Btn/AS/On", "Answer: ☑"),
        ("/FT/Btn/V/Off/AS/Off", "Answer: ☐"),
        ("/Parent<</FT/Btn/Ff 32768/V/b>>/AS/a/AP<</N<</a null/Off 0/c 0>>>>", "Answer: ☐"),
        ("/FT/Btn/Ff 65536/V/Print", "Answer:"),
        ("/FT/Tx/V(hidden)/F 2", "Answer:"),
        ("/FT/Tx/V(password)/Ff 8192", "Answer:"),
    ],
)
def test_a_field_reads_as_a_viewer_shows_it(sheet, field, line):
    sheet.write("Answer:", 100)
    annotate(sheet, f"/Subtype/Widget{field}", 130, 99, 16 if "Btn" in field else 100)
    assert texts(sheet) == [line]


@pytest.mark.parametrize(
    "field, value", [("/V(0.15)/AA<</F<</S/JavaScript>>>>", "15%"), ("", "15%"), ("/V(20%)", "20%")]
)
def test_an_appearance_counts_only_where_the_value_is_formatted_or_missing(sheet, field, value):
    sheet.write("Rate:", 100)
    annotate(sheet, f"/Subtype/Widget/FT/Tx{field}{appearance(sheet, '15%')}", 130, 99)
    assert texts(sheet) == [f"Rate: {value}"]


def test_a_radio_group_and_check_boxes_show_what_was_chosen(sheet):
    for at, name in enumerate(["Rail", "Air", "Car"]):
        sheet.canvas.acroForm.radio(name="way", value=name, selected=at == 1, x=72 + 90 * at, y=HEIGHT - 114, size=14)
        sheet.write(name, 100, 92 + 90 * at)
    for at, name in enumerate(["Hotel", "Meals"]):
        sheet.canvas.rect(72, HEIGHT - 164 - 20 * at, 14, 14)
        sheet.canvas.acroForm.checkbox(checked=not at, x=72, y=HEIGHT - 164 - 20 * at, size=14)
        sheet.write(name, 150 + 20 * at, 92)
    assert texts(sheet) == ["☐ Rail ☑ Air ☐ Car", "☑ Hotel", "☐ Meals"]


@pytest.mark.parametrize("kind", ["/Widget/FT/Tx/V", "/FreeText/Contents"])
def test_answers_are_read_in_the_cells_of_a_table(sheet, kind):
    sheet.table([["Item", "Amount"], ["Hotel", ""], ["Meals", ""]], 100)
    for top, value in [(126, 450), (150, 35)]:
        annotate(sheet, f"/Subtype{kind}({value})", 174, top, 96, 20)
    assert texts(sheet) == ["Item: Hotel; Amount: 450\nItem: Meals; Amount: 35"]


def test_an_answer_takes_the_place_of_the_blank_in_a_sentence(sheet):
    sheet.write("I, ______________, agree to the terms.", 100)
    annotate(sheet, "/Subtype/Widget/FT/Tx/V(Ann Lee)", 82, 98, 84)
    assert texts(sheet) == ["I, Ann Lee , agree to the terms."]


@pytest.mark.parametrize("label_top, boxed", [(100, False), (100, True), (132, False)])
def test_a_field_joins_the_label_over_or_under_it(sheet, label_top, boxed):
    for at, (label, value) in enumerate([("First name", "Ann"), ("Surname", "Lee"), ("City", "York"), ("Code", "Y1")]):
        left, down = 72 + 200 * (at % 2), 50 * (at // 2)
        if boxed:
            sheet.canvas.rect(left - 3, HEIGHT - 148 - down, 200, 50)
        sheet.write(label, label_top + down, left)
        annotate(sheet, f"/Subtype/Widget/FT/Tx/V({value})", left, 115 + down, 180)
    read = " ".join(texts(sheet))
    assert all(pair in read for pair in ["First name: Ann", "Surname: Lee", "City: York", "Code: Y1"])


def test_a_field_with_no_label_is_named_by_its_tooltip(rule):
    annotate(rule, "/Subtype/Widget/FT/Tx/TU(Cost centre)/V(K7)", 72, 300)
    assert texts(rule) == [SENTENCE, "Cost centre: K7"]


def test_a_form_that_exists_only_as_xfa_is_refused_by_cause(sheet):
    sheet.write("Please wait...", 100)
    sheet.canvas.setCatalogEntry("AcroForm", Raw("<</Fields[]/XFA[(template)(x)]>>"))
    with pytest.raises(UnreadableFile, match="XFA form"):
        texts(sheet)


@pytest.mark.parametrize(
    "source, note",
    [
        ("/Text/T(Bob)/Contents(Now 550)", "[Comment by Bob] Now 550"),
        ("/Text/RC(<body><p>R&amp;D too</p></body>)", "[Comment] R&D too"),
        (f"/FreeText/Contents{utf16('改为550')}", "[Comment] 改为550"),
        ("/Highlight/Contents(Too low)", "[Comment on “400 yuan”] Too low"),
        ("/Stamp/Name/NotApproved", "[Stamp] Not Approved"),
    ],
)
def test_a_comment_follows_its_paragraph_and_is_marked(rule, source, note):
    rule.write("Meals are extra.", 200)
    mark(rule, f"/Subtype{source}", "400 yuan")
    assert texts(rule) == [SENTENCE, note, "Meals are extra."]


def test_a_stamp_reads_as_it_is_drawn(rule):
    annotate(rule, f"/Subtype/Stamp/Name/Draft{appearance(rule, 'PAID 3 May')}", 300, 200)
    assert texts(rule) == [SENTENCE, "[Stamp] PAID 3 May"]


@pytest.mark.parametrize(
    "source, left",
    [("/StrikeOut/Contents(400)", " "), ("/Redact", " [redacted] "), ("/Square/IC[0 0 0]", " [redacted] ")],
)
def test_text_that_a_reviewer_removed_is_left_out(rule, source, left):
    mark(rule, f"/Subtype{source}", "400")
    assert texts(rule) == [SENTENCE.replace(" 400 ", left)]


def test_a_replacement_stands_where_its_caret_is(rule):
    mark(rule, "/Subtype/StrikeOut", "400")
    annotate(rule, "/Subtype/Caret/Contents(550)", LEFT - 4 + stringWidth(SENTENCE[:37], "Helvetica", 11), 108, 8, 7)
    assert texts(rule) == [SENTENCE.replace("400", "550")]


def test_a_link_keeps_its_address_once_unless_the_text_shows_it(sheet):
    sheet.write("Apply before you travel, and do so at least a week ahead, at the staff", 100)
    sheet.write("portal or at hr.example.com", 115)
    link = "/Subtype/Link/A<</S/URI/URI(https://%s)>>"
    annotate(sheet, link % "example.com/apply", 376, 100, 40, 14)
    annotate(sheet, link % "example.com/apply", 72, 115, 29, 14)
    annotate(sheet, link % "hr.example.com/", 127, 115, 100, 14)
    assert texts(sheet)[0].endswith("at the staff portal (https://example.com/apply) or at hr.example.com")


def test_comments_count_towards_the_limit_on_characters(rule):
    mark(rule, f"/Subtype/Text/Contents({'x' * 100_000})", "400")
    with pytest.raises(TooLarge, match="100,000 characters"):
        texts(rule)


def test_a_row_with_fields_in_it_is_not_a_header(sheet):
    sheet.table([["Vessel", "", "Port", ""], ["Master", "", "Cargo", ""]], 100)
    for at, value in enumerate(["Aurora", "Hull", "Ann", "Timber"]):
        annotate(sheet, f"/Subtype/Widget/FT/Tx/V({value})", 174 + 200 * (at % 2), 102 + 24 * (at // 2), 96, 20)
    assert texts(sheet) == ["Vessel: Aurora; Port: Hull\nMaster: Ann; Cargo: Timber"]


def test_what_was_added_to_a_scan_is_kept_when_ocr_reads_the_page(sheet, monkeypatch):
    line = OcrLine(text="Amount claimed:", box=(72, 100, 160, 111), size=11, bold=False, doubts=())
    monkeypatch.setattr(Scanner, "read", lambda *_: OcrScan(width=595, height=HEIGHT, lines=[line], rules=[]))
    sheet.canvas.drawImage(ImageReader(Image.new("L", (60, 80), 255)), 0, 0, 595, HEIGHT)
    annotate(sheet, "/Subtype/Widget/FT/Tx/V(2375)", 170, 98)
    annotate(sheet, "/Subtype/Text/Contents(Paid)", 300, 98)
    assert texts(sheet) == ["Amount claimed: 2375", "[Comment] Paid"]
