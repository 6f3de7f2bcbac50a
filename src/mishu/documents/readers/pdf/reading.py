"""Reads one page: from what it draws to lines, tables and pictures."""

from dataclasses import replace

from pdfminer.pdftypes import resolve1

from mishu.documents.readers.pdf.annotations import Annotations
from mishu.documents.readers.pdf.drawing import Drawing, Shape, rules_of
from mishu.documents.readers.pdf.fields import Entry, fill_in
from mishu.documents.readers.pdf.interpreter import Interpreter
from mishu.documents.readers.pdf.lines import (
    BoxIndex,
    Placed,
    Sideways,
    Text,
    bounds,
    fragments,
    slanted_labels,
    turned,
)
from mishu.documents.readers.pdf.marks import clear_blanks, cover, strike, tick
from mishu.documents.readers.pdf.pages import Layer, Page, pictures_among
from mishu.documents.readers.pdf.recognition import is_junk
from mishu.documents.readers.pdf.source import PdfFile, items_of
from mishu.documents.readers.pdf.tables import PageTable, find_tables
from mishu.documents.readers.pdf.watermarks import remove_watermarks

_FEW_CHARACTERS = 40  # A stamp or a page number, added to a scan.
_MANY_SHAPES = 200


class _Direction:
    """The text that runs one way, on a page that is turned to make it upright."""

    def __init__(self, turn: int, characters: list[Text], drawing: Drawing) -> None:
        self.turn = turn
        self.page = turned(drawing.page, drawing.page, turn)
        shapes = [_turned_shape(shape, drawing.page, turn) for shape in drawing.shapes] if turn else drawing.shapes
        if turn:
            characters = [turned(character, drawing.page, turn) for character in characters]
        self.characters = characters
        self._shapes = strike(characters, shapes, BoxIndex(characters))
        self.rules = rules_of(self._shapes)

    def fill(self, entries: list[Entry]) -> None:
        """Adds the answers on a form, whether they are in fields, typed or ticked."""
        self.characters = clear_blanks(fill_in(self.characters, entries, self.rules) if entries else self.characters)
        if len(shapes := tick(self.characters, self._shapes, BoxIndex(self.characters))) < len(self._shapes):
            self._shapes, self.rules = shapes, rules_of(shapes)

    def beside(self, turn: int, characters: list[Text], drawing: Drawing) -> "_Direction":
        """Text that runs another way, with the tick boxes that this one has left."""
        shapes = [_turned_shape(shape, self.page, -self.turn) for shape in self._shapes] if self.turn else self._shapes
        other = _Direction(turn, characters, replace(drawing, shapes=shapes))
        other.fill([])
        return other

    def lines_seen_from(self, other: "_Direction") -> list[Text]:
        lines = (turned(line, self.page, other.turn - self.turn) for line in fragments(self.characters))
        return [Sideways(*bounds([line]), line.text, line.size, line.bold) for line in lines]

    def take_tables(self, others: list["_Direction"]) -> list[PageTable]:
        """Removes the tables that run this way. A table with only its headers turned does not."""
        sideways = [line for other in others for line in other.lines_seen_from(self)]
        own = fragments(self.characters)
        tables = [
            table
            for table in (find_tables(self.rules, self.characters + sideways)[0] if len(own) > 1 else [])
            if sum(map(table.holds, own)) > (1 if table.is_ruled else 10) * sum(map(table.holds, sideways))
        ]
        for table in tables:
            for direction in [self, *others] if table.is_ruled else [self]:
                box = turned(table, self.page, direction.turn - self.turn)
                direction.characters = [character for character in direction.characters if not box.holds(character)]
                direction.rules = [rule for rule in direction.rules if not box.padded(2, 2).holds(rule)]
        return tables


def read_page(file: PdfFile, number: int) -> Page:
    source = file.page(number)
    interpreter = Interpreter(file, source)
    drawing = interpreter.drawing
    cover(drawing)
    remove_watermarks(drawing)
    annotations = Annotations(interpreter, items_of(resolve1(source.annots)))
    by_turn: list[list[Text]] = [[], [], [], []]
    slanted: list[Text] = []
    for character, style in zip(drawing.characters, drawing.styles, strict=True):
        (slanted if style.turn is None else by_turn[style.turn]).append(character)
    # A page is read in the direction of most of its text.
    turn = max(range(4), key=lambda turn: len(by_turn[turn]))
    main = _Direction(turn, by_turn[turn], drawing)
    entries = [turned(item, drawing.page, turn) for item in annotations.entries]
    main.fill(entries)
    main.characters += slanted_labels(turned(character, drawing.page, turn) for character in slanted)
    others = [main.beside(at, found, drawing) for at, found in enumerate(by_turn) if found and at != turn]
    turned_tables = [
        turned(table, other.page, turn - other.turn)
        for other in others
        for table in other.take_tables([main, *(each for each in others if each is not other)])
    ]
    sideways = [line for other in others for line in other.lines_seen_from(main)]
    tables, outside = find_tables(main.rules, main.characters + sideways)
    tables = [replace(table, has_labels=True) if _starts_with_entry(table, entries) else table for table in tables]
    lines = fragments(text for text in outside if not isinstance(text, Sideways))
    asides: list[Text] = [text for text in outside if isinstance(text, Sideways)]
    page = Page(number, main.page.width, main.page.height, lines, tables + turned_tables, asides, turns=turn)
    page.notes = [Text(*bounds([turned(note, drawing.page, turn)]), note.text, 0, False) for note in annotations.notes]
    page.pixels, page.characters = drawing.pixels, interpreter.characters
    page.pictures = pictures_among([turned(image, drawing.page, turn) for image in drawing.images], page)
    page.layer = _layer(page, drawing)
    if page.layer != "drawn":  # OCR sees the page without them.
        page.entries = [Text(*bounds([item]), item.text, 10, False) for item in entries if item.text]
    return page


def _starts_with_entry(table: PageTable, entries: list[Entry]) -> bool:
    """A header has no fields in it, so such a table is one of labels and answers."""
    first = table.rows[0]
    answers = {item.text for item in entries if table.holds(item) and item.top < table.top + 7}
    return len(first) % 2 == 0 and bool(answers.intersection(first[1::2])) and not answers.intersection(first[::2])


def _turned_shape(shape: Shape, page: Placed, turn: int) -> Shape:
    return replace(turned(shape, page, turn), sides=tuple(turned(side, page, turn) for side in shape.sides))


def _layer(page: Page, drawing: Drawing) -> Layer:
    known = drawing.glyphs - drawing.unknown
    areas = [image.width * image.height for image in drawing.images]
    is_scan = sum(areas) > 0.7 * page.width * page.height
    if drawing.unknown > known or is_junk(page.texts(), is_scan):
        return "junk"
    if not is_scan:
        return "none" if not drawing.characters and len(drawing.shapes) > _MANY_SHAPES else "drawn"
    if len(drawing.characters) < _FEW_CHARACTERS and not drawing.invisible:
        return "none"
    is_painted_over = drawing.under_image[areas.index(max(areas))] == drawing.glyphs
    return "recognised" if is_painted_over or 2 * drawing.invisible > drawing.glyphs else "drawn"
