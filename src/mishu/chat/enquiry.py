"""Searching again when a question does not stand alone, holds several, or found too little."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest

from pydantic import BaseModel, Field

from mishu.chat.cues import cue_of, is_follow_up, is_vague
from mishu.chat.evidence import Asking, Evidence, Gatherer, owned
from mishu.chat.voice import Voice
from mishu.context import assemble
from mishu.core import ModelUnavailable, TooLarge, storable
from mishu.models import ChatModel
from mishu.search import SearchSettings
from mishu.text import asks, stated_numbers

_PARTS = 3
_BUDGET = 3000


class Searches(BaseModel):
    queries: list[str] = Field(default=[], description="Each stands alone.")
    ask_back: str | None = None


@dataclass(frozen=True)
class Enquiry:
    gatherer: Gatherer
    settings: SearchSettings

    def may_help(self, asking: Asking, evidence: Evidence) -> bool:
        text = asking.text
        if cue_of(text) != "question" or not evidence.has_documents or evidence.trends or asking.attachments:
            return False
        is_found = max(evidence.passage_confidence, evidence.memory_confidence) >= self.settings.min_confidence
        return not is_found or is_vague(text) or is_follow_up(text) or bool(re.search(r"[?？]\W*\w", text))

    async def deepen(self, asking: Asking, evidence: Evidence, model: ChatModel | None, voice: Voice) -> Evidence:
        text, enough = asking.text, self.settings.min_confidence
        if is_vague(text) and not evidence.history:
            return evidence.model_copy(update={"ask_back": voice.say("ask_back")})
        parts = [part.strip() for part in re.findall(r"[^?？]+[?？]?", text[:600]) if asks(part) and not is_vague(part)]
        if len(parts) > 1:
            evidence = await self._with(asking, evidence, parts, are_parts=True)
        tried, leans = [text], bool(evidence.history) and is_follow_up(text)
        for _ in range(self.settings.retries if model else 0):
            if not leans and max(evidence.passage_confidence, evidence.memory_confidence) >= enough:
                break
            assert model
            searches, leans = await self._plan(model, voice, evidence, text, tried), False
            if not (queries := [storable(one[:300]) for one in searches.queries if one.strip() and one not in tried]):
                back = storable(searches.ask_back or "")[:300]
                return (
                    evidence.model_copy(update={"ask_back": back})
                    if asks(back) and not stated_numbers(back)
                    else evidence
                )
            evidence, tried = await self._with(asking, evidence, queries, are_parts=False), tried + queries
        return evidence

    async def _plan(
        self, model: ChatModel, voice: Voice, evidence: Evidence, text: str, tried: Sequence[str]
    ) -> Searches:
        rules = voice.say("search_rules", tried="\n".join(f"- {one[:200]}" for one in tried))
        with suppress(ModelUnavailable, TooLarge):  # the answer will report it
            budget = min(_BUDGET, model.settings.prompt_tokens - 200)
            prompt = assemble(rules, evidence.history[-4:], [], text[:600], budget, "route", model.tokens)
            return await model.structured(prompt.messages, Searches, repairs=0)
        return Searches()

    async def _with(self, asking: Asking, evidence: Evidence, queries: Sequence[str], are_parts: bool) -> Evidence:
        """Each query's best passage comes before any query's second."""
        found = [(await self.gatherer.passages(asking, query)).results for query in queries[:_PARTS]]
        lists = sorted([*found, evidence.passages], key=lambda hits: -max((hit.confidence for hit in hits), default=0))
        merged = {
            (hit.document_id, hit.position): hit for hit in reversed([*filter(None, chain(*zip_longest(*lists)))])
        }
        order = dict.fromkeys((hit.document_id, hit.position) for hit in filter(None, chain(*zip_longest(*lists))))
        passages = [merged[place] for place in order][: self.settings.passages + len(found)]
        update = {"passages": passages, "sources": [*evidence.sources, *owned(passages)]}
        firsts = [(query, hits[0]) for query, hits in zip(queries, found, strict=False) if hits and are_parts]
        return evidence.model_copy(update={**update, "parts": firsts} if are_parts else update)
