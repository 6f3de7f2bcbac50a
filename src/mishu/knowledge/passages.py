"""From a file or a text to the passages that are stored and searched."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from mishu.core import UnreadableFile, storable
from mishu.documents import Chunk, Parser, parse_text, split_with
from mishu.knowledge.settings import KnowledgeSettings
from mishu.knowledge.values import NewDocument, Upload
from mishu.models import Embedder
from mishu.search import Passage


def title_of(new: NewDocument | Upload) -> str | None:
    return storable(new.title or "").strip() or None if isinstance(new, NewDocument) else None


class Reader:
    def __init__(self, settings: KnowledgeSettings, embedder: Embedder | None) -> None:
        self._settings = settings
        self._embedder = embedder
        self._parser = Parser(settings.parser)

    async def close(self) -> None:
        await self._parser.close()

    async def passages(self, kb: str, new: NewDocument | Upload) -> list[Passage]:
        blocks = await (
            self._parser.parse(new.name, new.data)
            if isinstance(new, Upload)
            else asyncio.to_thread(parse_text, new.text)
        )
        if not (
            chunks := await split_with(blocks, self._settings.of(kb).split or self._settings.split, self._embedder)
        ):
            raise UnreadableFile(f"'{new.name}' holds no text. Add a version that has some.")
        return list(_passages(chunks, title_of(new) or PurePosixPath(new.name).stem.replace("_", " ")))


def _passages(chunks: Sequence[Chunk], title: str) -> Iterator[Passage]:
    for position, chunk in enumerate(chunks):
        details: dict[str, Any] = {"page": chunk.page, "section": " > ".join(chunk.headings) or None}
        details |= {
            name: value
            for name, value in chunk.model_dump(mode="json", include={"bbox", "parent", "doubts"}).items()
            if value
        }
        heading = " > ".join(dict.fromkeys((title, *chunk.headings, *chunk.questions[:1])))
        yield Passage(owner="", position=position, heading=heading, text=chunk.text, details=details)
        # A curated answer is also found through each of its questions alone.
        for question in chunk.questions:
            yield Passage(owner="", position=position, text=question, details={**details, "answer": chunk.text})
