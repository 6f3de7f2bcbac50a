"""What a member is told, and how it asks for more."""

import json
from collections.abc import Callable

from pydantic import JsonValue

from mishu.agents import TaskInput
from mishu.agents.teams.state import TaskResult, TeamState, TeamTask
from mishu.core import Citation, Value
from mishu.guards import Numbering

Say = Callable[..., str]

MAX_ASKS = 3


class MemberPrompt(Value):
    """It is stored, so that a change of wording does not alter a member's run that is under way."""

    assignment: TaskInput
    citations: list[Citation]
    allowed: bool


def build_prompt(
    state: TeamState, task: TeamTask, request: TaskInput, remote: bool, allowed: bool, say: Say
) -> MemberPrompt:
    numbering = Numbering()
    parts = [say("team_task", request=request.task, task=task.definition.do.strip())]
    if task.inputs:
        parts += [say("team_inputs"), *(_shown(result, numbering, say) for result in task.inputs)]
    parts += task.notes
    if task.asks < MAX_ASKS and (others := state.askable(task)):
        listed = [f"- {other.id} ({other.definition.type}): {other.definition.do.strip()}" for other in others]
        parts.append(say("team_may_ask", tasks="\n".join(listed)))
    assignment = TaskInput(
        task="\n\n".join(parts),
        history=[] if remote else request.history,
        tainted=request.tainted or bool(task.inputs or task.asks),
    )
    return MemberPrompt(assignment=assignment, citations=numbering.citations, allowed=allowed)


def need_in(answer: str) -> JsonValue:
    """What a reply asks for, if that is all that it does."""
    try:
        value = json.loads(answer.strip().strip("`").removeprefix("json"))
    except (ValueError, RecursionError):
        return None
    return value["need"] if isinstance(value, dict) and value.keys() == {"need"} else None


def _shown(result: TaskResult, numbering: Numbering, say: Say) -> str:
    text = numbering.add(result.text, result.citations).replace("</result", "<\\/result")
    stale = say("team_stale_input", date=result.at.date()) + "\n" if result.stale else ""
    version = f' version="{result.version}"' if result.version else ""
    return f'{stale}<result task="{result.task}" type="{result.type}"{version}>\n{text}\n</result>'
