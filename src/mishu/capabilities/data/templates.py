"""Queries written in advance, with typed parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mishu.capabilities.data.dictionary import Parameter, Template
from mishu.capabilities.data.question_phrases import QuestionText, by_phrase
from mishu.capabilities.data.types import QueryPeriod, QueryRefused, TemplateCall
from mishu.text import parse_times, query_terms, terms

_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": float, "date": date, "period": QueryPeriod}
_ENOUGH = 0.6


@dataclass(frozen=True)
class TemplateMatch:
    call: TemplateCall
    unread: list[str]


def slots_of(template: Template) -> dict[str, str]:
    """The names that its SQL may use, with their types. A period `p` gives `:p_start` and `:p_end`."""
    return {
        slot: parameter.type
        for name, parameter in template.parameters.items()
        for slot in ([f"{name}_start", f"{name}_end"] if parameter.type == "period" else [name])
    }


def missing(template: Template, call: TemplateCall) -> list[str]:
    return [name for name, one in template.parameters.items() if name not in call.parameters and one.default is None]


def bound(template: Template, call: TemplateCall, now: datetime) -> dict[str, Any]:
    """Times are ISO text. A default time may be in words, such as "last month"."""
    if unknown := call.parameters.keys() - template.parameters.keys():
        raise QueryRefused(f"The template has no parameter `{min(unknown)[:80]}`.")
    values: dict[str, Any] = {}
    for name, parameter in template.parameters.items():
        value = _typed(name, parameter, call.parameters.get(name, parameter.default), now)
        if isinstance(value, QueryPeriod):
            ends = {f"{name}_start": value.start, f"{name}_end": value.end}
            values |= {slot: str(time).removesuffix(" 00:00:00") for slot, time in ends.items()}
        else:
            values[name] = value.isoformat() if isinstance(value, date) else value
    return values


def match(name: str, template: Template, text: str, now: datetime, last: TemplateCall | None) -> TemplateMatch | None:
    """A question fits if, once its values are taken out, it has most words of an example. Or it changes `last`."""
    sentence = QuestionText(text)
    values = _take_values(template, sentence, now, last)
    examples = [re.sub(r"\{\w+\}", " ", example) for example in template.examples] + template.phrases(name)
    asked, known = set(terms(sentence.rest)), {term for one in (*examples, template.description) for term in terms(one)}
    strange = [
        span
        for span in sentence.left_over()
        if not {t for t in terms(sentence.whole[slice(*span)]) if t.isascii() or len(t) == 1} <= known
    ]
    wanted = [set(query_terms(" ".join(_without_values(template, example, now)))) for example in examples]
    fits = any(own and len(own & asked) >= _ENOUGH * len(own) for own in wanted)
    if not fits and not (last and values and not strange):
        return None
    parameters = values if fits or not last else {**last.parameters, **values}
    return TemplateMatch(TemplateCall(name=name, parameters=parameters), list(map(sentence.as_written, strange)))


def _without_values(template: Template, example: str, now: datetime) -> list[str]:
    sentence = QuestionText(example)
    _take_values(template, sentence, now, None)
    return [sentence.whole[slice(*span)] for span in sentence.left_over()]


def _take_values(
    template: Template, sentence: QuestionText, now: datetime, last: TemplateCall | None
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    lacking = missing(template, last) if last else []
    parameters = dict(sorted(template.parameters.items(), key=lambda item: item[0] not in lacking))
    for name, parameter in parameters.items():
        if mentions := QuestionText(sentence.rest).take_phrases(_choices(parameter)):
            sentence.use(mentions[0].span)
            values[name] = mentions[0].meanings[0]
        elif not parameter.values and (span := _slot(template, name, sentence)) and parameter.type == "string":
            sentence.use(span)
            values[name] = sentence.as_written(span)
        elif (
            not parameter.values and parameter.type == "string" and lacking == [name] and len(sentence.left_over()) == 1
        ):
            values[name] = sentence.original.strip()
            sentence.use((0, len(sentence.rest)))
    for name, parameter in parameters.items():
        if parameter.type in ("date", "period") and (period := sentence.take_period(now)):
            values[name] = period if parameter.type == "period" else period.start.date().isoformat()
    for name, parameter in parameters.items():
        if parameter.type in ("integer", "number") and name not in values:
            slot = _slot(template, name, sentence)
            # A date's digits are a number only where an example has one, or where a number was asked for.
            takes_times = name in lacking or re.search("year|month|[年月]", " ".join(parameter.phrases(name)))
            times = [] if takes_times else [one.span for one in parse_times(sentence.rest, now)]
            amounts = [
                (span, value)
                for span, value in sentence.amounts()
                if takes_times
                or (slot and sentence.rest[slice(*slot)].strip() == sentence.rest[slice(*span)])
                or not (sentence.is_year(span) or any(start <= span[0] < end for start, end in times))
            ]
            if not amounts:
                continue
            opening, ending = slot or (0, 0)
            span, values[name] = min(amounts, key=lambda amount: not opening <= amount[0][0] < ending + 9)
            sentence.use(span)
    return values


def _slot(template: Template, name: str, sentence: QuestionText) -> tuple[int, int] | None:
    """Where the question has what an example marks as `{name}`, by the characters on both sides of the mark."""
    for example in template.examples:
        before, mark, after = (QuestionText(part).whole for part in example.partition(f"{{{name}}}"))
        before, after = re.escape(before.rpartition("}")[2][-4:]), re.escape(after.partition("{")[0][:3])
        if mark and (found := re.search(rf"{before or '^'}([^\x01]+?){after or '[?.。 ]*$'}", sentence.rest)):
            return found.span(1)
    return None


def _choices(parameter: Parameter) -> Mapping[str, list[Any]]:
    return by_phrase(([value, *synonyms], value) for value, synonyms in parameter.values.items())


def _typed(name: str, parameter: Parameter, value: Any, now: datetime) -> Any:
    if (
        parameter.type in ("date", "period")
        and isinstance(value, str)
        and (period := QuestionText(value).take_period(now))
    ):
        value = period if parameter.type == "period" else period.start.date()
    if parameter.values and not isinstance(value, QueryPeriod):
        value = _choices(parameter).get(QuestionText(str(value)).whole, [value])[0]
        if value not in parameter.values:
            raise QueryRefused(f"`{name}` must be one of: {', '.join(map(str, parameter.values))}.")
    try:
        return TypeAdapter(_TYPES[parameter.type]).validate_python(str(value) if parameter.type == "string" else value)
    except ValidationError:
        raise QueryRefused(f"`{name}` must be of the type {parameter.type}.") from None
