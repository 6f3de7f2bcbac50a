"""Opens a PDF within the limits, and turns what each page draws into lines, tables and pictures."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice, pairwise
from typing import Any

from pdfminer.ascii85 import ascii85decode, asciihexdecode
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTContainer, LTCurve, LTImage, LTPage, LTRect
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream, resolve1, stream_value

from mishu.core import TooLarge, UnreadableFile, storable
from mishu.documents.blocks import (
    MAX_PAGE_BYTES,
    MAX_PAGE_CHARACTERS,
    MAX_PAGES,
    MAX_PDF_CHARACTERS,
    MAX_UNPACKED_BYTES,
    megabytes,
)
from mishu.documents.readers.pdf.lines import Placed, Sideways, Text, fragments
from mishu.documents.readers.pdf.pages import Layer, Page, pictures_among
from mishu.documents.readers.pdf.recognition import is_junk
from mishu.documents.readers.pdf.tables import TOLERANCE, find_tables

_INVISIBLE = 3


def layouts(data: bytes) -> Iterator[tuple[LTPage, int]]:
    """What each page draws, and how many of its characters are invisible."""
    try:
        document = _Document(_Parser(BytesIO(data)))
    except PDFEncryptionError:
        raise UnreadableFile("it is encrypted; remove the password and save it again") from None
    count = sum(1 for _ in islice(document.pages(), MAX_PAGES + 1))
    if count > MAX_PAGES:
        raise TooLarge(f"it has more than {MAX_PAGES:,} pages; split it into smaller files")
    if not count:
        raise UnreadableFile("it is damaged and has no pages; export it again")
    resources = PDFResourceManager()
    device = _Device(resources)
    for source in document.pages():
        _Interpreter(resources, device).process_page(source)
        yield device.get_result(), device.invisible


class _Stream(PDFStream):
    """Measures what it would unpack to first, because the library unpacks without bound."""

    def decode(self) -> None:
        data = self.rawdata or b""
        if self.decipher:
            data = self.decipher(self.objid or 0, self.genno or 0, data, self.attrs)
        for kind, _ in self.get_filters():
            data = _unpacked(getattr(kind, "name", ""), data)
            if len(data) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"a part of it unpacks to over {megabytes(MAX_UNPACKED_BYTES)}; export it again")
        super().decode()


def _unpacked(kind: str, data: bytes) -> bytes:
    """Stops just past the limit."""
    found = bytearray()
    if kind in ("FlateDecode", "Fl"):
        inflater = zlib.decompressobj()
        with suppress(zlib.error):  # The library reads what it can of a damaged stream, so that much counts.
            for start in range(0, len(data), 1024):
                found += inflater.decompress(data[start : start + 1024])
                if len(found) > MAX_UNPACKED_BYTES:
                    break
    elif kind in ("LZWDecode", "LZW"):
        for piece in LZWDecoder(BytesIO(data)).run():
            found += piece
            if len(found) > MAX_UNPACKED_BYTES:
                break
    elif kind in ("RunLengthDecode", "RL"):
        return bytes(min(64 * len(data), MAX_UNPACKED_BYTES + 1))
    elif kind in ("ASCII85Decode", "A85"):
        return ascii85decode(data)
    elif kind in ("ASCIIHexDecode", "AHx"):
        return asciihexdecode(data)
    return bytes(found)


class _Parser(PDFParser):
    def push(self, *entries: Any) -> None:
        for position, item in entries:
            guarded = _Stream(item.attrs, item.rawdata or b"", item.decipher) if isinstance(item, PDFStream) else item
            super().push((position, guarded))


class _Document(PDFDocument):
    def pages(self) -> Iterator[PDFPage]:
        for page in PDFPage.create_pages(self):
            yield page
            # The library would keep every page's instructions and pictures to the end.
            self._cached_objs.clear()


class _Device(PDFPageAggregator):
    """Counts characters as they are drawn, because each takes far more memory than its byte in the file."""

    _on_page = _in_all = invisible = 0
    _is_invisible = False

    def begin_page(self, *arguments: Any, **options: Any) -> None:
        self._on_page = self.invisible = 0
        super().begin_page(*arguments, **options)

    def render_string(self, textstate: Any, *arguments: Any, **options: Any) -> None:
        self._is_invisible = textstate.render == _INVISIBLE
        super().render_string(textstate, *arguments, **options)

    def render_char(self, *arguments: Any, **options: Any) -> float:
        self._on_page += 1
        self._in_all += 1
        self.invisible += self._is_invisible
        if self._on_page > MAX_PAGE_CHARACTERS:
            raise TooLarge(f"a page has more than {MAX_PAGE_CHARACTERS:,} characters; remove that page")
        if self._in_all > MAX_PDF_CHARACTERS:
            raise TooLarge(f"it has more than {MAX_PDF_CHARACTERS:,} characters; split it into smaller files")
        return super().render_char(*arguments, **options)


class _Interpreter(PDFPageInterpreter):
    """Counts a page's drawing instructions before it runs them, each time that a form repeats them too."""

    def __init__(self, rsrcmgr: PDFResourceManager, device: Any) -> None:
        super().__init__(rsrcmgr, device)
        self._first = self
        self._spent = 0

    def dup(self) -> "_Interpreter":
        copy = _Interpreter(self.rsrcmgr, self.device)
        copy._first = self._first
        return copy

    def execute(self, streams: Any) -> None:
        for stream in map(stream_value, streams):
            self._first._spent += max(200, len(stream.get_data()))
            if self._first._spent > MAX_PAGE_BYTES:
                raise TooLarge(f"a page has over {megabytes(MAX_PAGE_BYTES)} of drawing instructions; remove that page")
        super().execute(streams)


_BOLD = re.compile("bold|black|heavy|demi|-medi$|cmbx|simhei", re.IGNORECASE)
# Ligatures, and the radicals that some fonts map ordinary Chinese characters to. Neither would match a search.
_LOOKALIKES = re.compile("[\ufb00-\ufb06\u2e80-\u2fd5\uf900-\ufaff]")
_SYMBOL_BULLETS = re.compile("[\uf06c\uf06e\uf075\uf076\uf0a7\uf0b7\uf0d8\uf0fc]")
_FEW_CHARACTERS = 40  # A stamp or a page number, added to a scan.
_MANY_SHAPES = 200


def drawn_page(number: int, layout: LTPage, invisible: int) -> Page:
    items = list(_leaves(layout))
    glyphs = [item for item in items if isinstance(item, LTChar)]
    known = [glyph for glyph in glyphs if storable(glyph.get_text()) and not glyph.get_text().startswith("(cid:")]
    by_turn: list[list[LTChar]] = [[], [], [], []]
    for glyph in known:
        if (turn := _turn(glyph)) is not None:
            by_turn[turn].append(glyph)
    # A page is read in the direction of most of its text. Text at a slant is a watermark.
    main = max(range(4), key=lambda turn: len(by_turn[turn]))
    rules = [_placed(box, layout, main) for item in items if isinstance(item, LTCurve) for box in _strokes(item)]
    characters = [_character(glyph, layout, main) for glyph in by_turn[main]]
    sideways = [line for turn in range(4) if turn != main for line in _sideways(by_turn[turn], layout, turn, main)]
    tables, outside = find_tables(rules, characters + sideways)
    width, height = (layout.height, layout.width) if main % 2 else (layout.width, layout.height)
    lines = fragments(text for text in outside if not isinstance(text, Sideways))
    asides: list[Text] = [text for text in outside if isinstance(text, Sideways)]
    page = Page(number, width, height, lines, tables, asides, turns=main)
    images = [item for item in items if isinstance(item, LTImage)]
    page.pixels = max(
        (int(resolve1(image.srcsize[0]) or 0) * int(resolve1(image.srcsize[1]) or 0) for image in images), default=0
    )
    page.pictures = pictures_among([_placed(image.bbox, layout, main) for image in images], page)
    page.layer = _layer(page, items, len(known), invisible)
    return page


def _layer(page: Page, items: list[object], known: int, invisible: int) -> Layer:
    glyphs = [at for at, item in enumerate(items) if isinstance(item, LTChar)]
    areas = {at: item.width * item.height for at, item in enumerate(items) if isinstance(item, LTImage)}
    is_scan = sum(areas.values()) > 0.7 * page.width * page.height
    if len(glyphs) > 2 * known or is_junk(page.texts(), is_scan):
        return "junk"
    if not is_scan:
        is_outlined = not known and sum(isinstance(item, LTCurve) for item in items) > _MANY_SHAPES
        return "none" if is_outlined else "drawn"
    if known < _FEW_CHARACTERS and not invisible:
        return "none"
    is_painted_over = max(glyphs, default=0) < max(areas, key=areas.__getitem__)
    return "recognised" if is_painted_over or 2 * invisible > len(glyphs) else "drawn"


def _sideways(glyphs: list[LTChar], layout: LTPage, turn: int, main: int) -> Iterator[Text]:
    width, height = (layout.height, layout.width) if turn % 2 else (layout.width, layout.height)
    for line in fragments(_character(glyph, layout, turn) for glyph in glyphs):
        box = _turned(line, width, height, (main - turn) % 4)
        yield Sideways(box.left, box.top, box.right, box.bottom, line.text, line.size, line.bold)


def _leaves(layout: LTPage) -> Iterator[object]:
    pending: list[object] = [layout]
    while pending:
        item = pending.pop()
        if isinstance(item, LTContainer):
            pending += reversed(list(item))
        else:
            yield item


def _turn(glyph: LTChar) -> int | None:
    """Quarter turns anticlockwise."""
    x, y = glyph.matrix[:2]
    if min(abs(x), abs(y)) > 0.15 * max(abs(x), abs(y)):
        return None
    return (0 if x > 0 else 2) if abs(x) >= abs(y) else (1 if y > 0 else 3)


def _placed(box: tuple[float, float, float, float], layout: LTPage, turn: int) -> Placed:
    from_top = Placed(box[0], layout.height - box[3], box[2], layout.height - box[1])
    return _turned(from_top, layout.width, layout.height, turn)


def _turned(box: Placed, width: float, height: float, turns: int) -> Placed:
    """Where a box lies once its page is turned clockwise."""
    for _ in range(turns):
        box, width, height = Placed(height - box.bottom, box.left, height - box.top, box.right), height, width
    return box


def _character(glyph: LTChar, layout: LTPage, turn: int) -> Text:
    box = _placed(glyph.bbox, layout, turn)
    text = _SYMBOL_BULLETS.sub("•", storable(glyph.get_text()))
    if _LOOKALIKES.search(text):
        text = unicodedata.normalize("NFKC", text)
    size = max(1.0, round(box.height * 2) / 2)
    return Text(box.left, box.top, box.right, box.bottom, text, size, bool(_BOLD.search(str(glyph.fontname))))


def _strokes(shape: LTCurve) -> Iterator[tuple[float, float, float, float]]:
    """The straight rules that a shape draws. Word draws them as thin filled boxes; a wide one is only shading."""
    x0, y0, x1, y1 = shape.bbox
    if min(shape.width, shape.height) <= TOLERANCE:
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        yield (x0, y, x1, y) if shape.width > shape.height else (x, y0, x, y1)
    elif shape.stroke:
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)] if isinstance(shape, LTRect) else shape.pts
        for (xa, ya), (xb, yb) in pairwise(corners):
            if abs(xa - xb) < 0.5 or abs(ya - yb) < 0.5:
                yield min(xa, xb), min(ya, yb), max(xa, xb), max(ya, yb)
