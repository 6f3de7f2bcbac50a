from io import BytesIO

import docx
import pytest
from PIL import Image

from mishu.documents import parse
from tests.documents.workbooks import saved


@pytest.mark.parametrize(
    ("below", "kind"), [("图1 审批流程", "image"), ("Figure 2: Approval", "image"), ("Figure 2 shows it.", "text")]
)
def test_a_picture_in_word_keeps_its_caption(below, kind):
    document, file = docx.Document(), BytesIO()
    Image.new("L", (2, 2)).save(file, "PNG")
    document.add_picture(file)
    document.add_paragraph(below)
    assert [(block.type, block.text) for block in parse("a.docx", saved(document))] == [(kind, below)]


def test_a_figure_on_a_web_page_is_one_block():
    (block,) = parse("a.html", b"<figure><img alt='Three boxes'><figcaption>Approval</figcaption></figure>")
    assert (block.type, block.text) == ("image", "Approval\nThree boxes")
