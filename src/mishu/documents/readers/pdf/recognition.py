"""Decides which pages and pictures go through OCR, and what becomes of them where it is not installed."""

from dataclasses import replace

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.ocr import INSTALL, MAX_PIXELS, MAX_SCANNED_PAGES, Scanner, is_installed
from mishu.documents.readers.pdf.assembly import assemble
from mishu.documents.readers.pdf.pages import Page, Picture
from mishu.documents.readers.pdf.rendering import render
from mishu.documents.readers.pdf.scans import even_sizes, scanned_page

_MAX_PICTURES = 50
_LEAST_AREA = 8000  # Square points. A smaller picture is an icon or a logo.


def recognise(data: bytes, pages: list[Page]) -> list[Page]:
    _distrust_alike(pages)
    if not is_installed():
        return _without_ocr(pages)
    scanned = {page.number for page in pages if page.layer != "drawn"}
    if len(scanned) > MAX_SCANNED_PAGES:
        raise TooLarge(f"it has more than {MAX_SCANNED_PAGES} scanned pages; split it into smaller files")
    scanner = Scanner()
    pictures = [
        (area, page, index)
        for page in pages
        if page.number not in scanned and page.pixels <= MAX_PIXELS
        for index, picture in enumerate(page.pictures)
        if (area := picture.width * picture.height) >= _LEAST_AREA
    ]
    for _, page, index in sorted(pictures, key=lambda found: -found[0])[:_MAX_PICTURES]:
        page.pictures[index] = _read_picture(data, page, page.pictures[index], scanner)
    pages = [_read_page(data, page, scanner) if page.number in scanned else page for page in pages]
    even_sizes(pages)
    return pages


def _distrust_alike(pages: list[Page]) -> None:
    """One program recognised all the pages, though its mistakes show only on some."""
    layers = [page.layer for page in pages]
    if layers.count("junk") > 0.15 * layers.count("recognised"):
        for page in pages:
            page.layer = "junk" if page.layer == "recognised" else page.layer


def _read_page(data: bytes, page: Page, scanner: Scanner) -> Page:
    read = scanned_page(page.number, scanner.read(render(data, page)), max(page.width, page.height))
    return read if read.texts() or page.layer == "junk" else page


def _read_picture(data: bytes, page: Page, picture: Picture, scanner: Scanner) -> Picture:
    scan = scanner.read(render(data, page, picture))
    blocks = assemble([scanned_page(1, scan, max(picture.width, picture.height))], has_margins=False)
    doubts = tuple(doubt for block in blocks for doubt in block.doubts)
    return replace(picture, text="\n".join(block.text for block in blocks), doubts=doubts)


def _noted(picture: Picture, page: Page) -> Picture:
    """A picture that fills much of its page is likely to hold what the page says."""
    if picture.width * picture.height < 0.3 * page.width * page.height:
        return picture
    return replace(picture, text=f"A picture on page {page.number} was not read, because it needs OCR; {INSTALL}.")


def _without_ocr(pages: list[Page]) -> list[Page]:
    unread = [page for page in pages if page.layer in ("junk", "none") or (page.pictures and not page.texts())]
    if 2 * len(unread) > len(pages):
        cause = "its text layer is garbled" if any(page.layer == "junk" for page in unread) else "it is scanned"
        raise UnreadableFile(f"{cause}, so it needs OCR, which is not installed; {INSTALL}")
    for page in pages:
        page.pictures = [_noted(picture, page) for picture in page.pictures]
    for page in unread:
        if page.layer == "junk":
            page.lines, page.tables, page.asides = [], [], []
        notice = f"Page {page.number} was not read, because it needs OCR; {INSTALL}."
        page.pictures = [Picture(0, 0, page.width, page.height, notice)]
    return pages
