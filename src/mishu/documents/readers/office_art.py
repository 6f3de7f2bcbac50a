"""The records that hold shapes and pictures in .doc files, and everything in .ppt files. [MS-ODRAW] describes them."""

import re
from collections.abc import Iterator
from struct import Struct, unpack_from
from typing import NamedTuple

from mishu.documents.readers.conversion.package import SourcePicture

PICTURE_STORE, GROUP, SHAPE, STORED_PICTURE, SHAPE_ID = 0xF001, 0xF003, 0xF004, 0xF007, 0xF00A
_OPTIONS = (0xF00B, 0xF122)
_ROTATION, _WORD_ART, _PICTURE_NUMBER, _DESCRIPTION, _FLAGS = 0x4, 0xC0, 0x104, 0x381, 0x3BF
_CROPS = (0x102, 0x100, 0x103, 0x101)
_HIDDEN = 0x20002
_HEADER = Struct("<HHI")
_BITMAP = re.compile(rb"\x89PNG|\xff\xd8\xff|II\*\x00|MM\x00\*")


class ArtRecord(NamedTuple):
    kind: int
    instance: int
    body: memoryview
    is_container: bool

    def children(self, kind: int | None = None) -> Iterator["ArtRecord"]:
        return (child for child in records(self.body) if kind in (None, child.kind))

    def child(self, *path: int) -> "ArtRecord":
        """The first record down a path of kinds, or an empty one."""
        found = self
        for kind in path:
            found = next(found.children(kind), NO_RECORD)
        return found

    def descendants(self, kind: int) -> Iterator["ArtRecord"]:
        for child in self.children():
            if child.kind == kind:
                yield child
            elif child.is_container:
                yield from child.descendants(kind)

    def number(self, at: int = 0, size: int = 4) -> int:
        return int.from_bytes(self.body[at : at + size], "little")

    def text(self) -> str:
        return str(self.body, "utf-16-le", "replace")


NO_RECORD = ArtRecord(0, 0, memoryview(b""), False)


def records(data: bytes | memoryview, at: int = 0) -> Iterator[ArtRecord]:
    view = memoryview(data)
    while at + _HEADER.size <= len(view):
        head, kind, size = _HEADER.unpack_from(view, at)
        at += _HEADER.size + size
        yield ArtRecord(kind, head >> 4, view[at - size : at], head & 0xF == 0xF)


class PictureStore:
    def __init__(self, entries: Iterator[ArtRecord], stream: bytes) -> None:
        """An entry holds its picture, or says where it is in `stream`."""
        self._entries = dict(enumerate(entries, 1))
        self._stream = stream
        self._found: dict[int, bytes] = {}

    def bitmap(self, number: int) -> bytes:
        if number not in self._found and (entry := self._entries.get(number)):
            own = records(entry.body, 36 + entry.number(33, 1))
            body = (next(own, None) or next(records(self._stream, entry.number(28)), NO_RECORD)).body
            start = _BITMAP.search(bytes(body[:40]), 17)
            self._found[number] = bytes(body[start.start() :]) if start else b""
        return self._found.get(number, b"")


class ShapeOptions:
    def __init__(self, shape: ArtRecord) -> None:
        self.numbers: dict[int, int] = {}
        self._texts: dict[int, memoryview] = {}
        for options in (child for child in shape.children() if child.kind in _OPTIONS):
            at = 6 * options.instance
            for index in range(min(options.instance, len(options.body) // 6)):
                key, value = unpack_from("<Hi", options.body, 6 * index)
                self.numbers.setdefault(key & 0x3FFF, value)
                if key & 0x8000:
                    self._texts[key & 0x3FFF] = options.body[at : (at := at + value)]

    @property
    def is_hidden(self) -> bool:
        return self.numbers.get(_FLAGS, 0) & _HIDDEN == _HIDDEN

    @property
    def degrees(self) -> float:
        return self.numbers.get(_ROTATION, 0) / 2**16

    @property
    def word_art(self) -> str:
        return self._text(_WORD_ART)

    def picture(self, store: PictureStore, number: int | None = None) -> SourcePicture | None:
        if _PICTURE_NUMBER not in self.numbers:
            return None
        left, top, right, bottom = (self.numbers.get(side, 0) / 2**16 for side in _CROPS)
        data = store.bitmap(number or self.numbers[_PICTURE_NUMBER])
        return SourcePicture(data, self._text(_DESCRIPTION), (left, top, right, bottom))

    def _text(self, key: int) -> str:
        return str(self._texts.get(key, b""), "utf-16-le", "replace").rstrip("\x00")
