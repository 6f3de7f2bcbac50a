"""What wiring returns. Only entry points hold it, and they hand on just the parts that are needed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mishu.agents import Agents
from mishu.analytics import Analytics
from mishu.app.settings import Settings
from mishu.chat import Chat, Contexts, Destinations, Oversight
from mishu.core import ModelUnavailable
from mishu.directory import Keys, Users
from mishu.knowledge import Knowledge
from mishu.memory import Memory
from mishu.models import Accounts, ChatModel, Embedder, OwnModels
from mishu.processes import Processes
from mishu.retention import Retention
from mishu.review import FeedbackService
from mishu.runtime import Desk, Runtime
from mishu.search import Index
from mishu.skills import Skills
from mishu.store import Database, Files, Redis
from mishu.telemetry import Observer
from mishu.tools import Toolbox
from mishu.wording import Wording


@dataclass(frozen=True)
class Services:
    workspace: Path
    settings: Settings
    database: Database
    files: Files
    redis: Redis | None
    observer: Observer
    accounts: Accounts
    own_models: OwnModels
    feedback: FeedbackService
    retention: Retention
    oversight: Oversight
    users: Users
    keys: Keys
    model: ChatModel | None
    embedder: Embedder | None
    index: Index
    memory: Memory
    knowledge: Knowledge
    analytics: Analytics
    runtime: Runtime
    desk: Desk
    processes: Processes
    destinations: Destinations
    toolbox: Toolbox
    skills: Skills
    wording: Wording
    agents: Agents
    chat: Chat
    contexts: Contexts

    async def read_folders(self, progress: Callable[[int], None] = lambda _: None) -> dict[str, str]:
        """Bring the bases up to date with `knowledge/` and wait for their vectors. Gives the skipped files."""
        ids, skipped = await self.knowledge.folders.sync(self.workspace / "knowledge", must_list=True)
        if ids:
            await self.index.embed_now(await self.index.waiting(ids), progress)
        return skipped

    async def warm_up(self, patience: float) -> None:
        """Load what the first request would wait for. Indexing that takes longer than `patience` goes on behind."""
        await self.knowledge.folders.sync(self.workspace / "knowledge")
        if self.model:
            await self.model.load()
        if self.embedder:
            with suppress(ModelUnavailable):  # it has been logged, and every reply will say so
                await self.embedder.identity()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.index.embed_now(None), patience)
        self.index.embed_soon()
