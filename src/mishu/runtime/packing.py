"""The stored form of a run's larger contents, which mostly repeat passages, instructions and each other.

A packed content is its JSON with a name in place of each text that is stored elsewhere. That is compressed with an
earlier content of the same run, its `base`, as the dictionary, so what a run repeats takes room only once.
"""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import WITHDRAWN
from mishu.store import Texts, by, read_text
from mishu.store.columns import to_json
from mishu.store.tables import contents

# These are written only while the log is as its worker read it, so a base is never one that an erasure has changed.
PACKED_KINDS = ("step", "prompt", "delta", "done")

_MARK = b"\0"  # which no JSON holds, so that no content can forge a name
_WINDOW = 32 * 1024
_BLOCK = 64  # a base is in the same block of events, which bounds what must be read with a content
_MEMORY_LEVEL = 5  # the default tables take longer to clear than a short content takes to compress
_WORTH_PACKING = 128
_WORTH_A_NAME = 64
_BASES = sa.select(contents.c.seq, contents.c.base, contents.c.packed).where(
    by(contents, "run_id"), contents.c.seq.between(sa.bindparam("first"), sa.bindparam("last"))
)


def escaped(text: str) -> bytes:
    """As it stands in JSON."""
    return to_json(text)[1:-1].encode()


@dataclass
class ContentPacker:
    """Packs one run's contents in their order. A transaction works on a copy, since it may be rolled back."""

    base: int = 0
    window: bytes = b""

    def columns(self, seq: int, content: JsonValue, texts: Texts) -> dict[str, Any]:
        data = to_json(content).encode()
        if len(data) < _WORTH_PACKING:
            return plain_columns(content)
        for name, text in sorted(texts.items(), key=lambda item: -len(item[1])):
            if len(wanted := escaped(text)) >= _WORTH_A_NAME:
                for before in (b'"', b" ", rb"\n"):  # and so never in the middle of an escape
                    data = data.replace(before + wanted, before + _MARK + name.encode() + _MARK)
        base, window = (self.base, self.window) if self.base // _BLOCK == seq // _BLOCK else (0, b"")
        compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS, memLevel=_MEMORY_LEVEL, zdict=window)
        self.base, self.window = seq, (window + data)[-_WINDOW:]
        return {"body": {}, "packed": compressor.compress(data) + compressor.flush(), "base": base or None}


def plain_columns(content: JsonValue) -> dict[str, Any]:
    return {"body": content, "packed": None, "base": None}


class ContentUnpacker:
    """For one run. `named` has the texts that each unpacked content refers to, and None for one that is gone."""

    def __init__(self, connection: sa.Connection, run_id: str) -> None:
        self.named: dict[int, dict[str, str | None]] = {}
        self._connection = connection
        self._run_id = run_id
        self._windows: dict[int | None, bytes] = {None: b""}
        self._texts: dict[str, str | None] = {}

    def content(self, row: Any) -> JsonValue:
        parts, named = self.decompressed(row).split(_MARK), self.named.setdefault(row.seq, {})
        for at in range(1, len(parts), 2):
            if (name := parts[at].decode()) not in self._texts:
                self._texts[name] = read_text(self._connection, name)
            text = named[name] = self._texts[name]
            parts[at] = escaped(text or WITHDRAWN)
        content: JsonValue = json.loads(b"".join(parts))
        return content

    def decompressed(self, row: Any) -> bytes:
        if row.base not in self._windows:
            block = {"_run_id": self._run_id, "first": row.base - row.base % _BLOCK, "last": row.base}
            for earlier in sorted(self._connection.execute(_BASES, block), key=lambda one: one.seq):
                if earlier.packed and earlier.seq not in self._windows:
                    self.decompressed(earlier)
        window = self._windows[row.base]
        data = zlib.decompressobj(-zlib.MAX_WBITS, zdict=window).decompress(row.packed)
        self._windows[row.seq] = (window + data)[-_WINDOW:]
        return data
