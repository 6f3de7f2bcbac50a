"""Tells headings, and their levels, from size, weight and numbering."""

import re
from collections.abc import Iterable

from mishu.documents.readers.pdf.lines import CAPTION, Text, usual_size
from mishu.documents.readers.pdf.paragraphs import Paragraph

_NUMERAL = "[一二三四五六七八九十百零]+"
# From the outermost to the innermost.
_NUMBERINGS = [
    re.compile(pattern)
    for pattern in (
        rf"第(?:{_NUMERAL}|\d+)(?:[编篇章]|部分)|(?i:chapter|part) [\dIVX]+\b",
        rf"第(?:{_NUMERAL}|\d+)[节節]",
        rf"{_NUMERAL}、",
        rf"[(（]{_NUMERAL}[)）]",
        r"\d{1,2}(?:[、．]|\.? |\.(?=\D))",
        r"\d{1,2}\.\d{1,2}\.? ",
        r"\d{1,2}(?:\.\d{1,2}){2,}\.? ",
        r"[(（]\d{1,2}[)）]",
    )
]
_SURE_NUMBERINGS = 4  # Those after them also number list items and start lines of figures.
_NOT_A_HEADING = re.compile(r"[。；;,，]$|[a-z]{3}\.$|。|\.{4}|…|^[•●■□√]")


class Outline:
    """Gives a level to each heading of a document in turn."""

    def __init__(self, lines: Iterable[Text]) -> None:
        lines = list(lines)
        self._size = usual_size(lines)
        self._bold_is_rare = sum(len(line.text) * (1 if line.bold else -1) for line in lines) < 0
        self._open: list[tuple[float, int]] = []

    def level(self, paragraph: Paragraph, text: str) -> int | None:
        first = paragraph[0]
        numbering = next((rank for rank, pattern in enumerate(_NUMBERINGS) if pattern.match(text)), None)
        if len(paragraph) > 3 or _NOT_A_HEADING.search(text) or CAPTION.match(text):
            return None
        if sum(map(str.isalpha, text)) < max(2, len(text) / 3):
            return None
        short = len(paragraph) == 1 and first.width < 32 * first.size and first.size >= self._size - 0.5
        bold = first.bold and self._bold_is_rare
        wrapped = len(text) <= 100 and first.size >= self._size - 0.5 and all(line.bold for line in paragraph[1:])
        numbered = numbering is not None and numbering < _SURE_NUMBERINGS and not re.search("[：:]", text)
        numbered = numbered and len(text) <= 50 and first.size >= self._size - 0.5
        dotted = numbering in (5, 6) and first.width < 16 * first.size and not re.search(r"\d", text.split(" ", 1)[1])
        if first.size < 1.12 * self._size and not (
            numbered or (short and dotted) or (bold and (short or (wrapped and len(paragraph) > 1)))
        ):
            return None
        # An unnumbered heading is a title if it is large, and the lowest kind if it is only bold.
        unnumbered = -1 if first.size >= 1.12 * self._size else len(_NUMBERINGS)
        rank = (-first.size, unnumbered if numbering is None else numbering)
        self._open = [*(above for above in self._open if above < rank), rank]
        return len(self._open)
