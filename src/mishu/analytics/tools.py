"""The data tools, for chat, agents, graphs and MCP clients."""

import csv
import io
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import Field, JsonValue

from mishu.analytics.answering import Answer
from mishu.analytics.arguments import QueryArguments, listed
from mishu.analytics.catalogue import Catalogue
from mishu.analytics.errors import ColumnUnreadable, QueryRefused, TableForbidden, Unanswerable
from mishu.analytics.grants import source_grant
from mishu.analytics.parts import Analytics
from mishu.analytics.source import Source
from mishu.analytics.sql.syntax import constants, parse_query
from mishu.analytics.telling import Teller
from mishu.analytics.understanding import Question
from mishu.analytics.values import Plan
from mishu.core import Forbidden, NotFound, Notice, Principal, SettingsError, Unavailable, Value, checked, now
from mishu.text import estimate_tokens, language_of
from mishu.tools import Arguments, Findings, Tool, ToolContext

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


def data_tools(analytics: Analytics) -> list[Tool]:
    tools = _DataTools(analytics)

    def has_data(person: Principal) -> bool:
        return bool(analytics.usable(person))

    def takes_sql(person: Principal) -> bool:
        return any(source.dictionary.model_sql for source in analytics.usable(person))

    return [
        tools.tool("data_sources", SourcesArguments, tools.sources, has_data),
        tools.tool("data_query", QueryArguments, tools.query, has_data),
        tools.tool("data_sql", SqlArguments, tools.sql, takes_sql),
    ]


class _DataTools:
    def __init__(self, analytics: Analytics) -> None:
        self._analytics = analytics

    def tool(
        self,
        name: str,
        form: type[A],
        work: Callable[[ToolContext, A], Awaitable[Findings]],
        offered: Callable[[Principal], bool],
    ) -> Tool:
        def parsed(arguments: Arguments) -> A:
            # Many models fill every field that they do not need with an empty value.
            return checked(form, **{key: value for key, value in arguments.items() if value not in (None, "", [], {})})

        async def call(context: ToolContext, arguments: Arguments) -> Findings:
            try:
                return await work(context, parsed(arguments))
            except (Unavailable, SettingsError) as error:
                logger.warning("%s", error)
                said = self._analytics.wording.say("data_down", context.conversation.language)
                return _unanswered(said, notices=[Notice(type="source_unavailable", message=said)])

        schema, sources = form.model_json_schema(), self._analytics.sources.values()
        return Tool(
            name=name,
            description=self._analytics.wording.say(f"tool_{name}", "en"),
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
        analytics, person, room = self._analytics, context.principal, context.conversation.result_tokens
        catalogues = await self._catalogues(person, given.source)
        if given.source:
            text = await analytics.prompts.relevant(catalogues, given.about, room, estimate_tokens)
        elif given.about:
            overview = await analytics.prompts.overview(catalogues, given.about, room, estimate_tokens)
            text = f"{overview.stable}\n\n{overview.relevant}".strip()
        else:
            text = analytics.prompts.listing(catalogues, room, estimate_tokens)
        return Findings(
            text=text,
            grants=[source_grant(one.source) for one in catalogues],
            structured={"sources": [analytics.view_of(one).model_dump() for one in catalogues]},
        )

    async def query(self, context: ToolContext, given: QueryArguments) -> Findings:
        if not (given.metrics or given.template or given.record):
            if not given.question or given.model_dump(exclude_defaults=True).keys() - {"source", "question"}:
                raise QueryRefused("Give `metrics`, a `template` or a `record`, or else a `question` alone.")
            return await self._in_words(context, given.source, given.question)
        person, analytics = context.principal, self._analytics
        catalogues = await self._catalogues(person, given.source)
        fitting = [one for one in catalogues if given.fits(one)] if len(catalogues) > 1 else catalogues
        if not given.source and not any(map(given.fits, catalogues)):
            for source in analytics.usable(person):
                await source.check()  # it may be in one that is down
        if not fitting:
            names = analytics.prompts.listing(catalogues, _LISTING_TOKENS, estimate_tokens)
            raise QueryRefused(f"No one source has all of that for this person. There are:\n{names}")
        if len(fitting) > 1:
            raise QueryRefused(f"Several sources have that. Give `source`: {listed([one.source for one in fitting])}.")
        question = self._question(context, "")
        return await self._run(context, question, given.plan(fitting[0], question.now.date()))

    async def sql(self, context: ToolContext, given: SqlArguments) -> Findings:
        source = self._source(context.principal, given.source)
        if not source.dictionary.model_sql:
            raise Forbidden(f"The source `{source.name}` takes no SQL. Use data_query.")
        return await self._run(context, self._question(context, ""), Plan(source=source.name, sql=given.sql))

    async def _in_words(self, context: ToolContext, name: str | None, text: str) -> Findings:
        analytics, question = self._analytics, self._question(context, text)
        understood = await analytics.understand(question, name and self._source(context.principal, name).name)
        if understood and understood.is_whole:
            if not analytics.sources[understood.plan.source].admits(question.asker):
                raise Forbidden(_CLOSED)
            return await self._run(context, question, understood.plan)
        words = " / ".join([*understood.unread, *understood.unclear]) if understood else text[:200]
        said = analytics.wording.say("data_not_run", question.language, words=words)
        catalogues = await self._catalogues(question.asker, name)
        room = context.conversation.result_tokens - estimate_tokens(said)
        dictionary = await analytics.prompts.relevant(catalogues, text, room, estimate_tokens)
        return _unanswered(f"{said}\n\n{dictionary}", grants=[source_grant(one.source) for one in catalogues])

    async def _run(self, context: ToolContext, question: Question, plan: Plan) -> Findings:
        analytics = self._analytics
        source = analytics.sources[plan.source]
        teller = Teller(source.dictionary, analytics.wording, question.language)
        try:
            answer = await analytics.run(question, plan)
        except (TableForbidden, ColumnUnreadable) as error:
            if plan.sql and isinstance(error, ColumnUnreadable):
                raise  # it repeats only what the caller wrote, whether or not there is such a column
            [catalogue] = await self._catalogues(question.asker, plan.source)
            readable = f" The tables that they may read are: {listed([*catalogue.tables])}." * bool(plan.sql)
            raise Forbidden(_CLOSED + readable) from None
        except Unanswerable as error:
            raise QueryRefused(teller.say(error.key, **error.values)) from None
        structured: dict[str, Any] = {
            "answer": answer.summary,
            "table": answer.result.table.model_dump(),
            "sql": answer.result.sql,
            "notices": [notice.model_dump() for notice in answer.notices],
        }
        return Findings(
            text=_for_model(answer, teller, context.conversation.result_tokens),
            result=answer.result,
            notices=answer.notices,
            dispute=answer.dispute,
            constants=constants(parse_query(plan.sql, source.database.dialect)) if plan.sql else [],
            grants=answer.grants,
            structured=answer.raw.model_dump() if plan.sql else structured,
        )

    def _question(self, context: ToolContext, text: str) -> Question:
        conversation = context.conversation
        # An agent or an MCP client tells its language only by its words.
        language = conversation.language if conversation.session_id else language_of(text, conversation.language)
        return Question(context.principal, text, now().astimezone(self._analytics.zone), language)

    def _source(self, person: Principal, name: str) -> Source:
        sources = {source.name: source for source in self._analytics.usable(person)}
        alike = (source for own, source in sources.items() if own.casefold() == name.casefold())
        if not (found := sources.get(name) or next(alike, None)):
            raise NotFound(f"That is not a source that this person can use. The sources are: {listed([*sources])}.")
        return found

    async def _catalogues(self, person: Principal, name: str | None) -> list[Catalogue]:
        """Of the one source, or of all that are up. Raises `Unavailable` if that leaves none."""
        analytics = self._analytics
        if not name and (found := await analytics.catalogues(person)):
            return found
        if not (sources := [self._source(person, name)] if name else analytics.usable(person)[:1]):
            raise Forbidden(_CLOSED)
        return [await analytics.catalogue(sources[0], person)]


def _unanswered(text: str, **more: Any) -> Findings:
    notices = [notice.model_dump() for notice in more.get("notices", ())]
    return Findings(text=text, structured={"answer": text, "table": None, "sql": None, "notices": notices}, **more)


def _for_model(answer: Answer, teller: Teller, room: int) -> str:
    """Answers are checked against this text, so each figure has its unit beside it or above it."""
    table = answer.result.table
    lines = [*answer.account, *(notice.message for notice in answer.notices)]
    if answer.is_empty:
        return "\n".join([*lines, teller.say("data_check_spelling")])
    lines += [teller.say("data_truncated" if table.truncated else "data_rows", count=len(table.rows))]
    heads = [f"{name} ({unit})" if unit else name for name, unit in zip(table.columns, answer.units, strict=True)]
    lines.append(_csv([*heads]))
    room -= estimate_tokens("\n".join(lines)) + _NOTE_TOKENS
    for at, row in enumerate(table.rows):
        if (room := room - estimate_tokens(line := _csv(row)) - 1) < 0:
            return "\n".join([*lines, teller.say("data_rows_left_out", shown=at, count=len(table.rows))])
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
