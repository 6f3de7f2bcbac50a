"""Opens a PDF within the limits, and runs its pages one at a time."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice
from typing import Any

from pdfminer.ascii85 import ascii85decode, asciihexdecode
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTPage
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream, stream_value

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.limits import (
    MAX_PAGE_BYTES,
    MAX_PAGE_CHARACTERS,
    MAX_PAGES,
    MAX_PDF_CHARACTERS,
    MAX_UNPACKED_BYTES,
    megabytes,
)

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
