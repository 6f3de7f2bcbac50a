"""The one policy on approval: which calls need it, and how it is asked for.

`runtime/pauses.py` decides who may answer: the run's owner, or else a holder of the named role who is not the owner.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from mishu.runtime import Run

Approval = bool | str
"""True asks the run's owner, and a role's name asks someone who holds it."""

ApprovalCause = Literal["tool", "untrusted_content"]


@dataclass(frozen=True)
class ApprovalDecision:
    approved: bool
    by: str
    comment: str


def approval_needed(declared: Approval | None, acts: bool, tainted: bool = False) -> Approval:
    """A call that acts needs it unless declared otherwise, and always once an outsider's words have been read."""
    return (acts if declared is None else declared) or (acts and tainted)


async def ask_approval(run: Run, key: str, question: JsonValue, approval: Approval | None = True) -> ApprovalDecision:
    """Pauses the run until the question, exactly as given, has been answered."""
    answer = await run.ask(key, "approval", question, approval if isinstance(approval, str) else None)
    assert isinstance(answer.value, dict)
    return ApprovalDecision(bool(answer.value["approved"]), answer.by, str(answer.value["comment"]))


def call_question(tool: str, arguments: dict[str, JsonValue], because: ApprovalCause) -> JsonValue:
    return {"tool": tool, "arguments": arguments, "because": because}
