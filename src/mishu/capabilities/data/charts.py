"""An ECharts option that suits a result's shape."""

import re
from typing import Any

from pydantic import JsonValue

from mishu.capabilities.data.exports import format_cell, is_number
from mishu.core import Rows

_TIME = re.compile(r"(19|20)\d\d(-(Q\d|\d\d.*))?")
_KEY = re.compile(r"(^|_|[a-z])(id|ID|Id)$|^year$", re.ASCII)
_SLICES, _BARS, _SERIES = 5, 12, 12


def groups_in(rows: Rows) -> int:
    """How many leading columns name a row, in a result that no metric query made."""
    measures = [
        not _KEY.search(name) and all(row[at] is None or is_number(row[at]) for row in rows.rows)
        for at, name in enumerate(rows.columns)
    ]
    return max((at + 1 for at, is_measure in enumerate(measures) if not is_measure), default=0)


def chart_of(
    rows: Rows, groups: int, measures: list[int], units: list[str], adds_up: bool = False
) -> dict[str, JsonValue] | None:
    """A line over time, a pie of a few parts of a whole, a scatter of two measures, or else bars.

    `units` has one for each column. Each of the first two gets an axis, and measures in a third are left to the table.
    """
    if not measures or not rows.rows or groups > 2 or (len(rows.rows) < 2 and (not groups or len(measures) < 2)):
        return None
    option: dict[str, Any] = {"tooltip": {"trigger": "axis"}, "legend": {"type": "scroll"}}
    if not groups:
        axes: dict[str, Any] = {
            axis: {"type": "value", "name": rows.columns[at] + f" ({units[at]})" * bool(units[at])}
            for axis, at in zip(("xAxis", "yAxis"), measures, strict=False)
        }
        points: list[Any] = [{"type": "scatter", "data": rows.rows}]
        return {**option, **axes, "series": points} if len(rows.columns) == 2 else None
    labels = list(dict.fromkeys(_label(row[0]) for row in rows.rows))
    if groups == 2 and len(labels) < len(rows.rows):
        cells = {(_label(row[0]), _label(row[1])): row[measures[0]] for row in rows.rows}
        series = {name: [cells.get((label, name)) for label in labels] for name in dict.fromkeys(b for _, b in cells)}
        unit_of = dict.fromkeys(series, units[measures[0]])
    else:
        drawn = list(dict.fromkeys(units[at] for at in measures))[:2]
        measures = [at for at in measures if units[at] in drawn]
        unit_of = {rows.columns[at]: units[at] for at in measures}
        labels = [" ".join(map(_label, row[:groups])) for row in rows.rows]
        series = {rows.columns[at]: [row[at] for row in rows.rows] for at in measures}
    if len(series) > _SERIES:
        return None
    over_time, [(name, values), *others] = all(_TIME.fullmatch(label) for label in labels), series.items()
    if (
        adds_up
        and not over_time
        and not others
        and len(labels) <= _SLICES
        and all(is_number(v) and v >= 0 for v in values)
    ):
        slices = [{"name": label, "value": value} for label, value in zip(labels, values, strict=True)]
        return {**option, "tooltip": {"trigger": "item"}, "series": [{"type": "pie", "name": name, "data": [*slices]}]}
    scales = list(dict.fromkeys(unit_of.values()))
    lines = [{"type": "value"} | ({"name": unit} if unit else {}) for unit in scales]
    category = {"type": "category", "data": labels}
    value = [lines[0], {**lines[1], "splitLine": {"show": False}}] if len(lines) > 1 else lines[0]
    lying = not over_time and len(labels) > _BARS
    option |= {"xAxis": value, "yAxis": {**category, "inverse": True}} if lying else {"xAxis": category, "yAxis": value}
    option["series"] = [
        {"type": "line" if over_time else "bar", "name": name, "data": data}
        | ({"xAxisIndex" if lying else "yAxisIndex": 1} if unit_of[name] != scales[0] else {})
        for name, data in series.items()
    ]
    return option


def _label(value: JsonValue) -> str:
    return format_cell(None) if value is None else str(value)
