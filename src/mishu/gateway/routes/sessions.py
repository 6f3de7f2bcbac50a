"""A person's conversations."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from mishu.core import Name, NotFound, Value
from mishu.gateway.caller import BodyUser, CurrentUser
from mishu.gateway.dependencies import DatabaseDep, DeskDep, KnowledgeDep, MemoryDep
from mishu.gateway.turns import TurnView, list_turns
from mishu.memory import Erased, Erasure, Session, StoredMessage

router = APIRouter(prefix="/sessions", tags=["Sessions"])

Limit = Annotated[int, Query(ge=1, le=1000)]


class SessionList(Value):
    sessions: list[Session]


class History(Value):
    session_id: str
    messages: list[StoredMessage]
    turns: list[TurnView]


@router.get("")
async def list_sessions(
    memory: MemoryDep, asker: CurrentUser, limit: Limit = 100, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> SessionList:
    """The latest first."""
    return SessionList(sessions=await memory.sessions.all(asker, limit, offset))


@router.get("/{session_id:path}/messages")
async def read_history(
    session_id: Name,
    memory: MemoryDep,
    database: DatabaseDep,
    desk: DeskDep,
    knowledge: KnowledgeDep,
    asker: CurrentUser,
    limit: Limit = 200,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="A message's `seq`, for the page before.")] = None,
) -> History:
    """The last messages, oldest first. Each of Mishu's has its own sources."""
    read = partial(memory.sessions.history, asker, session_id, limit, before)
    messages = await read()
    turns = await list_turns(database, desk, knowledge, asker, messages)
    if turns and turns[-1].status == "done" and messages[-1].role == "user":
        messages = await read()  # it may have ended between the two readings, and would seem to have lost its reply
    return History(session_id=session_id, messages=messages, turns=turns)


@router.delete("/{session_id:path}")
async def erase_session(session_id: Name, memory: MemoryDep, asker: CurrentUser) -> Erased:
    """Erase the session and its messages for good."""
    erased = await memory.erase(asker, Erasure(session_id=session_id))
    if not erased.sessions:
        raise NotFound(f"'{asker.user_id}' has no session '{session_id}'. GET /v1/sessions lists them.")
    return erased


@router.post("/{session_id:path}/close")
async def close_session(session_id: Name, memory: MemoryDep, asker: BodyUser) -> Session:
    """Write its closing summary. A further message opens it again."""
    await memory.summaries.close(asker, session_id)
    return await memory.sessions.get(asker, session_id)
