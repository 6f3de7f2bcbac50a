"""An RTF file as braces, control words and bytes of text, and the code pages that those bytes are in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2})+)|\\([\\{}])|\\(.)|([{}])|([^\\{}]+)", re.DOTALL
)
_CODE_PAGES = {
    **{77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258},
    **{177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850},
}
_CODECS = {936: "gb18030", 10000: "mac-roman", 10008: "gb18030", 65001: "utf-8"}
_DOUBLE_BYTE = (932, 936, 949, 950)
_WESTERN, _SYMBOLS = 0, 2
_LONE_HIGH_BYTE = re.compile(rb"(?<![\x80-\xff])[\x80-\xff](?![\x80-\xff])")


def tokens(data: bytes) -> Iterator[tuple[str, int | None] | bytes]:
    """A control word, a brace or a sign with its number, or else text."""
    at = 0
    while found := _TOKEN.match(data, at):
        at = found.end()
        word, number, hexadecimal, escaped, sign, brace, text = found.groups()
        if word == b"bin":
            yield data[at : (at := at + max(0, int(number or 0)))].hex().encode()
        elif word or sign or brace:
            yield (word or sign or brace).decode("latin-1"), None if number is None else int(number)
        elif hexadecimal:
            yield bytes.fromhex(hexadecimal.replace(b"\\'", b"").decode())
        elif text := escaped or text.translate(None, b"\r\n\x00"):
            yield text


@dataclass
class RtfFont:
    name: str = ""
    charset: int | None = None

    def decoded(self, text: bytes, file_page: int) -> str:
        """`file_page` is the code page of the file as a whole."""
        if self.charset == _SYMBOLS and not text.isascii():
            return "".join(chr(0xF000 + byte if byte > 0x7F else byte) for byte in text)
        page = _CODE_PAGES.get(self.charset or 0, file_page)
        # Some programs set Chinese in a Western font. An accented letter tells itself apart by standing alone.
        if self.charset == _WESTERN and page in _DOUBLE_BYTE:
            page = 1252 if _LONE_HIGH_BYTE.search(text) else page
        with suppress(LookupError):
            return text.decode(_CODECS.get(page, f"cp{page}"), "replace")
        return text.decode("cp1252", "replace")
