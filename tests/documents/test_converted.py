"""Formats that are rewritten as .docx or .pptx, or read as sheets. LibreOffice saved the files in `converted`."""

import gzip
import random
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import pytest
from olefile import OleFileIO

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse
from tests.documents.compound_files import compound_bytes
from tests.documents.files import zip_bytes

FOLDER = Path(__file__).with_name("converted")
BUDGET = "区域: 华东; 2026年/实际: 4\n区域: 华北; 2026年/预算: 5; 2026年/实际: 6"


def saved(name: str) -> bytes:
    # PowerPoint's old format holds half a megabyte of preview.
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes()) if name == "deck.ppt" else (FOLDER / name).read_bytes()


def texts(name: str, data: bytes | str) -> list[str]:
    return [block.text for block in parse(name, data.encode() if isinstance(data, str) else data)]


def streams(name: str) -> dict[str, bytes]:
    file = OleFileIO(BytesIO(saved(name)))
    return {path[0]: file.openstream(path).read() for path in file.listdir() if "Summary" not in path[0]}


def odf(body: str, styles: str = "") -> bytes:
    content = f"<document><automatic-styles>{styles}</automatic-styles><body>{body}</body></document>"
    return zip_bytes({"META-INF/manifest.xml": "<manifest/>", "content.xml": content})


@pytest.mark.parametrize("name", ["policy.doc", "policy.rtf", "policy.odt"])
def test_a_text_reads_the_same_in_every_format(name):
    blocks = parse(name, saved(name))
    assert [(block.level, block.text) for block in blocks if block.level] == [(1, "第一章 差旅标准"), (2, "Steps")]
    assert [block.text for block in blocks if not block.level] == [
        "Hotel cap: 550 a night.",
        "Taxi cap: 80 a day.",
        "餐补每天35元。",
        "[Comment by Wang on “餐补每天35元。”] Ask finance first.",
        "Apply on the portal (https://hr.example.com/apply?a=1) by Friday.",
        "Noon at the latest.",
        "☑病假 ☐事假 ≤5 days, 10^6 yuan, café 𠮷",
        # LibreOffice writes no tick boxes to RTF.
        "Train Plane, to Derby, for 2375" if name == "policy.rtf" else "☑Train ☐Plane, to Derby, for 2375",
        *("3. Book", "3.a) Early", "4. Claim", "- Keep receipts"),
        "区域: 华东 上海; 2026年/实际: 4\n区域: 华北; 2026年/预算: Q1: 5; 2026年/实际: 6",
        "See the box.",
        "Call 8001 for help.",
    ]


def test_a_book_is_read_with_its_style_sheet():
    found = texts("a.epub", saved("policy.epub"))
    assert "Hotel cap: 550 a night." in found and "☑病假 ☐事假 ≤5 days, 10^6 yuan, café 𠮷" in found
    assert "Apply on the portal (https://hr.example.com/apply?a=1) by Friday." in found


@pytest.mark.parametrize("name", ["deck.ppt", "deck.odp"])
def test_slides_are_pages_read_from_the_top_down_without_the_hidden_one(name):
    blocks = [block for block in parse(name, saved(name)) if block.type != "image"]
    assert [(block.page, block.level) for block in blocks] == [(1, 1), *[(1, None)] * 2, (3, 1), *[(3, None)] * 2]
    assert blocks[1].text.splitlines()[1:] == [
        "Apply on the portal (https://hr.example.com/apply)",
        *("☑病假 10^6", "1. Book", "2. Claim"),
    ]
    assert [block.text for block in blocks[2:]] == ["Say it slowly.", "Budget", BUDGET, "Below the table."]


def test_struck_text_on_an_opendocument_slide_is_left_out():
    assert texts("a.odp", saved("deck.odp"))[1].startswith("Hotel cap: 550\n")


def test_an_opendocument_sheet_reads_as_it_is_shown():
    name, caps, comment, _, budget = texts("a.ods", saved("book.ods"))
    assert caps.splitlines() == [
        "City: Derby (https://hr.example.com/derby); Cap: 550; Rate: 12.5%; From: 2026-03-01",
        "City: York; Cap: 1,234.50; Rate: 50.0%; From: 2026-04-01",
        "City: Bath; Rate: 20.0%; From: ☑",
    ]
    assert (name, comment) == ("标准", "[Comment on “York”] Ask finance first.")
    assert "区域: 华北; 2026年/预算: 5; 2026年/实际: 6" in budget  # folded in a group


def test_a_slanted_watermark_on_a_slide_is_left_out():
    style = '<style family="text" name="T"><text-properties font-size="72pt"/></style>'
    shape = (
        '<custom-shape width="9cm" height="3cm" transform="rotate ({}) translate (5cm 9cm)"><p>{}</p></custom-shape>'
    )
    shapes = shape.format(0.78, '<span style-name="T">DRAFT</span>') + shape.format(0.78, "Small label")
    assert texts("a.odp", odf(f"<presentation><page>{shapes}</page></presentation>", style)) == ["Small label"]


def test_a_link_that_a_formula_makes_keeps_its_address():
    cell = """<table-cell formula='of:=HYPERLINK("https://example.com/a";"Form")'><p>Form</p></table-cell>"""
    data = odf(f"<spreadsheet><table><table-row>{cell}</table-row></table></spreadsheet>")
    assert texts("a.ods", data) == ["Form (https://example.com/a)"]


def test_an_rtf_style_that_is_based_on_a_heading_makes_a_heading():
    data = rb"{\rtf1{\stylesheet{\s2 heading 2;}{\s9\sbasedon2 Annex;}}\s9 Rates\par\pard Text\par}"
    assert [(block.level, block.text) for block in parse("a.rtf", data)] == [(2, "Rates"), (None, "Text")]


def test_rows_that_a_filter_hides_stay():
    rows = "".join(
        f'<table-row visibility="{shown}"><table-cell><p>{a}</p></table-cell>'
        f"<table-cell><p>{b}</p></table-cell></table-row>"
        for shown, a, b in [("visible", "City", "Cap"), ("filter", "York", 300), ("collapse", "Bath", 1)]
    )
    assert texts("a.ods", odf(f"<spreadsheet><table>{rows}</table></spreadsheet>")) == ["City: York; Cap: 300"]


@pytest.mark.parametrize("kind", ["spreadsheet", "text"])
def test_a_cell_that_repeats_a_billion_times_is_refused(kind):
    row = '<table-row number-rows-repeated="999999"><table-cell number-columns-repeated="999999"><p>a</p></table-cell>'
    with pytest.raises(TooLarge):
        parse("a.ods", odf(f"<{kind}><table>{row}</table-row></table></{kind}>"))


def test_opendocument_lists_restart_unless_they_continue():
    style = '<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="."/></list-style>'
    lists = [("", ""), ('continue-numbering="true"', ""), ("", ""), ("", 'start-value="7"')]
    body = "".join(f'<list style-name="L" {a}><list-item {b}><p>x</p></list-item></list>' for a, b in lists)
    assert texts("a.odt", odf(f"<text>{body}</text>", style)) == ["1. x", "2. x", "1. x", "7. x"]


def test_opendocument_controls_show_their_values_and_hidden_sections_nothing():
    forms = '<forms><checkbox id="a" current-state="checked" label="Sick"/><text id="b" current-value="2375"/></forms>'
    body = '<p><control control="a"/>Sum: <control control="b"/></p><section display="none"><p>Old</p></section>'
    assert texts("a.odt", odf(f"<text>{forms}{body}</text>")) == ["☑ Sick Sum: 2375"]


@pytest.mark.parametrize(
    ("rtf", "expected"),
    [
        (r"\ansicpg1252{\fonttbl{\f1\fcharset134 \'cb\'ce\'cc\'e5;}}\f1\'b2\'cd\'b2\'b935", ["餐补35"]),
        (r"\ansicpg936{\fonttbl{\f0\fcharset0 Arial;}}\f0\'b2\'cd\'b2\'b9\par caf\'e9s", ["餐补", "cafés"]),
        (r"\ansicpg950 \'b3\\\'a5\\", ["許功"]),
        (r"\uc2\u24180\'c4\'ea\u20551\'bc\'d9 5", ["年假 5"]),
        (r"{\header Draft}{\*\unknown x}{\pict\bin3 }}}}a{\strike 4\strike0 5}", ["a 5"]),
        (r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}}Sick", ["☑Sick"]),
        (r'{\field{\*\fldinst SYMBOL 163 \\f "Symbol" \\s 11}{\fldrslt}}5', ["≤5"]),
        (r" x = {\mmath{\*\moMath{\mf{\mnum{\mr 1}}{\mden{\mr 2}}}}{\mmathPict{\pict 00}}}", ["x = 1/2"]),
        (r"{\listtext 1.\tab}{\strike Old}\par{\listtext 2.\tab}New\par", ["2. New"]),
        (
            r"\trowd\cellx9\cellx19 City\cell Cap\cell\row York\cell 300\cell\row\pard After",
            ["City: York; Cap: 300", "After"],
        ),
        (
            r"\trowd\cellx90\cellx190 City\cell Cap\cell\row York\cell\itap2 300\nestcell"
            r"{\*\nesttableprops\trowd\cellx30\cellx60\nestrow}\itap1\cell\row",
            ["City: York; Cap: 300"],
        ),
        (r"\fromhtml1{\*\htmltag <p>Cap <s>}\htmlrtf{\b x}\htmlrtf0 400{\*\htmltag </s>}550", ["Cap 550"]),
    ],
)
def test_rtf_reads_as_word_shows_it(rtf, expected):
    assert texts("a.rtf", rf"{{\rtf1\ansi{rtf}}}") == expected


def test_excel_2003_xml_reads_as_it_is_shown():
    data = """<?xml version="1.0" encoding="GB2312"?>
    <Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Styles>
      <Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style></Styles>
      <Worksheet ss:Name="Sheet1"><Table><Column ss:Index="2" ss:Hidden="1"/>
        <Row><Cell><Data>城市</Data></Cell><Cell ss:Index="3"><Data>上限</Data></Cell>
          <Cell><Data>日期</Data></Cell></Row>
        <Row><Cell ss:MergeDown="1"><Data>杭州</Data></Cell><Cell><Data>secret</Data></Cell>
          <Cell><ss:Data ss:Type="String"><S>400</S>550</ss:Data></Cell>
          <Cell><Data ss:Type="DateTime">2026-03-01T00:00:00.000</Data></Cell></Row>
        <Row><Cell ss:Index="3" ss:StyleID="p"><Data ss:Type="Number">0.125</Data></Cell></Row>
        <Row ss:Hidden="1"><Cell><Data>secret</Data></Cell></Row>
      </Table></Worksheet></Workbook>"""
    expected = "城市: 杭州; 上限: 550; 日期: 2026-03-01\n城市: 杭州; 上限: 12.50%"
    assert texts("a.xls", data.encode("gbk")) == [expected]


def test_word_2003_xml_reads_as_it_is_shown():
    data = """<?xml version="1.0"?><w:wordDocument xmlns:w="w"><w:lists>
      <w:listDef w:listDefId="0"><w:lvl w:ilvl="0"><w:nfc w:val="37"/><w:lvlText w:val="第%1条"/></w:lvl></w:listDef>
      <w:list w:ilfo="1"><w:ilst w:val="0"/></w:list></w:lists><w:body><wx:sect>
      <w:p><w:pPr><w:listPr><w:ilfo w:val="1"/></w:listPr></w:pPr>
        <aml:annotation w:type="Word.Deletion"><aml:content><w:r><w:t>400</w:t></w:r></aml:content></aml:annotation>
        <w:hlink w:dest="https://example.com/a"><w:r><w:t>550</w:t></w:r></w:hlink></w:p>
      <w:sectPr><w:hdr><w:p><w:r><w:t>Draft</w:t></w:r></w:p></w:hdr></w:sectPr></wx:sect></w:body></w:wordDocument>"""
    assert texts("a.doc", data) == ["第一条 550 (https://example.com/a)"]


def test_a_docx_file_that_is_saved_as_one_xml_file_is_read():
    body = "<w:document xmlns:w='w'><w:body><w:p><w:r><w:t>Five days.</w:t></w:r></w:p></w:body></w:document>"
    part = f"<pkg:part pkg:name='/word/document.xml'><pkg:xmlData>{body}</pkg:xmlData></pkg:part>"
    assert texts("a.doc", f"<?xml version='1.0'?><pkg:package xmlns:pkg='p'>{part}</pkg:package>") == ["Five days."]


@pytest.mark.parametrize(
    ("name", "stream", "at", "value", "cause"),
    [
        ("policy.doc", "WordDocument", 11, b"\x13", "remove the password"),
        ("policy.doc", "WordDocument", 2, b"\x68\x00", "Word 95"),
        ("deck.ppt", "Current User", 12, b"\xdf\xc4\xd1\xf3", "remove the password"),
    ],
)
def test_an_old_file_that_cannot_be_read_is_refused_by_cause(name, stream, at, value, cause):
    content = streams(name)
    content[stream] = content[stream][:at] + value + content[stream][at + len(value) :]
    with pytest.raises(UnreadableFile, match=cause):
        parse(name, compound_bytes(content))


def test_an_encrypted_opendocument_file_is_refused():
    manifest = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
    with pytest.raises(UnreadableFile, match="remove the password"):
        parse("a.odt", zip_bytes({"META-INF/manifest.xml": manifest, "content.xml": b"\x93\x01"}))


@pytest.mark.parametrize("name", ["policy.doc", "policy.rtf", "policy.odt", "policy.epub", "deck.ppt"])
def test_a_file_that_is_cut_short_is_refused_and_other_damage_raises_nothing_else(name):
    whole, chance = saved(name), random.Random(1)
    with pytest.raises(UnreadableFile, match="cut short"):
        parse(name, whole[: len(whole) * 3 // 4])
    for _ in range(5):
        at = chance.randrange(len(whole))
        with suppress(UnreadableFile, TooLarge):
            parse(name, whole[:at] + chance.randbytes(20) + whole[at + 20 :])


def test_a_text_box_in_an_old_workbook_is_read_without_its_struck_text_and_a_note_only_once():
    assert texts("a.xls", saved("text-box.xls"))[-2:] == ["[Comment on “Ann”] New", "不含税550"]


def test_a_shape_that_opens_an_address_keeps_it():
    click = '<event-listeners><event-listener href="https://hr.example.com/go"/></event-listeners>'
    slides = odf(f"<presentation><page><custom-shape>{click}<p>Apply</p></custom-shape></page></presentation>")
    assert texts("a.odp", slides)[-1] == "Apply (https://hr.example.com/go)"
