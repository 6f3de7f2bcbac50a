"""Putting one case to Mishu, by the path that a person's message takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mishu.chat import Chat, ChatRequest
from mishu.core import MishuError, Principal, Reply, SettingsError, checked, new_id
from mishu.directory import Users
from mishu.evals.cases import EvalCase, ScriptedConversation
from mishu.evals.results import CaseOutput, RetrievedPassage
from mishu.memory import Erasure, Memory
from mishu.runtime import Event, Runtime
from mishu.store import Database
from mishu.store.tables import model_calls

_ANONYMOUS_USER = "evaluation"


async def resolve_asker(users: Users, case: EvalCase | ScriptedConversation, place: str) -> Principal:
    if not case.user:
        return Principal(tenant=case.tenant, user_id=_ANONYMOUS_USER, roles=tuple(case.roles or ()))
    known = await users.principal(case.tenant, case.user)
    if case.roles is not None:
        return known.model_copy(update={"roles": tuple(case.roles)})
    if not known.roles and known not in await users.all(case.tenant):
        raise SettingsError(f"{place}: there is no user '{case.user}'. Correct the name, or give the case `roles`.")
    return known


@dataclass(frozen=True)
class CaseRunner:
    """Only for a sandbox: each case ends by erasing the person's memory, so that none depends on another."""

    chat: Chat
    memory: Memory
    runtime: Runtime
    database: Database

    async def run(self, principal: Principal, case: EvalCase) -> CaseOutput:
        async def send(text: str, session_id: str | None) -> Reply:
            request = checked(ChatRequest, content=text, session_id=session_id)
            return await self.chat.reply(await self.chat.start(principal, request))

        session_id = new_id("session")
        try:
            for text in case.told:
                await send(text, None)
                await self.memory.extractor.finish(principal)
            for text in case.before:
                await send(text, session_id)
            reply = await send(case.question, session_id)
            passages, memories = _evidence(await self.runtime.events(reply.run_id))
            return CaseOutput(reply=reply, passages=passages, memories=memories)
        except MishuError as error:
            return CaseOutput(error=str(error))
        finally:
            await self.memory.erase(principal, Erasure(all=True))
            # A whole set asked as one person would use up their daily quota.
            await self.database.write(lambda connection: connection.execute(model_calls.delete()))


def _evidence(events: Sequence[Event]) -> tuple[list[RetrievedPassage], list[RetrievedPassage]]:
    """The passages and memories in the run's log, since a second search need not find what the turn found."""
    results = (event.content for event in events if event.kind == "step")
    held: list[Any] = [one.get("evidence", one) for one in results if isinstance(one, dict)]
    steps: list[Any] = [one for one in held if isinstance(one, dict) and "passages" in one]
    passages: dict[tuple[str, str], RetrievedPassage] = {}
    for hit in (hit for found in steps for hit in found["passages"]):
        text = hit.get("context") or hit.get("quote") or hit["text"]
        passage = RetrievedPassage(
            document=hit["document"], section=hit["section"], text=text, confidence=hit["confidence"]
        )
        passages.setdefault((hit["document"], text), passage)
    memories = {
        hit["text"]: RetrievedPassage(document=None, text=hit["text"], confidence=hit.get("confidence", 1))
        for found in steps
        for hit in (*found.get("background", ()), *found.get("memories", ()))
    }
    return list(passages.values()), list(memories.values())
