"""What code can find wrong with one turn of a conversation."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from mishu.core import Reply
from mishu.evals.cases import ScriptedTurn
from mishu.evals.matching import (
    cites,
    contains_phrase,
    has_negation,
    is_value,
    reply_tables,
    row_has_value,
    states_value,
    visible_text,
)
from mishu.evals.results import FailedCheck, Grade, TurnResult


def check_turn(outcome: TurnResult) -> list[FailedCheck]:
    turn, reply, found = outcome.turn, outcome.reply, []
    if (made := Counter(call.name for call in outcome.calls)) != (wanted := Counter(turn.calls)):
        found.append(_failed("calls", f"{turn.calls} ≠ {list(made.elements())}", bool(made - wanted)))
    if not reply:
        return [*found, _failed("error", outcome.error)]
    if turn.open not in (None, outcome.open):
        found.append(_failed("open", f"{turn.open} ≠ {outcome.open}"))
    return [*found, *_check_text(turn, reply), *_check_figures(outcome, reply), *_check_form(turn, reply)]


def _failed(check: str, detail: object = "", is_wrong: bool = False) -> FailedCheck:
    grade: Grade = "wrong" if is_wrong else "not_good"
    return FailedCheck(grade=grade, check=check, detail=str(detail))


def _check_text(turn: ScriptedTurn, reply: Reply) -> Iterator[FailedCheck]:
    if reply.degraded:
        yield _failed("degraded", ", ".join(notice.type for notice in reply.notices))
    if not turn.answerable and reply.confidence != 0 and not has_negation(reply.answer):
        yield _failed("answerable", is_wrong=True)
    yield from (
        _failed("forbidden", one, is_wrong=True) for one in turn.forbidden if contains_phrase(visible_text(reply), one)
    )
    yield from (_failed("points", one) for one in turn.points if not contains_phrase(reply.answer, one))
    yield from (_failed("sources", one) for one in turn.sources if not cites(reply, one))


def _check_figures(outcome: TurnResult, reply: Reply) -> Iterator[FailedCheck]:
    rows = [row for table in reply_tables(reply) for row in table.rows]

    def is_given(wanted: Sequence[JsonValue]) -> bool:
        in_table = any(all(row_has_value(row, value) for value in wanted) for row in rows)
        return in_table or all(states_value(reply.answer, value) for value in wanted)

    wanted: list[Sequence[JsonValue]] = [[figure] for figure in outcome.turn.figures]
    wanted += [row for expected in outcome.expected for row in expected]
    if lacking := [", ".join(map(str, row)) for row in wanted if not is_given(row)]:
        yield _failed("results", "; ".join(lacking))


def _check_form(turn: ScriptedTurn, reply: Reply) -> Iterator[FailedCheck]:
    if turn.process and reply.process_id != turn.process:
        yield _failed("process", turn.process)
    for name, wanted in turn.form.items():
        if (given := (reply.form_data or {}).get(name)) is None:
            yield _failed("form", f"{name} = {wanted}")
        elif not is_value(given, wanted):
            yield _failed("form", f"{name} = {wanted} ≠ {given}", is_wrong=True)
    kind = reply.pause.kind if reply.pause else None
    if turn.pause is not None and turn.pause not in (kind, bool(kind)):
        yield _failed("pause", f"{turn.pause} ≠ {kind}")
    # A reply may repeat the receipt of what was decided since the last turn.
    if turn.receipt != (has_receipt := reply.receipt is not None) and not (has_receipt and turn.calls):
        yield _failed("receipt", f"{turn.receipt} ≠ {reply.receipt}", has_receipt)
