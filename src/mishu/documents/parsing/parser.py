"""Chooses where a file is read: on a thread, in the child process, or by a service."""

import asyncio

from mishu.documents.blocks import Block
from mishu.documents.formats import naming, parse, reader_of
from mishu.documents.parsing.process import Process
from mishu.documents.parsing.service import parse_remotely
from mishu.documents.settings import ParserSettings

_PICTURED = frozenset({"pdf", "image"})
# These are compressed, so their size says nothing about the work that they hold.
_PACKED = _PICTURED | {"docx", "pptx", "sheets"}
_SMALL_BYTES = 256 * 2**10


class Parser:
    def __init__(self, settings: ParserSettings) -> None:
        self._settings = settings
        self._process = Process(settings.timeout)

    async def parse(self, name: str, data: bytes) -> list[Block]:
        """Raises `UnreadableFile` or `TooLarge` for the file's faults, and `Unavailable` if a later try may work."""
        with naming(name):
            reader = reader_of(name, data)
        if reader in _PICTURED and self._settings.provider != "builtin":
            return await parse_remotely(self._settings, name, data)
        if reader in _PACKED or len(data) > _SMALL_BYTES:
            return await self._process.parse(name, data)
        return await asyncio.to_thread(parse, name, data)

    async def close(self) -> None:
        await self._process.close()
