"""What facts' statuses mean for the messages that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from mishu.memory.beliefs import Fact, Status

_WORST_FIRST: tuple[Status, ...] = ("deleted", "outdated", "conflicted")


@dataclass(frozen=True)
class Mark:
    """`whole` says that the message holds little besides the statement which no longer stands."""

    status: Status
    whole: bool


def marks_on_messages(facts: Sequence[Fact]) -> dict[int, Mark]:
    """By the message's number. One that was only meant for a task, and has run out, was not wrong and has none."""
    marks: dict[int, Mark] = {}
    for status in reversed(_WORST_FIRST):
        for fact in facts:
            if fact.status == status and (status != "outdated" or fact.until):
                marks |= {source.seq: Mark(status, source.whole) for source in fact.sources}
    return marks
