"""Asking the database whether a word is one of its values, and fetching one record."""

import re
from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp

from mishu.analytics.dictionary import Dictionary, Scalar, column_of, table_of
from mishu.analytics.errors import QueryRefused
from mishu.analytics.reading import Meaning
from mishu.analytics.sentence import Sentence, by_phrase
from mishu.analytics.source import Result, Source
from mishu.analytics.sql import View, Views
from mishu.analytics.values import RecordLookup
from mishu.core import Forbidden
from mishu.text import normalise

_MOST_DIMENSIONS = 40
_RECORD = (
    r"(?:基本|详细|个人)?(?:信息|资料|详情|档案)|联系方式|是谁|\b(?:who is|details?|info(?:rmation)?|profile|record)\b"
)
_NUMBER = r"(?:编号|序号|号码|\b(?:id|number|no)\b\.?|#)[为是:]?"


async def values_in(source: Source, views: Views, sentence: Sentence) -> list[Meaning]:
    """Of the dimensions that list no values. It sees only the asker's rows, like any query."""
    dictionary, candidates = source.dictionary, sentence.candidates()
    unlisted = [name for name in dictionary.dimensions if not dictionary.values_of(name)][:_MOST_DIMENSIONS]
    return [
        Meaning("value", name, value)
        for name in unlisted
        for value in await _among(source, views, dictionary.dimensions[name].column, candidates)
    ]


def asks_for_a_record(dictionary: Dictionary, text: str) -> dict[str, Sentence]:
    """For each table whose record is asked for, or a field of it: the sentence, with the name still in it."""
    found: dict[str, Sentence] = {}
    for name, table in dictionary.tables.items():
        sentence = Sentence(text)
        if table.record:
            cued = sentence.take(_RECORD)
            fields = sentence.take_phrases(by_phrase((one.phrases(own), own) for own, one in table.columns.items()))
            sentence.take_phrases(by_phrase([(table.phrases(name), name)]))
            found |= {name: sentence} if (cued or fields) and sentence.left_over() else {}
    return found


async def record_in(source: Source, views: Views, table: str, sentence: Sentence) -> RecordLookup | None:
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
        sentence, key = Sentence(text), table.key or views.shapes[name].primary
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


async def fetch_record(source: Source, views: Views, wanted: RecordLookup) -> Result:
    view = views.require(wanted.table)
    if not (names := record_columns(view, source.dictionary)):
        raise QueryRefused(f"The table `{view.name}` has no `record` column that you may search.")
    matches = [_folded(name).eq(exp.Lower(this=exp.Placeholder(this="name"))) for name in names]
    select = exp.select("*").from_(view.table()).where(exp.or_(*matches))
    return await source.run(views, select.sql(views.dialect), {"name": wanted.value}, compiled=True)


async def _among(source: Source, views: Views, path: str, candidates: Sequence[str]) -> list[Scalar]:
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
