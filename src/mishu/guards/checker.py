"""Letting an answer through sentence by sentence, as far as its evidence bears it out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Literal

from mishu.guards.dates import borrows_from_a_date, has_its_dates
from mishu.text import known_numbers, query_terms, sentence_ends, stated_numbers, terms

NO_ANSWER = "NO_ANSWER"

_MARK = r"[ \t]?[\[【［]\^?\s*(\d{1,3}(?:\s*[,，、–-]\s*\d{1,3})*)\s*[\]】］]"
_MARKER = re.compile(_MARK)
_MARKERS = re.compile(f"(?:{_MARK})*")
_MARKER_BEGUN = re.compile(r"\s*(?:[\[【［][\^\d\s,，、–-]*)?")
_LIST_ITEM = re.compile(r"[\s#*>(（-]*(\d{1,2})[.、)）](?!\d)")
_SUM = re.compile(r"\{\{=([^{}]{1,200})\}\}")
_PLAIN_FACTOR = re.compile(r"(?<=[*/]) *100(?![\d.])|(?<=\() *1(?= *[+-])")
_NO_CLAIM = re.compile(
    r"[:：?？]\W*$|(?:没有?|未)(?:[提说找写给]|规定|明确|相关)|无法|不清楚"
    r"|(?:not|n['’]t) (?:say|mention|cover|specif|state|find|know|give)|\bno (?:information|mention)"
)
_SHARED_TO_ATTRIBUTE = 0.5


@dataclass(frozen=True)
class Source:
    text: str
    label: str = ""
    kind: Literal["document", "memory", "result", "calculation", "said", "context"] = "document"
    n: int | None = None


@dataclass(frozen=True)
class Refusal:
    text: str
    reason: str


class AnswerCheck:
    """A marker must name a source and a number must occur in one. Nothing is shown until a sentence has a source.

    Markers are renumbered in order of first use. Whether a sentence means what its source says is not checked.
    """

    def __init__(
        self,
        question: str,
        sources: Sequence[Source],
        *,
        strict: bool = False,
        has_acted: bool = False,
        today: date | None = None,
        calculate: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        self.answer = ""
        self.uses: dict[int, str] = {}
        self.numbers: dict[int, int] = {}
        self.refused: list[Refusal] = []
        self.general = False
        self.declined = False
        self._sources = sources
        self._asked = known_numbers(question)
        self._known = cache(lambda at: known_numbers(f"{sources[at].label}\n{sources[at].text}"))
        self._terms = [set(terms(source.text)) for source in sources]
        self._question = question
        self._calculate = calculate
        self._unread = ""
        self._held = ""
        self._items = 0
        self._strict = strict

    def feed(self, delta: str) -> str:
        """Takes more of the model's text, and returns what may now be shown."""
        self._unread += delta
        shown = ""
        while (end := self._sentence_end()) is not None:
            sentence, self._unread = self._unread[:end], self._unread[end:]
            shown += self._check(sentence)
        return shown

    def finish(self, whole: bool = True) -> str:
        """The last sentence of a reply that was cut off is dropped, since it may end inside a number."""
        rest, self._unread = self._unread, ""
        ended = _MARKER.sub("", rest).rstrip().endswith(tuple("。！？!?"))
        return self._check(rest) if whole or ended else ""

    def whole(self, text: str) -> str:
        """For a writer that saw no numbered sources: code adds the markers, and only invented numbers are removed."""
        self.feed(text)
        self.finish()
        return (self.answer + self._held).strip()

    def _sentence_end(self) -> int | None:
        for end in sentence_ends(self._unread):
            if markers := _MARKERS.match(self._unread, end):
                end = markers.end()
            # Markers may follow the full stop, so a sentence is over only when something else has begun.
            return None if _MARKER_BEGUN.fullmatch(self._unread, end) else end
        return None

    def _check(self, sentence: str) -> str:
        if NO_ANSWER in sentence:
            self.declined = True
            sentence = sentence.replace(NO_ANSWER, "")
        plain = _MARKER.sub("", sentence)
        places = {source.n: at for at, source in enumerate(self._sources)}
        marked = [places.get(int(n), -1) for marker in _MARKER.findall(sentence) for n in re.findall(r"\d+", marker)]
        # A sum's operands are checked like any other figures, and only then does code put in its result.
        operands = _SUM.sub(lambda found: _PLAIN_FACTOR.sub(" ", f" {found[1]} "), plain)
        support = self._support(operands, [at for at in dict.fromkeys(marked) if 0 <= at < len(self._sources)])
        results = [self._calculate(expression) for expression in _SUM.findall(plain)]
        evidence = "\n".join(f"{self._sources[at].label}\n{self._sources[at].text}" for at in support or ())
        if (
            support is None
            or ((marked or results) and not support)
            or None in results
            or not has_its_dates(plain, evidence, self._question)
            or borrows_from_a_date(operands, f"{evidence}\n{self._question}")
        ):
            if self._strict or marked or results:
                self.refused.append(Refusal(sentence.strip(), "no source has its figure"))
                return ""
            support = []
        plain = _SUM.sub(lambda _: str(results.pop(0)), plain)
        for at in support or ():
            self.uses[at] = f"{self.uses.get(at, '')} {plain}"
            if self._sources[at].kind == "document":
                self.numbers.setdefault(at, len(self.numbers) + 1)
        self._held += _with_markers(plain, [self.numbers[at] for at in support if at in self.numbers])
        shown, self._held = self._held if self.answer else self._held.lstrip(), ""
        self.answer += shown
        return shown

    def _support(self, sentence: str, cited: list[int]) -> list[int] | None:
        """The sources that a sentence rests on, with those that the model forgot. None if it invents a number."""
        wanted = set(query_terms(sentence))
        shares = [len(wanted & own) / max(len(wanted), 1) for own in self._terms]
        nearest = sorted(range(len(shares)), key=lambda at: -shares[at])
        support = cited or [at for at in nearest[:1] if shares[at] >= _SHARED_TO_ATTRIBUTE]
        stated = stated_numbers(sentence)
        if item := _LIST_ITEM.match(sentence):
            if int(item[1]) <= self._items + 1:
                self._items = int(item[1])
            else:  # it does not continue a list, so it is a figure
                stated.add(Decimal(item[1]))
        # A number may come from a source that the model did not name only if the sentence reads like that source.
        least = max([_SHARED_TO_ATTRIBUTE, *(shares[at] for at in cited)]) if cited else 0
        others = [at for at in nearest if shares[at] >= least]
        sourced = False
        for number in sorted(stated):
            holder = next((at for at in (*support, *others) if number in self._known(at)), None)
            if holder is None and number not in self._asked:
                return None
            sourced = sourced or holder is not None
            if holder is not None and holder not in support and number not in self._asked:
                support = [*support, holder]
        # The asker's own figure may stand beside one from a source, but cannot be confirmed on its own.
        return support if sourced or not stated else None


def _with_markers(sentence: str, numbers: list[int]) -> str:
    if not numbers:
        return sentence
    body = sentence.rstrip().rstrip(".!?。！？")
    gap = " " if body[-1:].isascii() and sentence[len(body) : len(body) + 1].isascii() else ""
    return f"{body}{gap}{''.join(f'[{number}]' for number in numbers)}{sentence[len(body) :]}"
