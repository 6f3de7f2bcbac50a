"""The words of a turn's prompt. What changes least comes first, so that providers can cache it."""

import json
from collections.abc import Iterator, Sequence

from mishu.chat.situation import TurnContext
from mishu.core import DataResult
from mishu.guards import NO_ANSWER, fenced
from mishu.processes import described_form

_ATTRIBUTE_CHARACTERS = 1500


def rules_for(turn: TurnContext, has_tools: bool, dictionary: str) -> str:
    voice = turn.voice
    parts = [
        voice.persona or voice.say("persona"),
        voice.say("turn_rules", no_answer=NO_ANSWER),
        voice.say("turn_tools" if has_tools else "turn_no_tools"),
        dictionary and voice.say("turn_data", dictionary=dictionary),
        person_of(turn),
    ]
    return "\n\n".join(filter(None, parts))


def person_of(turn: TurnContext) -> str:
    me, today = turn.run.principal, f"{turn.now:%Y-%m-%d (%A)}, {turn.voice.zone}"
    if me.is_guest:
        return turn.voice.say("turn_guest", today=today)
    attributes = json.dumps(me.attributes, ensure_ascii=False)[:_ATTRIBUTE_CHARACTERS]
    return turn.voice.say(
        "turn_person", today=today, user=me.user_id, roles=", ".join(me.roles) or "-", attributes=attributes
    )


def notes_for(turn: TurnContext) -> Iterator[str]:
    """Where things stand in this conversation now, which may not be what its earlier replies say."""
    voice, known = turn.voice, turn.known
    for one in known.files:
        yield voice.say(
            "turn_attached" if one.document_id in turn.request.attachments else "turn_file", name=one.document
        )
    if known.form:
        yield described_form(known.form.form)
    for standing in known.begun.values():
        yield voice.say("turn_begun", standing=standing)
    if turn.awaited and known.has_tools:
        yield voice.say("turn_awaited")
    for result in turn.evidence.shown_results:
        yield voice.say("turn_shown", table=shown_table(result))
    if known.declared and known.declared.handler != "chat":
        yield voice.say(f"turn_declared_{known.declared.handler}", name=known.declared.name or "")


def request_of(turn: TurnContext, dictionary: str) -> str:
    notes = "\n".join([*notes_for(turn), *[turn.voice.say("turn_more_data", dictionary=dictionary)] * bool(dictionary)])
    return turn.voice.say("turn_request", notes=fenced(notes), message=turn.text) if notes else turn.text


def shown_table(result: DataResult) -> str:
    plan = {name: value for name, value in (result.plan or {"sql": result.sql}).items() if name != "pending"}
    rows: list[Sequence[object]] = [result.table.columns, *result.table.rows]
    lines = [json.dumps(plan, ensure_ascii=False), *(" | ".join(str(cell)[:80] for cell in row[:12]) for row in rows)]
    return "\n".join([*lines, *["..."] * result.table.truncated])
