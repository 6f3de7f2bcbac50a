"""Word 97 to 2003 files, which WPS also writes as .wps."""

import re
from collections.abc import Iterator
from functools import cache

from mishu.documents.blocks import Block
from mishu.documents.readers.conversion.package import SourcePicture, TextLook
from mishu.documents.readers.conversion.word import Story, WordWriter
from mishu.documents.readers.doc.file import DocFile, DocTable, Stretch, counted_text, number, ranges
from mishu.documents.readers.doc.formatting import DocCharacters, DocFormatting
from mishu.documents.readers.office_art import (
    GROUP,
    NO_RECORD,
    PICTURE_STORE,
    SHAPE,
    SHAPE_ID,
    STORED_PICTURE,
    ArtRecord,
    PictureStore,
    ShapeOptions,
    records,
)

_DATA, _NOTE, _COMMENT, _CELL_END, _SHAPE, _PAGE_END, _PARAGRAPH_END = "\x01\x02\x05\x07\x08\x0c\r"
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13\x14\x15"
_TEXT_OR_MARK = re.compile("[^\x00-\x08\x0c\r\x13-\x15]+|.", re.DOTALL)
_CHARACTERS = str.maketrans({"\x0b": "\n", "\x0e": "\n", "\x1e": "-", "\x1f": None})
_TICK_BOX, _DROP_DOWN, _AS_DEFAULT = 1, 2, 25
_PICTURE_HEADER, _NAMED_PICTURE = 68, 0x66

_Span = tuple[int, int]


def read(data: bytes) -> list[Block]:
    file, writer = DocFile(data), WordWriter()
    return writer.read(_Conversion(file, writer).story(0, file.body_end))


class _Conversion:
    def __init__(self, file: DocFile, writer: WordWriter) -> None:
        self._file = file
        self._writer = writer
        self._formatting = DocFormatting(file, writer)
        # Each of these is by the position of its mark, and is taken out when it is read.
        self._notes = self._spans(DocTable.FOOTNOTE_MARKS, 2, DocTable.FOOTNOTE_TEXTS, file.body_end)
        self._notes |= self._spans(DocTable.ENDNOTE_MARKS, 2, DocTable.ENDNOTE_TEXTS, file.endnotes)
        self._comments = self._spans(DocTable.COMMENT_MARKS, 30, DocTable.COMMENT_TEXTS, file.comments)
        self._anchors = {at: number(entry, 0, 4) for at, _, entry in ranges(file.table(DocTable.SHAPE_ANCHORS), 26)}
        self._authors = dict(enumerate(_texts(file.table(DocTable.AUTHORS))))
        # The last entry, and any that is marked as free, belongs to no shape.
        boxes = (box for box in ranges(file.table(DocTable.TEXT_BOXES), 22)[:-1] if not number(box[2], 8))
        self._boxes = {number(entry, 14, 4): (file.boxes + start, file.boxes + end) for start, end, entry in boxes}
        drawings = file.table(DocTable.DRAWINGS)
        shared = next(records(drawings), NO_RECORD)
        self._pictures = PictureStore(shared.child(PICTURE_STORE).children(), file.main)
        self._shapes = _shapes_by_anchor(drawings, 8 + len(shared.body))
        self._inline_picture = cache(self._read_inline_picture)

    def story(self, start: int, end: int) -> Story:
        story = Story(self._writer)
        fields: list[bool] = []  # For each open field, whether its instruction is still being read.
        for stretch, style in self._styled(start, end):
            characters = self._formatting.characters(style, stretch.characters + stretch.edits)
            look = characters.look
            for found in _TEXT_OR_MARK.finditer(stretch.text):
                text, at = found[0], stretch.start + found.start()
                if note := self._notes.pop(at, None):
                    story.attach(self.story(*note[0]), look)
                if text == _FIELD_START:
                    fields.append(True)
                    story.begin_field(look)
                elif text == _FIELD_RESULT and fields:
                    fields[-1] = False
                elif text == _FIELD_END and fields:
                    fields.pop()
                    story.end_field(look)
                elif text in (_PARAGRAPH_END, _CELL_END, _PAGE_END):
                    self._end_paragraph(story, stretch, text, look)
                elif text in (_DATA, _COMMENT, _SHAPE):
                    self._add_object(story, text, at, characters)
                elif text != _NOTE:
                    shown = characters.symbol * len(text) or text.translate(_CHARACTERS)
                    story.write(shown, look, is_code=any(fields[-20:]))
        return story

    def _styled(self, start: int, end: int) -> Iterator[tuple[Stretch, int]]:
        """Each stretch with the style of its paragraph, which is stored where the paragraph ends."""
        waiting: list[Stretch] = []
        for stretch in self._file.stretches(start, end):
            waiting.append(stretch)
            if stretch.text.endswith((_PARAGRAPH_END, _CELL_END)) or stretch.start + len(stretch.text) == end:
                yield from ((one, number(stretch.paragraph)) for one in waiting)
                waiting = []

    def _end_paragraph(self, story: Story, stretch: Stretch, mark: str, look: TextLook) -> None:
        paragraph = self._formatting.paragraph(stretch.paragraph.ljust(2, b"\x00") + stretch.edits)
        depth = max(1, paragraph.look.table_depth)
        if paragraph.row:
            story.end_row(depth, paragraph.row)
        elif mark == _CELL_END or paragraph.ends_inner_cell:
            story.end_paragraph(paragraph.look._replace(table_depth=depth), look)
            story.end_cell(depth)
        elif mark == _PAGE_END and not (
            stretch.ends_paragraph and stretch.text.endswith(mark)
        ):  # a page break within a paragraph
            story.write("\n", look)
        else:
            story.end_paragraph(paragraph.look, look)

    def _add_object(self, story: Story, mark: str, at: int, characters: DocCharacters) -> None:
        look = characters.look
        if mark == _COMMENT and (comment := self._comments.pop(at, None)):
            story.attach_comment(self.story(*comment[0]), self._authors.get(number(comment[1], 20), ""), look)
        elif mark == _SHAPE:
            for shape in self._shapes.pop(self._anchors.get(at, -1), []):
                self._add_shape(story, shape, look)
        elif mark == _DATA and characters.data_at is not None:
            if characters.is_form:
                _set_form_value(story, self._file.data, characters.data_at + _PICTURE_HEADER)
            elif picture := self._inline_picture(characters.data_at):
                story.attach_picture(picture, look)

    def _add_shape(self, story: Story, shape: ArtRecord, look: TextLook) -> None:
        options = ShapeOptions(shape)
        if options.is_hidden:
            return
        if box := self._boxes.pop(shape.child(SHAPE_ID).number(), None):
            story.attach(self.story(*box), look)
        elif options.word_art:
            story.attach_text(options.word_art, look)
        elif picture := options.picture(self._pictures):
            story.attach_picture(picture, look)

    def _read_inline_picture(self, at: int) -> SourcePicture | None:
        data = memoryview(self._file.data)[at : at + number(self._file.data, at, 4)]
        name = 1 + data[_PICTURE_HEADER] if number(self._file.data, at + 6) == _NAMED_PICTURE else 0
        whole = ArtRecord(0, 0, data[_PICTURE_HEADER + name :], True)
        return ShapeOptions(whole.child(SHAPE)).picture(PictureStore(whole.children(STORED_PICTURE), b""), 1)

    def _spans(self, marks: DocTable, size: int, texts: DocTable, base: int) -> dict[int, tuple[_Span, bytes]]:
        pairs = zip(ranges(self._file.table(marks), size), ranges(self._file.table(texts), 0), strict=False)
        return {at: ((base + start, base + end), entry) for (at, _, entry), (start, end, _) in pairs}


def _texts(table: bytes) -> Iterator[str]:
    at = 0
    while at + 2 <= len(table):
        text, at = counted_text(table, at)
        yield text


def _shapes_by_anchor(drawings: bytes, at: int) -> dict[int, list[ArtRecord]]:
    """Each shape that floats in the text, or all the shapes of a group, by the id of the first."""
    found = {}
    while drawing := next(records(drawings, at + 1), None):  # A byte before each says if it is for page headers.
        at += 9 + len(drawing.body)
        for item in drawing.child(GROUP).children():
            if shapes := [item] if item.kind == SHAPE else list(item.descendants(SHAPE)):
                found[shapes[0].child(SHAPE_ID).number()] = shapes
    return found


def _set_form_value(story: Story, data: bytes, at: int) -> None:
    kind, chosen = number(data, at + 4) & 3, number(data, at + 4) >> 2 & 0x1F
    if number(data, at, 4) != 0xFFFFFFFF or kind not in (_TICK_BOX, _DROP_DOWN):
        return
    at = counted_text(data, at + 10)[1] + 2
    chosen = number(data, at) if chosen == _AS_DEFAULT else chosen
    if kind == _TICK_BOX:
        story.set_tick_box(bool(chosen))
        return
    at += 2
    for _ in range(5):  # its format, two help texts and two macros
        at = counted_text(data, at)[1] + 2
    entries, count, at = [], number(data, at + 2), at + 6
    for _ in range(min(count, chosen + 1, _AS_DEFAULT)):
        entry, at = counted_text(data, at)
        entries.append(entry)
    story.set_drop_down(entries, chosen)
