"""Replies made without a language model."""

from mishu.chat.cues import Cue, asks_for_a_rule, is_personal
from mishu.chat.evidence import Evidence, citation, recollection
from mishu.chat.voice import Voice
from mishu.core import Reply
from mishu.search import excerpt
from mishu.text import query_terms, terms

_MOST = 3
# A further source is listed when its score is at least this share of the best one's.
_NEAR = 0.8
_PERSONAL_LEAD = 0.15


def reply_to(cue: Cue, business_type: str | None, evidence: Evidence, voice: Voice, enough: float) -> Reply:
    if business_type == "text_chat":
        evidence = evidence.model_copy(update={"passages": []})
    if cue == "trouble" and evidence.passage_confidence >= enough:
        return _quote_passage(evidence, voice)
    if cue == "keywords":
        wanted = set(query_terms(evidence.query))
        named = [memory for memory in evidence.memories if wanted <= set(terms(memory.text))]
        evidence = evidence.model_copy(update={"memories": named})
    if business_type == "rag_qa" or cue in ("question", "keywords"):
        reply = quote(evidence, voice, enough)
        if reply.confidence or business_type != "text_chat":
            return reply
    key = {"greeting": "greeting", "thanks": "welcome", "statement": "noted", "trouble": "noted"}.get(
        cue, "needs_model"
    )
    return Reply(business_type="text", answer=voice.say(key))


def unknown(voice: Voice) -> Reply:
    return Reply(business_type="rag_answer", answer=voice.say("unknown"), confidence=0)


def quote(evidence: Evidence, voice: Voice, enough: float) -> Reply:
    """The best passage and memories word for word, or "I don't know". What a person said never hides a document."""
    lead = _PERSONAL_LEAD if is_personal(evidence.query) else 0
    passage = _quote_passage(evidence, voice) if evidence.passages and evidence.passage_confidence >= enough else None
    if not evidence.memories or evidence.memory_confidence + lead < max(enough, evidence.passage_confidence):
        return passage or unknown(voice)
    recalled = _quote_memories(evidence, voice, enough - lead)
    if not passage:
        return recalled
    both = (passage, recalled) if asks_for_a_rule(evidence.query) else (recalled, passage)
    answer = "\n\n".join(reply.answer for reply in both)
    return passage.model_copy(update={"answer": answer, "memories": recalled.memories})


def _quote_passage(evidence: Evidence, voice: Voice) -> Reply:
    best = evidence.passages[0]
    near = [passage for passage in evidence.passages if passage.score >= _NEAR * best.score or passage is best]
    citations = [citation(n, passage, evidence.query) for n, passage in enumerate(near[:_MOST], 1)]
    return Reply(
        business_type="rag_answer",
        answer=voice.say("quoted", quote=citations[0].quote, n=1),
        confidence=round(evidence.passage_confidence, 2),
        sources=list(dict.fromkeys(cited.document for cited in citations)),
        citations=citations,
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
