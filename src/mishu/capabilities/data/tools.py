"""The data tools, for chat, agents, graphs and MCP clients."""

import csv
import io
import json
import logging
from collections.abc import Awaitable, Callable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, JsonValue

from mishu.capabilities.data.answering import DataAnswer
from mishu.capabilities.data.dictionary import Aggregate, Dictionary, Scalar
from mishu.capabilities.data.grants import source_grant
from mishu.capabilities.data.prompt import SchemaCatalogue
from mishu.capabilities.data.question_phrases import QuestionText, by_phrase
from mishu.capabilities.data.question_planner import DataQuestion
from mishu.capabilities.data.service import DataService
from mishu.capabilities.data.source import DataSource
from mishu.capabilities.data.sql.syntax import constants, parse_query
from mishu.capabilities.data.summary import Summariser
from mishu.capabilities.data.types import (
    ColumnUnreadable,
    Comparison,
    Filter,
    Grain,
    MetricQuery,
    Operator,
    QueryPeriod,
    QueryPlan,
    QueryRefused,
    RecordLookup,
    TableForbidden,
    TemplateCall,
    Unanswerable,
)
from mishu.core import (
    Forbidden,
    InvalidInput,
    NotFound,
    Notice,
    Principal,
    SettingsError,
    Unavailable,
    Value,
    now,
    validate_arguments,
)
from mishu.text import estimate_tokens, language_of
from mishu.tools import Arguments, Findings, Tool, ToolContext

_EARLIEST = date(1900, 1, 1)
_NAMED = 40
_SIGNS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}
_AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class QueryCondition(Value):
    field: str = Field(description="A dimension, or a metric to compare with a number.")
    op: Annotated[Operator, BeforeValidator(lambda op: _SIGNS.get(str(op), op))] = "in"
    values: Annotated[list[str | float | bool | int], _AS_LIST] = Field(min_length=1, max_length=100)
    on: Literal["rows", "totals"] = Field(default="rows", description="For a metric: each row, or each group's total.")


class QueryArguments(Value):
    source: str | None = None
    metrics: Annotated[list[str], _AS_LIST] = Field(default=[], max_length=6)
    group_by: Annotated[list[str], _AS_LIST] = Field(default=[], max_length=4, description="Dimensions.")
    grain: Grain | None = Field(default=None, description="To group by time.")
    filters: list[QueryCondition] = Field(default=[], max_length=20, description="All must hold.")
    start_date: date | None = Field(default=None, description="The first day, as YYYY-MM-DD.")
    end_date: date | None = Field(default=None, description="The last day, included. Today if only the first is given.")
    compare: Comparison | None = Field(
        default=None, description="同比 is year_before, 环比 period_before. Needs dates."
    )
    aggregate: Aggregate | None = Field(default=None, description="Only if it differs from the metric's own.")
    order: Literal["highest", "lowest"] | None = Field(default=None, description="By the first metric.")
    limit: int | None = Field(default=None, ge=1, le=100_000)
    template: str | None = None
    parameters: dict[str, Any] = Field(default={}, description="The template's. A period is FIRST_DAY/LAST_DAY.")
    table: str | None = Field(default=None, description="Of the record.")
    record: Annotated[str, BeforeValidator(str)] | None = Field(default=None, description="One row's name or number.")
    question: str | None = Field(
        default=None, description="Instead of all the above: plain words, read by fixed rules."
    )

    def fits(self, catalogue: SchemaCatalogue) -> bool:
        """Whether the source has what is named."""
        if self.metrics:
            return set(self.metrics) <= set(catalogue.metrics)
        return self.template in catalogue.templates if self.template else bool(self._tables(catalogue))

    def plan(self, catalogue: SchemaCatalogue, today: date) -> QueryPlan:
        """An argument that would be passed over is refused, since it may be a condition."""
        way = "metrics" if self.metrics else "template" if self.template else "record"
        taken = {
            "metrics": set(QueryArguments.model_fields) - {"template", "parameters", "table", "record"},
            "template": {"template", "parameters", "start_date", "end_date"},
            "record": {"table", "record"},
        }[way]
        if extra := self.model_dump(exclude_defaults=True).keys() - taken - {"source", "question"}:
            raise QueryRefused(f"`{min(extra)}` does not go with `{way}`.")
        if self.metrics:
            return QueryPlan(source=catalogue.source, query=self._query(catalogue, today))
        if self.template:
            return QueryPlan(source=catalogue.source, template=self._call(self.template, catalogue, today))
        if len(tables := self._tables(catalogue)) != 1:
            raise QueryRefused(f"`table` must be one of: {listed(catalogue.records)}.")
        return QueryPlan(
            source=catalogue.source, record=validate_arguments(RecordLookup, table=tables[0], value=self.record)
        )

    def _tables(self, catalogue: SchemaCatalogue) -> list[str]:
        if self.table:
            return [name for name in catalogue.records if name.casefold() == self.table.casefold()]
        return [name for name in catalogue.records if catalogue.dictionary.tables[name].record]

    def _query(self, catalogue: SchemaCatalogue, today: date) -> MetricQuery:
        dictionary = catalogue.dictionary
        _require("metric", self.metrics, catalogue.metrics)
        _require("dimension", self.group_by, catalogue.dimensions)
        _require("field", [one.field for one in self.filters], catalogue.dimensions + catalogue.metrics)
        if self.compare and not self.start_date:
            raise QueryRefused("`compare` needs `start_date` and `end_date`.")
        query = MetricQuery(
            **self.model_dump(include={"metrics", "grain", "compare", "order", "limit"}),
            aggregate=self.aggregate
            if any(dictionary.metrics[m].aggregate != self.aggregate for m in self.metrics)
            else None,
            dimensions=self.group_by,
            filters=[_filter(one, dictionary) for one in self.filters],
            period=self._period(today),
        )
        query.check(dictionary)
        return query

    def _call(self, name: str, catalogue: SchemaCatalogue, today: date) -> TemplateCall:
        _require("template", [name], catalogue.templates)
        slots = catalogue.dictionary.templates[name].parameters
        _require("parameter", [*self.parameters], [*slots])
        given = {own: value for own, value in self.parameters.items() if value is not None}
        periods = [own for own, one in slots.items() if one.type == "period"]
        for own in (own for own in periods if str(given.get(own)).count("/") == 1 and str(given[own]).count("-") == 4):
            first, last = given[own].split("/")
            given[own] = validate_arguments(QueryArguments, start_date=first.strip(), end_date=last.strip())._period(
                today
            )
        period = self._period(today)
        if period and (len(periods) != 1 or given.setdefault(periods[0], period) != period):
            raise QueryRefused(f"This template takes no dates but its `parameters`: {listed([*slots])}.")
        if lacking := [own for own, one in slots.items() if own not in given and one.default is None]:
            raise QueryRefused(f"`parameters` lacks: {listed(lacking)}. Ask the person if they have not said.")
        return validate_arguments(TemplateCall, name=name, parameters=given)

    def _period(self, today: date) -> QueryPeriod | None:
        if not self.start_date and not self.end_date:
            return None
        first, last = self.start_date or _EARLIEST, self.end_date or today
        if not first.year >= 1000 or first > last or last.year >= 5000:
            raise QueryRefused("`start_date` must not be after `end_date`, and both between the years 1000 and 4999.")
        return QueryPeriod(
            start=datetime.combine(first, time()), end=datetime.combine(last + timedelta(days=1), time())
        )


def listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + ", ..." * (len(names) > _NAMED) or "none"


def _require(kind: str, names: list[str], known: list[str]) -> None:
    """One that is closed to the asker is refused as one that does not exist."""
    if unknown := [at for at, name in enumerate(names, 1) if name not in known]:
        which = f"{kind.capitalize()} {unknown[0]} of {len(names)}" if len(names) > 1 else f"That {kind}"
        raise QueryRefused(f"{which} is not one that this person can use. The {kind}s are: {listed(known)}.")


def _filter(wanted: QueryCondition, dictionary: Dictionary) -> Filter:
    """A model may give a synonym in place of the stored value, and a number as text."""
    values: list[Scalar] = [*wanted.values]
    if wanted.op not in ("in", "not in") and len(values) > 1:
        raise QueryRefused(f"`{wanted.op}` takes one value. Give a range as two filters.")
    if metric := dictionary.metrics.get(wanted.field):
        try:
            values = [validate_arguments(_Number, value=value).value for value in values]
        except InvalidInput:
            raise QueryRefused("A metric is compared with a number.") from None
        return Filter(field=wanted.field, op=wanted.op, values=values, on=wanted.on if metric.value else "totals")
    known = dictionary.values_of(wanted.field)
    meanings = {str(value): [value] for value in known} | by_phrase(([v, *own], v) for v, own in known.items())
    values = [one if one in known else meanings.get(QuestionText(str(one)).whole, [one])[0] for one in values]
    return Filter(field=wanted.field, op=wanted.op, values=values)


class _Number(Value):
    value: int | Annotated[float, Field(allow_inf_nan=False)]


A = TypeVar("A", bound=Value)

logger = logging.getLogger(__name__)

_CELL = 1000
_NOTE_TOKENS = 80
_LISTING_TOKENS = 400
_CLOSED = "This person does not have permission for some of the data that this needs."


class SourcesArguments(Value):
    source: str | None = Field(default=None, description="Leave it out to list the sources.")
    about: str = Field(default="", description="What you look for, to choose from a large dictionary.")


class SqlArguments(Value):
    source: str
    sql: str


def data_tools(data_service: DataService) -> list[Tool]:
    tools = _DataTools(data_service)

    def has_data(person: Principal) -> bool:
        return bool(data_service.usable(person))

    def takes_sql(person: Principal) -> bool:
        return any(source.dictionary.model_sql for source in data_service.usable(person))

    return [
        tools.tool("data_sources", SourcesArguments, tools.sources, has_data),
        tools.tool("data_query", QueryArguments, tools.query, has_data),
        tools.tool("data_sql", SqlArguments, tools.sql, takes_sql),
    ]


class _DataTools:
    def __init__(self, data_service: DataService) -> None:
        self._data_service = data_service

    def tool(
        self,
        name: str,
        form: type[A],
        work: Callable[[ToolContext, A], Awaitable[Findings]],
        offered: Callable[[Principal], bool],
    ) -> Tool:
        def parsed(arguments: Arguments) -> A:
            # Many models fill every field that they do not need with an empty value.
            return validate_arguments(
                form, **{key: value for key, value in arguments.items() if value not in (None, "", [], {})}
            )

        async def call(context: ToolContext, arguments: Arguments) -> Findings:
            try:
                return await work(context, parsed(arguments))
            except (Unavailable, SettingsError) as error:
                logger.warning("%s", error)
                said = self._data_service.translations.say("data_down", context.conversation.language)
                return _unanswered(said, notices=[Notice(type="source_unavailable", message=said)])

        schema, sources = form.model_json_schema(), self._data_service.sources.values()
        return Tool(
            name=name,
            description=self._data_service.translations.say(f"tool_{name}", "en"),
            parameters=_flat(schema, schema.get("$defs", {})),
            call=call,
            effect="read",
            approval=False,
            tenants=None,
            timeout=max([60, *(2 * source.dictionary.timeout for source in sources)]),
            coerce=lambda arguments: parsed(arguments).model_dump(mode="json", exclude_defaults=True),
            offered=offered,
        )

    async def sources(self, context: ToolContext, given: SourcesArguments) -> Findings:
        data_service, person, room = self._data_service, context.principal, context.conversation.result_tokens
        catalogues = await self._catalogues(person, given.source)
        if given.source:
            text = await data_service.prompts.relevant(catalogues, given.about, room, estimate_tokens)
        elif given.about:
            overview = await data_service.prompts.overview(catalogues, given.about, room, estimate_tokens)
            text = f"{overview.stable}\n\n{overview.relevant}".strip()
        else:
            text = data_service.prompts.listing(catalogues, room, estimate_tokens)
        return Findings(
            text=text,
            grants=[source_grant(one.source) for one in catalogues],
            structured={"sources": [data_service.view_of(one).model_dump() for one in catalogues]},
        )

    async def query(self, context: ToolContext, given: QueryArguments) -> Findings:
        if not (given.metrics or given.template or given.record):
            if not given.question or given.model_dump(exclude_defaults=True).keys() - {"source", "question"}:
                raise QueryRefused("Give `metrics`, a `template` or a `record`, or else a `question` alone.")
            return await self._in_words(context, given.source, given.question)
        person, data_service = context.principal, self._data_service
        catalogues = await self._catalogues(person, given.source)
        fitting = [one for one in catalogues if given.fits(one)] if len(catalogues) > 1 else catalogues
        if not given.source and not any(map(given.fits, catalogues)):
            for source in data_service.usable(person):
                await source.check()  # it may be in one that is down
        if not fitting:
            names = data_service.prompts.listing(catalogues, _LISTING_TOKENS, estimate_tokens)
            raise QueryRefused(f"No one source has all of that for this person. There are:\n{names}")
        if len(fitting) > 1:
            raise QueryRefused(f"Several sources have that. Give `source`: {listed([one.source for one in fitting])}.")
        question = self._question(context, "")
        return await self._run(context, question, given.plan(fitting[0], question.now.date()))

    async def sql(self, context: ToolContext, given: SqlArguments) -> Findings:
        source = self._source(context.principal, given.source)
        if not source.dictionary.model_sql:
            raise Forbidden(f"The source `{source.name}` takes no SQL. Use data_query.")
        return await self._run(context, self._question(context, ""), QueryPlan(source=source.name, sql=given.sql))

    async def _in_words(self, context: ToolContext, name: str | None, text: str) -> Findings:
        data_service, question = self._data_service, self._question(context, text)
        understood = await data_service.understand(question, name and self._source(context.principal, name).name)
        if understood and understood.is_whole:
            if not data_service.sources[understood.plan.source].admits(question.asker):
                raise Forbidden(_CLOSED)
            return await self._run(context, question, understood.plan)
        words = " / ".join([*understood.unread, *understood.unclear]) if understood else text[:200]
        said = data_service.translations.say("data_not_run", question.language, words=words)
        catalogues = await self._catalogues(question.asker, name)
        room = context.conversation.result_tokens - estimate_tokens(said)
        dictionary = await data_service.prompts.relevant(catalogues, text, room, estimate_tokens)
        return _unanswered(f"{said}\n\n{dictionary}", grants=[source_grant(one.source) for one in catalogues])

    async def _run(self, context: ToolContext, question: DataQuestion, plan: QueryPlan) -> Findings:
        data_service = self._data_service
        source = data_service.sources[plan.source]
        summariser = Summariser(source.dictionary, data_service.translations, question.language)
        try:
            answer = await data_service.run(question, plan)
        except (TableForbidden, ColumnUnreadable) as error:
            if plan.sql and isinstance(error, ColumnUnreadable):
                raise  # it repeats only what the caller wrote, whether or not there is such a column
            [catalogue] = await self._catalogues(question.asker, plan.source)
            readable = f" The tables that they may read are: {listed([*catalogue.tables])}." * bool(plan.sql)
            raise Forbidden(_CLOSED + readable) from None
        except Unanswerable as error:
            raise QueryRefused(summariser.say(error.key, **error.values)) from None
        structured: dict[str, Any] = {
            "answer": answer.summary,
            "table": answer.result.table.model_dump(),
            "sql": answer.result.sql,
            "notices": [notice.model_dump() for notice in answer.notices],
        }
        return Findings(
            text=_for_model(answer, summariser, context.conversation.result_tokens),
            result=answer.result,
            notices=answer.notices,
            dispute=answer.dispute,
            constants=constants(parse_query(plan.sql, source.database.dialect)) if plan.sql else [],
            grants=answer.grants,
            structured=answer.raw.model_dump() if plan.sql else structured,
        )

    def _question(self, context: ToolContext, text: str) -> DataQuestion:
        conversation = context.conversation
        # An agent or an MCP client tells its language only by its words.
        language = conversation.language if conversation.session_id else language_of(text, conversation.language)
        return DataQuestion(context.principal, text, now().astimezone(self._data_service.zone), language)

    def _source(self, person: Principal, name: str) -> DataSource:
        sources = {source.name: source for source in self._data_service.usable(person)}
        alike = (source for own, source in sources.items() if own.casefold() == name.casefold())
        if not (found := sources.get(name) or next(alike, None)):
            raise NotFound(f"That is not a source that this person can use. The sources are: {listed([*sources])}.")
        return found

    async def _catalogues(self, person: Principal, name: str | None) -> list[SchemaCatalogue]:
        """Of the one source, or of all that are up. Raises `Unavailable` if that leaves none."""
        data_service = self._data_service
        if not name and (found := await data_service.catalogues(person)):
            return found
        if not (sources := [self._source(person, name)] if name else data_service.usable(person)[:1]):
            raise Forbidden(_CLOSED)
        return [await data_service.catalogue(sources[0], person)]


def _unanswered(text: str, **more: Any) -> Findings:
    notices = [notice.model_dump() for notice in more.get("notices", ())]
    return Findings(text=text, structured={"answer": text, "table": None, "sql": None, "notices": notices}, **more)


def _for_model(answer: DataAnswer, summariser: Summariser, room: int) -> str:
    """Answers are checked against this text, so each figure has its unit beside it or above it."""
    table = answer.result.table
    lines = [*answer.account, *(notice.message for notice in answer.notices)]
    if answer.is_empty:
        return "\n".join([*lines, summariser.say("data_check_spelling")])
    lines += [summariser.say("data_truncated" if table.truncated else "data_rows", count=len(table.rows))]
    heads = [f"{name} ({unit})" if unit else name for name, unit in zip(table.columns, answer.units, strict=True)]
    lines.append(_csv([*heads]))
    room -= estimate_tokens("\n".join(lines)) + _NOTE_TOKENS
    for at, row in enumerate(table.rows):
        if (room := room - estimate_tokens(line := _csv(row)) - 1) < 0:
            return "\n".join([*lines, summariser.say("data_rows_left_out", shown=at, count=len(table.rows))])
        lines.append(line)
    return "\n".join(lines)


def _csv(row: list[JsonValue]) -> str:
    def plain(value: JsonValue) -> str:
        if isinstance(value, float):
            return f"{value:.6f}".rstrip("0").rstrip(".") if abs(value) >= 0.001 else repr(value)
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text[:_CELL] + "…" * (len(text) > _CELL)

    text = io.StringIO()
    csv.writer(text).writerow(map(plain, row))
    return text.getvalue().removesuffix("\r\n")


def _flat(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without references, titles or nullable unions, which cost tokens and which some providers refuse."""
    said = {key: value for key, value in schema.items() if key not in ("$defs", "$ref", "title", "default", "anyOf")}
    if "$ref" in schema:
        return _flat(definitions[schema["$ref"].rpartition("/")[2]], definitions) | said
    if choices := [_flat(one, definitions) for one in schema.get("anyOf", ()) if one.get("type") != "null"]:
        said |= choices[0] if len(choices) == 1 else {"anyOf": [one for one in choices if one["type"] != "integer"]}
    if "items" in said:
        said["items"] = _flat(said["items"], definitions)
    if "properties" in said:
        said["properties"] = {name: _flat(one, definitions) for name, one in said["properties"].items()}
    return said
