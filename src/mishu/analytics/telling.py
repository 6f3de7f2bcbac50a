"""Saying what was asked, what was found and how it is defined, in the asker's language."""

from dataclasses import dataclass

from pydantic import JsonValue

from mishu.analytics.cells import is_number, shown
from mishu.analytics.compiler import parts_of
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.measuring import Measured, total
from mishu.analytics.values import Filter, MetricQuery
from mishu.text import Language, language_of, normalise
from mishu.wording import Wording

_SIGNS = {">=": "≥", "<=": "≤"}


@dataclass(frozen=True)
class Teller:
    dictionary: Dictionary
    wording: Wording
    language: Language

    def say(self, key: str, **values: object) -> str:
        return self.wording.say(key, self.language, **values)

    def listed(self, items: list[str]) -> str:
        return ("、" if self.language == "zh" else ", ").join(items)

    def called(self, name: str) -> str:
        dictionary = self.dictionary
        thing = (dictionary.tables | dictionary.templates | dictionary.dimensions | dictionary.metrics).get(name)
        return thing.called(name, self.language) if thing else name

    def asked(self, query: MetricQuery) -> str:
        groups = self._groups(query)
        terms = [str(query.period)] * bool(query.period) + list(map(self._filter, query.filters))
        terms += [self.say("data_by", groups=self.listed(groups))] * bool(groups)
        terms += [self.say(f"data_{query.order or 'first'}", count=query.limit)] * bool(query.limit and groups)
        what = self.listed([self._measure(name, query) for name in query.metrics])
        return (
            self.say("data_asked", what=what, terms=("；" if self.language == "zh" else "; ").join(terms))
            if terms
            else what
        )

    def lead(self, asked: str) -> str:
        return self.say("data_lead", asked=asked[:1].upper() + asked[1:])

    def columns(self, query: MetricQuery) -> list[str]:
        groups = self._groups(query)
        names = [self._measure(name, query) for name in query.metrics]
        keys = ("data_column_before", "data_column_change") if query.compare else ()
        return groups + [column for name in names for column in (name, *(self.say(key, name=name) for key in keys))]

    def value(self, dimension: str, value: JsonValue) -> JsonValue:
        """A code, or a name in the other language, as a synonym in the asker's."""
        synonyms = self.dictionary.values_of(dimension).get(value, []) if isinstance(value, str | int) else []
        texts = [value] * isinstance(value, str) + [*synonyms]
        return next(
            (text for text in texts if language_of(str(text)) == self.language),
            synonyms[0] if synonyms and not isinstance(value, str) else value,
        )

    def summary(self, query: MetricQuery, found: Measured) -> str:
        rows, groups = found.rows.rows, found.groups
        units, parts = self.units(query), [self.lead(self.asked(query))]
        if len(rows) == 1:
            figures = [
                self._figure(rows[0], groups + at * (3 if found.earlier else 1), unit, found)
                for at, unit in enumerate(units)
            ]
            if len(figures) > 1:
                figures = [f"{self.called(name)} {figure}" for name, figure in zip(query.metrics, figures, strict=True)]
            parts.append(self.say("data_one", figures=" ".join([*map(shown, rows[0][:groups]), self.listed(figures)])))
        elif found.rows.truncated:
            parts.append(self.say("data_truncated", count=len(rows)))
        elif ranked := sorted((row for row in rows if is_number(row[groups])), key=lambda row: float(str(row[groups]))):
            if self.adds_up(query, found):
                parts.append(self.say("data_total", total=with_unit(total([row[groups] for row in rows]), units[0])))
            low, high = (
                f"{' '.join(map(shown, row[:groups]))} {self._figure(row, groups, units[0], found)}"
                for row in (ranked[0], ranked[-1])
            )
            parts.append(self.say("data_ends", highest=high, lowest=low))
        return self.joined(parts + [self.say("data_overlaps")] * found.overlaps)

    def units(self, query: MetricQuery) -> list[str]:
        counts = str(query.aggregate).startswith("count")
        return ["" if counts else self.dictionary.metrics[name].unit for name in query.metrics]

    def totals(self, query: MetricQuery, found: Measured) -> list[str]:
        """Of the columns that add up, besides the first, which the summary has."""
        rows, width = found.rows.rows, 3 if found.earlier else 1
        # Rows that are chosen by this period leave out a part of the earlier one.
        has_earlier = found.earlier and not query.grain and all(one.on == "rows" for one in query.filters)
        places = [
            (found.groups + at * width + more, unit)
            for at, unit in enumerate(self.units(query))
            if len(rows) > 1 and self.adds_up(query, found, at)
            for more in range(2 if has_earlier else 1)
        ]
        return [
            f"{self.lead(found.rows.columns[at])} "
            + self.say("data_total", total=with_unit(total([row[at] for row in rows]), unit))
            for at, unit in places
            if at > found.groups
        ]

    def joined(self, sentences: list[str]) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, sentences))

    def adds_up(self, query: MetricQuery, found: Measured, at: int = 0) -> bool:
        metric = self.dictionary.metrics[query.metrics[at]]
        is_whole = not (found.overlaps or found.rows.truncated or query.limit)
        return is_whole and not metric.formula and (query.aggregate or metric.aggregate) in ("sum", "count")

    def definitions(self, query: MetricQuery) -> list[str]:
        """Of each metric used, and the business rules that name one of them."""
        lines, dictionary = [], self.dictionary
        names = list(dict.fromkeys(one for name in query.metrics for one in (name, *parts_of(dictionary, name))))
        for name in names:
            metric = dictionary.metrics[name]
            aggregate = query.aggregate or metric.aggregate
            how = metric.formula or f"{aggregate.upper()}({metric.value or '*'}) FROM {metric.table}"
            how += f" WHERE {metric.where}" if metric.where else ""
            if (query.period or query.grain) and not metric.formula:
                how += f"; {self.say('data_timed_by', column=dictionary.time_of(metric))}"
            lines.append(f"{self.called(name)} = {how}" + f". {metric.description}" * bool(metric.description))
        phrases = [normalise(phrase) for name in names for phrase in dictionary.metrics[name].phrases(name)]
        return lines + [rule for rule in dictionary.rules if any(phrase in normalise(rule) for phrase in phrases)]

    def _groups(self, query: MetricQuery) -> list[str]:
        return [*([self.say(f"data_{query.grain}")] if query.grain else ()), *map(self.called, query.dimensions)]

    def _measure(self, name: str, query: MetricQuery) -> str:
        return self.say(f"data_{query.aggregate}", name=self.called(name)) if query.aggregate else self.called(name)

    def _filter(self, one: Filter) -> str:
        if one.field in self.dictionary.metrics:
            return self.say(
                f"data_on_{one.on}",
                name=self.called(one.field),
                op=_SIGNS.get(one.op, one.op),
                value=shown(one.values[0]),
            )
        values = self.listed([str(self.value(one.field, value)) for value in one.values])
        sign = {"in": "=", "not in": "≠", **_SIGNS}.get(one.op, one.op)
        return f"{self.called(one.field)} {sign} {values}"

    def _figure(self, row: list[JsonValue], at: int, unit: str, found: Measured) -> str:
        figure = with_unit(row[at], unit)
        if not found.earlier:
            return figure
        change = f"{row[at + 2]:+}%" if is_number(row[at + 2]) else shown(None)
        return self.say("data_against", figure=figure, change=change, before=with_unit(row[at + 1], unit))


def with_unit(value: JsonValue, unit: str) -> str:
    return shown(value) if value is None or not unit else f"{shown(value)}{' ' * (unit != '%')}{unit}"
