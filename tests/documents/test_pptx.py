from io import BytesIO

import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Pt

from mishu.documents import parse
from tests.documents.workbooks import added as with_part
from tests.documents.workbooks import saved


@pytest.fixture
def deck():
    return pptx.Presentation()


def slide(deck, title, layout=5):
    added = deck.slides.add_slide(deck.slide_layouts[layout])
    added.shapes.title.text = title
    return added


def box(left, top, width=200, height=40):
    return Pt(left), Pt(top), Pt(width), Pt(height)


def read(deck):
    return parse("a.pptx", saved(deck))


def test_each_slide_is_a_page_under_its_title_with_its_notes(deck):
    slide(deck, "草稿").element.set("show", "0")
    shown = slide(deck, "差旅", layout=1)
    shown.placeholders[1].text = "须附发票"
    shown.notes_slide.notes_text_frame.text = "超标须审批"
    blocks = read(deck)
    assert [(block.type, block.page, block.text) for block in blocks] == [
        ("heading", 2, "差旅"),
        ("text", 2, "须附发票"),
        ("text", 2, "超标须审批"),
    ]
    assert blocks[1].headings == ("差旅",)
    assert blocks[1].bbox[1] > blocks[0].bbox[1]


def test_shapes_are_read_by_their_place_with_each_caption_before_its_text(deck):
    shapes = slide(deck, "Caps").shapes
    for text, left, top in [
        ("Up to 35 a day", 400, 250),
        ("Meals", 400, 200),
        ("Up to 450 a night", 50, 250),
        ("Hotels", 50, 200),
    ]:
        shapes.add_textbox(*box(left, top)).text_frame.text = text
    blocks = read(deck)
    assert [block.text for block in blocks] == ["Caps", "Hotels", "Up to 450 a night", "Meals", "Up to 35 a day"]
    assert blocks[1].bbox == (50, 200, 250, 240)


def test_a_table_has_its_merged_cells_filled(deck):
    table = slide(deck, "预算").shapes.add_table(3, 2, *box(50, 200)).table
    for at, text in enumerate(["区域", "城市", "华东", "上海", "", "南京"]):
        table.cell(*divmod(at, 2)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert read(deck)[1].rows == [["区域", "城市"], ["华东", "上海"], ["华东", "南京"]]


def test_a_chart_gives_its_figures(deck):
    data = CategoryChartData(number_format="0%")
    data.categories = ["East", "West"]
    data.add_series("Share", [0.6, 0.4])
    slide(deck, "Sales").shapes.add_chart(XL_CHART_TYPE.PIE, *box(50, 200), data)
    assert read(deck)[1].text == "East; Share: 60%\nWest; Share: 40%"


def test_a_picture_gives_its_description_but_not_its_file_name(deck):
    shapes, file = slide(deck, "流程").shapes, BytesIO()
    Image.new("L", (2, 2)).save(file, "PNG")
    shapes.add_picture(file, *box(50, 200))
    shapes.add_picture(file, *box(50, 300)).element.nvPicPr.cNvPr.set("descr", "审批流程图")
    assert [(block.type, block.text) for block in read(deck)[1:]] == [("image", "审批流程图")]


def write(frame, *texts):
    runs = [frame.paragraphs[0].add_run() for _ in texts]
    for run, text in zip(runs, texts, strict=True):
        run.text = text
    return runs


def test_struck_runs_go_and_symbols_and_links_are_kept(deck):
    frame = slide(deck, "Caps").shapes.add_textbox(*box(50, 200)).text_frame
    tick, old, _, first, second = write(frame, "þ", "400", "550 ", "apply ", "here")
    tick.font.name = "Wingdings"
    old.font._element.set("strike", "dblStrike")
    first.hyperlink.address = second.hyperlink.address = "https://example.com/form"
    assert read(deck)[1].text == "☑550 apply here (https://example.com/form)"


def test_a_placeholder_is_struck_by_its_layout(deck):
    styles = deck.slide_layouts[1].placeholders[1].element.txBody[1]
    level = styles.makeelement(styles.tag.replace("lstStyle", "lvl1pPr"))
    level.append(styles.makeelement(styles.tag.replace("lstStyle", "defRPr"), strike="sngStrike"))
    styles.append(level)
    _, new = write(slide(deck, "Caps", layout=1).placeholders[1].text_frame, "400", "550")
    new.font._element.set("strike", "noStrike")
    assert [block.text for block in read(deck)] == ["Caps", "550"]


def test_large_slanted_text_is_a_watermark(deck):
    shapes = slide(deck, "Caps").shapes
    for text, size, rotation in [("DRAFT", 60, -45), ("New", 14, 30), ("Axis", 60, 270)]:
        shape = shapes.add_textbox(*box(50, 200))
        shape.rotation, write(shape.text_frame, text)[0].font.size = rotation, Pt(size)
    assert [block.text for block in read(deck)] == ["Caps", "New", "Axis"]


@pytest.mark.parametrize(
    ("people", "comment"),
    [
        ("commentAuthors", '<p:cm authorId="1"><p:text>Now 610</p:text></p:cm>'),
        (
            "authors",
            '<cm><replyLst><reply authorId="1"><txBody><p><r><t>Now 610</t></r></p></txBody></reply></replyLst></cm>',
        ),
    ],
)
def test_comments_follow_their_slide(deck, people, comment):
    slide(deck, "Caps")
    data = with_part(saved(deck), "ppt/slides/slide1.xml", "comments", f"<cmLst>{comment}</cmLst>")
    data = with_part(data, "ppt/presentation.xml", people, '<all><author id="1" name="Ann"/></all>')
    assert [(block.page, block.text) for block in parse("a.pptx", data)] == [
        (1, "Caps"),
        (1, "[Comment by Ann] Now 610"),
    ]


def test_a_table_of_words_has_no_header_if_its_header_row_is_switched_off(deck):
    table = slide(deck, "Staff").shapes.add_table(2, 3, *box(50, 200)).table
    for at, text in enumerate(["Ann", "Sales", "Leeds", "Bo", "Legal", "York"]):
        table.cell(*divmod(at, 3)).text = text
    table.first_row = False
    assert read(deck)[1].text == "Ann; Sales; Leeds\nBo; Legal; York"
