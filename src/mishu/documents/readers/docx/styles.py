"""Word's styles, through which a paragraph is a heading, and a run is struck out, hidden or in a symbol font."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mishu.documents.readers.office import is_on

_HEADING_NAME = re.compile(r"(?:heading|标题|標題) ?([1-9])", re.IGNORECASE)
_MAX_INHERITANCE = 20  # Styles can be based on each other in a circle.


def value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else found.get("val", "")


def integer(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


def is_set(element: Element, path: str) -> bool:
    """Whether a switch such as `<w:checked/>` is on."""
    return (found := value(element, path)) == "" or is_on(found)


class RunStyle(NamedTuple):
    struck: bool
    hidden: bool
    raised: bool
    ascii_font: str
    other_font: str


class CellStyle(NamedTuple):
    table_style: str | None = None
    parts: tuple[str, ...] = ()
    """The parts of the table that the cell is in, such as `firstRow`."""


_Properties = dict[str, str]
_TOGGLES = ("strike", "vanish")


class Styles:
    def __init__(self, part: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in part.iterfind("style")}
        usual = (name for name, style in self._styles.items() if is_on(style.get("default")))
        self._usual = next((name for name in usual if self._styles[name].get("type") == "paragraph"), None)
        self._defaults = _properties(part.find("docDefaults/rPrDefault/rPr"))
        self._combined: dict[tuple[CellStyle, str | None, str | None], _Properties] = {}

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

    def sets_apart(self, table_style: str | None, part: str) -> bool:
        return any(style.find(f"tblStylePr[@type='{part}']") is not None for style in self._ancestry(table_style))

    def of_run(self, own: Element | None, paragraph_style: str | None, cell: CellStyle) -> RunStyle:
        """`own` is the run's `rPr`."""
        key = cell, paragraph_style or self._usual, None if own is None else value(own, "rStyle")
        if key not in self._combined:
            self._combined[key] = self._combine(*key)
        found = self._combined[key] | _properties(own)
        return RunStyle(
            is_on(found.get("strike")) or is_on(found.get("dstrike")),
            is_on(found.get("vanish")),
            found.get("vertAlign") == "superscript",
            found.get("ascii", ""),
            found.get("hAnsi") or found.get("ascii", ""),
        )

    def _combine(self, cell: CellStyle, paragraph_style: str | None, run_style: str | None) -> _Properties:
        layers: list[_Properties] = []
        for name in (cell.table_style, paragraph_style, run_style):
            layers.append({})
            for style in reversed(self._ancestry(name)):
                for path in ("rPr", *(f"tblStylePr[@type='{part}']/rPr" for part in cell.parts)):
                    layers[-1] |= _properties(style.find(path))
        combined = self._defaults | layers[0] | layers[1] | layers[2]
        # In Word, one kind of style reverses these where another kind has set them.
        return combined | {name: str(sum(is_on(layer.get(name)) for layer in layers) % 2) for name in _TOGGLES}

    def _sources(self, paragraph: Element) -> list[Element]:
        return [paragraph, *self._ancestry(value(paragraph, "pPr/pStyle"))]

    def _ancestry(self, name: str | None) -> list[Element]:
        styles: list[Element] = []
        while name and name in self._styles and len(styles) < _MAX_INHERITANCE:
            styles.append(self._styles[name])
            name = value(styles[-1], "basedOn")
        return styles


def _properties(element: Element | None) -> _Properties:
    found = {}
    for child in () if element is None else element:
        if child.tag in ("strike", "dstrike", "vanish", "vertAlign"):
            found[child.tag] = child.get("val", "1")
        elif child.tag == "rFonts":
            fonts = {kind: child.get(f"{kind}Theme") or child.get(kind) for kind in ("ascii", "hAnsi")}
            found |= {kind: font for kind, font in fonts.items() if font}
    return found
