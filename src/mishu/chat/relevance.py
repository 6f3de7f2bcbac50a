"""Whether a text is about what was asked, for quoting it with no model to judge that.

A search scores "meal allowance" well for "gym allowance". So each word of the question that the text lacks raises the
score that the text needs.
"""

import re

from mishu.text import is_mostly_chinese, normalise, query_terms, terms

# Added to the usual score: so much for the share of the question's words that a text lacks, up to a limit.
_PER_SHARE = 0.6
_MOST = 0.18
# Added if words cannot be compared, and the limit if so many are shared that the rest are the asker's circumstances.
_SLIGHT = 0.075
_MANY_WORDS = 3
# These shape a question, and do not say what it is about.
_EVERYDAY = frozenset(
    terms(
        """get got need must may might shall want know happen long often soon far old early late most least minimum
        maximum each every total all some not no compare differ difference between same way kind type take use make
        length duration amount number"""
    )
)
_EVERYDAY_CHINESE = (
    "的了着过得地是有在和与及或跟对从向给把被由为于就都也还又再要能会可该需想请休去到不没几多少最每各共算钱个这那其他"
)
_CHINESE_WORD = re.compile(f"(?:(?![{_EVERYDAY_CHINESE}])[一-鿿])+")
_EVERYDAY_PHRASE = re.compile("区别|差别|不同|分别|相比|一样|多长(?:时间)?")


def doubt(question: str, text: str) -> float:
    """How much more than the usual score the text needs."""
    if not are_comparable(question, text):
        return _SLIGHT
    wanted, held = _subject(question), _words(text)
    lacking = _PER_SHARE * len(wanted - held) / max(len(wanted), 1)
    shared = sum(1 if term.isascii() else 0.5 for term in wanted & held)
    return min(lacking, _SLIGHT if shared >= _MANY_WORDS else _MOST)


def are_comparable(question: str, text: str) -> bool:
    return is_mostly_chinese(question) == is_mostly_chinese(text)


def has_every_word(question: str, text: str) -> bool:
    return _subject(question) <= _words(text)


def has_no_word(question: str, text: str) -> bool:
    return bool(wanted := _subject(question)) and wanted.isdisjoint(_words(text))


def is_about_a_longer_word(question: str, text: str) -> bool:
    """Whether the text has the question's first word only as the end of another, as 陪产假 has 产假."""
    first = [word for word in _CHINESE_WORD.findall(normalise(question)) if len(word) > 1][:1]
    words = _CHINESE_WORD.findall(normalise(text))
    return {word.index(asked) for asked in first for word in words if asked in word} == {1}


def _words(text: str) -> set[str]:
    return set(map(_root, terms(text)))


def _root(term: str) -> str:
    """Stems still part "forgot" from "forget", and "Norway" from "Norwegian"."""
    return term[:4] if term.isalpha() else term


def _subject(question: str) -> set[str]:
    """English words and Chinese characters. A number other than a year is the asker's own case, so it is left out."""
    return {
        _root(term)
        for term in query_terms(_EVERYDAY_PHRASE.sub(" ", normalise(question)))
        if (term.isascii() or len(term) == 1) and term not in _EVERYDAY and term not in _EVERYDAY_CHINESE
        if not re.fullmatch(r"(?!20\d\d$)[\d.]+|[一二两三四五六七八九十]", term)
    }
