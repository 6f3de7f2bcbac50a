"""Mishu as a Python library. It does what the HTTP routes do, under the same checks."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from mishu.agents import RunRequest
from mishu.app.services import Services
from mishu.app.user_knowledge import UserKnowledge
from mishu.app.user_memory import UserMemory, Who
from mishu.app.wiring import open_services
from mishu.chat import ChatEvent, ChatRequest, Classified, Context, ContextRequest
from mishu.core import DEFAULT_TENANT, Principal, Reply, Rows, checked
from mishu.knowledge import Document, Upload, read_file
from mishu.memory import Session, StoredMessage
from mishu.runtime import Replay, RunView, Status


class ChatOptions(TypedDict, total=False):
    session_id: str | None
    business_type: str | None
    agent: str | None
    form_data: dict[str, Any] | None
    action: str | None
    pause_id: str | None
    attachments: Sequence[str]
    task: str | None
    workspace: str | None


class Mishu:
    """An open workspace. Any number can be open in one process."""

    def __init__(self, services: Services) -> None:
        self._services = services

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: str | PathLike[str] = ".") -> AsyncIterator["Mishu"]:
        async with open_services(Path(workspace), recover=True) as services:
            await services.read_folders()
            yield cls(services)

    def user(self, user_id: str, *, tenant: str = DEFAULT_TENANT, roles: Sequence[str] | None = None) -> "User":
        """Act as this person, with the directory's roles unless your program supplies `roles` itself."""
        given = checked(Principal, tenant=tenant, user_id=user_id, roles=roles or ())

        async def who() -> Principal:
            return await self._services.users.principal(tenant, user_id) if roles is None else given

        return User(self._services, who)


class User:
    def __init__(self, services: Services, who: Who) -> None:
        self.memory = UserMemory(services, who)
        self.knowledge = UserKnowledge(services, who)
        self.runs = UserRuns(services, who)
        self._services = services
        self._who = who

    async def chat(self, content: str | None = None, **options: Unpack[ChatOptions]) -> Reply:
        return await self._services.chat.reply(await self._start(content, options))

    async def stream(self, content: str | None = None, **options: Unpack[ChatOptions]) -> AsyncGenerator[ChatEvent]:
        """Events of the types `status` and `delta`, then one `reply`."""
        async with aclosing(self._services.chat.follow(await self._start(content, options))) as events:
            async for event in events:
                yield event

    async def attach(self, path: str | PathLike[str]) -> Document:
        """A file of the person's own. Its `id` goes in `attachments`, and `memory.erase(id=...)` erases it."""
        data = await asyncio.to_thread(read_file, Path(path), int(self._services.settings.limits.max_upload_mb * 2**20))
        return await self._services.knowledge.attachments.add(
            await self._who(), checked(Upload, name=Path(path).name, data=data)
        )

    async def classify(self, text: str) -> Classified:
        return await self._services.destinations.classify(await self._who(), text)

    async def sql(self, source: str, sql: str) -> Rows:
        """Through the guard, with this person's row rules and masks."""
        return await self._services.analytics.sql(await self._who(), source, sql)

    async def context(self, query: str, *, max_tokens: int, **options: Any) -> Context:
        request = checked(ContextRequest, query=query, max_tokens=max_tokens, **options)
        return await self._services.contexts.build(await self._who(), request)

    async def close_session(self, session_id: str) -> Session:
        await self._services.memory.summaries.close(await self._who(), session_id)
        return await self._services.memory.sessions.get(await self._who(), session_id)

    async def sessions(self) -> list[Session]:
        return await self._services.memory.sessions.all(await self._who())

    async def history(self, session_id: str) -> list[StoredMessage]:
        return await self._services.memory.sessions.history(await self._who(), session_id)

    async def _start(self, content: str | None, options: ChatOptions) -> str:
        request = checked(ChatRequest, content=content, **options)
        return await self._services.chat.start(await self._who(), request)


class UserRuns:
    def __init__(self, services: Services, who: Who) -> None:
        self._agents = services.agents
        self._desk = services.desk
        self._who = who

    async def start(self, flow: str, input: Any, *, timeout: float | None = None) -> RunView:  # noqa: ASYNC109
        me = await self._who()
        return await self._desk.get(
            me, await self._agents.start(me, checked(RunRequest, flow=flow, input=input, timeout=timeout))
        )

    async def wait(self, run_id: str) -> RunView:
        """The run once it has ended or paused."""
        return await self._desk.wait(await self._who(), run_id)

    async def get(self, run_id: str) -> RunView:
        return await self._desk.get(await self._who(), run_id)

    async def all(self, *, status: Status | None = None, limit: int = 50) -> list[RunView]:
        return await self._desk.all(await self._who(), status, limit)

    async def resume(self, run_id: str, pause_id: str, answer: Any) -> RunView:
        return await self._desk.resume(await self._who(), run_id, pause_id, answer)

    async def cancel(self, run_id: str) -> RunView:
        return await self._desk.cancel(await self._who(), run_id)

    async def replay(self, run_id: str) -> Replay:
        return await self._desk.replay(await self._who(), run_id)
