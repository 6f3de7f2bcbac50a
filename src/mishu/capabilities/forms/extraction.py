"""Drawing a form's values from a message by rules. What they miss is left to the model, or asked for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import JsonValue

from mishu.capabilities.forms.definition import FormField, FormTemplate
from mishu.capabilities.forms.fields import days_between, quantities, time_text
from mishu.core.types import plain_number
from mishu.text import Span, TimeSpan, find_amounts, folded, parse_times

_CHARACTERS = 2000
_USED = "\x01"
_IS = r" ?(?::|=|改[成为到]|换成|是|为|is|to|should be) ?"
_WORDS = rf"([^,;。!?\n{_USED}]+?)(?=[,;。!?\n{_USED}]|\.(?: |$)|$)"
_DENIED = re.compile(
    r"(?:不是?|别|\bnot|instead of) ?[请用要去]?$|(?:don['’]t|do not|不要|别|不用)[^,.。;]*$|还[剩有]$|[每][^,]?$"
)
_RELATIVE = re.compile(
    r"(?:(?P<more>[再多][加请]?|加|延长|add |extend\b.* by )"
    r"|(?P<less>少请?|减少?|缩短)|(?P<later>推迟|延后)|(?P<sooner>提前))$"
)
_FILLER = re.compile(
    r"\b(?:i|ll|m|will|be|is|it|the|a|an|of|for|from|on|in|at|to|and|start(?:s|ing)?|going|off|leave|please|take|want|need"
    r"|go|leaving|depart(?:s|ing)?|head(?:ing)?|staying|was|cost|spent)\b"
    r"|开始|出发|动身|时间|花了|一共|总共|出差|旅[游行]|探亲|[我想要请假从起去到在是的吧啊就和共回]"
)
# What a field is for, by its name and label.
_UNITS = {
    "days": r"days?\b|天数",
    "hours": r"hours?\b|小时|时数",
    "money": r"amount|cost|price|total|金额|费用|价",
    "people": r"people|guests|人数",
}
# With one of these, a sum in the message may not be the whole or the exact one.
_RATE = re.compile(
    r"\b(?:each|per|apiece|every|daily|nightly|monthly|unit price)\b"
    r"|\d\D{0,8} an? (?:night|day|head|person|month|hour|piece)\b"
    r"|\b(?!\d+(?:st|nd|rd|th))(?:\d+|two|three|four|five|six) [a-z ]*s (?:at|of) \D{0,4}\d+(?![\d:]| ?[ap]m)"
    r"|[\d元块] ?(?:[×*@]|x ?\d|/ ?[^\d ])|[×@] ?\d|\bx ?\d"
    r"|每|单价|人均|各\d|一[晚天人位张份件台个]\d|[\d百千元块]一[晚天人位张份件台个]"
)
_ROUGHLY = re.compile(r"(?:about|around|roughly|over|under|up to|大概|大约|约|不到|超过)[ $¥€£]*$")
_OR_SO = re.compile(r"左右|上下|多(?!少)| or so|ish")
_A_NAME = re.compile(r"(?:[a-z#]|\b(?:no\.?|number|invoice|receipt|room|order|flight) |[编单票]号:?|号码|房间)$")
_A_COUNT = re.compile(
    r"[\d号个次张位年月点晚台件份人天箱本套楼%a-z]"
    r"| (?!(?:for|on|in|at|to|from|and|or|because|please|total|yesterday|today|last|this)\b)[a-z]+s\b"
)
_ENDS = re.compile(r"\b(?:end|until|to|return|back)\b|结束|截止|返回|[到至]")
_PLACE = re.compile(r"location|place|destination|city|地点|目的地|城市")
_REASON = re.compile(r"reason|purpose|事由|原因|用途")
_GOING = re.compile(
    r"(?:去(?!年)|前往|回(?![来去复])|飞)(?:一?趟)?([一-鿿]{2,10}?)"
    r"(?=出差|旅[游行]|探亲|开会|参加|培训|度假|休假|[玩看办请的了吧待]|[^一-鿿]|$)"
    r"|\b(?:to|in|at|visiting) "
    r"(?!(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|(?:Jan|Febr)uary|(?:March|April|May|Ju[nl][ey]|August)\b|\w+ber\b)"
    r"([A-Z][\w'’]*(?: [A-Z][\w'’]+)*)"
)
_BECAUSE = re.compile(rf"(?:因为|由于|用于|because(?: of)? ){_WORDS}")
_ASIDE = re.compile(r"^\W*(?:是|就|在|去|it['’]?s |it is |to |in )?|[吧啊呀]?\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class ExtractedValues:
    """`spare` counts the words, or Chinese characters, that gave no value and are no mere filler."""

    values: dict[str, JsonValue]
    spare: int


def read_values(
    blank: FormTemplate, text: str, now: datetime, old: Mapping[str, JsonValue], asked: Sequence[str] = ()
) -> ExtractedValues:
    """Unchecked. `asked` are the fields that the last reply asked for, which a bare answer may fill."""
    reading = _Reading(blank, text[:_CHARACTERS], now, old)
    for read in (
        reading.labelled,
        reading.choices,
        reading.relative,
        reading.measured,
        reading.times,
        reading.money,
        reading.phrases,
    ):
        read()
    if asked and not reading.values:
        reading.bare(asked)
    return ExtractedValues(reading.values, reading.spare())


class _Reading:
    def __init__(self, blank: FormTemplate, text: str, now: datetime, old: Mapping[str, JsonValue]) -> None:
        self.values: dict[str, JsonValue] = {}
        self._blank = blank
        self._text = text
        self._rest = folded(text)
        self._now = now
        self._old = old
        self._has_a_rate = bool(_RATE.search(self._rest))
        self._sums: list[tuple[Span, Decimal]] = []

    def labelled(self) -> None:
        """地点：西安, 天数改成2, "change the reason to a wedding"."""
        for name, field in self._open().items():
            labels = "|".join(re.escape(folded(phrase)) for phrase in field.phrases(name))
            short = f"|{re.escape(field.label[-2:])}" if field.label and not field.label.isascii() else ""
            words = r"(-?\d[\d,]*\.?\d*[万千]?)(?![天个年\d])" if field.is_number else _WORDS
            found = re.search(f"(?:{labels}{short * self._is_alone(name)}){_IS}{words}", self._rest)
            if found and not field.is_time and not self._is_in_doubt(name):
                self._take(name, self._text[slice(*found.span(1))].rstrip("吧啊呀"), found.span())

    def choices(self) -> None:
        for name, field in self._open().items():
            phrases = {folded(phrase): own for own, synonyms in field.enum.items() for phrase in (own, *synonyms)}
            pattern = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
            for found in list(re.finditer(f"(?<![a-z])(?:{pattern})(?![a-z])", self._rest)) if phrases else ():
                if not self._is_denied(found.start()):
                    self._take(name, phrases[found[0]], found.span())

    def relative(self) -> None:
        """再加一天 and 推迟一天 change what the form has."""
        fields = self._open()
        days = [name for name, field in fields.items() if field.is_number and unit_of(name, field) == "days"]
        times = [name for name, field in fields.items() if field.is_time]
        for (start, end), count in reversed(quantities(self._rest, "days")):
            word = _RELATIVE.search(self._rest[:start])
            [name] = (times if word and word.lastgroup in ("later", "sooner") else days)[:1] or [""]
            if word and (old := self._old.get(name)) is not None:
                count *= -1 if word.lastgroup in ("less", "sooner") else 1
                moved = (
                    f"{datetime.fromisoformat(old) + timedelta(float(count))}"[: len(old)]
                    if isinstance(old, str)
                    else None
                )
                self._take(name, moved or plain_number(Decimal(str(old)) + count), (word.start(), end))

    def measured(self) -> None:
        """Of two different amounts neither is taken, so the person is asked."""
        for name, field in self._open().items():
            found = quantities(self._rest, unit) if field.is_number and (unit := unit_of(name, field)) else []
            meant = [(span, self._signed(span, value)) for span, value in found if not self._is_denied(span[0])]
            if unit_of(name, field) == "money":
                self._sums += meant
            elif len({value for _, value in meant}) == 1:
                self._take(name, plain_number(meant[0][1]), meant[0][0])
            for span, _ in found:
                self._use(span)

    def times(self) -> None:
        fields = {name: field for name, field in self._open().items() if field.is_time}
        ends = [name for name, field in fields.items() if _ENDS.search(_about(name, field))]
        starts = [name for name in fields if name not in ends] or ends
        spans = (
            parse_times(self._rest.replace(_USED, ","), self._now, prefer=fields[starts[0]].prefer) if fields else []
        )
        if spans and re.search(
            r"从.*[改换推挪]到|\b(?:change|move)\b.* from .* to ", self._rest
        ):  # the first is the old one
            last = spans[-1]
            spans = [replace(last, start=last.end - timedelta(days=1), grain="day") if last.grain == "range" else last]
        for span in (span for span in spans if not self._is_denied(span.span[0])):
            is_long, before = span.end - span.start > timedelta(days=1), self._rest[: span.span[0]]
            if is_long and span.grain != "range":  # "next week" names no day
                continue
            is_end = re.search(f"(?:{_ENDS.pattern}) ?$", before) and not re.search(
                r"(?:[改推挪换]到|(?:change|move)\b.*to )$", before
            )
            if is_end and self._end(span, ends, starts[0]):
                continue
            labelled = [
                name for name in fields if any(folded(p) in before[-len(p) - 4 :] for p in fields[name].phrases(name))
            ]
            name = next((name for name in (*labelled, *starts, *ends) if name not in self.values), None)
            if name and not is_end:
                self._take(name, time_text(fields[name], span, self._old.get(name)), span.span)
                if is_long:
                    self._end(span, ends, name)

    def money(self) -> None:
        """The message's one sum, for the form's one field. It often has no unit, as in 报销两千五."""
        fields = [name for name, field in self._open().items() if field.is_number and unit_of(name, field) == "money"]
        for (start, end), value in find_amounts(self._rest) if fields else ():
            is_a_year = re.fullmatch(r"(?:19|20)(?!00)\d\d", self._rest[start:end])
            is_another = _A_COUNT.match(self._rest, end) or _A_NAME.search(self._rest[:start])
            if value >= 10 and not is_a_year and not is_another and not self._is_denied(start):
                self._sums.append(((start, end), value))
        if len(fields) == len({value for _, value in self._sums}) == 1 and not self._is_in_doubt(fields[0]):
            (start, end), value = self._sums[0]
            if not _ROUGHLY.search(self._rest[:start]) and not _OR_SO.match(self._rest, end):
                self._take(fields[0], plain_number(value), (start, end))

    def phrases(self) -> None:
        cased = "".join(own if char != _USED else char for own, char in zip(self._text, self._rest, strict=True))
        for name, field in self._open().items():
            about = _about(name, field) if field.type == "string" and not field.enum else ""
            pattern, text = (_GOING, cased) if _PLACE.search(about) else (_BECAUSE, self._rest)
            for found in pattern.finditer(text) if _PLACE.search(about) or _REASON.search(about) else ():
                if not self._is_denied(found.start()):
                    self._take(name, self._text[slice(*found.span(found.lastindex or 0))], found.span())

    def bare(self, asked: Sequence[str]) -> None:
        words, fields = _ASIDE.sub("", self._text), self._blank.fields
        numbers = [name for name in asked if fields[name].is_number]
        texts = [name for name in asked if fields[name].type in ("string", "boolean")]
        if numbers and [span for span, _ in find_amounts(folded(words))] == [(0, len(words))]:
            self._take(numbers[0], words, (0, len(self._rest)))
        elif (
            texts and words and not (numbers and (self._sums or self._has_a_rate)) and not parse_times(words, self._now)
        ):
            self._take(texts[0], words, (0, len(self._rest)))

    def spare(self) -> int:
        return len(re.findall(r"[a-z0-9]+|\w", _FILLER.sub(" ", self._rest)))

    def _end(self, span: TimeSpan, ends: list[str], start: str) -> bool:
        """The last day goes into a field for it, or else is counted as days from the start."""
        last, fields = span.end - timedelta(seconds=1), self._blank.fields
        if ends and ends[0] != start:
            exact = span.start if span.grain in ("hour", "minute") else span.end if span.end.hour else None
            moment = exact or last.replace(hour=fields[ends[0]].hour, minute=0)
            self._take(
                ends[0], f"{moment:%Y-%m-%d}" + f" {moment:%H:%M}" * (fields[ends[0]].type == "datetime"), span.span
            )
            return True
        days = [name for name, field in self._open().items() if field.is_number and unit_of(name, field) == "days"]
        if days and (first := self.values.get(start) or self._old.get(start)):
            working = any(field.calendar == "working" for field in fields.values())
            begins, until = datetime.fromisoformat(str(first)).date(), last.date() + timedelta(days=1)
            self._take(days[0], days_between(begins, until, working, self._blank.holidays), span.span)
        return bool(days)

    def _open(self) -> dict[str, FormField]:
        return {name: one for name, one in self._blank.fields.items() if not one.is_derived and name not in self.values}

    def _is_alone(self, name: str) -> bool:
        """Whether the end of its label, as 地点 of 外出地点, fits no other field."""
        ending = str(self._blank.fields[name].label)[-2:]
        return sum(str(field.label).endswith(ending) for field in self._blank.fields.values()) == 1

    def _is_in_doubt(self, name: str) -> bool:
        """ "3 nights at 450 each" fills a field for a price per night, and no other for money."""
        field = self._blank.fields[name]
        return self._has_a_rate and unit_of(name, field) == "money" and not _RATE.search(_about(name, field))

    def _signed(self, span: Span, value: Decimal) -> Decimal:
        return -value if re.search(r"(?<!\d)-$", self._rest[: span[0]]) else value

    def _is_denied(self, start: int) -> bool:
        return bool(_DENIED.search(self._rest[:start]))

    def _take(self, name: str, value: JsonValue, span: Span) -> None:
        self.values[name] = value
        self._use(span)

    def _use(self, span: Span) -> None:
        self._rest = self._rest[: span[0]] + _USED * (span[1] - span[0]) + self._rest[span[1] :]


def _about(name: str, field: FormField) -> str:
    return folded(" ".join(field.phrases(name)))


def unit_of(name: str, field: FormField) -> str | None:
    return field.unit or next((unit for unit, words in _UNITS.items() if re.search(words, _about(name, field))), None)
