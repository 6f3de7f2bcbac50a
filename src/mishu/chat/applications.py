"""Which form or graph a message asks for, told with no model by its likeness to their examples."""

from dataclasses import dataclass, replace

from mishu.chat.delegation import Delegation
from mishu.chat.destinations import Destinations
from mishu.chat.forms import FormTalk
from mishu.chat.phrases import (
    errand_in,
    is_a_request,
    is_editing,
    is_no_application,
    is_to_remember,
    kind_of,
    ordinal_in,
    parts_of,
    wants_something,
)
from mishu.chat.situation import TurnContext
from mishu.core import Reply, Route
from mishu.intents import CLOSE, FITS, SURE, Match
from mishu.knowledge import stands_alone
from mishu.text import TimeSpan, asks, normalise, parse_times, terms

# Values that fit a form make up for words that are unlike its examples.
_PER_VALUE = 0.12
_IN_ANY_REQUEST = frozenset(terms("need want like request apply submit help 帮我 我要 我想 申请 提交 一个 一张"))


@dataclass(frozen=True)
class Applications:
    forms: FormTalk
    delegation: Delegation
    destinations: Destinations

    async def go_on(self, turn: TurnContext) -> Reply | None:
        """If the message answers what was asked: by a form's button, by a graph, or by a choice of intents."""
        text, known = turn.text, self.destinations.by_intent
        if turn.request.action and turn.known.form:
            return await self.forms.reply(turn, "request")
        if turn.awaited and not asks(text):
            best = (await self._matches(turn))[:1]
            if not any(one.score >= SURE and known[one.intent].handler == "process" for one in best):
                run_id = await self.delegation.clarify(turn.run, turn.awaited, text)
                return await self._report(turn, run_id, Route(handler="agent", by="pending"))
        for place, intent in enumerate(turn.last.choices if turn.last else (), 1):
            if intent in known and (
                ordinal_in(text) == place or normalise(text) in map(normalise, known[intent].titles)
            ):
                asked = next((one.content for one in reversed(turn.evidence.history) if one.role == "user"), text)
                return await self._begin(turn, self.destinations.route(intent, "pending", None), asked)
        return None

    async def one_at_a_time(self, turn: TurnContext) -> Reply | None:
        """If a form or a graph is one of several requests. Begun, it could take its values from the others."""
        if len(parts := parts_of(turn.text)) < 2:
            return None
        opened, begun, others = turn.known.form, dict[str | None, list[str]](), []
        for part in parts:
            alone, kind = replace(turn, request=turn.request.model_copy(update={"content": part})), kind_of(part)
            if wants_something(part) and (matches := await self._matches(alone)):
                begun.setdefault(self._name(matches[0]), []).append(part)
            elif opened and self.forms.is_an_edit(alone, opened, bare=False):
                begun.setdefault(opened.form.process_id, []).append(part)
            elif kind in ("order", "text_work") or (kind == "question" and stands_alone(part, after_others=True)):
                others.append(part)
        if not begun or len(begun) + len(others) < 2:
            return None
        listed = "\n".join(f"- {one}" for one in [*map(" ".join, begun.values()), *others])
        answer = turn.voice.say("one_at_a_time", requests=listed)
        return Reply(business_type="text", answer=answer, routes=[Route(handler="ask", by="rule")])

    async def begin_or_edit(self, turn: TurnContext, names_a_metric: bool) -> Reply | None:
        """Two that are as likely are put to the person."""
        opened, matches = turn.known.form, await self._matches(turn, names_a_metric)
        if opened:
            is_plain = matches and (matches[0].score >= SURE or kind_of(turn.text) == "order")
            is_another = is_plain and self._name(matches[0]) != opened.form.process_id
            if not is_another and self.forms.is_an_edit(turn, opened, bare=not names_a_metric):
                return await self.forms.reply(turn, "pending")
            matches = matches if is_plain else []
        if not matches:
            return None
        best = matches[0]
        if rivals := [one for one in matches if best.score - one.score < CLOSE and self._name(one) != self._name(best)]:
            asked = self.destinations.question([best.intent, rivals[0].intent], turn.voice)
            return asked.model_copy(update={"routes": [Route(handler="ask", by="rule")]})
        return await self._begin(turn, self.destinations.route(best.intent, "similarity", best.score), turn.text)

    async def _matches(self, turn: TurnContext, names_a_metric: bool = False) -> list[Match]:
        """The forms and graphs that the message may ask for, best first. None if it is more like a search."""
        text, found = turn.text, list[Match]()
        if (
            kind_of(text) in ("greeting", "thanks")
            or is_no_application(text)
            or is_editing(text)
            or is_to_remember(text)
        ):
            return []
        for match in await self.destinations.rank(turn.run.principal, text[:2000]):
            if self.destinations.by_intent[match.intent].handler in ("process", "agent"):
                found += [match] * self._is_asked_for(turn, match, names_a_metric)
            elif not found and match.score >= (SURE if wants_something(text) else FITS):
                return []
        return found

    def _is_asked_for(self, turn: TurnContext, match: Match, names_a_metric: bool) -> bool:
        text, one, kind = turn.text, self.destinations.by_intent[match.intent], kind_of(turn.text)
        examples = one.offers[0].examples
        if (verb := errand_in(text)) and not any(verb in normalise(example) for example in examples):
            return False
        # "How do I ask for leave?" is much like a request for leave, but belongs to the documents.
        if kind == "text_work" or (kind == "question" and not is_a_request(text)):
            return match.score >= SURE and kind in map(kind_of, examples)
        if one.handler == "agent":  # which starts work at once
            return match.score >= SURE
        times = parse_times(text[:300], turn.now)
        is_named = wants_something(text) and _names(text, times, [*one.titles, *examples])
        if names_a_metric or any(span.grain in ("quarter", "year") for span in times):  # as questions on figures do
            return is_named and match.score >= SURE
        values = len(self.forms.by_rules(turn, str(one.name), None).values)
        return match.score + _PER_VALUE * min(values, 2) >= (FITS if is_named else SURE)

    def _name(self, match: Match) -> str | None:
        return self.destinations.by_intent[match.intent].name

    async def _begin(self, turn: TurnContext, route: Route, text: str) -> Reply:
        if route.handler == "agent":
            return await self._report(turn, await self.delegation.start(turn, str(route.name), text), route)
        return (await self.forms.reply(turn, route.by, route.name, text)).model_copy(update={"routes": [route]})

    async def _report(self, turn: TurnContext, run_id: str, route: Route) -> Reply:
        reply = await self.delegation.report(turn.run.principal, run_id, turn.voice)
        return reply.model_copy(update={"routes": [route]})


def _names(text: str, times: list[TimeSpan], examples: list[str]) -> bool:
    """Whether it shares a word with the examples, other than a date or a word for asking."""
    words = set(terms(text)) - _IN_ANY_REQUEST - {term for span in times for term in terms(span.text)}
    return any(len(term) > 1 and term in words for example in examples for term in terms(example))
