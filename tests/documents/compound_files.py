"""Compound files, built in memory. They are small, so one sector lists all the others."""

import struct

_END, _NONE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
_SECTOR, _SMALL_SECTOR = 4096, 64

Folder = dict[str, "bytes | Folder"]


class _Sectors:
    def __init__(self, size: int) -> None:
        self.size, self.data, self.next = size, b"", []

    def add(self, data: bytes) -> int:
        start, count = len(self.next), -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\x00")
        self.next += [*range(start + 1, start + count), _END][:count]
        return start if count else _END

    def table(self) -> bytes:
        return struct.pack(f"<{len(self.next)}I", *self.next).ljust(_SECTOR, b"\xff")


def compound_bytes(root: Folder) -> bytes:
    large, small = _Sectors(_SECTOR), _Sectors(_SMALL_SECTOR)
    entries = [b""]

    def add(folder: Folder) -> int:
        sibling = _NONE
        for name, content in folder.items():
            if isinstance(content, dict):
                entry = _entry(name, 1, sibling, add(content), 0, 0)
            else:
                start = (small if len(content) < _SECTOR else large).add(content)
                entry = _entry(name, 2, sibling, _NONE, start, len(content))
            sibling = len(entries)
            entries.append(entry)
        return sibling

    first = add(root)
    entries[0] = _entry("Root Entry", 5, _NONE, first, large.add(small.data), len(small.data))
    directory, small_table = large.add(b"".join(entries)), large.add(small.table())
    large.next.append(_TABLE)
    fields = (0x3E, 4, 0xFFFE, 12, 6, 1, 1, directory, 0, _SECTOR, small_table, 1, _END, 0, len(large.next) - 1)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", *fields)
    return header.ljust(512, b"\xff").ljust(_SECTOR, b"\x00") + large.data + large.table()


def _entry(name: str, kind: int, sibling: int, child: int, start: int, size: int) -> bytes:
    encoded = name.encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded) + 2, kind, 1, _NONE, sibling, child, start, size)
