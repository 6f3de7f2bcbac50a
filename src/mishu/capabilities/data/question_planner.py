"""What rules make of a question in one source: a whole plan, a part of one, or nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from sqlglot import exp

from mishu.capabilities.data import templates
from mishu.capabilities.data.dictionary import Dictionary, Scalar, column_of, table_of
from mishu.capabilities.data.question_parser import Meaning, QuestionParser
from mishu.capabilities.data.question_phrases import TAKEN, QuestionText, by_phrase
from mishu.capabilities.data.source import DataSource, QueryResult
from mishu.capabilities.data.sql import View, Views
from mishu.capabilities.data.types import QueryPlan, QueryRefused, RecordLookup
from mishu.core import Forbidden, Principal, Value
from mishu.text import Language, normalise

# A follow-up with more unknown characters than this is about something else.
_STRAY = 12
# The longest question that asks for a record by its number, and the most tables that are searched for it.
_NUMBERED, _TABLES = 80, 10


@dataclass(frozen=True)
class DataQuestion:
    """`last` is the plan of the reply before. With `follows`, the words lean on it, as 那上海呢 does."""

    asker: Principal
    text: str
    now: datetime
    language: Language
    last: QueryPlan | None = None
    follows: bool = False


class ParsedQuestion(Value):
    """`unread` has the words that were not accounted for, and `unclear` those that could mean several things."""

    plan: QueryPlan
    unread: list[str] = []
    unclear: dict[str, list[str]] = {}

    @property
    def is_whole(self) -> bool:
        return not self.unread and not self.unclear


async def understand(source: DataSource, reader: QuestionParser, question: DataQuestion) -> ParsedQuestion | None:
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


async def _as_metrics(
    source: DataSource, reader: QuestionParser, question: DataQuestion, last: QueryPlan | None
) -> ParsedQuestion | None:
    text, now, alone = question.text, question.now, reader.read(question.text, question.now)
    awaited = bool(last and (question.follows or last.pending))
    is_bare_change = not alone.names_metric and not alone.unread and TAKEN in alone.sentence.rest
    base = last.query if last and (awaited or is_bare_change) else None
    if not alone.names_metric and not (base and base.metrics):
        return None
    if (reading := reader.read(text, now, base)).unread:
        views = await source.views(question.asker)
        view = views.get(str(reader.table_of(reading.query.metrics[0])))
        found = await values_in(source, views, reading.sentence)
        reading = reader.read(text, now, base, found, own_rows=bool(view and view.is_personal))
    if not reading.names_metric and (
        len("".join(reading.unread)) > _STRAY if reading.unread else reading.query == base
    ):
        return None
    return ParsedQuestion(
        plan=QueryPlan(source=source.name, query=reading.query),
        unread=reading.unread,
        unclear=reading.unclear,
    )


async def _as_template(
    source: DataSource, _: QuestionParser, question: DataQuestion, last: QueryPlan | None
) -> ParsedQuestion | None:
    matches = []
    for name, template in source.dictionary.templates.items():
        earlier = last.template if last and last.template and last.template.name == name else None
        if found := templates.match(name, template, question.text, question.now, earlier):
            matches.append(ParsedQuestion(plan=QueryPlan(source=source.name, template=found.call), unread=found.unread))
    return min(matches, key=lambda one: len(one.unread), default=None)


async def _as_numbered(
    source: DataSource, _: QuestionParser, question: DataQuestion, last: QueryPlan | None
) -> ParsedQuestion | None:
    """If several tables have a row of that number, the asker must say which."""
    is_short = len(question.text) < _NUMBERED and any(map(str.isdigit, question.text))
    if not is_short or not await source.is_ready():
        return None
    views = await source.views(question.asker)
    if not (asked := numbered_records(views, question.text)):
        return None
    present = [one for one in asked[:_TABLES] if (await fetch_record(source, views, one)).rows.rows]
    record = (present or asked)[0]
    plan = QueryPlan(source=source.name, record=record)
    if len(present) > 1 or len(asked) > _TABLES:
        choices = asked if len(asked) > _TABLES else present
        return ParsedQuestion(plan=plan, unclear={record.value: [one.table for one in choices[:_TABLES]]})
    return ParsedQuestion(plan=plan, unread=[] if present else [record.value])


async def _as_record(
    source: DataSource, _: QuestionParser, question: DataQuestion, last: QueryPlan | None
) -> ParsedQuestion | None:
    asked = asks_for_a_record(source.dictionary, question.text)
    if last and last.record and question.follows:
        asked = asked or {last.record.table: QuestionText(question.text)}
    for table, sentence in asked.items():
        if record := await record_in(source, await source.views(question.asker), table, sentence):
            return ParsedQuestion(plan=QueryPlan(source=source.name, record=record))
    for table, sentence in asked.items():
        if spans := sentence.left_over():
            name = sentence.as_written((spans[0][0], spans[-1][1]))[:200]
            return ParsedQuestion(
                plan=QueryPlan(source=source.name, record=RecordLookup(table=table, value=name)), unread=[name]
            )
    return None


_MOST_DIMENSIONS = 40
_RECORD = (
    r"(?:基本|详细|个人)?(?:信息|资料|详情|档案)|联系方式|是谁|\b(?:who is|details?|info(?:rmation)?|profile|record)\b"
)
_NUMBER = r"(?:编号|序号|号码|\b(?:id|number|no)\b\.?|#)[为是:]?"


async def values_in(source: DataSource, views: Views, sentence: QuestionText) -> list[Meaning]:
    """Of the dimensions that list no values. It sees only the asker's rows, like any query."""
    dictionary, candidates = source.dictionary, sentence.candidates()
    unlisted = [name for name in dictionary.dimensions if not dictionary.values_of(name)][:_MOST_DIMENSIONS]
    return [
        Meaning("value", name, value)
        for name in unlisted
        for value in await _among(source, views, dictionary.dimensions[name].column, candidates)
    ]


def asks_for_a_record(dictionary: Dictionary, text: str) -> dict[str, QuestionText]:
    """For each table whose record is asked for, or a field of it: the sentence, with the name still in it."""
    found: dict[str, QuestionText] = {}
    for name, table in dictionary.tables.items():
        sentence = QuestionText(text)
        if table.record:
            cued = sentence.take(_RECORD)
            fields = sentence.take_phrases(by_phrase((one.phrases(own), own) for own, one in table.columns.items()))
            sentence.take_phrases(by_phrase([(table.phrases(name), name)]))
            found |= {name: sentence} if (cued or fields) and sentence.left_over() else {}
    return found


async def record_in(source: DataSource, views: Views, table: str, sentence: QuestionText) -> RecordLookup | None:
    """The record whose name is all that is left of the sentence."""
    for column in source.dictionary.tables[table].record:
        for value in await _among(source, views, f"{table}.{column}", sentence.candidates()):
            found = re.search(re.escape(normalise(str(value))), sentence.whole)
            if found and all(found.start() <= start and end <= found.end() for start, end in sentence.left_over()):
                return RecordLookup(table=table, value=str(value))
    return None


def numbered_records(views: Views, text: str) -> list[RecordLookup]:
    """Each record that a question such as 查编号2的信息 may mean. A table that it does not name must have `record`."""
    found = []
    for name, table in views.dictionary.tables.items():
        sentence, key = QuestionText(text), table.key or views.shapes[name].primary
        labels = by_phrase((one.phrases(own), own) for own, one in table.columns.items())
        mentions = sentence.take_phrases(labels | by_phrase([(table.phrases(name), "")]))
        named = {own for mention in mentions for own in mention.meanings}
        has_cue = sentence.take(_RECORD)
        is_asked = has_cue or mentions or re.search(r"查|\b(?:show|find|look|get)\b", sentence.whole)
        is_number = sentence.take(rf"{_NUMBER}|(?<=\d)号") or named & set(key) or (has_cue and "" in named)
        numbers = sentence.take(r"(?:[a-z]+-?)?\d[a-z\d-]*")
        is_all = is_number and len(numbers) == 1 and ("" in named or table.record) and not sentence.left_over()
        if is_asked and is_all and (view := views.get(name)) and record_columns(view, views.dictionary):
            found.append(RecordLookup(table=name, value=sentence.as_written(numbers[0].span())))
    return found


def record_columns(view: View, dictionary: Dictionary) -> list[str]:
    """Those by which the asker may find one row: the table's `record`, and its key if that is one column."""
    table = dictionary.tables[view.name]
    key = table.key or view.shape.primary
    by = [*table.record, *(key if len(key) == 1 and (table.record or dictionary.model_sql) else ())]
    return [name for name in dict.fromkeys(map(view.shape.column, by)) if view.columns.get(name, True) is None]


async def fetch_record(source: DataSource, views: Views, wanted: RecordLookup) -> QueryResult:
    view = views.require(wanted.table)
    if not (names := record_columns(view, source.dictionary)):
        raise QueryRefused(f"The table `{view.name}` has no `record` column that you may search.")
    matches = [_folded(name).eq(exp.Lower(this=exp.Placeholder(this="name"))) for name in names]
    select = exp.select("*").from_(view.table()).where(exp.or_(*matches))
    return await source.run(views, select.sql(views.dialect), {"name": wanted.value}, compiled=True)


async def _among(source: DataSource, views: Views, path: str, candidates: Sequence[str]) -> list[Scalar]:
    with suppress(QueryRefused, Forbidden):  # it is masked, or not theirs to read
        view, parameters = views.require(table_of(path)), {f"v{at}": text for at, text in enumerate(candidates)}
        for name in (own for own in view.columns if own.casefold() == column_of(path).casefold() and candidates):
            among = _folded(name).isin(*(exp.Placeholder(this=slot) for slot in parameters))
            select = exp.select(exp.column(name, quoted=True)).distinct().from_(view.table()).where(among).limit(20)
            rows = (await source.run(views, select.sql(views.dialect), parameters, compiled=True)).rows.rows
            return [value for [value] in rows if isinstance(value, str | int)]
    return []


def _folded(column: str) -> exp.Lower:
    return exp.Lower(this=exp.cast(exp.column(column, quoted=True), "TEXT"))
