"""An agent's output: what the model wrote, checked against what happened."""

from pydantic import Field

from mishu.agents.work import LOST_ACCESS, Work
from mishu.core import Citation, Value
from mishu.guards import AnswerCheck, Source
from mishu.models import Usage
from mishu.search import excerpt
from mishu.tools import Outcome

_SHOWN_RESULTS = 8


class Call(Value):
    tool: str
    status: str


class Report(Value):
    answer: str
    stopped: str | None = Field(description="The budget that ran out, `repeats`, `model_unavailable` or `lost_access`.")
    degraded: bool
    calls: list[Call]
    citations: list[Citation]
    usage: Usage
    rests_on: list[str] | None = Field(default=None, exclude_if=lambda grants: grants is None)


def finished(work: Work, task: str, answer: str) -> Report:
    citations: list[Citation] = []
    if any(outcome.findings for outcome in _outcomes(work)):
        answer, citations = _checked(work, task, answer)
    return _report(work, [answer], None, citations)


def stopped(work: Work, task: str, reason: str, why: str) -> Report:
    """Made without the model, from the results so far."""
    if reason == LOST_ACCESS:
        return _without_results(work, why)
    useful = [outcome for outcome in _outcomes(work) if outcome.status == "ok"]
    shown = [outcome for at, outcome in enumerate(useful) if outcome.acted or at >= len(useful) - _SHOWN_RESULTS]
    results = "\n".join(f"- {outcome.tool}: {excerpt(outcome.text[:2000], task, 100)[:500]}" for outcome in shown)
    return _report(work, [why, work.draft, results and work.say("agent_so_far", results=results)], reason, [])


def _without_results(work: Work, why: str) -> Report:
    """It only names the calls that acted, so it rests on nothing and can be shown."""
    acted = ", ".join(outcome.tool for outcome in _outcomes(work) if outcome.acted)
    answer = f"{why}\n\n{work.say('agent_acted', tools=acted)}" if acted else why
    return _report(work, [], LOST_ACCESS, []).model_copy(update={"answer": answer, "rests_on": []})


def _report(work: Work, parts: list[str], reason: str | None, citations: list[Citation]) -> Report:
    """Whatever the model claims, the person is told of each call that did not work."""
    outcomes = _outcomes(work)
    unmended = [
        work.say("tool_failed", tool=outcome.tool, problem=outcome.text[:300])
        for at, outcome in enumerate(outcomes)
        if outcome.status in ("failed", "declined")
        or (outcome.status == "refused" and not any(o.tool == outcome.tool and o.status == "ok" for o in outcomes[at:]))
    ]
    return Report(
        answer="\n\n".join(filter(None, [*parts, "\n".join(dict.fromkeys(unmended))])) or work.say("unknown"),
        stopped=reason,
        degraded=reason == "model_unavailable",
        calls=[Call(tool=outcome.tool, status=outcome.status) for outcome in outcomes],
        citations=citations,
        usage=work.usage,
    )


def _checked(work: Work, task: str, answer: str) -> tuple[str, list[Citation]]:
    outcomes = _outcomes(work)
    passages = list({passage.quote: passage for outcome in outcomes for passage in outcome.passages}.values())
    others = [task, *(outcome.text for outcome in outcomes if not outcome.passages)]
    sources = [Source(passage.quote, f"{passage.document} {passage.section or ''}", True) for passage in passages]
    check = AnswerCheck("", [*sources, *(Source(text, "", False) for text in others)])
    answer = check.whole(answer)
    citations = [passages[at].cited(n, excerpt(passages[at].quote, check.uses[at])) for at, n in check.numbers.items()]
    return f"{answer}\n\n{work.say('unsupported_removed')}".strip() if check.removed else answer, citations


def _outcomes(work: Work) -> list[Outcome]:
    """In the log's order, which a replay shares, and not in the order in which parallel calls came back."""
    order = {key.removesuffix("/verdict"): at for at, key in enumerate(work.run.recorded("/verdict", dict))}
    return [work.outcomes[key] for key in sorted(work.outcomes, key=order.__getitem__)]
