from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse
from tests.documents.files import saved

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def package(body, prologue="", **parts):
    """A Word file from bare XML, for what python-docx cannot write."""
    file = BytesIO()
    relations = "".join(f'<Relationship Type="x/{name}" Target="{name}.xml"/>' for name in parts)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", f"{prologue}<w:document {W}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/_rels/document.xml.rels", f"<Relationships>{relations}</Relationships>")
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {W}>{content}</w:{name}>")
    return file.getvalue()


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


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
