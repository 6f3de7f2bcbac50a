"""From a plan to an answer: the rows, a chart, a summary by code, and the SQL and definitions behind them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from mishu.capabilities.data import templates
from mishu.capabilities.data.charts import chart_of, groups_in
from mishu.capabilities.data.exports import format_cell, is_number
from mishu.capabilities.data.metric_query import Measured, measure
from mishu.capabilities.data.question_planner import fetch_record
from mishu.capabilities.data.source import DataSource, QueryResult
from mishu.capabilities.data.sql import Views
from mishu.capabilities.data.summary import Summariser, headings, with_unit
from mishu.capabilities.data.types import MetricQuery, QueryPlan, QueryRefused, RecordLookup, TemplateCall, Unanswerable
from mishu.core import DataResult, Forbidden, MishuError, Notice, Principal, Rows


@dataclass(frozen=True)
class DataAnswer:
    """`summary` is for a person, and `account` for a model that also gets the rows. `raw` has the database's names."""

    result: DataResult
    summary: str
    account: list[str]
    raw: Rows
    units: list[str]
    notices: list[Notice] = field(default_factory=list)
    dispute: str | None = None
    grants: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return _is_empty(self.result.table)

    def with_result(self, **changes: Any) -> "DataAnswer":
        return replace(self, result=self.result.model_copy(update=changes))


@dataclass(frozen=True)
class QueryRunner:
    source: DataSource
    views: Views
    summariser: Summariser
    now: datetime

    async def answer(self, plan: QueryPlan) -> DataAnswer:
        if plan.query:
            answer = await self._measured(plan.query)
        elif plan.template:
            answer = await self._filled(plan.template)
        elif plan.record:
            answer = await self._record(plan.record)
        else:
            answer = await self._listing(await self.source.run_for_model(self.views, str(plan.sql)), "")
        return answer.with_result(plan=plan.model_dump(mode="json", exclude_defaults=True))

    async def _measured(self, query: MetricQuery) -> DataAnswer:
        query.check(self.source.dictionary)
        summariser, measured = self.summariser, await measure(self.source, self.views, query)
        groups, first = measured.groups, int(bool(query.grain))
        rows = [
            [*row[:first], *map(summariser.value, query.dimensions, row[first:groups]), *row[groups:]]
            for row in measured.rows.rows
            if groups or any(value is not None for value in row)
        ]
        table = measured.rows.model_copy(update={"columns": summariser.columns(query), "rows": rows})
        found, asked = replace(measured, rows=table), summariser.asked(query)
        measures = [at for at in range(groups, len(table.columns)) if not found.earlier or (at - groups) % 3 < 2]
        units = [""] * groups + [
            u for unit in summariser.units(query) for u in ((unit, unit, "%") if found.earlier else (unit,))
        ]
        summary = summariser.summary(query, found) if rows else summariser.say("data_no_rows", asked=asked)
        against = [summariser.say("data_earlier", period=found.earlier)] if found.earlier else []
        summary = summariser.joined([summary, *against, *self._scope(found.restricted)])
        result = DataResult(
            source=self.source.name,
            title=asked,
            table=table,
            chart=chart_of(table, groups, measures, units, summariser.adds_up(query, found)),
            sql=found.sql,
            definitions=summariser.definitions(query),
        )
        return DataAnswer(result, summary, [summary, *summariser.totals(query, found)], measured.rows, units)

    async def _filled(self, call: TemplateCall) -> DataAnswer:
        summariser = self.summariser
        if not (template := self.source.dictionary.templates.get(call.name)):
            raise QueryRefused(f"There is no template `{call.name[:80]}`.")
        if not self.views.passes(template.roles):
            raise Forbidden("That template is for other roles.")
        if lacking := templates.missing(template, call):
            names = [template.parameters[name].called(name, summariser.language) for name in lacking]
            raise Unanswerable("data_needs", what=summariser.listed(names))
        result = await self.source.run(self.views, template.sql, templates.bound(template, call, self.now))
        terms = [
            f"{one.called(name, summariser.language)} = {call.parameters.get(name, one.default)}"
            for name, one in template.parameters.items()
        ]
        asked = summariser.say("data_asked", what=summariser.called(call.name), terms=summariser.listed(terms))
        answer = await self._listing(result, asked if terms else summariser.called(call.name))
        return answer.with_result(definitions=[*filter(None, [template.description])])

    async def _record(self, wanted: RecordLookup) -> DataAnswer:
        result, name = await fetch_record(self.source, self.views, wanted), self.views.require(wanted.table).name
        answer = (await self._listing(result, f"{self.summariser.called(name)} {wanted.value}")).with_result(chart=None)
        if len(result.rows.rows) != 1:
            return answer
        card, language = dict(zip(result.rows.columns, result.rows.rows[0], strict=True)), self.summariser.language
        titles = {own: self.source.dictionary.column(f"{name}.{own}").called(own, language) for own in card}
        schema: dict[str, Any] = {"type": "object", "title": self.summariser.called(name), "readOnly": True}
        schema["properties"] = {own: {"title": title} for own, title in titles.items()}
        lines = [f"{titles[own]}: {'-' if value is None else value}" for own, value in card.items()]
        return replace(answer, summary="\n".join(lines)).with_result(form_data=card, form_schema=schema)

    async def _listing(self, result: QueryResult, asked: str) -> DataAnswer:
        summariser, raw, groups, sql = self.summariser, result.rows, groups_in(result.rows), result.guarded.shown
        labels, units = await asyncio.to_thread(headings, sql, raw.columns, self.views, summariser)
        table, scope = raw.model_copy(update={"columns": labels}), self._scope(result.guarded.restricted)
        lead = summariser.lead(asked) if asked else summariser.lead(sql[:1000])
        if _is_empty(table):
            lead, said = summariser.say("data_no_rows", asked=asked or sql[:1000]), ""
        elif len(table.rows) == 1 and len(table.columns) <= 6 and not table.truncated:
            cells = [
                f"{name} {with_unit(value, units[at]) if at >= groups else format_cell(value and str(value))}"
                for at, (name, value) in enumerate(zip(labels, table.rows[0], strict=True))
            ]
            said = summariser.say("data_one", figures=summariser.listed(cells)[:600])
        else:
            said = summariser.say("data_truncated" if table.truncated else "data_rows", count=len(table.rows))
        chart = chart_of(table, groups, list(range(groups, len(labels))), units)
        found = DataResult(source=self.source.name, title=asked, table=table, chart=chart, sql=sql)
        return DataAnswer(found, summariser.joined([lead, said, *scope]), [lead, *scope], raw, units)

    def _scope(self, restricted: bool) -> list[str]:
        return [self.summariser.say("data_restricted")] if restricted else []


def _is_empty(table: Rows) -> bool:
    return not table.rows or table.rows == [[None] * len(table.columns)]


@dataclass(frozen=True)
class CrossCheckResult:
    """`agrees` is None if the second source could not answer. `sql` is what it was asked."""

    metric: str
    source: str
    agrees: bool | None
    sql: str = ""


async def crosscheck(
    sources: Mapping[str, DataSource], source: DataSource, asker: Principal, query: MetricQuery
) -> list[CrossCheckResult]:
    """The same question goes to both, under the asker's permissions in each, so their dimensions must share names."""
    verdicts = []
    for name in query.metrics:
        if check := source.dictionary.metrics[name].check:
            other, renamed = sources[check.source], check.metric or name
            own = query.model_copy(update={"metrics": [name], "compare": None})
            filters = [one.model_copy(update={"field": renamed}) if one.field == name else one for one in own.filters]
            theirs = own.model_copy(update={"metrics": [renamed], "filters": filters})
            try:
                if not other.admits(asker):
                    raise Forbidden
                theirs.check(other.dictionary)
                first = await measure(source, await source.views(asker), own)
                second = await measure(other, await other.views(asker), theirs)
            except MishuError:
                verdicts.append(CrossCheckResult(name, other.name, None))
                continue
            # A part of the rows cannot be held against all of them.
            alike = first.restricted == second.restricted and not (first.rows.truncated or second.rows.truncated)
            verdicts.append(
                CrossCheckResult(
                    name, other.name, _agree(first, second, check.tolerance) if alike else None, second.sql
                )
            )
    return verdicts


def _agree(first: Measured, second: Measured, tolerance: float) -> bool:
    ours, theirs = ({tuple(map(str, row[:-1])): row[-1] for row in one.rows.rows} for one in (first, second))
    pairs = [(ours.get(key) or 0, theirs.get(key) or 0) for key in ours.keys() | theirs.keys()]
    return all(
        abs(a - b) <= max(tolerance * abs(a), 1e-6) if is_number(a) and is_number(b) else a == b for a, b in pairs
    )
