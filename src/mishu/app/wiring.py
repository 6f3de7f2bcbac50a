"""Building everything for one workspace."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.app.loading import load_settings
from mishu.app.settings import Settings
from mishu.app.workspace import read_persona, state_folder
from mishu.chat import Chat, Turns, Voice
from mishu.core import ModelUnavailable
from mishu.directory import Keys, Users
from mishu.knowledge import Knowledge
from mishu.memory import Memory
from mishu.models import ChatModel, Embedder
from mishu.runtime import Runtime
from mishu.search import Index
from mishu.store import Database, Files, open_database
from mishu.wording import Wording


@dataclass(frozen=True)
class Services:
    workspace: Path
    settings: Settings
    database: Database
    users: Users
    keys: Keys
    model: ChatModel | None
    embedder: Embedder | None
    index: Index
    memory: Memory
    knowledge: Knowledge
    runtime: Runtime
    chat: Chat

    async def read_folders(self, progress: Callable[[int], None] = lambda _: None) -> None:
        """Bring the bases up to date with `knowledge/`, and wait until they can be searched by meaning."""
        if ids := await self.knowledge.folders.sync(self.workspace / "knowledge"):
            await self.index.embed_now(await self.index.waiting(ids), progress)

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


@asynccontextmanager
async def open_services(workspace: Path, recover: bool = False) -> AsyncIterator[Services]:
    """With `recover`, runs that a stopped process left unfinished are picked up. Short commands leave them be."""
    workspace = workspace.expanduser().absolute()  # noqa: ASYNC240
    settings = load_settings(workspace, os.environ)
    state, zone = state_folder(workspace), ZoneInfo(settings.timezone)
    voice = Voice(Wording(workspace / "prompts"), read_persona(workspace), zone)
    model = ChatModel(settings.llm, voice.wording) if settings.llm.model else None
    embedder = Embedder(settings.embedder, workspace) if settings.embedder.provider != "none" else None
    database = await open_database(settings.database.url.get_secret_value(), workspace)
    index, runtime = Index(database, embedder, settings.search), Runtime(database)
    async with AsyncExitStack() as stack:
        for part in (database, model, embedder, index, runtime):
            if part:
                stack.push_async_callback(part.close)
        memory = Memory(database, index, zone)
        max_bytes = int(settings.limits.max_upload_mb * 2**20)
        knowledge = Knowledge(database, Files(state / "files"), index, settings.knowledge, max_bytes)
        chat = Chat(runtime, Turns(memory, knowledge, model, voice, settings.search))
        runtime.open(recover)
        yield Services(
            workspace=workspace,
            settings=settings,
            database=database,
            users=Users(database),
            keys=Keys(database),
            model=model,
            embedder=embedder,
            index=index,
            memory=memory,
            knowledge=knowledge,
            runtime=runtime,
            chat=chat,
        )
