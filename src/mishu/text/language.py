"""Which language a text is in, and whether it asks something."""

import re
from typing import Literal

from mishu.text.sentences import sentences

Language = Literal["zh", "en"]

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"

_HAN = re.compile(f"[{HAN}]")
_HAN_RUN = re.compile(f"[{HAN}]+")
_WORD = re.compile(r"[A-Za-z]+")
_ENGLISH_GRAMMAR = re.compile(
    r"\b(the|is|are|was|do|does|did|what|who|how|when|where|which|why|can|my|me|i|you|this|please|to|into|of)\b",
    re.IGNORECASE | re.ASCII,
)
_ASKS = re.compile(
    r"[?？]|^\W*(what|who|whom|whose|when|where|which|why|how|tell me|explain|describe|list|show me|remind me what)\b"
    r"|^\W*(is|are|am|was|were|do|does|did|can|could|may|should|will|would|has|have)\s+"
    r"(i|you|we|they|he|she|it|there|the|a|an|my|our|this|that)\b"
    r"|[吗嗎呢]\W*$|(什[么麼]|怎[么麼样樣]|哪(?!怕)|[谁誰]|多少|多久)(?!.{0,4}[都也])|如何|是否|能否|可否|[为為]何"
    r"|请问|請問"
    r"|(?<![好这這那十前])[几幾](?!乎)[^，,]{0,4}\W*$|(?P<verb>[是能有要会會])[不没沒](?P=verb)|可不可以|告[诉訴]我"
    r"|(?<!自我)介[绍紹]一下|查一下"
    r"|想(知道|问|問|了解)|\b(want|like|need) to know\b|\bi wonder\b",
    re.IGNORECASE,
)
_KEEP_THIS = re.compile(
    r"^\W*(can|could|will|would) you (please )?(remember|note|keep in mind) (that|i)\b"
    r"|^\W*[请能你可以不麻烦]*(帮我|替我)?[记記](一下|住|下)(?!了)",
    re.IGNORECASE,
)


def language_of(text: str, default: Language = "en") -> Language:
    """The language that the writer speaks, which quoted names and pasted text do not change."""
    lead = re.split(r"[:：\n]", text.strip(), maxsplit=1)[0]
    for part in (lead, text):
        han, words = len(_HAN.findall(part)), len(_WORD.findall(part))
        if han and (han > 3 * words or not _ENGLISH_GRAMMAR.search(part)):
            return "zh"
        if han:
            return "zh" if _HAN.match(part) and han > words else "en"
        if words > 1 or (words and part is text):
            return "en"
    return default


def in_language(texts: list[str], language: Language) -> str:
    """The first of the texts that is in the language, or else the first of all."""
    return next((text for text in texts if language_of(text) == language), texts[0])


def is_mostly_chinese(text: str) -> bool:
    opening = text[:300]
    characters = 0 if opening.isascii() else sum(map(len, _HAN_RUN.findall(opening)))
    return characters * 2 > len(opening) or (characters > 0 and characters > len(_WORD.findall(opening)))


def asks(text: str) -> bool:
    """Whether any sentence is a question or a request for information."""
    return any(_is_question(sentence) for sentence in sentences(text))


def only_asks(text: str) -> bool:
    """Whether the text states nothing, as in a bare question. A clause before the question counts as a statement."""
    for sentence in sentences(text):
        *before, _ = re.split(r"，|, ", sentence)
        if not _is_question(sentence) or any(len(part) > 5 and not _ASKS.search(part) for part in before):
            return False
    return True


def _is_question(sentence: str) -> bool:
    return bool(_ASKS.search(sentence)) and not _KEEP_THIS.match(sentence)
