"""Search terms: Chinese as single characters and bigrams, English as stems.

Word segmenters miss one-character words such as 猫 and 茶, and cut names unpredictably.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from mishu.text.language import HAN

_TOKEN = re.compile(rf"([{HAN}\u3040-\u30ff]+)|(\d+(?:,\d{{3}})*(?:\.\d+)?(?![a-z\d]))|([^\W_{HAN}\u3040-\u30ff]+)")
_HAN = re.compile(f"[{HAN}]")
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_CONTRACTION = re.compile(r"(?<=[a-z])['’](?:s|m|d|t|re|ve|ll)\b")
_ENGLISH_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have he her him his
    how i if in into is it its many me much my of on or our please she should so tell than that the their them then
    there these they this those to was we were what when where which who whom whose why will with would you your
    """.split()  # noqa: SIM905
)
# Words that make a sentence a question say nothing about what it looks for.
_CHINESE_QUESTION_WORDS = re.compile(
    "请问|告诉我|还记得|为什么|什么时候|是什么|什么样|什么|怎么样|怎么办|怎么|怎样|如何|是多少|有多少|多少|多久|有哪些|哪些|哪里|哪儿"
    "|哪一?[个位种家]|是谁|是否|能否|能不能|是不是|有没有|可不可以|可以|一下|我们|我的|[我你哪谁吗呢吧啊呀]"
)


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    import Stemmer

    # A stemmer keeps state between calls, so threads cannot share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def normalise(text: str) -> str:
    """Fold case, width, Latin accents and Traditional Chinese, so that different spellings compare equal."""
    if text.isascii():
        return text.lower()
    text = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = unicodedata.normalize("NFC", text)
    return str(_simplifier().convert(text)) if _HAN.search(text) else text


def folded(text: str) -> str:
    """Normalised character by character, so that a place in it is the same place in `text`."""
    return text.translate({ord(char): plain for char in set(text) if len(plain := normalise(char)) == 1})


def terms(text: str) -> list[str]:
    """The terms under which a text is indexed, with repeats."""
    return _terms(normalise(text))


def query_terms(text: str) -> list[str]:
    """The distinct terms that a question looks for."""
    text = normalise(text)
    return list(dict.fromkeys(_terms(_CHINESE_QUESTION_WORDS.sub(" ", text)) or _terms(text)))


def _terms(text: str) -> list[str]:
    found: list[str] = []
    for run, number, word in _TOKEN.findall(_CONTRACTION.sub("", text)):
        if run:
            found += run
            found += map(str.__add__, run, run[1:])
        elif number:
            found.append(number.replace(",", ""))
        elif word not in _ENGLISH_STOP_WORDS:
            found.append(_stem(word[:64]))
    return found
