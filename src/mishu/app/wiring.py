"""Building a workspace's parts and connecting them. Each part reads its own settings and declarations."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.agents import Agents, Means, load_agents
from mishu.analytics import Analytics, Dictionary, data_tools
from mishu.app.background import start_background
from mishu.app.configurations import settle
from mishu.app.loading import load_settings
from mishu.app.models import open_models
from mishu.app.services import Services
from mishu.app.storing import look_after, open_bucket, open_store
from mishu.app.workspace import read_words, state_folder
from mishu.chat import (
    LEEWAY,
    Contexts,
    Destinations,
    Gatherer,
    Oversight,
    Toolset,
    build_chat,
    destinations_of,
    tool_owners,
)
from mishu.connectors import load_connectors
from mishu.core import Principal, withdrawn
from mishu.declarations import load_folder
from mishu.directory import AuditLog, Keys, Users
from mishu.graphs import load_graphs
from mishu.knowledge import BucketFolder, Knowledge, KnowledgeModels, knowledge_tools, with_restrictions
from mishu.memory import Memory, MemoryModels, memory_tools
from mishu.models import Senses
from mishu.processes import Processes, form_tools, load_processes
from mishu.retention import Retention
from mishu.review import FeedbackService, Reviews
from mishu.runtime import Desk, Runtime
from mishu.search import Index
from mishu.skills import Skills
from mishu.store import Redis
from mishu.teams import load_teams
from mishu.telemetry import Observer, secrets_in
from mishu.tools import Toolbox, exact_tools, python_tools
from mishu.wording import Voice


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
        closing = stack.push_async_callback

        # The store, and the settings and prompts that it has a say in.
        bucket = await stack.enter_async_context(open_bucket(settings))
        shared_bucket = bucket if settings.storage.workspace else None
        if redis := Redis(settings.redis) if settings.redis.url.get_secret_value() else None:
            closing(redis.close)
        wording, persona = await read_words(workspace, shared_bucket)
        observer = Observer(settings.telemetry)
        closing(asyncio.to_thread, observer.close)
        database, files = await stack.enter_async_context(open_store(workspace, settings, bucket, database_url))
        if recover:
            await look_after(workspace, settings, files)
        observer.configuration, settings, persona = await settle(database, settings, wording, persona)
        restricted = await with_restrictions(database, settings.knowledge, workspace / "mishu.yaml")
        settings, voice = settings.model_copy(update={"knowledge": restricted}), Voice(wording, persona, zone)

        # What every capability builds on.
        models = open_models(workspace, settings, database, observer, wording, redis, stack)
        embedder, small, users = models.embedder, models.chat and models.chat.small, Users(database)
        index = Index(database, embedder, settings.search.without_engines() if database_url else settings.search)
        closing(index.close)
        toolbox = Toolbox(AuditLog(database))
        closing(toolbox.close)
        runtime = Runtime(database, toolbox.effect)
        runtime.observer, runtime.surroundings = observer, models.surroundings

        # Capabilities.
        for_knowledge = KnowledgeModels(small, embedder, models.reranker, wording)
        max_bytes = int(settings.limits.max_upload_mb * 2**20)
        knowledge = Knowledge(database, files, index, for_knowledge, settings.knowledge, max_bytes)
        knowledge.folders.bucket = BucketFolder(shared_bucket, database) if shared_bucket else None
        closing(knowledge.close)
        senses = Senses(settings.vision, settings.transcription)
        for_memory = MemoryModels(small, models.tokens, models.reranker, senses, wording)
        memory = Memory(database, files, index, for_memory, zone, settings.memory, knowledge.attachments)
        closing(memory.close)
        await knowledge.curated.adopt()
        analytics = Analytics(load_folder(workspace / "datasources", Dictionary), workspace, zone, wording, embedder)
        closing(analytics.close)
        runtime.withdrawn = partial(withdrawn, [knowledge.held, analytics.held, toolbox.held])

        reviews = Reviews(runtime, memory.transcript, knowledge, users, voice, settings.review)
        oversight = Oversight(settings.moderation, reviews, models.chat)
        desk, test_cases = Desk(database, runtime, oversight.outgoing.censor), workspace / "evals" / "reviewed"
        feedback = FeedbackService(database, runtime, desk, reviews, knowledge, users, oversight.checked, test_cases)
        memory.eraser.erase_copies = feedback.erase_copies

        # Tools. One line here offers a capability to chat, to agents and over MCP.
        toolbox.add(knowledge_tools(knowledge))
        toolbox.add(data_tools(analytics))
        toolbox.add(memory_tools(memory, zone))
        toolbox.add(exact_tools(zone))
        skills = Skills(workspace / "skills")
        toolbox.add(skills.tools(list(skills.descriptions)), workspace / "skills")
        stack.enter_context(python_tools(workspace / "tools", toolbox))
        connectors = load_connectors(workspace, toolbox)
        forms = load_processes(workspace / "processes", toolbox)
        processes = Processes(forms, runtime, toolbox, wording, zone, memory.transcript.deliver)
        toolbox.add(form_tools(processes, runtime, oversight.form_values))
        toolbox.check([one for one in settings.chat.tools if one != "*"], "mishu.yaml: `chat.tools`: ")

        # Agents, teams and graphs.
        async def admitted(principal: Principal, task: str) -> str:
            await models.admit(principal, task)
            return oversight.checked("input", task, ("block", "review"))

        gatherer = Gatherer(memory, knowledge, runtime.withdrawn, voice, settings.search.passages)
        means = Means(
            models.chat,
            embedder,
            toolbox,
            skills.descriptions,
            skills.tools,
            wording,
            zone,
            voice.agent_rules,
            gatherer.profile,
            memory.facts.conclusion,
        )
        agents = Agents(runtime, means, load_agents(workspace / "agents", toolbox, skills.descriptions))
        agents.admit = admitted
        load_teams(workspace / "teams", agents, runtime, wording)
        stack.enter_context(load_graphs(workspace / "graphs", agents, toolbox, wording))

        # Chat.
        bases = settings.knowledge.bases
        destinations = Destinations(destinations_of(settings.intents, bases, forms, agents, analytics), embedder)
        owners = list(tool_owners(workspace, agents.offers, forms, skills))
        chat = build_chat(
            settings=settings.chat,
            search=settings.search,
            models=models,
            means=means,
            voice=voice,
            runtime=runtime,
            desk=desk,
            memory=memory,
            knowledge=knowledge,
            analytics=analytics,
            processes=processes,
            agents=agents,
            gatherer=gatherer,
            reviews=reviews,
            oversight=oversight,
            toolset=Toolset(toolbox, settings.chat, destinations, embedder, owners),
        )

        dictionaries = [source.dictionary for source in analytics.sources.values()]
        observer.keep_secret(secrets_in([settings, connectors, dictionaries, forms]))
        services = Services(
            workspace=workspace,
            settings=settings,
            database=database,
            files=files,
            redis=redis,
            observer=observer,
            accounts=models.accounts,
            own_models=models.own,
            feedback=feedback,
            retention=Retention(settings.retention, database, files, index, memory, knowledge, workspace / "knowledge"),
            oversight=oversight,
            users=users,
            keys=Keys(database),
            model=models.chat,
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
            wording=wording,
            agents=agents,
            chat=chat,
            contexts=Contexts(gatherer, voice, models.tokens, settings.search.min_confidence * LEEWAY),
        )
        await start_background(services, stack, recover)
        yield services
