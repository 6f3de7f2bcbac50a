"""The tools with which a model searches, adds and erases memories."""

from datetime import tzinfo
from typing import Annotated, Any

from pydantic import Field, JsonValue

from mishu.capabilities.memory.erasure_plan import Erasure
from mishu.capabilities.memory.service import Memory
from mishu.capabilities.memory.types import MemoryQuery, NewFact, Situation
from mishu.capabilities.memory.visibility import holds_in
from mishu.core import Recollection, role_grant, validate_arguments
from mishu.search import excerpt
from mishu.tools import Findings, Tool, ToolContext, from_function

_LISTED = 50
_CHARACTERS = 1000


def memory_tools(memory: Memory, zone: tzinfo) -> list[Tool]:
    async def memory_search(
        context: ToolContext,
        query: Annotated[str, Field(description="Leave it out to list the facts that have been noted.")] = "",
        k: Annotated[int, Field(ge=1, le=100)] = 10,
    ) -> Findings:
        """Search what this person has said in earlier conversations, and what has been noted about them."""
        me, here = context.principal, context.conversation
        situation = Situation(**here.model_dump(include={"session_id", "task", "workspace"}), looks_back=True)
        found: list[Any]
        if query.strip():
            # Outside a run, as over MCP, the person sees all of their memory and not only what a prompt may have.
            recalled = await memory.search(
                me, validate_arguments(MemoryQuery, query=query, k=k), situation if context.run_id else None
            )
            found = [hit for hit in recalled.results if hit.message_ids != [here.message_id]]
        else:
            held = [fact for fact in await memory.facts.all(me) if fact.status in ("active", "conflicted")]
            found = [fact for fact in held if holds_in(fact, situation)][-_LISTED:]
        texts = [one.text if len(one.text) <= _CHARACTERS else excerpt(one.text, query)[:_CHARACTERS] for one in found]
        lines = [
            f"({one.id}, {one.at.astimezone(zone):%Y-%m-%d}, {one.status}) {text}"
            for one, text in zip(found, texts, strict=True)
        ]
        sent: list[JsonValue] = [one.model_dump(mode="json", include={"id", "text", "at", "status"}) for one in found]
        return Findings(
            text="\n".join(lines) or "Nothing was found.",
            memories=[Recollection(id=one.id, text=text, at=one.at) for one, text in zip(found, texts, strict=True)],
            sources=[getattr(one, "source", one.id) for one in found],
            grants=[role_grant(one.group) for one in found if one.group],
            structured={"results": sent},
        )

    async def memory_add(
        text: Annotated[str, Field(description="One statement, in the person's own words.")],
        context: ToolContext,
        key: Annotated[str | None, Field(description="For what has one value at a time, such as `home`.")] = None,
        workspace: Annotated[str | None, Field(description="Keeps it to one project or application.")] = None,
    ) -> dict[str, Any]:
        """Remember one lasting fact or preference. A newer one with the same key replaces the older."""
        new = validate_arguments(NewFact, text=text, key=key, workspace=workspace)
        fact = await memory.facts.add(context.principal, new, context.run_id or None)
        return fact.model_dump(mode="json", include={"id", "text", "status"})

    async def memory_erase(
        context: ToolContext,
        id: Annotated[str | None, Field(description="As a search gave it.")] = None,
        containing: Annotated[str | None, Field(description="Everything that has these exact words.")] = None,
        session_id: str | None = None,
        all: bool = False,
    ) -> dict[str, Any]:
        """Erase memories for good. Give exactly one of the arguments."""
        what = validate_arguments(Erasure, id=id, containing=containing, session_id=session_id, all=all or None)
        return (await memory.erase(context.principal, what, [context.run_id])).model_dump(mode="json")

    return [
        from_function(memory_search, effect="read", tenants=None),
        from_function(memory_add, effect="idempotent", approval=False, trusted=True, tenants=None),
        from_function(memory_erase, effect="once", trusted=True, tenants=None),
    ]
