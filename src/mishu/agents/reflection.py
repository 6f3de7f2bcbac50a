"""Strategies that judge their own work."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import BaseModel, Field

from mishu.agents.loop import LoopResult, react
from mishu.agents.work import Work
from mishu.core import Message
from mishu.guards import fenced

_BEAM = 2


class Critique(BaseModel):
    good: bool = Field(description="Whether the task is done, correctly and in full.")
    lesson: str = Field(default="", description="If not: what to do differently.")


class Ideas(BaseModel):
    thoughts: list[str] = Field(min_length=1)


class Rating(BaseModel):
    score: float = Field(ge=0, le=10)


async def _critique(work: Work, key: str, task: str, attempt: LoopResult) -> Critique:
    request = work.say("agent_critique", task=task, calls=fenced(attempt.record or "-"), answer=attempt.answer)
    return await work.decide(key, request, Critique)


async def reflexion(work: Work, key: str, task: str, history: Sequence[Message] = ()) -> LoopResult:
    """Try, criticise, and try again with the lessons, which are also kept for this person's later runs."""
    request, lessons = task, []
    for n in range(1, work.definition.retries + 2):
        attempt = await react(work, f"{key}/try-{n}", request, history)
        if key == "main":
            work.draft = attempt.answer
        critique = await _critique(work, f"{key}/critique-{n}", task, attempt)
        if critique.good:
            return replace(attempt, failed=False)
        if critique.lesson:
            lessons.append(f"- {critique.lesson}")
            await work.learn(f"{key}/critique-{n}", critique.lesson)
        request = work.say("agent_retry", task=task, calls=fenced(attempt.record or "-"), lessons="\n".join(lessons))
    return replace(attempt, answer=f"{attempt.answer}\n\n{work.say('agent_unsure')}", failed=True)


async def self_refine(work: Work, task: str, history: Sequence[Message]) -> str:
    """Draft once, with tools. Then rewrite the text until the feedback finds nothing to mend."""
    attempt = await react(work, "draft", task, history)
    work.draft = attempt.answer
    for n in range(1, work.definition.retries + 1):
        feedback = await _critique(work, f"feedback-{n}", task, replace(attempt, answer=work.draft))
        if feedback.good:
            break
        request = work.say("agent_rewrite", task=task, draft=work.draft, feedback=feedback.lesson)
        work.draft = (await work.think(f"rewrite-{n}", [Message(role="user", content=request)])).content or work.draft
    return work.draft


async def tree_of_thoughts(work: Work, task: str, history: Sequence[Message]) -> str:
    """Grow lines of thought a step at a time, keep the best two, and act on the best. Only that one calls tools."""

    async def grow(key: str, path: str) -> list[str]:
        request = work.say("agent_ideas", task=task, path=path or "-", count=work.definition.breadth)
        ideas = await work.decide(key, request, Ideas)
        return [f"{path}\n- {thought}".strip() for thought in ideas.thoughts[: work.definition.breadth]]

    async def rate(key: str, path: str) -> float:
        return (await work.decide(key, work.say("agent_rating", task=task, path=path), Rating)).score

    paths = [""]
    for level in range(1, work.definition.depth + 1):
        grown = await work.run.parallel([partial(grow, f"ideas-{level}-{at}", path) for at, path in enumerate(paths)])
        paths = [path for some in grown for path in some]
        scores = await work.run.parallel([partial(rate, f"rating-{level}-{at}", path) for at, path in enumerate(paths)])
        paths = [paths[at] for at in sorted(range(len(paths)), key=lambda at: -scores[at])[:_BEAM]]
        work.draft = paths[0]
    return (await react(work, "main", work.say("agent_follow", task=task, path=paths[0]), history)).answer
