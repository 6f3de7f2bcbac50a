"""Paragraph properties, which are set directly or inherited through styles."""

import re
from xml.etree.ElementTree import Element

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
