"""What facts' statuses mean for the messages that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from mishu.core import Principal
from mishu.memory.beliefs import Fact, Status, with_rivals
from mishu.memory.fact_index import drawn_from
from mishu.store.tables import facts as table

_WORST_FIRST: tuple[Status, ...] = ("deleted", "outdated", "conflicted")
_IN_DOUBT = table.c.deleted_at.is_not(None) | table.c.until.is_not(None) | (sa.cast(table.c.conflicts, sa.Text) != "[]")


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


def read_marks(connection: sa.Connection, principal: Principal, seqs: Sequence[int]) -> dict[int, Mark]:
    """Of these messages only, without reading the person's other facts."""
    rows = connection.execute(drawn_from(principal, seqs).where(_IN_DOUBT)).all()
    marks = marks_on_messages(with_rivals(connection, rows))
    return {seq: marks[seq] for seq in seqs if seq in marks}
