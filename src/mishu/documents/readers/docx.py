"""Word files, as they read with all tracked changes accepted."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from mishu.core import UnreadableFile
from mishu.documents.blocks import Block, paragraph, with_captions
from mishu.documents.faq import answers_in_grid, with_answers
from mishu.documents.readers.office import Package, chart_blocks, linear, picture
from mishu.documents.readers.plain import chapter_level
from mishu.documents.tables import Cell, count_distinct_header_rows, spread, table

# List labels such as 第三条 and 2.1. Word does not store them, yet people quote and ask by them.

_DIGITS = "零一二三四五六七八九"
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


class ListNumbering:
    def __init__(self, part: Element) -> None:
        self._lists = {item.get("numId"): item for item in part.iterfind("num")}
        self._schemes = {item.get("abstractNumId"): _levels(item, "lvl") for item in part.iterfind("abstractNum")}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._started: set[tuple[str | None, int]] = set()

    def next_label(self, list_id: str | None, depth: int) -> str:
        """Count one more item of a list, and return its label."""
        if list_id is None or (instance := self._lists.get(list_id)) is None:
            return ""
        scheme = value(instance, "abstractNumId")
        levels = self._schemes.get(scheme, {}) | _levels(instance, "lvlOverride/lvl")
        if depth not in levels:
            return ""
        # Lists of one scheme count on from each other, unless one restarts.
        counts = {above: count for above, count in self._counts.get(scheme, {}).items() if above <= depth}
        counts[depth] = counts[depth] + 1 if depth in counts else integer(value(levels[depth], "start"), 1)
        if (list_id, depth) not in self._started:
            self._started.add((list_id, depth))
            counts[depth] = integer(value(instance, f"lvlOverride[@ilvl='{depth}']/startOverride"), counts[depth])
        self._counts[scheme] = counts
        if value(levels[depth], "numFmt") == "bullet":
            return "-"

        def number(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, levels[depth])
            style = "decimal" if levels[depth].find("isLgl") is not None else value(level, "numFmt")
            return _spell(counts.get(at, integer(value(level, "start"), 1)), style or "")

        return re.sub("%([1-9])", number, (value(levels[depth], "lvlText") or "")[:50])


def _levels(parent: Element, path: str) -> dict[int, Element]:
    return {integer(level.get("ilvl")): level for level in parent.iterfind(path)}


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 400:
        return str(number)
    if "Counting" in style or style.startswith("chinese"):
        return _chinese(number)
    if style.endswith(("Letter", "Roman")):
        text = _roman(number) if style.endswith("Roman") else chr(97 + (number - 1) % 26) * ((number + 25) // 26)
        return text.upper() if style.startswith("upper") else text
    return chr(ord("①") + number - 1) if "EnclosedCircle" in style and number <= 20 else str(number)


def _chinese(number: int) -> str:
    places = zip(f"{number:03}", ("百", "十", ""), strict=True)
    text = "".join(_DIGITS[int(digit)] + (unit if digit != "0" else "") for digit, unit in places).strip("零")
    return text[1:] if text.startswith("一十") else text


def _roman(number: int) -> str:
    text = ""
    for worth, letters in _ROMAN:
        times, number = divmod(number, worth)
        text += letters * times
    return text


_HEADING_NAME = re.compile(r"(?:heading|标题|標題) ?([1-9])", re.IGNORECASE)
_MAX_INHERITANCE = 20  # Styles can be based on each other in a circle.


def value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else found.get("val", "")


def integer(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


class Styles:
    def __init__(self, part: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in part.iterfind("style")}

    def inherited(self, paragraph: Element, path: str) -> str | None:
        values = (value(source, f"pPr/{path}") for source in self._sources(paragraph))
        return next((found for found in values if found is not None), None)

    def level(self, paragraph: Element) -> int | None:
        """A heading's level; None for body text."""
        for source in self._sources(paragraph):
            name = value(source, "name") or ""
            if (outline := value(source, "pPr/outlineLvl")) is not None:
                return integer(outline) + 1 if integer(outline, 9) < 9 else None
            if found := _HEADING_NAME.fullmatch(name):
                return int(found[1])
            if name.lower() == "title":
                return 1
        return None

    def _sources(self, paragraph: Element) -> list[Element]:
        sources = [paragraph]
        name = value(paragraph, "pPr/pStyle")
        while name in self._styles and name and len(sources) < _MAX_INHERITANCE:
            sources.append(self._styles[name])
            name = value(sources[-1], "basedOn")
        return sources


# Paragraphs and tables. Unknown elements are read through, so no wrapper (a link, a content control) hides text.

# `Fallback` repeats a text box for older readers, and `rt` is the pronunciation above a character.
_NOT_TEXT = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"})
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


class Body:
    def __init__(
        self,
        styles: Styles,
        numbering: ListNumbering,
        notes: dict[tuple[str, str | None], Element],
        related: Callable[[str], Element],
    ) -> None:
        self._styles = styles
        self._numbering = numbering
        self._notes = notes
        self._related = related

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in _find(parent, "p", "tbl"):
            yield from self._paragraph(element) if element.tag == "p" else self._table(element)

    def _paragraph(self, element: Element) -> Iterator[Block]:
        attached: list[Block] = []
        text = "".join(self._runs(element, attached)).strip()
        if text or element.find("pPr/rPr/del") is None:
            list_id, depth = (self._styles.inherited(element, f"numPr/{name}") for name in ("numId", "ilvl"))
            label = self._numbering.next_label(list_id, integer(depth))
            if text and element.find("oMathPara") is not None:
                yield Block(type="formula", text=text)
            elif text:
                text = f"{label} {text}".strip()
                yield paragraph(text, self._styles.level(element) or chapter_level(text))
        yield from attached

    def _runs(self, parent: Element, attached: list[Block]) -> Iterator[str]:
        """A paragraph's own text. Its boxes, notes and pictures go to `attached`, so as not to break a sentence."""
        for element in parent:
            if element.tag in _NOT_TEXT or value(element, "rPr/vanish") in ("", "1", "true"):
                continue
            if element.tag == "t":
                yield element.text or ""
            elif element.tag in _CHARACTERS:
                yield _CHARACTERS[element.tag]
            elif element.tag == "oMath":
                yield linear(element)
            elif element.tag == "txbxContent":
                attached += self.blocks(element)
            elif (note := self._notes.pop((element.tag, element.get("id")), None)) is not None:
                attached += self.blocks(note)
            elif element.tag == "chart":
                attached += chart_blocks(self._related(element.get("id", "")), figures=True)
            elif element.tag == "docPr":
                attached.append(picture(element))
            else:
                text = "".join(self._runs(element, attached))
                is_power = text.isdigit() and value(element, "rPr/vertAlign") == "superscript"
                yield f"^{text}" if is_power else text  # 10^6 must not become 106

    def _table(self, element: Element) -> Iterator[Block]:
        rows = [row for row in _find(element, "tr") if row.find("trPr/del") is None]
        cells = [list(_find(row, "tc")) for row in rows]
        if all(len(row) < 2 for row in cells):  # a frame around ordinary text
            yield from (block for row in cells for cell in row for block in self.blocks(cell))
            return
        laid: list[list[Cell]] = []
        above: dict[int, str] = {}
        for row, row_cells in zip(rows, cells, strict=True):
            column = integer(value(row, "trPr/gridBefore"))
            laid.append([Cell("", column)])
            for cell in row_cells:
                text = "\n".join(block.text for block in self.blocks(cell) if block.text)
                if value(cell, "tcPr/vMerge") in ("", "continue"):
                    text = text or above.get(column, "")
                elif value(cell, "tcPr/hMerge") in ("", "continue"):
                    text = text or laid[-1][-1].text
                above[column] = text
                laid[-1].append(Cell(text, max(1, integer(value(cell, "tcPr/gridSpan"), 1))))
                column += laid[-1][-1].columns
        marked = [value(row, "trPr/tblHeader") in ("", "1", "true") for row in rows]
        grid = spread(laid)
        header_rows = 0 if all(marked) else marked.index(False)
        yield from answers_in_grid(grid) or [table(grid, header_rows or count_distinct_header_rows(grid))]


def _find(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_TEXT:
            yield from _find(child, *tags)


def read(data: bytes) -> list[Block]:
    package = Package(data)
    main = package.related("", "officeDocument") or "word/document.xml"
    body = package.part(main).find("body")
    if body is None:
        raise UnreadableFile("it is damaged or not a Word document; open it and save it as .docx")
    notes = {
        (f"{kind}Reference", note.get("id")): note
        for kind in ("footnote", "endnote")
        for note in package.part(package.related(main, f"{kind}s"))
    }
    styles = Styles(package.part(package.related(main, "styles")))
    numbering = ListNumbering(package.part(package.related(main, "numbering")))
    targets = package.targets(main)
    reader = Body(styles, numbering, notes, lambda id: package.part(targets.pop(id, "")))
    return with_answers(with_captions(reader.blocks(body)))
