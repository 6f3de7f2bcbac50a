from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse
from tests.documents.files import saved

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
FORM = "https://hr.example.com/leave"


def package(body, prologue="", **parts):
    """A Word file from bare XML, for what python-docx cannot write."""
    file = BytesIO()
    relations = "".join(f'<Relationship Type="x/{name}" Target="{name}.xml"/>' for name in parts)
    relations += f'<Relationship Id="form" Type="x/hyperlink" Target="{FORM}" TargetMode="External"/>'
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", f"{prologue}<w:document {W}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/_rels/document.xml.rels", f"<Relationships>{relations}</Relationships>")
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {W}>{content}</w:{name}>")
    return file.getvalue()


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def p(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


def field(code, result="", form=""):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
    separate, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("separate", "end"))
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{result and separate + run(result)}{end}"


def control(properties, content):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def row(*cells, properties=""):
    cells = (cell if cell.startswith("<") else run(cell) for cell in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(f'<w:tc>{p(cell)}</w:tc>' for cell in cells)}</w:tr>"


def texts(body, **parts):
    return [block.text for block in parse("a.docx", package(body, **parts))]


def test_headings_text_and_tables_come_in_order():
    document = docx.Document()
    document.add_heading("差旅", 2)
    document.add_table(2, 2).cell(1, 1).text = "450"
    document.add_paragraph("须附发票", style="List Bullet")
    blocks = parse("a.docx", saved(document))
    assert [(block.type, block.level) for block in blocks] == [("heading", 2), ("table", None), ("text", None)]
    assert blocks[-1].text == "- 须附发票"


def test_an_outline_level_is_inherited_through_styles():
    styles = """<w:style w:styleId="a"><w:basedOn w:val="b"/></w:style>
        <w:style w:styleId="b"><w:basedOn w:val="a"/><w:pPr><w:outlineLvl w:val="2"/></w:pPr></w:style>"""
    body = f'<w:p><w:pPr><w:pStyle w:val="a"/></w:pPr>{run("住宿")}</w:p>'
    assert parse("a.docx", package(body, styles=styles))[0].level == 3


def test_merged_cells_are_repeated():
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(0, 1).merge(table.cell(0, 2)).text = "2026年"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "华东"
    table.cell(2, 2).text = "9"
    assert parse("a.docx", saved(document))[0].rows == [["", "2026年", "2026年"], ["华东", "", ""], ["华东", "", "9"]]


def test_links_insertions_and_controls_are_kept_and_deletions_are_not():
    body = f"""<w:sdt><w:sdtContent><w:p><w:hyperlink>{run("餐补")}</w:hyperlink><w:del>{run("35")}</w:del>
        <w:ins>{run("40")}</w:ins><w:moveFrom>{run("旧")}</w:moveFrom>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>隐藏</w:t></w:r><w:r><w:instrText>PAGE</w:instrText></w:r>
        <w:sdt><w:sdtContent>{run("元")}</w:sdtContent></w:sdt></w:p></w:sdtContent></w:sdt>"""
    assert texts(body) == ["餐补40元"]


def test_boxes_and_footnotes_follow_their_paragraph_once():
    box = f"<w:txbxContent><w:p>{run('Box')}</w:p></w:txbxContent>"
    body = f"""<w:p>{run("Be")}<w:r><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r>
        {run("fore")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>"""
    assert texts(body, footnotes=f'<w:footnote w:id="2"><w:p>{run("Note")}</w:p></w:footnote>') == [
        "Before",
        "Box",
        "Note",
    ]


def test_automatic_numbers_are_written_out():
    numbering = """<w:abstractNum w:abstractNumId="0">
        <w:lvl w:ilvl="0"><w:start w:val="10"/><w:numFmt w:val="chineseCounting"/><w:lvlText w:val="第%1条"/></w:lvl>
        <w:lvl w:ilvl="1"><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="(%2)"/></w:lvl>
        </w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>"""
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr>' + run("x") + "</w:p>"
    body = "".join(map(item.format, [0, 1, 1, 0, 1]))
    assert texts(body, numbering=numbering) == ["第十条 x", "(i) x", "(ii) x", "第十一条 x", "(i) x"]


def test_a_zip_bomb_is_refused():
    with pytest.raises(TooLarge, match="unpacked"):
        texts(" " * 60 * 2**20)


def test_endless_nesting_is_refused():
    with pytest.raises(TooLarge, match="nested"):
        texts("<w:sdt>" * 5000 + "</w:sdt>" * 5000)


def test_nesting_just_within_the_limit_is_read():
    assert texts("<w:tbl><w:tr><w:tc>" * 48 + f"<w:p>{run('x')}</w:p>" + "</w:tc></w:tr></w:tbl>" * 48) == ["x"]


def test_xml_entities_are_refused():
    with pytest.raises(UnreadableFile, match="entities"):
        texts(f"<w:p>{run('&a;')}</w:p>", prologue='<!DOCTYPE d [<!ENTITY a "x">]>')


STYLES = """<w:style w:styleId="old"><w:rPr><w:strike/></w:rPr></w:style>
    <w:style w:styleId="older"><w:basedOn w:val="old"/></w:style>
    <w:style w:styleId="unseen"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:styleId="box"><w:rPr><w:rFonts w:ascii="Wingdings 2" w:hAnsi="Wingdings 2"/></w:rPr></w:style>
    <w:style w:styleId="void"><w:tblStylePr w:type="lastRow"><w:rPr><w:strike/></w:rPr></w:tblStylePr></w:style>"""


@pytest.mark.parametrize(
    "look", ["<w:strike/>", '<w:dstrike w:val="true"/>', '<w:rStyle w:val="older"/>', '<w:rStyle w:val="unseen"/>']
)
def test_struck_and_hidden_runs_are_left_out(look):
    assert texts(p(run("Up to "), run("400 ", look), run("550", '<w:strike w:val="0"/>')), styles=STYLES) == [
        "Up to 550"
    ]


def test_a_paragraph_style_strikes_all_but_the_runs_that_undo_it():
    runs = run("400"), run("550", '<w:strike w:val="0"/>'), run(" yuan", '<w:rStyle w:val="old"/>')
    assert texts(p(*runs, properties='<w:pStyle w:val="older"/>'), styles=STYLES) == ["550 yuan"]


def test_struck_text_keeps_its_neighbours_apart_and_a_tracked_correction_does_not():
    assert texts(p(run("10"), run("-", "<w:strike/>"), run("20"))) == ["10 20"]
    assert texts(p(run("10"), f"<w:del>{run(' or ')}</w:del>", run("20"))) == ["10 20"]
    assert texts(p(run("4"), f"<w:del>{run('0')}</w:del><w:ins>{run('5')}</w:ins>", run("0"))) == ["450"]


def test_a_deleted_paragraph_mark_joins_two_paragraphs():
    body = p(run("Room 5"), properties="<w:rPr><w:del/></w:rPr>") + p(run("20 seats")) + p(run("End"))
    assert texts(body) == ["Room 5 20 seats", "End"]


def test_deleted_hidden_and_struck_rows_are_left_out():
    rows = [row("City", "Cap"), row("Leeds", "90"), row("York", "1", properties="<w:del/>")]
    rows += [row("Hull", "2", properties="<w:hidden/>"), row("Bath", "3")]
    body = f'<w:tbl><w:tblPr><w:tblStyle w:val="void"/><w:tblLook w:val="0040"/></w:tblPr>{"".join(rows)}</w:tbl>'
    assert texts(body, styles=STYLES) == ["City: Leeds; Cap: 90"]


CHOICES = '<w:listEntry w:val="Leeds"/><w:listEntry w:val="Derby"/>'


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (field("FORMTEXT", "2375", "<w:textInput/>"), "2375"),
        (field("FORMDROPDOWN", form=f"<w:ddList>{CHOICES}</w:ddList>"), "Leeds"),
        (field("FORMDROPDOWN", "Derby", f'<w:ddList><w:result w:val="1"/>{CHOICES}</w:ddList>'), "Derby"),
        (field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "☑"),
        (field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "☐"),
        (control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', run("☒")), "☑"),
        (control("<w:showingPlcHdr/>", run("Click to enter text.")), ""),
        (field("eq \\o\\ac(□,√)"), "☑"),
        (field('SYMBOL 163 \\f "Symbol" \\s 10'), "≤"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="0052"/></w:r>', "☑"),
        (run("R£", '<w:rStyle w:val="box"/>'), "☑☐"),
        (run("Rome", '<w:rFonts w:hAnsi="Symbol" w:ascii="Arial"/>'), "Rome"),
        (f'<w:hyperlink r:id="form" w:anchor="top">{run("here")}</w:hyperlink>', f"here ({FORM}#top)"),
        (f'<w:hyperlink r:id="form">{run("here", "<w:strike/>")}</w:hyperlink>', ""),
        (field(f'HYPERLINK "{FORM}" \\o "Tip"', "here"), f"here ({FORM})"),
        (f'<w:fldSimple w:instr="HYPERLINK {FORM}">{run("here")}</w:fldSimple>', f"here ({FORM})"),
        (field('HYPERLINK \\l "_Toc1"', "Scope"), "Scope"),
    ],
)
def test_fields_controls_symbols_and_links_read_as_they_are_shown(content, shown):
    assert texts(p(run("["), content, run("]")), styles=STYLES) == [f"[{shown}]"]


def commented(text):
    return f'<w:commentRangeStart w:id="1"/>{run(text)}<w:r><w:commentReference w:id="1"/></w:r>'


COMMENT = f'<w:comment w:id="1" w:author="Ann">{p(run("Now 610"))}</w:comment>'


def test_a_comment_follows_its_paragraph_or_table():
    note = "[Comment by Ann on “550”] Now 610"
    assert texts(p(run("Up to "), commented("550"), run(" yuan")), comments=COMMENT) == ["Up to 550 yuan", note]
    body = f"<w:tbl>{row('City', 'Cap')}{row('Leeds', commented('550'))}</w:tbl>"
    assert texts(body, comments=COMMENT) == ["City: Leeds; Cap: 550", note]


def test_a_comment_is_no_part_of_a_curated_answer():
    body = p(run("Q: Cap?")) + p(run("A: "), commented("550")) + p(run("Q: When?")) + p(run("A: Now"))
    assert texts(body, comments=COMMENT) == ["550", "Now", "[Comment by Ann on “550”] Now 610"]


def test_a_watermark_in_the_body_is_left_out():
    box = '<w:r><w:pict><v:shape id="{}"><w:txbxContent>{}</w:txbxContent></v:shape></w:pict></w:r>'.format
    assert texts(p(box("PowerPlusWaterMarkObject1", p(run("DRAFT"))), box("Box 2", p(run("Tip"))))) == ["Tip"]


def test_a_skipped_level_counts_as_used():
    level = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:lvlText w:val="{}"/></w:lvl>'.format
    numbering = f"""<w:abstractNum w:abstractNumId="0">{level(0, "%1")}{level(1, "%1.%2")}{level(2, "%1.%2.%3")}
        </w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>"""
    item = '<w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr>'.format
    body = "".join(p(run("x"), properties=item(depth)) for depth in [1, 0, 2, 1])
    assert texts(body, numbering=numbering) == ["1.1 x", "2 x", "2.1.1 x", "2.2 x"]
