"""Replies made without a language model."""

from collections.abc import Sequence

from mishu.agents import cite
from mishu.chat.evidence import Evidence, recollection
from mishu.chat.phrases import Kind, asks_for_a_rule, is_personal
from mishu.chat.voice import Voice
from mishu.core import Citation, Reply
from mishu.knowledge import Located, Trend, found_passage
from mishu.search import excerpt, highlights
from mishu.text import query_terms, terms

_MOST = 3
# A further source is listed when its score is at least this share of the best one's.
_NEAR = 0.8
_PERSONAL_LEAD = 0.15


def reply_to(kind: Kind, handler: str | None, evidence: Evidence, voice: Voice, enough: float) -> Reply:
    if handler == "chat":
        evidence = evidence.model_copy(update={"passages": []})
    if kind == "trouble" and evidence.passage_confidence >= enough:
        return _quote_passage(evidence, voice, enough)
    if kind == "keywords":
        wanted = set(query_terms(evidence.query))
        named = [memory for memory in evidence.memories if wanted <= set(terms(memory.text))]
        evidence = evidence.model_copy(update={"memories": named})
    if handler == "lookup" or kind in ("question", "keywords"):
        reply = quote(evidence, voice, enough)
        if reply.confidence or handler != "chat":
            return reply
    key = {"greeting": "greeting", "thanks": "welcome", "statement": "noted", "trouble": "noted"}.get(
        kind, "needs_model"
    )
    return Reply(business_type="text", answer=voice.say(key))


def unknown(voice: Voice) -> Reply:
    return Reply(business_type="rag_answer", answer=voice.say("unknown"), confidence=0)


def quote(evidence: Evidence, voice: Voice, enough: float) -> Reply:
    """The best passage and memories word for word, or "I don't know". What a person said never hides a document."""
    lead = _PERSONAL_LEAD if is_personal(evidence.query) else 0
    passage = (
        _quote_passage(evidence, voice, enough) if evidence.passages and evidence.passage_confidence >= enough else None
    )
    if not evidence.memories or evidence.memory_confidence + lead < max(enough, evidence.passage_confidence):
        return passage or unknown(voice)
    recalled = _quote_memories(evidence, voice, enough - lead)
    if not passage:
        return recalled
    both = (passage, recalled) if asks_for_a_rule(evidence.query) else (recalled, passage)
    answer = "\n\n".join(reply.answer for reply in both)
    return passage.model_copy(update={"answer": answer, "memories": recalled.memories})


def _quote_passage(evidence: Evidence, voice: Voice, enough: float) -> Reply:
    best = evidence.passages[0]
    near = [passage for passage in evidence.passages if passage.score >= _NEAR * best.score or passage is best]
    citations = [cite(found_passage(passage), n, evidence.query) for n, passage in enumerate(near[:_MOST], 1)]
    shown, quoted = highlights(best.text, evidence.query)
    if citations[0].quote in best.text:
        citations[0] = citations[0].model_copy(update={"quote": quoted})
    else:  # it is from the table around the passage
        shown = citations[0].quote
    reply = _citing(voice.say("quoted", quote=shown, n=1), citations, evidence.passage_confidence)
    doubtful = any(doubt in reply.answer for doubt in best.doubts)
    return reply.model_copy(update={"notices": [voice.notice("doubtful_figure")]}) if doubtful else reply


def curated(evidence: Evidence) -> Reply | None:
    """The answer to this very question, as it was written."""
    if evidence.passages and (best := evidence.passages[0]).route == "curated":
        return _citing(best.text, [cite(found_passage(best), 1, best.text)], 1)
    return None


def compare(trends: Sequence[Trend], voice: Voice) -> Reply:
    citations: list[Citation] = []

    def shown(reading: Located) -> str:
        place = reading.model_dump(include={"document_id", "document", "page", "quote"})
        citations.append(Citation(n=len(citations) + 1, kb="@", version=1, section=None, **place))
        reference = voice.say("reading_range", range=reading.reference) if reading.reference else ""
        return voice.say(
            "reading",
            date=reading.date,
            value=f"{reading.bound}{reading.value}",
            unit=reading.unit,
            range=reference,
            n=len(citations),
        )

    lines = []
    for trend in trends:
        later, before = trend.later, trend.earlier_value
        lines += [later.indicator, *map(shown, filter(None, (trend.earlier, later)))]
        if trend.earlier and before is not None and trend.earlier.unit.lower() != later.unit.lower():
            lines.append(
                voice.say(
                    "reading_converted",
                    value=trend.earlier.value,
                    unit=trend.earlier.unit,
                    new=f"{before} {later.unit}",
                )
            )
        if trend.earlier:
            change = None if before is None else later.value - before
            key = (
                "reading_apart"
                if change is None
                else "reading_up"
                if change > 0
                else "reading_down"
                if change
                else "reading_same"
            )
            lines.append(voice.say(key, change=f"{abs(change or 0)} {later.unit}".strip()))
    return _citing("\n".join([*lines, voice.say("no_diagnosis")]), citations, 1)


def _citing(answer: str, citations: list[Citation], confidence: float) -> Reply:
    sources = list(dict.fromkeys(cited.document for cited in citations))
    return Reply(
        business_type="rag_answer", answer=answer, confidence=round(confidence, 2), sources=sources, citations=citations
    )


def _quote_memories(evidence: Evidence, voice: Voice, enough: float) -> Reply:
    least = min(evidence.memory_confidence, max(enough, _NEAR * evidence.memory_confidence))
    near = [memory for memory in evidence.memories if memory.confidence >= least][:_MOST]
    near.sort(key=lambda memory: memory.at, reverse=True)
    lines = [
        voice.say(
            "recalled_name" if memory.name else "recalled" if memory.role == "user" else "recalled_fact",
            name=memory.name,
            date=voice.date(memory.at),
            quote=excerpt(memory.text, evidence.query),
        )
        + ("" if memory.status == "active" else f" {voice.say(f'mark_{memory.status}')}")
        for memory in near
    ]
    return Reply(
        business_type="text",
        answer="\n".join(dict.fromkeys(lines)),
        confidence=round(evidence.memory_confidence, 2),
        memories=[recollection(memory) for memory in near],
    )
