"""Web pages that come with their styles and pictures: .mht files and EPUB books."""

import pytest

from mishu.core import UnreadableFile
from mishu.documents import parse
from mishu.documents.readers import mht
from tests.documents.files import zip_bytes


def saved_page(*parts: tuple[str, str, str]) -> bytes:
    head = 'From: <Saved by Blink>\nMIME-Version: 1.0\nContent-Type: multipart/related;\n\tboundary="b"\n\n'
    part = "--b\nContent-Location: {}\nContent-Type: {}\nContent-Transfer-Encoding: quoted-printable\n\n{}\n"
    return (head + "".join(part.format(*one) for one in parts) + "--b--\n").replace("\n", "\r\n").encode()


def book(pages: dict[str, str], locked: str = "font.otf") -> bytes:
    items = "".join(f'<item id="{name}" href="{name.replace(" ", "%20")}"/>' for name in sorted(pages))
    order = "".join(f'<itemref idref="{name}"/>' for name in pages)
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="text/book.opf"/></container>',
        "META-INF/encryption.xml": f'<encryption><CipherReference URI="text/{locked}"/></encryption>',
        "text/book.opf": f"<package><manifest>{items}</manifest><spine>{order}</spine></package>",
    }
    return zip_bytes(files | {f"text/{name}": page for name, page in pages.items()})


def texts(name: str, data: bytes) -> list[str]:
    return [block.text for block in parse(name, data)]


@pytest.mark.parametrize("name", ["a.mht", "a.mhtml", "a.doc"])
def test_a_saved_page_is_read_with_its_styles_and_its_own_address(name):
    page = '<link rel=3D"stylesheet" href=3D"s.css"><p>=C9=CF=CF=DE <b class=3Dold>400</b>550, <a href=3D"/a">here</a>'
    data = saved_page(
        ("https://hr.example.com/", 'text/html; charset="gb2312"', page),
        ("https://hr.example.com/s.css", "text/css", ".old {text-decoration: line-through}"),
        ("https://ads.example.com/", "text/html", "<p>Buy now</p>"),
    )
    assert texts(name, data) == ["上限 550, here (https://hr.example.com/a)"]


def test_a_saved_picture_stands_where_the_page_shows_it():
    page = ("file:///C:/1/a.htm", "text/html", '<p>Above</p><img alt=3D"Map" src=3D"a.files/1.png"><p>Below</p>')
    blocks = mht.read(saved_page(page, ("file:///C:/1/a.files/1.png", "image/png", "pixels")))
    assert ([block.text for block in blocks], blocks[1].data) == (["Above", "Map", "Below"], b"pixels")


def test_a_workbook_that_is_saved_as_a_page_gives_its_sheets():
    pages = {"a": "<frameset></frameset>", "sheet001": "First", "tabstrip": "Tabs", "sheet002": "Second"}
    data = saved_page(*((f"file:///C:/{name}.htm", "text/html", page) for name, page in pages.items()))
    assert texts("a.xls", data) == ["First", "Second"]


def test_a_saved_page_that_is_cut_short_is_refused():
    with pytest.raises(UnreadableFile, match="cut short"):
        parse("a.mht", saved_page(("a", "text/html", "<p>The cap is 550</p></html>"))[:-22])


def test_a_book_is_read_in_its_own_order_with_its_titles_and_notes():
    first = "<head><title/></head><body><header><h2>One</h2></header><p>Text.</p><aside>A note.</aside></body>"
    assert texts("a.epub", book({"z 1.xhtml": first, "a.xhtml": "<p>End.</p>"})) == ["One", "Text.", "A note.", "End."]


def test_a_book_with_drm_is_refused():
    with pytest.raises(UnreadableFile, match="DRM"):
        parse("a.epub", book({"a.xhtml": "noise"}, locked="a.xhtml"))
