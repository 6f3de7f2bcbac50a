"""What every strategy works with: the model and the tools, as recorded steps within a budget."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue

from mishu.agents.definition import AgentDefinition
from mishu.agents.shelf import Shelf
from mishu.context import Snippet, compact, record_of
from mishu.core import Message, ModelUnavailable, Principal, ToldFailure, ToolCall, ToolSpec, Value
from mishu.models import ChatModel, Embedder, Usage
from mishu.runtime import Run
from mishu.text import Language
from mishu.tools import Caller, Outcome, Spent, Tool, Toolbox, ToolError, fitting
from mishu.wording import Wording

M = TypeVar("M", bound=BaseModel)

# Room for a JSON Schema and for the turns that repair a reply.
_STRUCTURED_SHARE = 0.7
LOST_ACCESS = "lost_access"


@dataclass(frozen=True)
class Means:
    """What a workspace's agents share."""

    model: ChatModel | None
    embedder: Embedder | None
    toolbox: Toolbox
    skills: Mapping[str, str]
    skill_tools: Callable[[Sequence[str]], list[Tool]]
    wording: Wording
    preamble: Callable[[Language, datetime], str]
    profile: Callable[[Principal], Awaitable[list[Snippet]]]
    conclude: Callable[[Principal, str, str, str], Callable[[Any], str]]


class Lesson(Value):
    text: str
    tainted: bool


class Brief(Value):
    """Stored when a run begins, so that editing an agent does not change the runs that are under way."""

    definition: AgentDefinition
    language: Language
    rules: str
    tools: list[ToolSpec]
    reads: list[str]
    skills: list[str]
    tainted: bool
    sources: list[str]
    grants: list[str] = []


class Thought(Value):
    value: JsonValue = None
    usage: Usage = Usage()
    spent: str | None = None
    problem: str | None = None


class Work:
    def __init__(self, run: Run, means: Means, brief: Brief) -> None:
        self.run = run
        self.definition = brief.definition
        self.tools = brief.tools
        self.outcomes: dict[str, Outcome] = {}
        self.draft = ""
        self._means = means
        self._brief = brief
        self._thinking = 0
        room = means.model.settings.prompt_tokens if means.model else 8000
        skills = [name for name in brief.skills if name in means.skills]
        self.shelf = Shelf(brief.tools, means.skill_tools(skills), means.embedder, room)
        names, budget = [tool.name for tool in brief.tools], brief.definition.budget
        self._caller = Caller(
            run, means.toolbox, names, self.shelf.tools, budget.tool_calls, self._seconds_left, brief.tainted
        )

    def say(self, key: str, /, **values: object) -> str:
        return self._means.wording.say(key, self._brief.language, **values)

    @property
    def usage(self) -> Usage:
        return sum((thought.usage for thought in self.run.recorded("/model", Thought).values()), Usage())

    async def offer(self, key: str, task: str) -> list[ToolSpec]:
        limit = self.definition.max_tools
        if len(self.tools) <= limit:
            return [*self.tools, *self.shelf.skill_tools]
        choose = partial(fitting, task, self.tools, limit, self._means.embedder)
        return [
            *await self.run.step(f"{key}/tools", choose, list[ToolSpec]),
            self.shelf.finder,
            *self.shelf.skill_tools,
        ]

    async def think(self, key: str, turns: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Message:
        async def ask(model: ChatModel) -> Message:
            prompt = self._prompt(model, turns, model.settings.prompt_tokens - sum(map(model.tokens.of, tools)))
            completion = await model.complete(prompt, tools=tools)
            if completion.cut_short and not completion.message.tool_calls:
                return Message(role="assistant", content=f"{completion.message.content}\n\n{self.say('cut_short')}")
            return completion.message

        return await self._model_step(key, ask, Message)

    async def decide(self, key: str, request: str, kind: type[M]) -> M:
        async def ask(model: ChatModel) -> M:
            room = int(model.settings.prompt_tokens * _STRUCTURED_SHARE)
            return await model.structured(self._prompt(model, [Message(role="user", content=request)], room), kind)

        return await self._model_step(key, ask, kind)

    async def act(self, key: str, calls: Sequence[ToolCall]) -> list[Outcome]:
        """Reads go in parallel. With a side effect among them, the calls go in the model's order."""
        branches = [partial(self._call, f"{key}/{at}", call) for at, call in enumerate(calls, 1)]
        if all(call.name in self._brief.reads for call in calls):
            return await self.run.parallel(branches)
        return [await branch() for branch in branches]

    async def learn(self, key: str, text: str) -> None:
        async def lesson() -> Lesson:
            return Lesson(text=text[:500], tainted=self._caller.tainted())

        await self.run.step(f"{key}/lesson", lesson, Lesson)

    async def _call(self, key: str, call: ToolCall) -> Outcome:
        outcome = self.outcomes[key] = await self._caller.call(key, call)
        if outcome.status == "failed" and self.definition.on_tool_error == "fail":
            raise ToolError(self.say("tool_failed", tool=outcome.tool, problem=outcome.text))
        return outcome.model_copy(update={"text": self.shelf.first_page(key, outcome)})

    def _prompt(self, model: ChatModel, turns: Sequence[Message], room: int) -> list[Message]:
        whole = [Message(role="system", content=self._brief.rules), *turns]
        kept = compact(whole, room, model.tokens)
        model.note(record_of(whole, kept, room, model.tokens).model_dump(mode="json"))
        return kept

    async def _model_step(self, key: str, ask: Callable[[ChatModel], Awaitable[M]], kind: type[M]) -> M:
        key, counted = f"{key}/model", False

        async def think() -> Thought:
            nonlocal counted
            if spent := self._spent():
                return Thought(spent=spent)
            if await self.run.has_lost_access():
                return Thought(spent=LOST_ACCESS)
            if not self._means.model:
                return Thought(problem=self.say("agent_needs_model"))
            model, counted = self._means.model.observed(self.run.tracer(key, self.say("model_failed"))), True
            self._thinking += 1
            try:
                async with asyncio.timeout(self._seconds_left()):
                    return Thought(value=(await ask(model)).model_dump(mode="json"), usage=model.used)
            except TimeoutError:
                return Thought(spent="seconds", usage=model.used)
            except ModelUnavailable as error:
                return Thought(problem=str(error), usage=model.used)

        try:
            thought = await self.run.step(key, think, Thought)
        finally:
            self._thinking -= counted
        if thought.spent:
            raise Spent(thought.spent)
        if thought.problem:
            raise ToldFailure(thought.problem)
        return kind.model_validate(thought.value)

    def _spent(self) -> str | None:
        budget, usage = self.definition.budget, self.usage
        if len(self.run.recorded("/model", Thought)) + self._thinking >= budget.steps:
            return "steps"
        if usage.input_tokens + usage.output_tokens >= budget.tokens:
            return "tokens"
        return "seconds" if self._seconds_left() <= 0 else None

    def _seconds_left(self) -> float:
        return self.definition.budget.seconds - self.run.active_seconds()
