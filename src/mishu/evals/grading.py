"""What code can find wrong with one turn of a conversation."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from mishu.core import Reply
from mishu.evals.cases import Turn
from mishu.evals.matching import cites, has_negation, holds, is_value, says, shown, states, tables_of
from mishu.evals.results import Fault, Grade, TurnOutcome


def faults(outcome: TurnOutcome) -> list[Fault]:
    turn, reply, found = outcome.turn, outcome.reply, []
    if (made := Counter(call.name for call in outcome.calls)) != (wanted := Counter(turn.calls)):
        found.append(_fault("calls", f"{turn.calls} ≠ {list(made.elements())}", bool(made - wanted)))
    if not reply:
        return [*found, _fault("error", outcome.error)]
    if turn.open not in (None, outcome.open):
        found.append(_fault("open", f"{turn.open} ≠ {outcome.open}"))
    return [*found, *_in_words(turn, reply), *_in_figures(outcome, reply), *_in_form(turn, reply)]


def _fault(check: str, detail: object = "", is_wrong: bool = False) -> Fault:
    grade: Grade = "wrong" if is_wrong else "not_good"
    return Fault(grade=grade, check=check, detail=str(detail))


def _in_words(turn: Turn, reply: Reply) -> Iterator[Fault]:
    if reply.degraded:
        yield _fault("degraded", ", ".join(notice.type for notice in reply.notices))
    if not turn.answerable and reply.confidence != 0 and not has_negation(reply.answer):
        yield _fault("answerable", is_wrong=True)
    yield from (_fault("forbidden", one, is_wrong=True) for one in turn.forbidden if says(shown(reply), one))
    yield from (_fault("points", one) for one in turn.points if not says(reply.answer, one))
    yield from (_fault("sources", one) for one in turn.sources if not cites(reply, one))


def _in_figures(outcome: TurnOutcome, reply: Reply) -> Iterator[Fault]:
    rows = [row for table in tables_of(reply) for row in table.rows]

    def is_given(wanted: Sequence[JsonValue]) -> bool:
        in_table = any(all(holds(row, value) for value in wanted) for row in rows)
        return in_table or all(states(reply.answer, value) for value in wanted)

    wanted: list[Sequence[JsonValue]] = [[figure] for figure in outcome.turn.figures]
    wanted += [row for expected in outcome.expected for row in expected]
    if lacking := [", ".join(map(str, row)) for row in wanted if not is_given(row)]:
        yield _fault("results", "; ".join(lacking))


def _in_form(turn: Turn, reply: Reply) -> Iterator[Fault]:
    if turn.process and reply.process_id != turn.process:
        yield _fault("process", turn.process)
    for name, wanted in turn.form.items():
        if (given := (reply.form_data or {}).get(name)) is None:
            yield _fault("form", f"{name} = {wanted}")
        elif not is_value(given, wanted):
            yield _fault("form", f"{name} = {wanted} ≠ {given}", is_wrong=True)
    kind = reply.pause.kind if reply.pause else None
    if turn.pause is not None and turn.pause not in (kind, bool(kind)):
        yield _fault("pause", f"{turn.pause} ≠ {kind}")
    # A reply may repeat the receipt of what was decided since the last turn.
    if turn.receipt != (has_receipt := reply.receipt is not None) and not (has_receipt and turn.calls):
        yield _fault("receipt", f"{turn.receipt} ≠ {reply.receipt}", has_receipt)
