"""What one person's MCP client can call."""

from collections.abc import Callable
from typing import Any

from mishu.app import Services
from mishu.chat import ChatRequest
from mishu.core import InvalidInput, Principal, checked, new_id
from mishu.knowledge import KnowledgeQuery
from mishu.memory import Erasure, MemoryQuery, NewFact
from mishu.processes import Application
from mishu.text import language_of
from mishu.tools import Arguments, Tool, ToolContext, from_function

_REPLY = {
    "answer",
    "session_id",
    "citations",
    "table",
    "sql",
    "form_data",
    "missing_params",
    "pause",
    "receipt",
    "notices",
}


def tools_for(services: Services, me: Principal, touch: Callable[[str], None]) -> list[Tool]:
    """`touch` is told what the audit log should name."""

    async def turn(**fields: Any) -> dict[str, Any]:
        reply = await services.chat.reply(await services.chat.start(me, checked(ChatRequest, **fields)))
        for name in (
            f"run:{reply.run_id}",
            *(f"document:{one.kb}/{one.document}" for one in reply.citations if one.kb != "@"),
        ):
            touch(name)
        return reply.model_dump(mode="json", include=_REPLY, exclude_defaults=True)

    async def memory_search(query: str, k: int = 10) -> dict[str, Any]:
        """Search what this person has said and what has been remembered for them. Do it before you begin a task."""
        hits = (await services.memory.search(me, checked(MemoryQuery, query=query, k=k))).results
        for hit in hits:
            touch(f"{hit.kind}:{hit.id}")
        return {"results": [hit.model_dump(mode="json", include={"id", "text", "at", "status"}) for hit in hits]}

    async def memory_add(text: str, key: str | None = None) -> dict[str, Any]:
        """Remember one lasting fact or preference. A newer one with the same key replaces the older."""
        fact = await services.memory.facts.add(me, checked(NewFact, text=text, key=key))
        touch(f"fact:{fact.id}")
        return fact.model_dump(mode="json", include={"id", "text", "status"})

    async def memory_erase(id: str) -> dict[str, Any]:
        """Erase one memory for good, by the id that a search gave."""
        touch(f"memory:{id}")
        return (await services.memory.erase(me, checked(Erasure, id=id))).model_dump(mode="json")

    async def knowledge_search(query: str, kb: str | None = None, k: int = 5) -> dict[str, Any]:
        """Search the organisation's documents, or those of one base."""
        hits = (await services.knowledge.search(me, checked(KnowledgeQuery, query=query, k=k), kb)).results
        for hit in hits:
            touch(f"document:{hit.document_id}")
        return {
            "results": [
                hit.model_dump(include={"kb", "document", "page", "section", "text", "confidence"}) for hit in hits
            ]
        }

    async def data_sources() -> dict[str, Any]:
        """List the databases that this person may ask about, with their tables and metrics."""
        return {"sources": [one.model_dump() for one in await services.analytics.described(me)]}

    async def data_query(question: str) -> dict[str, Any]:
        """Ask the databases for figures or a record, in plain words that name the period and any conditions."""
        return await turn(content=question, business_type="data_query")

    async def data_sql(source: str, sql: str) -> dict[str, Any]:
        """Run one SELECT in a source's own dialect, under this person's row rules and masks."""
        touch(f"source:{source}")
        return (await services.analytics.sql(me, source, sql, by_model=True)).model_dump()

    async def form_confirm(pause_id: str, submit: bool) -> dict[str, Any]:
        """Submit a form as it was shown, or cancel it. Call it only once the person has seen it and agreed."""
        return await turn(action="confirm" if submit else "cancel", pause_id=pause_id)

    def form(name: str) -> Tool:
        process = services.processes.definitions[name]
        schema = process.json_schema(language := language_of(process.title[0]))
        fields = {own: said for own, said in schema["properties"].items() if not said.get("readOnly")}

        async def fill(_: ToolContext, arguments: Arguments) -> Any:
            admitted = services.oversight.admitted(checked(ChatRequest, content=name, form_data=arguments))
            if admitted["held"]:
                raise InvalidInput("A moderation rule of this server refuses these values.")
            application = Application(form_data=admitted["form_data"], language=language)
            state = await services.runtime.wait(
                await services.processes.start(me, name, application, new_id("run"), ())
            )
            touch(f"run:{state.id}")
            shown: Any = state.pauses[0].question if state.pauses else state.result()
            return {"pause_id": state.pauses[0].id, **{key: shown[key] for key in shown if key != "form_schema"}}

        about = f"Fill in the form: {process.summary}. Nothing is sent until form_confirm."
        return Tool(
            f"form_{name}",
            about,
            {"type": "object", "properties": fields, "additionalProperties": False},
            fill,
            "idempotent",
        )

    reads: list[Any] = [
        knowledge_search,
        *[data_sources, data_query, data_sql] * bool(services.analytics.available(me)),
    ]
    if me.is_guest:  # who has no memory, and cannot come back to confirm a form
        return [from_function(one, effect="read") for one in reads]
    forms = [form(name) for name in services.processes.available(me)]
    changes: list[Any] = [memory_erase, *[form_confirm] * bool(forms)]
    return [
        *(from_function(one, effect="read") for one in (memory_search, *reads)),
        from_function(memory_add, effect="idempotent"),
        *forms,
        *(from_function(one, effect="once") for one in changes),
    ]
