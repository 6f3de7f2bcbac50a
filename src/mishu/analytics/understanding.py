"""What rules make of a question in one source: a whole plan, a part of one, or nothing."""

from dataclasses import dataclass
from datetime import datetime

from mishu.analytics import lookups, templates
from mishu.analytics.reading import Reader
from mishu.analytics.sentence import TAKEN, Sentence
from mishu.analytics.source import Source
from mishu.analytics.values import Plan, RecordLookup
from mishu.core import Principal, Value
from mishu.text import Language

# A follow-up with more unknown characters than this is about something else.
_STRAY = 12
# The longest question that asks for a record by its number, and the most tables that are searched for it.
_NUMBERED, _TABLES = 80, 10


@dataclass(frozen=True)
class Question:
    """`last` is the plan of the reply before. With `follows`, the words lean on it, as 那上海呢 does."""

    asker: Principal
    text: str
    now: datetime
    language: Language
    last: Plan | None = None
    follows: bool = False


class Understanding(Value):
    """`unread` has the words that were not accounted for, and `unclear` those that could mean several things."""

    plan: Plan
    unread: list[str] = []
    unclear: dict[str, list[str]] = {}

    @property
    def is_whole(self) -> bool:
        return not self.unread and not self.unclear


async def understand(source: Source, reader: Reader, question: Question) -> Understanding | None:
    """The database is asked only about a question that already has a metric's name or a record's cue."""
    last = question.last if question.last and question.last.source == source.name else None
    if reader.asks_for_an_explanation(question.text):  # unless a template's own example is worded so
        template = await _as_template(source, reader, question, None)
        examples = (
            source.dictionary.templates[template.plan.template.name].examples
            if template and template.plan.template
            else []
        )
        return template if any(map(reader.asks_for_an_explanation, examples)) else None
    found = []
    for attempt in (_as_metrics, _as_template, _as_numbered, _as_record):
        if one := await attempt(source, reader, question, last):
            if one.is_whole or (one.unclear and one.plan.record):
                return one
            found.append(one)
    return min(found, key=lambda one: len("".join(one.unread)), default=None)


async def _as_metrics(source: Source, reader: Reader, question: Question, last: Plan | None) -> Understanding | None:
    text, now, alone = question.text, question.now, reader.read(question.text, question.now)
    awaited = bool(last and (question.follows or last.pending))
    is_bare_change = not alone.names_metric and not alone.unread and TAKEN in alone.sentence.rest
    base = last.query if last and (awaited or is_bare_change) else None
    if not alone.names_metric and not (base and base.metrics):
        return None
    if (reading := reader.read(text, now, base)).unread:
        views = await source.views(question.asker)
        view = views.get(str(reader.table_of(reading.query.metrics[0])))
        found = await lookups.values_in(source, views, reading.sentence)
        reading = reader.read(text, now, base, found, own_rows=bool(view and view.is_personal))
    if not reading.names_metric and (
        len("".join(reading.unread)) > _STRAY if reading.unread else reading.query == base
    ):
        return None
    return Understanding(
        plan=Plan(source=source.name, query=reading.query),
        unread=reading.unread,
        unclear=reading.unclear,
    )


async def _as_template(source: Source, _: Reader, question: Question, last: Plan | None) -> Understanding | None:
    matches = []
    for name, template in source.dictionary.templates.items():
        earlier = last.template if last and last.template and last.template.name == name else None
        if found := templates.match(name, template, question.text, question.now, earlier):
            matches.append(Understanding(plan=Plan(source=source.name, template=found.call), unread=found.unread))
    return min(matches, key=lambda one: len(one.unread), default=None)


async def _as_numbered(source: Source, _: Reader, question: Question, last: Plan | None) -> Understanding | None:
    """If several tables have a row of that number, the asker must say which."""
    is_short = len(question.text) < _NUMBERED and any(map(str.isdigit, question.text))
    if not is_short or not await source.is_ready():
        return None
    views = await source.views(question.asker)
    if not (asked := lookups.numbered_records(views, question.text)):
        return None
    present = [one for one in asked[:_TABLES] if (await lookups.fetch_record(source, views, one)).rows.rows]
    record = (present or asked)[0]
    plan = Plan(source=source.name, record=record)
    if len(present) > 1 or len(asked) > _TABLES:
        choices = asked if len(asked) > _TABLES else present
        return Understanding(plan=plan, unclear={record.value: [one.table for one in choices[:_TABLES]]})
    return Understanding(plan=plan, unread=[] if present else [record.value])


async def _as_record(source: Source, _: Reader, question: Question, last: Plan | None) -> Understanding | None:
    asked = lookups.asks_for_a_record(source.dictionary, question.text)
    if last and last.record and question.follows:
        asked = asked or {last.record.table: Sentence(question.text)}
    for table, sentence in asked.items():
        if record := await lookups.record_in(source, await source.views(question.asker), table, sentence):
            return Understanding(plan=Plan(source=source.name, record=record))
    for table, sentence in asked.items():
        if spans := sentence.left_over():
            name = sentence.as_written((spans[0][0], spans[-1][1]))[:200]
            return Understanding(
                plan=Plan(source=source.name, record=RecordLookup(table=table, value=name)), unread=[name]
            )
    return None
