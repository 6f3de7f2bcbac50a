"""OpenDocument text."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block
from mishu.documents.readers.conversion.package import TextLook, TextRun
from mishu.documents.readers.conversion.word import ListLevel, ParagraphLook, RowLayout, Story, WordWriter
from mishu.documents.readers.odf.document import SHAPES, OdfDocument, grid_of

_NUMBER_FORMATS = {
    **{"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "0": "decimalZero"},
    **{
        "一": "chineseCounting",
        "壹": "chineseLegalSimplified",
        "①": "decimalEnclosedCircle",
        "甲": "ideographTraditional",
    },
}
_LEVELS = 9
_NOT_TEXT = frozenset({"tracked-changes", "forms", "change-info"})
_PLAIN = TextLook()


def read_text(document: OdfDocument) -> list[Block]:
    writer = WordWriter()
    return writer.read(_Conversion(document, writer).story(document.body))


class _Conversion:
    def __init__(self, document: OdfDocument, writer: WordWriter) -> None:
        self._document = document
        self._writer = writer
        self._outline = self._new_scheme(document.outline_style)
        self._outline_list = writer.add_list(self._outline)
        self._schemes: dict[str | None, int] = {}
        """The scheme of each list that has an id, and of the last list in each style."""

    def story(self, parent: Element) -> Story:
        story = Story(self._writer)
        self._flow(story, parent, ParagraphLook(), _PLAIN)
        return story

    def _flow(self, story: Story, parent: Element, place: ParagraphLook, look: TextLook, scheme: int = 0) -> None:
        """Unknown elements are read through. `scheme` is that of the list that `parent` is an item of."""
        for element in parent:
            if element.tag in ("p", "h"):
                self._paragraph(story, element, place, look, is_listed=bool(scheme))
                place = place._replace(list_id=0)  # Only an item's first paragraph has a label.
            elif element.tag == "list":
                depth = place.list_depth + 1 if scheme else 0
                self._list(story, element, place._replace(list_depth=depth), look, scheme or self._scheme_of(element))
            elif element.tag == "table":
                self._table(story, element, place.table_depth + 1, look)
            elif element.tag in SHAPES:
                self._aside(story, element, look)
                story.end_paragraph(place._replace(list_id=0))
            elif not (element.tag in _NOT_TEXT or element.tag.endswith("-source") or _is_hidden(element)):
                self._flow(story, element, place, look, scheme)

    def _paragraph(self, story: Story, element: Element, place: ParagraphLook, look: TextLook, is_listed: bool) -> None:
        if any(mark.get("is-hidden") == "true" for mark in element.iterfind("hidden-paragraph")):
            return
        # A comment stands before the words that it is about. At the end, it is taken to be about them all.
        items = sorted(self._document.inline(element, look), key=_is_comment)
        for address, group in groupby(items, lambda item: item.address if isinstance(item, TextRun) else ""):
            if address:
                story.begin_field()
                story.write(f'HYPERLINK "{address}"', is_code=True)
            for item in group:
                story.write(item.text, item.look) if isinstance(item, TextRun) else self._aside(story, *item)
            if address:
                story.end_field()
        style = self._document.properties("paragraph", element.get("style-name"), "style")
        is_title = "Title" in (style.get("name"), style.get("parent-style-name")) and "Subtitle" not in style.values()
        level = element.get("outline-level", "1") if element.tag == "h" else "1" if is_title else None
        place = place._replace(outline=min(_LEVELS, int(level)) - 1 if level else None)
        is_unnumbered = element.get("is-list-header") == "true" or style.get("list-style-name") == ""
        if element.tag == "h" and not (is_listed or is_unnumbered):
            place = place._replace(list_id=self._outline_list, list_depth=place.outline or 0)
        story.end_paragraph(place)

    def _list(self, story: Story, element: Element, place: ParagraphLook, look: TextLook, scheme: int) -> None:
        list_id = self._writer.add_list(scheme)
        for item in element:
            if start := item.get("start-value"):
                list_id = self._writer.add_list(scheme, {place.list_depth: int(start)})
            self._flow(story, item, place._replace(list_id=list_id if item.tag == "list-item" else 0), look, scheme)

    def _scheme_of(self, element: Element) -> int:
        first = next(element.iter("p"), element)
        inherited = self._document.properties("paragraph", first.get("style-name"), "style").get("list-style-name")
        name = element.get("style-name", inherited)
        key = f"style {name}"
        continued = element.get("continue-list") or (key if element.get("continue-numbering") == "true" else "")
        if (style := self._document.list_style(name)) is None and name == "Outline":
            return self._outline
        scheme = self._schemes.get(continued) or self._new_scheme(style)
        self._schemes |= {key: scheme, element.get("id"): scheme}
        return scheme

    def _new_scheme(self, style: Element | None) -> int:
        levels = () if style is None else style
        found = {
            depth: self._level(level, depth) for level in levels if (depth := int(level.get("level", 1)) - 1) < _LEVELS
        }
        return self._writer.add_scheme(found)

    def _level(self, level: Element, depth: int) -> ListLevel:
        if level.tag.endswith(("bullet", "image")):
            font = "".join(self._document.font(own.attrib) for own in level.iterfind("text-properties"))
            return ListLevel("bullet", level.get("bullet-char", ""), font=font)
        form = _NUMBER_FORMATS.get(level.get("num-format", "")[:1], "decimal")
        shown = range(max(0, depth + 1 - int(level.get("display-levels", 1))), depth + 1)
        label = level.get("num-prefix", "") + ".".join(f"%{at + 1}" for at in shown) + level.get("num-suffix", "")
        label = re.sub(r"(%\d)%", r"\1", level.get("num-list-format", "")) or label
        return ListLevel(form, label, int(level.get("start-value", 1)))

    def _table(self, story: Story, table: Element, depth: int, look: TextLook) -> None:
        for cells, is_header in grid_of(table):
            for cell in cells:
                self._flow(story, cell.element, ParagraphLook(table_depth=depth), look)
                story.end_cell(depth)
            story.end_row(depth, RowLayout([], [cell.merge for cell in cells], is_header))
        story.end_paragraph(ParagraphLook(table_depth=depth - 1))  # or the next table would join it

    def _aside(self, story: Story, element: Element, look: TextLook) -> None:
        embedded = self._document.embedded(element)
        if element.tag == "annotation":
            story.attach_comment(self.story(element), element.findtext("creator") or "", look)
        elif element.tag == "control":
            story.write(self._document.value_of(element), look)
        elif embedded.tag == "math":
            story.write(f" {embedded.findtext('.//annotation') or ''} ", look)
        elif len(embedded):
            story.attach(self.story(next(embedded.iterfind("body/*"), embedded)), look)
        elif picture := self._document.picture(element):
            story.attach_picture(picture, look)
        else:
            story.attach(self.story(element), look)


def _is_comment(item: TextRun | tuple[Element, TextLook]) -> bool:
    return not isinstance(item, TextRun) and item[0].tag == "annotation"


def _is_hidden(section: Element) -> bool:
    return section.get("display") == "none" or section.get("is-hidden") == "true"
