"""Memory as one object."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import tzinfo

from mishu.capabilities.memory import markdown
from mishu.capabilities.memory.consolidation import Consolidator
from mishu.capabilities.memory.erasure import Erased, Eraser
from mishu.capabilities.memory.erasure_plan import AttachedFiles, Erasure, Selection
from mishu.capabilities.memory.extraction import Extractor
from mishu.capabilities.memory.facts import Facts
from mishu.capabilities.memory.media import Media
from mishu.capabilities.memory.recall import Recall
from mishu.capabilities.memory.sessions import Sessions, Summaries
from mishu.capabilities.memory.settings import MemorySettings
from mishu.capabilities.memory.transcript import Transcript
from mishu.capabilities.memory.types import NewMessages, StoredMessage
from mishu.core import Principal, Value, cancel_all, now, validate_arguments
from mishu.i18n import Translations
from mishu.models import ChatModel, Multimodal, Reranker, Tokens
from mishu.search import Index
from mishu.store import Database, Files

_LOOK_AGAIN_SECONDS = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class MemoryModels:
    chat: ChatModel | None
    tokens: Tokens
    reranker: Reranker
    multimodal: Multimodal
    translations: Translations


class Imported(Value):
    facts: int
    messages: int


class Memory:
    def __init__(
        self,
        database: Database,
        files: Files,
        index: Index,
        models: MemoryModels,
        zone: tzinfo,
        settings: MemorySettings,
        attached: AttachedFiles,
    ) -> None:
        self.settings = settings
        self.transcript = Transcript(database, index, zone, settings, models.tokens, bool(models.chat))
        self.sessions = Sessions(database)
        self.facts = Facts(database, index, zone)
        self.recall = Recall(index, models.reranker, zone, settings)
        self.search = self.recall.search
        self.extractor = Extractor(database, index, models.chat, models.translations, settings)
        self.summaries = Summaries(database, models.chat, models.translations, settings)
        self.consolidator = Consolidator(database, index, zone)
        self.media = Media(database, files, index, self.transcript, models.multimodal, models.translations)
        self.eraser = Eraser(database, files, index, attached)
        self._index = index
        self._zone = zone
        self._upkeep: asyncio.Task[None] | None = None

    def open(self) -> None:
        """Extract, summarise and consolidate in the background."""
        self._upkeep = asyncio.create_task(self._keep_up())

    async def close(self) -> None:
        await cancel_all([self._upkeep])

    async def next_round(self) -> bool:
        """Some of the work that is due. Whether there may be more."""
        busy = await self.transcript.rule_queue.next_due()
        busy |= await self.extractor.next_batch()
        busy |= await self.summaries.next_due()
        return busy | (self.settings.consolidate and await self.consolidator.next_due(now()))

    async def add(self, principal: Principal, batch: NewMessages) -> list[StoredMessage]:
        """All of the messages or none."""
        stored = await self.transcript.add(principal, batch)
        if batch.wait:
            await self.extractor.finish(principal)
            await self._index.embed_now([*(message.source for message in stored), *await self.facts.newest(principal)])
        self._index.embed_soon()
        return stored

    async def erase(self, principal: Principal, what: Erasure | Selection, kept_runs: Collection[str] = ()) -> Erased:
        await self.transcript.rule_queue.finish(principal)  # or a waiting message could state an erased fact again
        try:
            return await self.eraser.erase(principal, what.selection if isinstance(what, Erasure) else what, kept_runs)
        finally:
            self.recall.forget(principal)

    async def export(self, principal: Principal) -> dict[str, str]:
        facts = await self.facts.all(principal.model_copy(update={"roles": ()}))
        said, reports = await self.sessions.everything(principal), await self.consolidator.reports(principal)
        return await asyncio.to_thread(markdown.export_markdown, facts, said, reports)

    async def load(self, principal: Principal, files: Mapping[str, str]) -> Imported:
        """Importing again adds nothing, so an import that was interrupted can be repeated."""
        facts, sessions = await asyncio.to_thread(markdown.parsed, files, self._zone)
        parts = [
            validate_arguments(NewMessages, session_id=id, messages=some)
            for id, all in sessions.items()
            for some in markdown.portions(all)
        ]
        for batch in parts:
            await self.transcript.add(principal, batch)
        await self.facts.restore(principal, facts)
        self._index.embed_soon()
        return Imported(facts=len(facts), messages=sum(map(len, sessions.values())))

    async def _keep_up(self) -> None:
        while True:
            busy = False
            try:
                busy = await self.next_round()
            except Exception:
                logger.exception("Could not keep memory up to date; trying again soon")
            await asyncio.sleep(0 if busy else _LOOK_AGAIN_SECONDS)
