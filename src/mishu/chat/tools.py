"""The tools that only a turn has, since they need its conversation, and the words for any call that it makes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field

from mishu.capabilities.forms import FormService, form_tool_name
from mishu.capabilities.memory import Erasure
from mishu.chat.delegation import Delegation
from mishu.chat.erasure import ErasureFlow
from mishu.chat.turn_context import TurnContext
from mishu.core import validate_arguments
from mishu.runtime import run_source
from mishu.text import in_language
from mishu.tools import Arguments, Findings, Signatures, Tool, ToolError, from_function

_TOLD_CHARACTERS = 4000


@dataclass(frozen=True)
class TurnTools:
    delegation: Delegation
    erasure_flow: ErasureFlow
    form_service: FormService
    signatures: Signatures = field(default_factory=dict)

    def of(self, turn: TurnContext, grants: Callable[[], list[str]]) -> list[Tool]:
        """`grants` gives those of all that the model has read so far."""
        me, agents = turn.run.principal, self.delegation.agents.available(turn.run.principal)

        async def memory_erase(
            containing: Annotated[str | None, Field(description="Exact words, as the person said them.")] = None,
            id: Annotated[str | None, Field(description="As memory_search gave it.")] = None,
            session_id: Annotated[str | None, Field(description='"this" is the present conversation.')] = None,
            all: bool = False,
        ) -> Findings:
            """Show what would be erased, if the person asks you to forget something of theirs. Give one argument."""
            session_id = turn.run.session_id if session_id == "this" else session_id
            what = validate_arguments(Erasure, id=id, containing=containing, session_id=session_id, all=all or None)
            if not (selection := await self.erasure_flow.narrowed(me, what, turn.message_id)):
                raise ToolError("No memory matches. Look with memory_search, and use its id or its exact words.")
            proposal = await self.erasure_flow.propose(turn.run, selection, turn.localizer)
            if not proposal.pause:
                raise ToolError(proposal.answer)
            return Findings(
                text=f"Nothing has been erased yet. The person is shown this, and must confirm it:\n{proposal.answer}",
                shown=proposal.answer,
                memories=proposal.memories,
                run_id=proposal.agent_run_id,
                waits=True,
            )

        async def hand_over(
            agent: str,
            task: Annotated[str, Field(description="Leave it out to pass the person's message on as it is.")] = "",
        ) -> Findings:
            is_own = task.strip() in ("", turn.text.strip())
            run_id = await self.delegation.start(turn, agent, task or turn.text, None if is_own else grants())
            return await self._reported(turn, run_id)

        async def pass_answer() -> Findings:
            """Pass the person's message on, as their answer to the question that the last reply put to them."""
            assert pause
            return await self._reported(turn, await self.delegation.clarify(turn.run, pause, turn.text))

        tools = [self._proposing(memory_erase)]
        if agents and not turn.known.declared:
            tool, listed = (
                self._proposing(hand_over),
                "\n".join(f"- {name}: {one.summary}" for name, one in agents.items()),
            )
            properties = tool.parameters["properties"] | {"agent": {"type": "string", "enum": list(agents)}}
            tool = replace(tool, parameters=tool.parameters | {"properties": properties})
            about = "Give a task to one of these agents, if it is what they are for and your own tools cannot do it."
            tools.append(replace(tool, description=f"{about} The person is shown its answer in full.\n{listed}"))
        if pause := turn.awaited:
            tools.append(self._proposing(pass_answer))
        return tools

    def words_for(self, turn: TurnContext, tool: str, arguments: Arguments) -> str:
        """They hold no query and no value, which an erasure would have to find."""
        say, me = turn.localizer.say, turn.run.principal
        forms = {form_tool_name(name): one for name, one in self.form_service.available(me).items()}
        name = str(arguments.get("document") or arguments.get("kb") or "")[:80]
        is_own = arguments.get("kb") == "@" or any(name and name in one.document for one in turn.known.files)
        if tool in forms:
            return say("step_form", title=in_language(forms[tool].title, turn.localizer.language))
        if tool.startswith("knowledge_") and (name or is_own):
            return say(
                "step_search_in" if tool == "knowledge_search" else "step_read",
                name=say("step_own_files") if is_own else name,
            )
        if tool == "hand_over":
            return say("step_hand_over", agent=str(arguments.get("agent"))[:80])
        if turn.localizer.translations.has(f"step_{tool}"):
            return say(f"step_{tool}")
        return say("step_dates" if tool.startswith("date_") else "step_tool", tool=tool)

    async def _reported(self, turn: TurnContext, run_id: str) -> Findings:
        reply = await self.delegation.report(turn.run.principal, run_id, turn.localizer)
        opening = reply.answer[:_TOLD_CHARACTERS]
        return Findings(
            text=f"The person is shown all of this after your reply, so do not repeat it:\n{opening}",
            run_id=run_id,
            waits=bool(reply.pause),
            sources=[run_source(run_id)],
            grants=reply.rests_on or [],
        )

    def _proposing(self, function: Any) -> Tool:
        """The budget of the work that it starts bounds it."""
        tool = from_function(function, effect="read", tenants=None, timeout=10**8, signatures=self.signatures)
        return replace(tool, proposes=True)
