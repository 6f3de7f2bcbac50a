"""Putting a message into a session when no turn is under way, as when another person has decided."""

import asyncio
from typing import Any

from pydantic import JsonValue

from mishu.core import Principal, Reply
from mishu.memory import Transcript
from mishu.runtime import Run


async def deliver(transcript: Transcript, run: Run, to: Principal, key: str, session_id: str, reply: Reply) -> None:
    drafts = [transcript.draft_reply(reply.model_copy(update={"session_id": session_id, "run_id": run.id}))]

    def store(connection: Any) -> str:
        return transcript.store(connection, to, session_id, drafts, run.id)[0].id

    await run.write(key, lambda: asyncio.sleep(0, store), str)


async def tell(
    transcript: Transcript,
    run: Run,
    key: str,
    session_id: str,
    words: str,
    receipt: JsonValue,
    grants: list[str] | None = None,
) -> None:
    await deliver(
        transcript,
        run,
        run.principal,
        key,
        session_id,
        Reply(business_type="text", answer=words, agent_run_id=run.id, receipt=receipt, rests_on=grants),
    )
