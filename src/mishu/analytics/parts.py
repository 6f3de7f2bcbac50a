"""A workspace's data sources, as the rest of Mishu uses them."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.analytics.answering import Answer, Answering
from mishu.analytics.catalogue import Catalogue
from mishu.analytics.crosscheck import crosscheck
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.errors import QueryRefused, Unanswerable
from mishu.analytics.grants import PREFIX, grants_of, held, source_grant
from mishu.analytics.prompt import Count, Overview, Prompts
from mishu.analytics.reading import Reader
from mishu.analytics.source import Source
from mishu.analytics.telling import Teller
from mishu.analytics.understanding import Question, Understanding, understand
from mishu.analytics.values import Plan
from mishu.core import (
    Forbidden,
    NotFound,
    Notice,
    Principal,
    Reply,
    Rows,
    SettingsError,
    Unavailable,
    Value,
    storable,
)
from mishu.models import Embedder
from mishu.wording import Wording

logger = logging.getLogger(__name__)

_CATALOGUES = 500


class SourceView(Value):
    """What one person may ask of a source."""

    name: str
    label: str | None
    description: str
    dialect: str
    tables: dict[str, list[str]]
    metrics: list[str]
    dimensions: list[str]
    examples: list[str]


@dataclass(frozen=True)
class Finding:
    """`dispute` is for a reviewer, if a second source disagrees."""

    reply: Reply
    dispute: str | None = None


class Analytics:
    def __init__(
        self,
        dictionaries: Mapping[str, Dictionary],
        workspace: Path,
        zone: ZoneInfo,
        wording: Wording,
        embedder: Embedder | None,
    ) -> None:
        self.sources = {name: Source(name, one, workspace, zone) for name, one in dictionaries.items()}
        self._readers = {name: Reader(one) for name, one in dictionaries.items()}
        self.zone = zone
        self.wording = wording
        self.prompts = Prompts(embedder)
        self._catalogues: dict[object, Catalogue] = {}
        for source in self.sources.values():
            for name, metric in source.dictionary.metrics.items():
                other = dictionaries.get(metric.check.source) if metric.check else None
                if metric.check and (not other or (metric.check.metric or name) not in other.metrics):
                    raise SettingsError(f"{source.file}: `metrics.{name}.check` names no metric of another source.")

    async def close(self) -> None:
        await self.prompts.close()
        for source in self.sources.values():
            await source.close()

    async def check(self) -> None:
        """A database that is down does not stop Mishu. It is checked when it is next asked."""
        for source in self.sources.values():
            try:
                await source.check()
            except Unavailable as error:
                logger.warning("%s", error)

    def available(self, asker: Principal) -> list[Source]:
        return [source for source in self.sources.values() if source.admits(asker)]

    def usable(self, asker: Principal) -> list[Source]:
        """Those of which they may read a table. One that is down counts, or an outage would withdraw old replies."""
        return [one for one in self.available(asker) if not (known := self._known(one, asker)) or known.tables]

    async def catalogue(self, source: Source, asker: Principal) -> Catalogue:
        await source.check()
        known = self._known(source, asker)
        assert known
        return known

    async def catalogues(self, asker: Principal) -> list[Catalogue]:
        """Of the usable sources, without waiting for one that is down."""
        sources = self.available(asker)
        await asyncio.gather(*(source.is_ready() for source in sources if not source.lineage))
        known = [self._known(source, asker) for source in sources]
        return [one for one in known if one and one.tables]

    async def overview(self, principal: Principal, about: str, budget: int, count: Count) -> Overview:
        """What this person may ask, for a turn's prompt. Its two parts together take at most `budget` tokens."""
        return await self.prompts.overview(await self.catalogues(principal), about, budget, count)

    async def described(self, asker: Principal) -> list[SourceView]:
        found = []
        for source in self.available(asker):
            with suppress(Unavailable):
                found.append(self.view_of(await self.catalogue(source, asker)))
        return found

    def view_of(self, catalogue: Catalogue) -> SourceView:
        return SourceView(
            name=catalogue.source,
            label=catalogue.dictionary.label,
            description=catalogue.dictionary.description,
            dialect=self.sources[catalogue.source].database.dialect,
            tables=catalogue.tables,
            metrics=catalogue.metrics,
            dimensions=catalogue.dimensions,
            examples=catalogue.questions,
        )

    async def sql(self, asker: Principal, name: str, text: str) -> Rows:
        if not (source := self.sources.get(name)) or asker.tenant not in source.dictionary.tenants:
            raise NotFound(f"There is no data source '{storable(name[:80])}'. GET /v1/data lists them.")
        if not source.admits(asker):
            raise Forbidden(f"The data source '{name}' is for other roles.")
        return (await source.run(await source.views(asker), text)).rows

    def withdrawn(self, principal: Principal, grants: Iterable[str]) -> set[str]:
        """The grants of data that this person no longer has. Others are passed over, and no database is asked."""
        asked = {grant for grant in grants if grant.startswith(PREFIX)}
        return asked.difference(*(held(source, principal, asked) for source in self.sources.values() if asked))

    async def held(self, principal: Principal, grants: Iterable[str]) -> set[str]:
        return {grant for grant in grants if grant.startswith(PREFIX)} - self.withdrawn(principal, grants)

    async def understand(self, question: Question, only: str | None = None) -> Understanding | None:
        """The best reading by rules. A source that is closed or down is read too, so that the asker can be told."""
        found = []
        for source in [self.sources[only]] if only else self.sources.values():
            if source.admits(question.asker):
                with suppress(Unavailable, SettingsError):
                    found.append(await understand(source, self._readers[source.name], question))
                    continue
            if question.asker.tenant in source.dictionary.tenants:
                reader = self._readers[source.name]
                reading = reader.read(question.text, question.now)
                if reading.names_metric and not reading.unread and not reader.asks_for_an_explanation(question.text):
                    found.append(Understanding(plan=Plan(source=source.name, query=reading.query)))
        records = [(one, one.plan.record) for one in found if one and one.plan.record and not one.unread]
        if len(records) > 1 and any(map(str.isdigit, records[0][1].value)):  # a number may be a row's in any of them
            choices = [
                self.sources[one.plan.source].dictionary.tables[table].called(table, question.language)
                for one, record in records
                for table in one.unclear.get(record.value, [record.table])
            ]
            return records[0][0].model_copy(update={"unclear": {records[0][1].value: choices}})
        return min(
            filter(None, found),
            key=lambda one: (
                not one.is_whole,
                not self.sources[one.plan.source].admits(question.asker),
                len("".join(one.unread)),
            ),
            default=None,
        )

    async def run(self, question: Question, plan: Plan) -> Answer:
        """The plan's rows under the asker's permissions, checked against a second source where a metric has one."""
        source, asker = self.sources[plan.source], question.asker
        if not source.admits(asker):
            raise Forbidden("That data is for other roles.")
        teller = Teller(source.dictionary, self.wording, question.language)
        answer = await Answering(source, await source.views(asker), teller, question.now).answer(plan)
        answer = replace(answer, grants=await grants_of(source, asker, plan, answer.result.sql))
        for verdict in await crosscheck(self.sources, source, asker, plan.query) if plan.query else ():
            key = {True: "data_confirmed", None: "figure_unchecked", False: "figure_disputed"}[verdict.agrees]
            message = teller.say(key, name=teller.called(verdict.metric), source=verdict.source)
            if verdict.agrees:
                answer = answer.with_result(definitions=[*answer.result.definitions, message])
                continue
            notices = [*answer.notices, Notice.model_validate({"type": key, "message": message})]
            answer = replace(answer, notices=notices, summary=teller.joined([answer.summary, message]))
            if verdict.agrees is False:
                queries = f"{source.name}: {answer.result.sql}\n{verdict.source}: {verdict.sql}"
                answer = replace(answer, dispute=f"{message}\n{queries}")
        return answer

    async def answer(self, question: Question, understood: Understanding | None) -> Finding:
        """With no model. Only a question that rules have read in full is run."""
        source = self.sources[understood.plan.source] if understood else next(iter(self.usable(question.asker)), None)
        teller = Teller(source.dictionary if source else Dictionary.model_construct(), self.wording, question.language)
        plan = understood.plan if understood and understood.is_whole else None
        asked = teller.asked(plan.query) if plan and plan.query else question.text[:200]
        try:
            if not source or not source.admits(question.asker):
                raise Forbidden
            if understood and (plan or (understood.plan.record and not understood.unclear)):
                return _found(await self.run(question, understood.plan))
            return self._asked_back(await self.catalogue(source, question.asker), teller, question, understood)
        except Forbidden as error:
            answer = teller.say("data_forbidden", asked=asked, reason=str(error).partition("query: ")[2])
        except Unanswerable as error:
            said = teller.say(error.key, **{name: teller.called(str(value)) for name, value in error.values.items()})
            if error.key == "data_needs":
                return _asking(said, source, plan)
            return _asking(teller.joined([teller.lead(asked), said]), source, plan if "period" in error.key else None)
        except QueryRefused as error:
            answer = teller.say("data_refused", asked=asked, problem=error)
        except (Unavailable, SettingsError) as error:
            logger.warning("%s", error)
            notice = Notice(type="source_unavailable", message=teller.say("source_unavailable", asked=asked))
            reply = Reply(business_type="text", answer=notice.message, degraded=True, notices=[notice], rests_on=[])
            return Finding(reply)
        return Finding(Reply(business_type="text", answer=answer, rests_on=[]))

    def _asked_back(
        self, catalogue: Catalogue, teller: Teller, question: Question, understood: Understanding | None
    ) -> Finding:
        """A word that was not understood may be a condition, and a figure without it would be wrong."""
        source = self.sources[catalogue.source]
        if understood and understood.unclear:
            phrase, names = next(iter(understood.unclear.items()))
            choices = teller.listed(list(map(teller.called, names)))
            return _asking(teller.say("data_unclear", phrase=phrase, choices=choices), source, None)
        offered = [*catalogue.metrics, *catalogue.templates]
        offer = teller.say(
            "data_offer",
            metrics=teller.listed([*map(teller.called, offered[:12])]),
            dimensions=teller.listed([*map(teller.called, catalogue.dimensions[:12])]) or "-",
        )
        lead = teller.say("data_unread", words=" ".join(understood.unread)) if understood else teller.say("data_which")
        if understood or not offered:
            return _asking(teller.joined([lead, offer if offered else ""]), source, None)
        query = self._readers[source.name].read(question.text, question.now).query
        return _asking(teller.joined([lead, offer]), source, Plan(source=source.name, query=query))

    def _known(self, source: Source, asker: Principal) -> Catalogue | None:
        """None until the source has been checked."""
        has = frozenset(name for name, value in asker.attributes.items() if value not in (None, []))
        if (key := (source.name, frozenset(asker.roles), has)) not in self._catalogues:
            if not (views := source.known_views(asker)):
                return None
            if len(self._catalogues) >= _CATALOGUES:
                del self._catalogues[next(iter(self._catalogues))]
            self._catalogues[key] = Catalogue(source, views)
        return self._catalogues[key]


def _found(answer: Answer) -> Finding:
    reply = Reply(
        business_type="data_form",
        answer=answer.summary,
        notices=answer.notices,
        results=[answer.result],
        rests_on=answer.grants,
        **{name: value for name, value in answer.result if name in Reply.model_fields},
    )
    return Finding(reply, answer.dispute)


def _asking(answer: str, source: Source | None, plan: Plan | None) -> Finding:
    """A question back, whose answer will change `plan`."""
    kept = plan.model_dump(mode="json", exclude_defaults=True) | {"pending": True} if plan else None
    grants = [source_grant(source.name)] if source else []
    return Finding(Reply(business_type="text", answer=answer, plan=kept, rests_on=grants))
