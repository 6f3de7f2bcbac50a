"""Building everything for one workspace."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.agents import Agents, Means
from mishu.analytics import Analytics, Dictionary, data_tools
from mishu.app.background import start_background
from mishu.app.configurations import settle
from mishu.app.destinations import intents_of, read_processes
from mishu.app.extensions import add_connectors, declared, python_tools, read_agents
from mishu.app.grants import Grants
from mishu.app.graphs import add_graphs
from mishu.app.improving import erase_copies
from mishu.app.loading import load_settings
from mishu.app.models import Models, open_models
from mishu.app.settings import Settings
from mishu.app.storing import look_after, open_bucket, open_store
from mishu.app.teams import add_teams
from mishu.app.turns import build_turns, tool_owners
from mishu.app.workspace import read_words, state_folder
from mishu.chat import LEEWAY, Chat, Contexts, Destinations, Gatherer, Oversight, Reviews, Toolset, Voice, tell
from mishu.core import ModelUnavailable, Principal
from mishu.directory import AuditLog, Keys, Users
from mishu.knowledge import BucketFolder, Knowledge, KnowledgeModels, knowledge_tools, with_restrictions
from mishu.memory import Memory, MemoryModels, memory_tools
from mishu.models import Accounts, ChatModel, Embedder, OwnModels, Senses
from mishu.processes import Processes, form_tools
from mishu.runtime import Desk, Runtime
from mishu.search import Index
from mishu.skills import Skills
from mishu.store import Database, Files, Redis
from mishu.telemetry import Observer, secrets_in
from mishu.tools import Toolbox, calculate, date_tools, from_function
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
    reviews: Reviews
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


@asynccontextmanager
async def open_services(
    workspace: Path, recover: bool = False, database_url: str | None = None
) -> AsyncIterator[Services]:
    """With `recover`, runs that a stopped process left unfinished are picked up. Short commands leave them be.

    `database_url` opens a throwaway twin, which writes to neither the bucket nor the search engines.
    """
    workspace = workspace.expanduser().absolute()  # noqa: ASYNC240
    settings = load_settings(workspace, os.environ)
    state_folder(workspace)
    zone = ZoneInfo(settings.timezone)
    async with AsyncExitStack() as stack:
        bucket = await stack.enter_async_context(open_bucket(settings))
        if redis := Redis(settings.redis) if settings.redis.url.get_secret_value() else None:
            stack.push_async_callback(redis.close)
        wording, persona = await read_words(workspace, bucket if settings.storage.workspace else None)
        observer = Observer(settings.telemetry)
        stack.push_async_callback(asyncio.to_thread, observer.close)
        database, files = await stack.enter_async_context(open_store(workspace, settings, bucket, database_url))
        if recover:
            await look_after(workspace, settings, files)
        observer.configuration, settings, persona = await settle(database, settings, wording, persona)
        restricted = await with_restrictions(database, settings.knowledge, workspace / "mishu.yaml")
        settings = settings.model_copy(update={"knowledge": restricted})
        voice, models = (
            Voice(wording, persona, zone),
            open_models(workspace, settings, database, observer, wording, redis, stack),
        )
        model, embedder, reranker, tokens = models.chat, models.embedder, models.reranker, models.tokens
        search = settings.search.without_engines() if database_url else settings.search
        small, index, toolbox = model and model.small, Index(database, embedder, search), Toolbox(AuditLog(database))
        runtime = Runtime(database, toolbox.effect)
        runtime.observer, runtime.surroundings = observer, models.surroundings
        for part in (index, toolbox):
            stack.push_async_callback(part.close)
        senses = Senses(settings.vision, settings.transcription)
        shared, max_bytes = (
            KnowledgeModels(small, embedder, reranker, voice.wording),
            int(settings.limits.max_upload_mb * 2**20),
        )
        knowledge = Knowledge(database, files, index, shared, settings.knowledge, max_bytes)
        knowledge.folders.bucket = BucketFolder(bucket, database) if bucket and settings.storage.workspace else None
        recalling = MemoryModels(small, tokens, reranker, senses, voice.wording)
        memory = Memory(database, files, index, recalling, zone, settings.memory, knowledge.attachments)
        stack.push_async_callback(knowledge.close)
        stack.push_async_callback(memory.close)
        memory.eraser.erase_copies = partial(erase_copies, knowledge, workspace)
        await knowledge.curated.adopt()

        analytics = Analytics(declared(workspace / "datasources", Dictionary), workspace, zone, voice.wording, embedder)
        stack.push_async_callback(analytics.close)

        runtime.withdrawn = Grants(knowledge, analytics, toolbox).withdrawn
        gatherer = Gatherer(memory, knowledge, runtime.withdrawn, voice, settings.search.passages)
        skills = Skills(workspace / "skills")
        exact = [
            from_function(tool, effect="read", tenants=None, trusted=True) for tool in (calculate, *date_tools(zone))
        ]
        toolbox.add_built_in([*knowledge_tools(knowledge), *data_tools(analytics), *memory_tools(memory, zone), *exact])
        for tool in skills.tools(list(skills.descriptions)):
            toolbox.add(tool)
        stack.enter_context(python_tools(workspace / "tools", toolbox))
        connectors = add_connectors(workspace, toolbox)
        means = Means(
            model,
            embedder,
            toolbox,
            skills.descriptions,
            skills.tools,
            voice.wording,
            zone,
            voice.agent_rules,
            gatherer.profile,
            memory.facts.conclusion,
        )
        users = Users(database)
        reviews = Reviews(runtime, memory, knowledge, users, voice, settings.review)
        oversight = Oversight(settings.moderation, reviews, model)
        processes = Processes(
            read_processes(workspace, toolbox), runtime, toolbox, voice.wording, zone, partial(tell, memory.transcript)
        )
        toolbox.add_built_in(form_tools(processes, runtime, oversight.form_values))
        agents = Agents(runtime, means, read_agents(workspace, toolbox, skills))
        desk, destinations = Desk(database, runtime, oversight.outgoing.censor), Destinations(embedder)
        toolset = Toolset(toolbox, settings.chat, destinations, embedder)
        toolbox.check([one for one in settings.chat.tools if one != "*"], "mishu.yaml: `chat.tools`")
        turns = build_turns(
            settings,
            models,
            means,
            voice,
            runtime,
            desk,
            memory,
            knowledge,
            analytics,
            processes,
            agents,
            gatherer,
            reviews,
            oversight,
            toolset,
        )
        chat, agents.admit = Chat(runtime, turns, knowledge, models.admit), partial(_admitted, models, oversight)
        dictionaries = [source.dictionary for source in analytics.sources.values()]
        observer.keep_secret(secrets_in([settings, connectors, dictionaries, processes.definitions]))
        services = Services(
            workspace=workspace,
            settings=settings,
            database=database,
            files=files,
            redis=redis,
            observer=observer,
            accounts=models.accounts,
            own_models=models.own,
            reviews=reviews,
            oversight=oversight,
            users=users,
            keys=Keys(database),
            model=model,
            embedder=embedder,
            index=index,
            memory=memory,
            knowledge=knowledge,
            analytics=analytics,
            runtime=runtime,
            desk=desk,
            processes=processes,
            destinations=destinations,
            toolbox=toolbox,
            skills=skills,
            wording=voice.wording,
            agents=agents,
            chat=chat,
            contexts=Contexts(gatherer, voice, tokens, settings.search.min_confidence * LEEWAY),
        )
        add_teams(services, stack)
        add_graphs(services, stack)
        toolset.owners.extend(tool_owners(workspace, agents.offers, processes.definitions, skills))
        destinations.learn(intents_of(settings, processes.definitions, agents, analytics))
        await start_background(services, stack, recover)
        yield services


async def _admitted(models: Models, oversight: Oversight, principal: Principal, task: str) -> str:
    await models.admit(principal, task)
    return oversight.checked("input", task, ("block", "review"))
