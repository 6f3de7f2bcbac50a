"""What each code in a font stands for."""

import re
import unicodedata

from pdfminer.encodingdb import EncodingDB
from pdfminer.pdffont import PDFFont, PDFSimpleFont, PDFUnicodeNotDefined

from mishu.core import storable
from mishu.documents.symbols import in_unicode, is_symbol_font

_BOLD = re.compile("bold|black|heavy|demi|-medi$|cmbx|simhei", re.IGNORECASE)
# Ligatures, and the radicals that some fonts map ordinary Chinese characters to. Neither would match a search.
_LOOKALIKES = re.compile("[\ufb00-\ufb06\u2e80-\u2fd5\uf900-\ufaff]")
# Word's bullets, in a file that does not give its fonts' names.
_SYMBOL_BULLETS = re.compile("[\uf06c\uf06e\uf075\uf076\uf0a7\uf0d8]")
_CODES = "".join(chr(0xF000 + code) for code in range(32, 256))
_SYMBOL_WIDTH = 0.75


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", text) if _LOOKALIKES.search(text) else text


class Glyphs(dict[int, tuple[str, float]]):
    """The text of each code, which is empty if the font does not say, and its width in ems."""

    def __init__(self, font: PDFFont) -> None:
        self.font = font
        self.is_vertical = font.is_vertical()
        self.has_word_spaces = not font.is_multibyte()
        self.bold = bool(_BOLD.search(str(font.fontname)))
        names = (str(font.fontname), getattr(font, "basefont", ""))
        self._symbols = next(filter(is_symbol_font, names), None)

    def __missing__(self, code: int) -> tuple[str, float]:
        try:
            text = storable(self.font.to_unichr(code))
        except PDFUnicodeNotDefined:
            text = ""
        width = self.font.char_width(code)
        if self._symbols:
            text = self._symbol(code, text)
            # The library files the widths of the standard fonts under their characters, or under their codes.
            listed = self.font.widths.get(text) or self.font.widths.get(chr(code))
            width = listed / 1000 if listed else width or _SYMBOL_WIDTH
        else:
            text = _SYMBOL_BULLETS.sub("•", in_unicode(text, None))
            # LibreOffice draws Symbol in a font of its own, and gives only the codes.
            if "OpenSymbol" in str(self.font.fontname) and text in _CODES:
                text = in_unicode(text, "Symbol")
        self[code] = searchable(text), width
        return self[code]

    def _symbol(self, code: int, text: str) -> str:
        """A file may give the symbol itself, the letter that was typed to get it, or only its code."""
        font = self.font
        is_bare = isinstance(font, PDFSimpleFont) and not font.unicode_map
        if is_bare and (not text or getattr(font, "cid2unicode", None) in EncodingDB.encodings.values()):
            return in_unicode(chr(0xF000 + code), self._symbols) if code >= 32 else ""
        return text if text in in_unicode(_CODES, self._symbols) + "µ" else in_unicode(text, self._symbols)
