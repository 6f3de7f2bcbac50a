"""Memory on its own."""

from fastapi import APIRouter

from mishu.core import Value
from mishu.gateway.caller import Acting, Asker, ThisCall
from mishu.memory import Erased, Erasure, Fact, MemoryQuery, NewFact, NewMessages, Recalled

router = APIRouter(prefix="/memory", tags=["Memory"])


class MessagesBody(Acting, NewMessages):
    pass


class FactBody(Acting, NewFact):
    pass


class MemorySearchBody(Acting, MemoryQuery):
    pass


class EraseBody(Acting, Erasure):
    pass


class StoredMessages(Value):
    session_id: str
    message_ids: list[str]


class FactList(Value):
    facts: list[Fact]


@router.post("/messages")
async def add_messages(body: MessagesBody, call: ThisCall) -> StoredMessages:
    """Store a conversation that took place elsewhere: all of the messages, or none."""
    named = [
        message.model_copy(update={"id": message.id or f"{call.id.replace('req_', 'msg_')}_{place}"})
        for place, message in enumerate(body.messages)
    ]
    batch = body.model_copy(update={"messages": named})
    stored = await call.services.memory.transcript.add(await call.act_for(body.user_id), batch)
    return StoredMessages(session_id=body.session_id, message_ids=[message.id for message in stored])


@router.post("/facts")
async def add_fact(body: FactBody, call: ThisCall) -> Fact:
    """Of the facts with one `key` the latest by `at` holds, and the others are found only through `as_of`."""
    return await call.services.memory.facts.add(await call.act_for(body.user_id), body)


@router.get("/facts")
async def list_facts(call: ThisCall, asker: Asker) -> FactList:
    return FactList(facts=await call.services.memory.facts.all(asker))


@router.post("/search")
async def search_memory(body: MemorySearchBody, call: ThisCall) -> Recalled:
    call.on_repeat = "rerun"
    return await call.services.memory.search(await call.act_for(body.user_id), body)


@router.post("/erase")
async def erase_memory(body: EraseBody, call: ThisCall) -> Erased:
    """Erase memories for good, with the replies and run logs that repeat them."""
    return await call.services.memory.erase(await call.act_for(body.user_id), body)
