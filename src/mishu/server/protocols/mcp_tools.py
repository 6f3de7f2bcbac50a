"""What a person's MCP client is offered: the built-in tools with `form_confirm`, their documents, and the skills."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mishu.agents.skills import Skills
from mishu.capabilities.forms import FormService
from mishu.capabilities.knowledge import Document, Knowledge
from mishu.chat import Chat, ChatRequest
from mishu.core import Principal, new_id, validate_arguments
from mishu.text import language_of
from mishu.tools import (
    Arguments,
    Conversation,
    Findings,
    Tool,
    Toolbox,
    ToolContext,
    as_text,
    audited_objects,
    from_function,
)

_REPLY = {"answer", "session_id", "form_data", "missing_params", "problems", "pause", "receipt", "notices"}
_FOR_A_GUEST = ("knowledge_", "data_", "calculate", "date_")
_RESULT_TOKENS = 20_000


@dataclass(frozen=True)
class McpService:
    toolbox: Toolbox
    chat: Chat
    form_service: FormService
    knowledge: Knowledge
    skills: Skills

    def tools(self, me: Principal, audit: Callable[[str], None]) -> list[Tool]:
        """`audit` is told what the audit log should name. A guest has no memory, and cannot come back to a form."""

        async def form_confirm(pause_id: str, submit: bool) -> dict[str, Any]:
            """Submit a form as it was shown, or cancel it. Call it only once the person has seen it and agreed."""
            request = validate_arguments(ChatRequest, action="confirm" if submit else "cancel", pause_id=pause_id)
            reply = await self.chat.reply(await self.chat.start(me, request))
            audit(f"run:{reply.run_id}")
            return reply.model_dump(mode="json", include=_REPLY, exclude_defaults=True)

        tools = [tool for tool in self.toolbox.built_in.values() if tool.allows(me)]
        if me.is_guest:
            return [tool for tool in tools if tool.name.startswith(_FOR_A_GUEST)]
        confirm = replace(from_function(form_confirm, effect="once"), tenants=None)
        return [*tools, confirm] if self.form_service.available(me) else tools

    async def documents(self, me: Principal) -> list[Document]:
        catalogue = self.knowledge.catalogue
        documents = [one for base in await catalogue.bases(me) for one in await catalogue.documents(me, base.name)]
        standing = {id for id, _ in await catalogue.standing(me, [one.id for one in documents])}
        return [one for one in documents if one.id in standing]

    async def read_document(self, me: Principal, kb: str, name: str) -> bytes:
        return await self.knowledge.catalogue.original(me, kb, name)

    async def skill_descriptions(self, me: Principal) -> dict[str, str]:
        skills = self.skills.descriptions
        return skills if skills and (await self.toolbox.get("load_skill")).allows(me) else {}

    async def read_skill(self, me: Principal, name: str) -> str:
        load = await self.toolbox.get("load_skill")
        text: Any = await load.call(ToolContext(me, "", new_id("call")), {"name": name})
        return as_text(text)


async def call_tool(tool: Tool, me: Principal, arguments: Arguments, audit: Callable[[str], None]) -> dict[str, Any]:
    language = language_of(" ".join(map(str, arguments.values()))[:2000], default=language_of(tool.description))
    context = ToolContext(me, "", new_id("call"), Conversation(language=language, result_tokens=_RESULT_TOKENS))
    audit(f"tool:{tool.name}")
    if tool.name == "memory_erase" and arguments.get("id"):
        audit(f"memory:{arguments['id']}")
    result = await tool.call(context, tool.checked(arguments))
    if not isinstance(result, Findings):
        if tool.name == "memory_add" and isinstance(result, dict):
            audit(f"fact:{result['id']}")
        return result if isinstance(result, dict) else {"result": result}
    for name in audited_objects(result):
        audit(name)
    return result.structured or {"result": result.whole}
