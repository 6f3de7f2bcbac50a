"""The text of one shape in a .ppt file. Its styles and links are stored apart from it, by position."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from mishu.documents.readers.compound import code_units
from mishu.documents.readers.conversion.package import TextLook, TextRun
from mishu.documents.readers.conversion.slides import SlideLine
from mishu.documents.readers.office_art import NO_RECORD, ArtRecord
from mishu.documents.symbols import is_symbol_font

_WIDE_TEXT, _STYLES, _NARROW_TEXT = 0xFA0, 0xFA1, 0xFA8
_ACTION, _ACTION_INFO, _ACTION_RANGE = 0xFF2, 0xFF3, 0xFDF
# The slide's number, the date and the like, each of which stands in the text as a star.
_FIELDS = (0xFD8, 0xFF7, 0xFF8, 0xFF9, 0xFFA, 0x1015)

# A mask says which of a style's values follow it. These are the bits of each value, in order, and its size.
_BULLET_FLAGS, _BULLET, _BULLET_FONT, _TABS = 0xF, 0x80, 0x10, 0x100000
_PARAGRAPH = {
    **{_BULLET_FLAGS: 2, _BULLET: 2, _BULLET_FONT: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2},
    **{0x100: 2, 0x400: 2, 0x8000: 2, _TABS: 2, 0x10000: 2, 0xE0000: 2, 0x200000: 2},
}
_FLAGS, _FONT, _SYMBOL_FONT, _SIZE, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x20000, 0x80000
_CHARACTERS = {_FLAGS: 2, _FONT: 2, 0x200000: 2, 0x400000: 2, _SYMBOL_FONT: 2, _SIZE: 2, 0x40000: 4, _POSITION: 2}
_IS_NUMBERED, _NUMBER_SCHEME = 0x2000000, 0x1000000
_NUMBERING = {0x800000: 2, _IS_NUMBERED: 2, _NUMBER_SCHEME: 4}
_LATER_CHARACTERS = {0x100000: 4}
_LANGUAGE = {0x1: 2, 0x2: 2, 0x4: 2, 0x40: 2, 0x20: 4}
_DEPTH = 0
_MAX_NUMBERINGS = 16

_Values = dict[int, int]


def lines_of(
    parts: Sequence[ArtRecord], numbering: ArtRecord, fonts: Mapping[int, str], links: Mapping[int, str]
) -> Iterator[SlideLine]:
    by_kind = {part.kind: part for part in parts}
    narrow = str(by_kind.get(_NARROW_TEXT, NO_RECORD).body, "latin-1")
    text = narrow or code_units(by_kind.get(_WIDE_TEXT, NO_RECORD).body)
    styles = by_kind.get(_STYLES, NO_RECORD)
    paragraphs, end = _styles(styles, 0, len(text), _PARAGRAPH)
    characters, _ = _styles(styles, end, len(text), _CHARACTERS)
    addresses = {0: ""}
    for action, span in pairwise(parts):
        if (action.kind, span.kind) == (_ACTION, _ACTION_RANGE):
            addresses |= {span.number(4): "", span.number(): address_of(action, links)}
    fields = {part.number() for part in parts if part.kind in _FIELDS}
    firsts = list(_first_numbers(numbering))
    linked = sorted(addresses.items())
    cuts = sorted({*(start for start, _ in characters), *addresses, *fields, *(at + 1 for at in fields)})
    for line in re.finditer("[^\r]+", text):
        inner = cuts[bisect_right(cuts, line.start()) : bisect_right(cuts, line.end() - 1)]
        runs = [
            _run(text[start:end], _at(characters, start), fonts, linked[_index(linked, start)][1])
            for start, end in pairwise([line.start(), *inner, line.end()])
            if start not in fields
        ]
        style = _at(paragraphs, line.start())
        has_bullet = style.get(_BULLET_FLAGS, 1) & 1
        choice = _at(characters, line.start()).get(_FLAGS, 0) >> 10 & 0xF
        first = firsts[choice] if has_bullet and choice < len(firsts) else None
        bullet = chr(style[_BULLET]) if has_bullet and _BULLET in style else ""
        yield SlideLine(runs, style.get(_DEPTH, 0), first, bullet, fonts.get(style.get(_BULLET_FONT, -1), ""))


def address_of(action: ArtRecord, links: Mapping[int, str]) -> str:
    return links.get(action.child(_ACTION_INFO).number(4), "")


def _run(text: str, style: _Values, fonts: Mapping[int, str], address: str) -> TextRun:
    font, symbols = (fonts.get(style.get(kind, -1), "") for kind in (_FONT, _SYMBOL_FONT))
    # The symbol font draws only the private-use codes.
    font = symbols if is_symbol_font(symbols) and re.fullmatch("[\uf020-\uf0ff ]+", text) else font
    look = TextLook(raised=0 < style.get(_POSITION, 0) <= 100, font=font, points=style.get(_SIZE, 0))
    return TextRun(text.replace("\x0b", "\n"), look, address)


def _styles(record: ArtRecord, at: int, length: int, sizes: _Values) -> tuple[list[tuple[int, _Values]], int]:
    """Each style with the position that it starts at, and where the last ends in the record."""
    found: list[tuple[int, _Values]] = [(0, {})]
    start = 0
    while start <= length and at < len(record.body):
        count, depth = record.number(at), record.number(at + 4, 2)
        values, at = _values(record, at + (6 if sizes is _PARAGRAPH else 4), sizes)
        found.append((start, values | {_DEPTH: depth}))
        start += count
    return found, at


def _values(record: ArtRecord, at: int, sizes: _Values) -> tuple[_Values, int]:
    mask, values = record.number(at), {}
    at += 4
    for bits, size in sizes.items():
        if mask & bits:
            values[bits] = record.number(at, size)
            at += size + (4 * values[bits] if sizes is _PARAGRAPH and bits == _TABS else 0)
    return values, at


def _first_numbers(record: ArtRecord) -> Iterator[int | None]:
    """The ways of numbering that a paragraph can choose from, each by the number that it starts at."""
    at = 0
    for _ in range(_MAX_NUMBERINGS):
        values, at = _values(record, at, _NUMBERING)
        at = _values(record, _values(record, at, _LATER_CHARACTERS)[1], _LANGUAGE)[1]
        yield (values.get(_NUMBER_SCHEME, 0) >> 16 or 1) if values.get(_IS_NUMBERED) else None


def _index(ranges: Sequence[tuple[int, object]], position: int) -> int:
    return bisect_right(ranges, position, key=lambda found: found[0]) - 1


def _at(styles: list[tuple[int, _Values]], position: int) -> _Values:
    return styles[_index(styles, position)][1]
