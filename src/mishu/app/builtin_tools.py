"""The tools that every workspace has. Memory, knowledge and data meet agents only here."""

from datetime import tzinfo

from mishu.analytics import Analytics, Question, exported
from mishu.core import checked, document_grants, now, role_grant
from mishu.knowledge import Knowledge, KnowledgeQuery
from mishu.memory import Memory, MemoryQuery, Situation
from mishu.models import ChatModel
from mishu.text import language_of
from mishu.tools import Findings, FoundPassage, Tool, ToolContext, calculate, date_tools, from_function

_NOTHING = "Nothing was found."
_ROWS = 60


def builtin_tools(
    memory: Memory, knowledge: Knowledge, analytics: Analytics, model: ChatModel | None, zone: tzinfo
) -> list[Tool]:
    async def knowledge_search(query: str, context: ToolContext) -> Findings:
        """Search the organisation's documents for rules, procedures and facts."""
        hits = (await knowledge.search(context.principal, checked(KnowledgeQuery, query=query))).results
        place = {"kb", "document_id", "document", "version", "page", "section"}
        return Findings(
            text="\n\n".join(f"({hit.document}, {hit.section or hit.page or '-'})\n{hit.text}" for hit in hits)
            or _NOTHING,
            passages=[FoundPassage(n=0, quote=hit.text, **hit.model_dump(include=place)) for hit in hits],
            sources=[hit.document_id for hit in hits if hit.kb == "@"],
            grants=document_grants(hits),
        )

    async def memory_search(query: str, context: ToolContext) -> Findings:
        """Search what this person has said in earlier conversations."""
        hits = (
            await memory.search(context.principal, checked(MemoryQuery, query=query), Situation(looks_back=True))
        ).results
        lines = [f"({hit.at.astimezone(zone):%Y-%m-%d}, {hit.status}) {hit.text}" for hit in hits]
        return Findings(
            text="\n".join(lines) or _NOTHING,
            sources=[hit.source for hit in hits],
            grants=[role_grant(hit.group) for hit in hits if hit.group],
        )

    async def data_query(question: str, context: ToolContext) -> Findings:
        """Ask the organisation's databases for figures or records. Name the period and conditions in plain words."""
        asked = Question(context.principal, question, now().astimezone(zone), language_of(question))
        reply = (await analytics.answer(asked, await analytics.understand(asked), model)).reply
        table = reply.table if reply.table and len(reply.table.rows) > 1 else None
        rows = (
            exported(table.model_copy(update={"rows": table.rows[:_ROWS]}), "csv").decode("utf-8-sig") if table else ""
        )
        return Findings(
            text=f"{reply.answer}\n{rows}".strip() + "\n..." * bool(table and len(table.rows) > _ROWS),
            grants=await analytics.grants(context.principal, reply),
        )

    reads = [knowledge_search, memory_search, data_query]
    searches = [from_function(search, effect="read", tenants=None) for search in reads]
    exact = [from_function(tool, effect="read", tenants=None, trusted=True) for tool in (calculate, *date_tools(zone))]
    return searches + exact
