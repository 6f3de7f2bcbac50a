"""From a plan to a reply: the rows, a chart, a summary by code, and the SQL and definitions behind them."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from mishu.analytics import templates
from mishu.analytics.cells import shown
from mishu.analytics.charts import chart_of, groups_in
from mishu.analytics.errors import QueryRefused
from mishu.analytics.lookups import fetch_record
from mishu.analytics.measuring import measure
from mishu.analytics.proposals import check_query
from mishu.analytics.source import Result, Source
from mishu.analytics.sql import Views
from mishu.analytics.telling import Teller
from mishu.analytics.values import MetricQuery, Plan, RecordLookup, TemplateCall
from mishu.core import Forbidden, Reply


@dataclass(frozen=True)
class Answering:
    source: Source
    views: Views
    teller: Teller
    question: str
    now: datetime

    async def reply(self, plan: Plan) -> Reply:
        if plan.query:
            reply = await self._measured(plan.query)
        elif plan.template and (lacking := self._lacking(plan.template)):
            return asking(self.teller.say("data_needs", what=self.teller.listed(lacking)), plan)
        elif plan.template:
            reply = await self._filled(plan.template)
        elif plan.record:
            reply = await self._record(plan.record)
        else:
            reply = self._listing(await self.source.run_for_model(self.views, str(plan.sql)), self.question[:200], [])
        return reply.model_copy(update={"plan": plan.model_dump(mode="json", exclude_defaults=True)})

    async def _measured(self, query: MetricQuery) -> Reply:
        check_query(query, self.source.dictionary)
        teller, found = self.teller, await measure(self.source, self.views, query)
        groups, first = found.groups, int(bool(query.grain))
        rows = [
            [*row[:first], *map(teller.value, query.dimensions, row[first:groups]), *row[groups:]]
            for row in found.rows.rows
            if groups or any(value is not None for value in row)
        ]
        table = found.rows.model_copy(update={"columns": teller.columns(query), "rows": rows})
        found = replace(found, rows=table)
        measures = [at for at in range(groups, len(table.columns)) if not found.earlier or (at - groups) % 3 < 2]
        summary = teller.summary(query, found) if rows else teller.say("data_no_rows", asked=teller.asked(query))
        against = [teller.say("data_earlier", period=found.earlier)] if found.earlier else []
        return Reply(
            business_type="data_form",
            answer=teller.joined([summary, *against, self._scope(found.restricted)]),
            table=table,
            chart=chart_of(table, groups, measures, teller.adds_up(query, found)),
            sql=found.sql,
            definitions=teller.definitions(query),
        )

    def _lacking(self, call: TemplateCall) -> list[str]:
        if not (template := self.source.dictionary.templates.get(call.name)):
            raise QueryRefused(f"There is no template `{call.name[:80]}`.")
        if template.roles and not self.views.asker.has_any(template.roles):
            raise Forbidden(f"The template `{call.name}` is for other roles.")
        return [
            template.parameters[name].called(name, self.teller.language) for name in templates.missing(template, call)
        ]

    async def _filled(self, call: TemplateCall) -> Reply:
        template, teller = self.source.dictionary.templates[call.name], self.teller
        result = await self.source.run(self.views, template.sql, templates.bound(template, call, self.now))
        terms = [
            f"{one.called(name, teller.language)} = {call.parameters.get(name, one.default)}"
            for name, one in template.parameters.items()
        ]
        asked = teller.say("data_asked", what=teller.called(call.name), terms=teller.listed(terms))
        return self._listing(
            result, asked if terms else teller.called(call.name), [*filter(None, [template.description])]
        )

    async def _record(self, wanted: RecordLookup) -> Reply:
        result, name = await fetch_record(self.source, self.views, wanted), self.views.require(wanted.table).name
        reply, language = self._listing(result, f"{self.teller.called(name)} {wanted.value}", []), self.teller.language
        if len(result.rows.rows) != 1:
            return reply.model_copy(update={"chart": None})
        card = dict(zip(result.rows.columns, result.rows.rows[0], strict=True))
        titles = {own: self.source.dictionary.column(f"{name}.{own}").called(own, language) for own in card}
        schema: dict[str, Any] = {"type": "object", "title": self.teller.called(name), "readOnly": True}
        schema["properties"] = {own: {"title": title} for own, title in titles.items()}
        lines = [f"{titles[own]}: {'-' if value is None else value}" for own, value in card.items()]
        return reply.model_copy(update={"answer": "\n".join(lines), "form_data": card, "form_schema": schema})

    def _listing(self, result: Result, asked: str, definitions: list[str]) -> Reply:
        teller, table, groups = self.teller, result.rows, groups_in(result.rows)
        if not table.rows or table.rows == [[None] * len(table.columns)]:
            parts = [teller.say("data_no_rows", asked=asked)]
        elif len(table.rows) == 1 and len(table.columns) <= 6 and not table.truncated:
            cells = [
                f"{name} {(shown if at >= groups else str)(value)}"
                for at, (name, value) in enumerate(zip(table.columns, table.rows[0], strict=True))
            ]
            parts = [teller.lead(asked), teller.say("data_one", figures=teller.listed(cells)[:600])]
        else:
            key = "data_truncated" if table.truncated else "data_rows"
            parts = [teller.lead(asked), teller.say(key, count=len(table.rows))]
        return Reply(
            business_type="data_form",
            answer=teller.joined([*parts, self._scope(result.guarded.restricted)]),
            table=table,
            chart=chart_of(table, groups, list(range(groups, len(table.columns)))),
            sql=result.guarded.shown,
            definitions=definitions,
        )

    def _scope(self, restricted: bool) -> str:
        return self.teller.say("data_restricted") if restricted else ""


def asking(answer: str, plan: Plan | None) -> Reply:
    """A question back, whose answer will change `plan`."""
    kept = plan.model_dump(mode="json", exclude_defaults=True) | {"pending": True} if plan else None
    return Reply(business_type="text", answer=answer, plan=kept)
