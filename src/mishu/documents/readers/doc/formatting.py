"""What the styles, fonts and lists of a .doc file make of a stretch of text."""

from functools import cache
from struct import unpack_from
from typing import NamedTuple

from mishu.documents.readers.conversion.package import TextLook
from mishu.documents.readers.conversion.word import (
    NUMBER_FORMATS,
    CellMerge,
    ListLevel,
    ParagraphLook,
    RowLayout,
    WordWriter,
)
from mishu.documents.readers.doc.file import TABLE_DEFINITION, DocFile, DocTable, changes, counted_text, number
from mishu.documents.symbols import in_unicode, is_symbol_font

_DELETED, _STRUCK, _DOUBLY_STRUCK, _HIDDEN, _BOLD, _IS_FORM = 0x0800, 0x0837, 0x2A53, 0x083C, 0x0835, 0x0806
_CHARACTER_STYLE, _POSITION, _FONT, _SYMBOL, _DATA_AT = 0x4A30, 0x2A48, 0x4A4F, 0x6A09, 0x6A03
_IN_TABLE, _TABLE_DEPTH, _ENDS_ROW, _ENDS_INNER_CELL, _ENDS_INNER_ROW = 0x2416, 0x6649, 0x2417, 0x244B, 0x244C
_OUTLINE, _LIST, _LIST_DEPTH, _IS_HEADER = 0x2640, 0x460B, 0x260A, 0x3404
_AS_STYLE, _UNLIKE_STYLE = 0x80, 0x81
_PARAGRAPH_STYLE, _TITLE_STYLE = 1, 62
_MAX_INHERITANCE = 20


class DocCharacters(NamedTuple):
    look: TextLook
    symbol: str
    """What is shown in place of each character, where it was inserted as a symbol."""
    data_at: int | None
    """Where the picture or the form field is that a mark stands for."""
    is_form: bool


class DocParagraph(NamedTuple):
    look: ParagraphLook
    ends_inner_cell: bool
    row: RowLayout | None
    """Given for the empty paragraph that ends a row."""


class _Style(NamedTuple):
    name: str = ""
    base: int = -1
    paragraph: bytes = b""
    characters: bytes = b""


class DocFormatting:
    def __init__(self, file: DocFile, writer: WordWriter) -> None:
        self._styles = _styles(file.table(DocTable.STYLES))
        for index, style in self._styles.items():
            writer.add_style(index, style.name, style.base)
        self._fonts = _symbol_fonts(file.table(DocTable.FONTS))
        self._lists = self._add_lists(file, writer)
        self.characters = cache(self._characters)
        self.paragraph = cache(self._paragraph)
        self._inherited = cache(self._inherit)

    def _characters(self, paragraph_style: int, own: bytes) -> DocCharacters:
        values = dict(self._inherited(paragraph_style)[1])
        direct = dict(changes(own))
        if _CHARACTER_STYLE in direct:
            _apply(values, self._inherited(number(direct[_CHARACTER_STYLE]))[1])
        _apply(values, direct)

        def is_on(code: int) -> bool:
            return values.get(code) in (b"\x01", bytes([_UNLIKE_STYLE]))

        font = self._fonts.get(number(values[_FONT]), "") if _FONT in values else ""
        struck = is_on(_STRUCK) or is_on(_DOUBLY_STRUCK)
        look = TextLook(struck, is_on(_DELETED), is_on(_HIDDEN), is_on(_POSITION), font, bold=is_on(_BOLD))
        symbol = ""
        if chosen := values.get(_SYMBOL):
            symbol, look = in_unicode(chr(number(chosen, 2)), self._fonts.get(number(chosen))), look._replace(font="")
        data_at = number(values[_DATA_AT], 0, 4) if _DATA_AT in values else None
        return DocCharacters(look, symbol, data_at, is_on(_IS_FORM))

    def _paragraph(self, own: bytes) -> DocParagraph:
        raw = self._inherited(number(own))[0] | dict(changes(own[2:]))
        values = {code: number(value, 0, 4) for code, value in raw.items()}
        look = ParagraphLook(
            style=number(own),
            outline=values.get(_OUTLINE),
            list_id=self._lists.get(values.get(_LIST, 0), 0),
            list_depth=values.get(_LIST_DEPTH, 0),
            table_depth=values.get(_TABLE_DEPTH) or values.get(_IN_TABLE, 0),
        )
        ends_row = values.get(_ENDS_ROW) or values.get(_ENDS_INNER_ROW)
        row = _row(raw.get(TABLE_DEFINITION, b""), bool(values.get(_IS_HEADER))) if ends_row else None
        return DocParagraph(look, bool(values.get(_ENDS_INNER_CELL)), row)

    def _inherit(self, index: int) -> tuple[dict[int, bytes], dict[int, bytes]]:
        """A style's properties of paragraphs and of characters, with those of the styles that it is based on."""
        line: list[_Style] = []
        while index in self._styles and len(line) < _MAX_INHERITANCE:
            line.insert(0, self._styles[index])
            index = line[0].base
        paragraph: dict[int, bytes] = {}
        characters: dict[int, bytes] = {}
        for style in line:
            paragraph.update(changes(style.paragraph))
            _apply(characters, dict(changes(style.characters)))
        return paragraph, characters

    def _add_lists(self, file: DocFile, writer: WordWriter) -> dict[int, int]:
        """The writer's id for each of the file's lists."""
        table = file.table(DocTable.LISTS, with_rest=True)
        at = 2 + 28 * number(table)
        schemes = {}
        for entry in range(2, at, 28):
            levels = {}
            for depth in range(1 if table[entry + 26] & 1 else 9):
                levels[depth], at = self._level(table, at)
            schemes[number(table, entry, 4)] = writer.add_scheme(levels)
        table = file.table(DocTable.LIST_INSTANCES, with_rest=True)
        at = 4 + 16 * number(table, 0, 4)
        lists = {}
        for index, entry in enumerate(range(4, at, 16), 1):
            starts, levels, at = {}, {}, at + 4
            for _ in range(table[entry + 12]):
                start, flags = unpack_from("<iB", table, at)
                depth, restarts, has_level, at = flags & 0xF, flags & 0x10, flags & 0x20, at + 8
                if has_level:
                    levels[depth], at = self._level(table, at)
                if restarts:
                    starts[depth] = levels[depth].start if has_level else start
            lists[index] = writer.add_list(schemes.get(number(table, entry, 4), 0), starts, levels)
        return lists

    def _level(self, table: bytes, at: int) -> tuple[ListLevel, int]:
        start, form, flags, character_size, paragraph_size = unpack_from("<iBB18xBB", table, at)
        at += 28 + paragraph_size + character_size
        font = dict(changes(table[at - character_size : at])).get(_FONT)
        label, at = counted_text(table, at)
        label = label.translate({depth: f"%{depth + 1}" for depth in range(9)})
        font_name = self._fonts.get(number(font), "") if font else ""
        return ListLevel(NUMBER_FORMATS.get(form, "decimal"), label, start, font_name, bool(flags & 4)), at


def _apply(values: dict[int, bytes], changed: dict[int, bytes]) -> None:
    for code, value in changed.items():
        if code not in (_DELETED, _STRUCK, _DOUBLY_STRUCK, _HIDDEN) or number(value) < _AS_STYLE:
            values[code] = value
        elif number(value) == _UNLIKE_STYLE:
            values[code] = b"\x00" if number(values.get(code, b"")) else value


def _styles(table: bytes) -> dict[int, _Style]:
    styles = {}
    at = 2 + number(table)
    for index in range(number(table, 2)):
        entry = table[at + 2 : (at := at + 2 + number(table, at))]
        if not entry:
            continue
        built_in, kind, base = number(entry) & 0xFFF, number(entry, 2) & 0xF, number(entry, 2) >> 4
        name, end = counted_text(entry, number(table, 4))
        # The names of built-in styles are in the language of whoever wrote the file.
        name = f"heading {built_in}" if 1 <= built_in <= 9 else "title" if built_in == _TITLE_STYLE else name
        first = entry[end + 4 : (end := end + 4 + number(entry, end + 2))]
        second = entry[end + end % 2 + 2 :][: number(entry, end + end % 2)]
        is_paragraph = kind == _PARAGRAPH_STYLE
        styles[index] = _Style(name, base, first[2:], second) if is_paragraph else _Style(name, base, b"", first)
    return styles


def _symbol_fonts(table: bytes) -> dict[int, str]:
    """Other fonts make no difference to the text."""
    fonts, at = {}, 4
    for index in range(number(table)):
        entry = table[at + 1 : (at := at + 1 + number(table, at, 1))]
        if is_symbol_font(name := entry[39:].decode("utf-16-le", "replace").partition("\x00")[0]):
            fonts[index] = name
    return fonts


def _row(definition: bytes, is_header: bool) -> RowLayout:
    count = number(definition, 0, 1)
    edges = list(unpack_from(f"<{count + 1}h", definition, 1)) if count else []
    flags = [number(definition, 3 + 2 * count + 20 * cell) for cell in range(count)]
    merges: list[CellMerge] = [
        "vMerge" if own >> 5 & 3 == 1 else "hMerge" if own & 3 and before & 3 else ""
        for before, own in zip([0, *flags], flags, strict=False)
    ]
    return RowLayout(edges, merges, is_header)
