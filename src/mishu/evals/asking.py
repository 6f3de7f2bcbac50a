"""Putting one case to Mishu, by the path that a person's message takes."""

from typing import Any

from mishu.app import Services
from mishu.chat import ChatRequest
from mishu.core import MishuError, Principal, SettingsError, checked, new_id
from mishu.evals.cases import Case, Conversation
from mishu.evals.results import Exchange, Passage
from mishu.memory import Erasure
from mishu.store.tables import model_calls

_STRANGER = "evaluation"


async def asker(services: Services, case: Case | Conversation, place: str) -> Principal:
    if not case.user:
        return Principal(tenant=case.tenant, user_id=_STRANGER, roles=tuple(case.roles or ()))
    known = await services.users.principal(case.tenant, case.user)
    if case.roles is not None:
        return known.model_copy(update={"roles": tuple(case.roles)})
    if not known.roles and known not in await services.users.all(case.tenant):
        raise SettingsError(f"{place}: there is no user '{case.user}'. Correct the name, or give the case `roles`.")
    return known


async def ask(services: Services, principal: Principal, case: Case) -> Exchange:
    """Only for a sandbox: it ends by erasing the person's memory, so that no case depends on another."""

    async def start(text: str, session_id: str | None) -> str:
        return await services.chat.start(principal, checked(ChatRequest, content=text, session_id=session_id))

    session_id = new_id("session")
    try:
        for text in case.told:
            await services.chat.reply(await start(text, None))
            await services.memory.extractor.finish(principal)
        for text in case.before:
            await services.chat.reply(await start(text, session_id))
        run_id = await start(case.question, session_id)
        reply = await services.chat.reply(run_id)
        passages, memories = await _evidence(services, run_id)
        return Exchange(reply=reply, passages=passages, memories=memories)
    except MishuError as error:
        return Exchange(error=str(error))
    finally:
        await services.memory.erase(principal, Erasure(all=True))
        # A whole set asked as one person would use up their daily quota.
        await services.database.write(lambda connection: connection.execute(model_calls.delete()))


async def _evidence(services: Services, run_id: str) -> tuple[list[Passage], list[Passage]]:
    """The passages and memories in the run's log, since a second search need not find what the turn found."""
    results = (event.content for event in await services.runtime.events(run_id) if event.kind == "step")
    held: list[Any] = [one.get("evidence", one) for one in results if isinstance(one, dict)]
    steps: list[Any] = [one for one in held if isinstance(one, dict) and "passages" in one]
    passages: dict[tuple[str, str], Passage] = {}
    for hit in (hit for found in steps for hit in found["passages"]):
        text = hit.get("context") or hit.get("quote") or hit["text"]
        passage = Passage(document=hit["document"], section=hit["section"], text=text, confidence=hit["confidence"])
        passages.setdefault((hit["document"], text), passage)
    memories = {
        hit["text"]: Passage(document=None, text=hit["text"], confidence=hit.get("confidence", 1))
        for found in steps
        for hit in (*found.get("background", ()), *found.get("memories", ()))
    }
    return list(passages.values()), list(memories.values())
