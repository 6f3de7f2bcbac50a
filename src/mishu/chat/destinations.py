"""Where each intent leads, and which of them a person may use."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from mishu.chat.voice import Voice
from mishu.core import Offer, Principal, Reply, Route, Value
from mishu.intents import FITS, Classifier, Intent, Match
from mishu.models import Embedder
from mishu.text import in_language


class Destination(Value):
    """The first of `offers` has the intent's words, and all must allow the asker."""

    handler: Literal["chat", "lookup", "data", "process", "agent"]
    name: str | None
    titles: list[str]
    offers: list[Offer]
    patterns: list[str] = []
    domain: str | None = None


class Classified(Value):
    intent: str | None = Field(description="Null when none fits.")
    score: float
    candidates: list[Match]


class Destinations:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self.learn({})

    def learn(self, by_intent: Mapping[str, Destination]) -> None:
        self.by_intent = {
            name: one
            for name, one in by_intent.items()
            if one.offers[0].examples or one.offers[0].keywords or one.patterns
        }
        intents = [
            Intent(
                name=name,
                examples=one.offers[0].examples,
                keywords=one.offers[0].keywords,
                patterns=one.patterns,
                domain=one.domain,
            )
            for name, one in self.by_intent.items()
        ]
        self._classifier = Classifier(intents, self._embedder)

    async def rank(self, principal: Principal, text: str) -> list[Match]:
        allowed = {name for name in self.by_intent if self._allows(name, principal)}
        return await self._classifier.rank(text, allowed) if allowed else []

    def declared(self, principal: Principal, text: str) -> Route | None:
        """Where a keyword or a pattern that an admin has declared sends the text."""
        allowed = (name for name in self._classifier.declared(text) if self._allows(name, principal))
        return next((self.route(name, "rule", 1) for name in allowed), None)

    def route(self, intent: str, by: str, score: float | None) -> Route:
        one = self.by_intent[intent]
        return Route.model_validate(
            {"handler": one.handler, "name": one.name, "by": by, "intent": intent, "score": score and round(score, 3)}
        )

    def _allows(self, intent: str, principal: Principal) -> bool:
        return all(offer.allows(principal) for offer in self.by_intent[intent].offers)

    async def classify(self, principal: Principal, text: str) -> Classified:
        matches = await self.rank(principal, text)
        score = matches[0].score if matches else 0
        return Classified(
            intent=matches[0].intent if score >= FITS else None, score=round(score, 3), candidates=matches
        )

    def question(self, intents: list[str], voice: Voice) -> Reply:
        titles = [self.by_intent[intent].titles for intent in intents]
        own = [in_language(some, voice.language) for some in titles]
        listed = "\n".join(f"{n}. {title}" for n, title in enumerate(own, 1))
        return Reply(business_type="text", answer=voice.say("which_intent", choices=listed), choices=intents)
