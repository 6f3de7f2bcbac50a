"""Finding the session of a client that names none, and sends the whole conversation each time."""

from collections.abc import Sequence
from contextlib import suppress

from mishu.app import Services
from mishu.chat import orders_erasure
from mishu.core import NotFound, Principal, checked, new_id
from mishu.memory import NewMessages, StoredMessage

_PREFIX = "openai"
_SESSIONS = 30
_COMPARED = 10

Said = Sequence[tuple[str, str]]


async def place_of(services: Services, principal: Principal, said: Said, text: str) -> tuple[str, str | None]:
    """The session; and the turn's run, if this very message has already acted on a form or an agent there."""
    memory, judge = services.memory, services.oversight.incoming.judge
    said = [(role, judge(words).text if role == "user" else words) for role, words in said]
    for session in await memory.sessions.all(principal, _SESSIONS) if said else ():
        with suppress(NotFound):  # it has just been erased
            stored = (
                await memory.sessions.history(principal, session.id, _COMPARED + 2)
                if session.id.startswith(_PREFIX)
                else []
            )
            if _is_same(stored, said):
                return session.id, None
            reply = stored[-1].reply if stored else None
            if reply and reply.agent_run_id and _is_same(stored[:-2], said) and stored[-2].content == judge(text).text:
                return session.id, reply.run_id
    # The client still holds what the person has had erased, and that must not come back.
    orders = [at for at, (role, words) in enumerate(said) if role == "user" and orders_erasure(words)]
    id, kept = new_id(_PREFIX), said[max(orders, default=-1) + 1 :][-_COMPARED:]
    if messages := [
        {"role": role, "content": judged.text}
        for role, words in kept
        if (judged := judge(words)).action in (None, "mask")
    ]:
        await memory.add(principal, checked(NewMessages, session_id=id, messages=messages))
    return id, None


def _is_same(stored: Sequence[StoredMessage], said: Said) -> bool:
    """A reply comes back with its table and sources after it."""
    ours, theirs = stored[-_COMPARED:], said[-_COMPARED:]
    return len(ours) == len(theirs) and all(
        one.role == role and (one.content in words if one.reply else one.content == words)
        for one, (role, words) in zip(ours, theirs, strict=True)
    )
