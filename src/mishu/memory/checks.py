"""Checking a fact that a model proposes against the person's own words."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from mishu.memory import gate
from mishu.memory.beliefs import Proposal
from mishu.memory.likeness import Gist, in_order
from mishu.memory.values import StoredMessage
from mishu.text import asks, is_mostly_chinese, normalise, terms

# Words that only frame a fact, and so may be added to the person's own.
_FRAMING = re.compile(r"\b(?:user|person|currently)\b|^(?:用户|我)|[的是了]")
_SOMEONE_ELSE = re.compile(
    r"\b(?:he|she|they|mother|father|mum|mom|dad|sister|brother|wife|husband|partner|son|daughter|friend|colleague)\b"
    r"|[他她妈爸哥姐弟妹]|朋友|同事|儿子|女儿|老[婆公]"
)
_ONESELF = re.compile(
    r"\bi\b|\bmy (?:name|home|address|job|title|role|employer|company|manager|boss|desk|phone|mobile|e-?mail"
    r"|birthday)\b"
    r"|我(?!的?(?:[妈爸哥姐弟妹朋同儿女孩叔舅姑姨爷奶表堂妻丈]|老[婆公师]|家人))"
)


class Suggestion(BaseModel):
    text: str = Field(min_length=1, max_length=500)
    quote: str = Field(min_length=1, max_length=1000)
    kind: Literal["fact", "preference", "event"] = "fact"
    key: str | None = Field(default=None, max_length=60)
    entities: list[str] = []
    importance: float = Field(default=0.5, ge=0, le=1)
    confidence: float = Field(default=0.8, ge=0, le=1)
    for_now: bool = False


def checked(
    suggestion: Suggestion, batch: Sequence[tuple[StoredMessage, list[str]]], single_keys: Collection[str]
) -> Proposal | None:
    """It needs an exact quote of a statement, in the same language, with no word, number or denial of its own.

    Each message comes with its statements, and nothing else in it counts.
    """
    quote, text = suggestion.quote.strip(), suggestion.text.strip()
    message, own = next(((one, own) for one, own in reversed(batch) if quote and quote in " ".join(own)), (None, []))
    if not message or not text or quote not in message.content or asks(quote) or gate.is_secret(text):
        return None
    # A quote can be cut so as to leave out a "not", so the clause around it is what counts.
    around = [part for one in own for part in re.split(r"[，；;]|, | but ", one) if quote in part]
    said = around[0] if around else quote
    place = next((place for place, one in enumerate(own) if said in one or one in said), 0)
    whole = own[place] if said in own[place] else said
    plain, plain_said = normalise(text), normalise(f"{message.name or ''} {said}")
    gist, gist_said = Gist.of(text), Gist.of(said)
    if (
        is_mostly_chinese(text) != is_mostly_chinese(quote)
        or not in_order(_FRAMING.sub(" ", plain), plain_said)
        or (_SOMEONE_ELSE.search(plain_said) and not _SOMEONE_ELSE.search(plain))
        or (gate.is_doubtful(gate.present_part(whole, said)) and not gate.is_doubtful(text))
        or not gist.numbers <= gist_said.numbers
        or gist.negative != gist_said.negative
        or not set(terms(text)) & set(terms(quote))
    ):
        return None
    key = suggestion.key if suggestion.key in single_keys and _ONESELF.search(normalise(said)) else None
    judged = suggestion.model_dump(include={"importance", "confidence", "for_now"})
    entities = [name for name in map(str.strip, suggestion.entities) if name.isprintable() and 0 < len(name) < 60]
    judged["entities"] = [name for name in entities if name in message.content][:20]
    return gate.admitted(
        message, quote, text, suggestion.kind, key, origin="model", **judged, **gate.correction_in(own, place)
    )
