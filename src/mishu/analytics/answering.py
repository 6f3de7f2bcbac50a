"""From a plan to an answer: the rows, a chart, a summary by code, and the SQL and definitions behind them."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from mishu.analytics import templates
from mishu.analytics.cells import shown
from mishu.analytics.charts import chart_of, groups_in
from mishu.analytics.errors import QueryRefused, Unanswerable
from mishu.analytics.headings import headings
from mishu.analytics.lookups import fetch_record
from mishu.analytics.measuring import measure
from mishu.analytics.source import Result, Source
from mishu.analytics.sql import Views
from mishu.analytics.telling import Teller, with_unit
from mishu.analytics.values import MetricQuery, Plan, RecordLookup, TemplateCall
from mishu.core import DataResult, Forbidden, Notice, Rows


@dataclass(frozen=True)
class Answer:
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

    def with_result(self, **changes: Any) -> "Answer":
        return replace(self, result=self.result.model_copy(update=changes))


@dataclass(frozen=True)
class Answering:
    source: Source
    views: Views
    teller: Teller
    now: datetime

    async def answer(self, plan: Plan) -> Answer:
        if plan.query:
            answer = await self._measured(plan.query)
        elif plan.template:
            answer = await self._filled(plan.template)
        elif plan.record:
            answer = await self._record(plan.record)
        else:
            answer = await self._listing(await self.source.run_for_model(self.views, str(plan.sql)), "")
        return answer.with_result(plan=plan.model_dump(mode="json", exclude_defaults=True))

    async def _measured(self, query: MetricQuery) -> Answer:
        query.check(self.source.dictionary)
        teller, measured = self.teller, await measure(self.source, self.views, query)
        groups, first = measured.groups, int(bool(query.grain))
        rows = [
            [*row[:first], *map(teller.value, query.dimensions, row[first:groups]), *row[groups:]]
            for row in measured.rows.rows
            if groups or any(value is not None for value in row)
        ]
        table = measured.rows.model_copy(update={"columns": teller.columns(query), "rows": rows})
        found, asked = replace(measured, rows=table), teller.asked(query)
        measures = [at for at in range(groups, len(table.columns)) if not found.earlier or (at - groups) % 3 < 2]
        units = [""] * groups + [
            u for unit in teller.units(query) for u in ((unit, unit, "%") if found.earlier else (unit,))
        ]
        summary = teller.summary(query, found) if rows else teller.say("data_no_rows", asked=asked)
        against = [teller.say("data_earlier", period=found.earlier)] if found.earlier else []
        summary = teller.joined([summary, *against, *self._scope(found.restricted)])
        result = DataResult(
            source=self.source.name,
            title=asked,
            table=table,
            chart=chart_of(table, groups, measures, units, teller.adds_up(query, found)),
            sql=found.sql,
            definitions=teller.definitions(query),
        )
        return Answer(result, summary, [summary, *teller.totals(query, found)], measured.rows, units)

    async def _filled(self, call: TemplateCall) -> Answer:
        teller = self.teller
        if not (template := self.source.dictionary.templates.get(call.name)):
            raise QueryRefused(f"There is no template `{call.name[:80]}`.")
        if not self.views.passes(template.roles):
            raise Forbidden("That template is for other roles.")
        if lacking := templates.missing(template, call):
            names = [template.parameters[name].called(name, teller.language) for name in lacking]
            raise Unanswerable("data_needs", what=teller.listed(names))
        result = await self.source.run(self.views, template.sql, templates.bound(template, call, self.now))
        terms = [
            f"{one.called(name, teller.language)} = {call.parameters.get(name, one.default)}"
            for name, one in template.parameters.items()
        ]
        asked = teller.say("data_asked", what=teller.called(call.name), terms=teller.listed(terms))
        answer = await self._listing(result, asked if terms else teller.called(call.name))
        return answer.with_result(definitions=[*filter(None, [template.description])])

    async def _record(self, wanted: RecordLookup) -> Answer:
        result, name = await fetch_record(self.source, self.views, wanted), self.views.require(wanted.table).name
        answer = (await self._listing(result, f"{self.teller.called(name)} {wanted.value}")).with_result(chart=None)
        if len(result.rows.rows) != 1:
            return answer
        card, language = dict(zip(result.rows.columns, result.rows.rows[0], strict=True)), self.teller.language
        titles = {own: self.source.dictionary.column(f"{name}.{own}").called(own, language) for own in card}
        schema: dict[str, Any] = {"type": "object", "title": self.teller.called(name), "readOnly": True}
        schema["properties"] = {own: {"title": title} for own, title in titles.items()}
        lines = [f"{titles[own]}: {'-' if value is None else value}" for own, value in card.items()]
        return replace(answer, summary="\n".join(lines)).with_result(form_data=card, form_schema=schema)

    async def _listing(self, result: Result, asked: str) -> Answer:
        teller, raw, groups, sql = self.teller, result.rows, groups_in(result.rows), result.guarded.shown
        labels, units = await asyncio.to_thread(headings, sql, raw.columns, self.views, teller)
        table, scope = raw.model_copy(update={"columns": labels}), self._scope(result.guarded.restricted)
        lead = teller.lead(asked) if asked else teller.lead(sql[:1000])
        if _is_empty(table):
            lead, said = teller.say("data_no_rows", asked=asked or sql[:1000]), ""
        elif len(table.rows) == 1 and len(table.columns) <= 6 and not table.truncated:
            cells = [
                f"{name} {with_unit(value, units[at]) if at >= groups else shown(value and str(value))}"
                for at, (name, value) in enumerate(zip(labels, table.rows[0], strict=True))
            ]
            said = teller.say("data_one", figures=teller.listed(cells)[:600])
        else:
            said = teller.say("data_truncated" if table.truncated else "data_rows", count=len(table.rows))
        chart = chart_of(table, groups, list(range(groups, len(labels))), units)
        found = DataResult(source=self.source.name, title=asked, table=table, chart=chart, sql=sql)
        return Answer(found, teller.joined([lead, said, *scope]), [lead, *scope], raw, units)

    def _scope(self, restricted: bool) -> list[str]:
        return [self.teller.say("data_restricted")] if restricted else []


def _is_empty(table: Rows) -> bool:
    return not table.rows or table.rows == [[None] * len(table.columns)]
