"""A workspace's data sources, as the rest of Mishu uses them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.analytics.answering import Answering, asking
from mishu.analytics.briefing import Briefer, readable_metrics
from mishu.analytics.consulting import Consulting
from mishu.analytics.crosscheck import crosscheck
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.errors import QueryRefused, Unanswerable
from mishu.analytics.grants import PREFIX, grants_of, held
from mishu.analytics.reading import Reader
from mishu.analytics.source import Source
from mishu.analytics.telling import Teller
from mishu.analytics.understanding import Question, Understanding, understand
from mishu.analytics.values import Plan
from mishu.core import (
    Forbidden,
    Message,
    ModelUnavailable,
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
from mishu.models import ChatModel, Embedder
from mishu.wording import Wording

logger = logging.getLogger(__name__)

_BRIEFING_TOKENS = 6000
_PROMPT_TOKENS = 2200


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
        self._wording = wording
        self._briefer = Briefer(embedder)
        for source in self.sources.values():
            for name, metric in source.dictionary.metrics.items():
                other = dictionaries.get(metric.check.source) if metric.check else None
                if metric.check and (not other or (metric.check.metric or name) not in other.metrics):
                    raise SettingsError(f"{source.file}: `metrics.{name}.check` names no metric of another source.")

    async def close(self) -> None:
        for source in self.sources.values():
            await source.database.close()

    async def check(self) -> None:
        """A database that is down does not stop Mishu. It is checked when it is next asked."""
        for source in self.sources.values():
            try:
                await source.check()
            except Unavailable as error:
                logger.warning("%s", error)

    def available(self, asker: Principal) -> list[Source]:
        return [source for source in self.sources.values() if source.admits(asker)]

    async def described(self, asker: Principal) -> list[SourceView]:
        found = []
        for source in self.available(asker):
            with suppress(Unavailable):
                views, dictionary = await source.views(asker), source.dictionary
                found.append(
                    SourceView(
                        name=source.name,
                        label=dictionary.label,
                        description=dictionary.description,
                        dialect=views.dialect,
                        tables={name: list(view.columns) for name in dictionary.tables if (view := views.get(name))},
                        metrics=readable_metrics(views),
                        dimensions=[name for name, one in dictionary.dimensions.items() if views.may_read(one.column)],
                        examples=[example.question for example in dictionary.examples],
                    )
                )
        return found

    async def sql(self, asker: Principal, name: str, text: str, by_model: bool = False) -> Rows:
        if not (source := self.sources.get(name)) or asker.tenant not in source.dictionary.tenants:
            raise NotFound(f"There is no data source '{storable(name[:80])}'. GET /v1/data lists them.")
        if not source.admits(asker):
            raise Forbidden(f"The data source '{name}' is for other roles.")
        run = source.run_for_model if by_model else source.run
        return (await run(await source.views(asker), text)).rows

    async def grants(self, principal: Principal, reply: Reply) -> list[str]:
        """What this person's access gave to a reply. Nothing, if it is not about data."""
        plan = Plan.model_validate(reply.plan) if reply.plan else None
        source = self.sources.get(plan.source) if plan else None
        return await grants_of(source, principal, plan, reply.sql) if plan and source else []

    def withdrawn(self, principal: Principal, grants: Iterable[str]) -> set[str]:
        """The grants of data that this person no longer has. Others are passed over, and no database is asked."""
        asked = {grant for grant in grants if grant.startswith(PREFIX)}
        return asked.difference(*(held(source, principal, asked) for source in self.sources.values() if asked))

    async def understand(self, question: Question) -> Understanding | None:
        """The best reading by rules. A source that is closed or down is read too, so that the asker can be told."""
        found = []
        for source in self.sources.values():
            if source.admits(question.asker):
                with suppress(Unavailable, SettingsError):
                    found.append(await understand(source, self._readers[source.name], question))
                    continue
            if question.asker.tenant in source.dictionary.tenants:
                reading = self._readers[source.name].read(question.text, question.now)
                if reading.names_metric and not reading.unread:
                    found.append(Understanding(plan=Plan(source=source.name, query=reading.query)))
        return min(
            filter(None, found),
            key=lambda one: (
                not one.is_whole,
                not self.sources[one.plan.source].admits(question.asker),
                len("".join(one.unread)),
            ),
            default=None,
        )

    async def answer(
        self,
        question: Question,
        understood: Understanding | None,
        model: ChatModel | None,
        history: Sequence[Message] = (),
    ) -> Finding:
        sources = [self.sources[understood.plan.source]] if understood else self.available(question.asker)
        teller = Teller(
            sources[0].dictionary if sources else Dictionary.model_construct(), self._wording, question.language
        )
        asked = (
            teller.asked(understood.plan.query)
            if understood and understood.is_whole and understood.plan.query
            else question.text[:200]
        )
        try:
            if not sources or not sources[0].admits(question.asker):
                raise Forbidden
            return await self._checked(question, await self._reply(sources, question, understood, model, history))
        except Forbidden as error:
            answer = teller.say("data_forbidden", asked=asked, reason=str(error).partition("query: ")[2])
        except Unanswerable as error:
            values = {name: teller.called(str(value)) for name, value in error.values.items()}
            answer = teller.joined([teller.lead(asked), teller.say(error.key, **values)])
            return Finding(asking(answer, understood.plan if understood and "period" in error.key else None))
        except QueryRefused as error:
            answer = teller.say("data_refused", asked=asked, problem=error)
        except (Unavailable, SettingsError) as error:
            logger.warning("%s", error)
            notice = Notice(type="source_unavailable", message=teller.say("source_unavailable", asked=asked))
            return Finding(Reply(business_type="text", answer=notice.message, degraded=True, notices=[notice]))
        return Finding(Reply(business_type="text", answer=answer))

    async def _reply(
        self,
        sources: list[Source],
        question: Question,
        understood: Understanding | None,
        model: ChatModel | None,
        history: Sequence[Message],
    ) -> Reply:
        is_whole, options = bool(understood and understood.is_whole), []
        for source in sources:
            views, teller = (
                await source.views(question.asker),
                Teller(source.dictionary, self._wording, question.language),
            )
            options.append(Answering(source, views, teller, question.text, question.now))
        answering = options[0]
        notice = Notice(type="no_model", message=answering.teller.say("no_model"))
        if model and not is_whole:
            budget = min(
                _BRIEFING_TOKENS, model.settings.prompt_tokens - _PROMPT_TOKENS - sum(map(model.tokens.of, history))
            )
            about = " ".join([*(turn.content for turn in history if turn.role == "user"), question.text])[-1000:]
            briefed = [
                (await self._briefer.brief(one.views, about, max(budget, 300), model.tokens.of_text), one)
                for one in options
            ]
            briefing, answering = max(briefed, key=lambda pair: pair[0].relevance)
            try:
                consulting = Consulting(model, answering, question)
                return await consulting.summarised(await consulting.reply(briefing, understood, history))
            except ModelUnavailable as error:
                notice = Notice(
                    type="model_unavailable", message=answering.teller.say("model_unavailable", problem=error)
                )
        if understood and (is_whole or understood.plan.record):
            reply = await answering.reply(understood.plan)
            if model and is_whole:
                return await Consulting(model, answering, question).summarised(reply)
        else:
            reply = _asked_back(answering, understood)
        return reply.model_copy(update={"degraded": True, "notices": [notice, *reply.notices]})

    async def _checked(self, question: Question, reply: Reply) -> Finding:
        plan = Plan.model_validate(reply.plan) if reply.plan and reply.table else None
        if not plan or not plan.query:
            return Finding(reply)
        source, dispute = self.sources[plan.source], None
        teller = Teller(source.dictionary, self._wording, question.language)
        for verdict in await crosscheck(self.sources, source, question.asker, plan.query):
            key = (
                "data_confirmed"
                if verdict.agrees
                else "figure_unchecked"
                if verdict.agrees is None
                else "figure_disputed"
            )
            message = teller.say(key, name=teller.called(verdict.metric), source=verdict.source)
            if verdict.agrees:
                reply = reply.model_copy(update={"definitions": [*reply.definitions, message]})
                continue
            notices = [*reply.notices, Notice.model_validate({"type": key, "message": message})]
            reply = reply.model_copy(update={"notices": notices, "answer": teller.joined([reply.answer, message])})
            if verdict.agrees is False:
                dispute = f"{message}\n{source.name}: {reply.sql}\n{verdict.source}: {verdict.sql}"
        return Finding(reply, dispute)


def _asked_back(answering: Answering, understood: Understanding | None) -> Reply:
    """A word that was not understood may be a condition, and a figure without it would be wrong."""
    teller, dictionary = answering.teller, answering.source.dictionary
    if understood and understood.unclear:
        phrase, names = next(iter(understood.unclear.items()))
        return asking(
            teller.say("data_unclear", phrase=phrase, choices=teller.listed(list(map(teller.called, names)))), None
        )
    offered = [
        *readable_metrics(answering.views),
        *(name for name, one in dictionary.templates.items() if not one.roles),
    ]
    groups = [name for name, one in dictionary.dimensions.items() if answering.views.may_read(one.column)]
    offer = teller.say(
        "data_offer",
        metrics=teller.listed([*map(teller.called, offered[:12])]),
        dimensions=teller.listed([*map(teller.called, groups[:12])]) or "-",
    )
    lead = teller.say("data_unread", words=" ".join(understood.unread)) if understood else teller.say("data_which")
    if understood or not offered:
        return asking(teller.joined([lead, offer if offered else ""]), None)
    query = Reader(dictionary).read(answering.question, answering.now).query
    return asking(teller.joined([lead, offer]), Plan(source=answering.source.name, query=query))
