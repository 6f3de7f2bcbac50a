"""Checking a key metric against a second source."""

from collections.abc import Mapping
from dataclasses import dataclass

from mishu.analytics.cells import is_number
from mishu.analytics.measuring import Measured, measure
from mishu.analytics.source import Source
from mishu.analytics.values import MetricQuery
from mishu.core import Forbidden, MishuError, Principal


@dataclass(frozen=True)
class Verdict:
    """`agrees` is None if the second source could not answer. `sql` is what it was asked."""

    metric: str
    source: str
    agrees: bool | None
    sql: str = ""


async def crosscheck(
    sources: Mapping[str, Source], source: Source, asker: Principal, query: MetricQuery
) -> list[Verdict]:
    """The same question goes to both, under the asker's permissions in each, so their dimensions must share names."""
    verdicts = []
    for name in query.metrics:
        if check := source.dictionary.metrics[name].check:
            other, renamed = sources[check.source], check.metric or name
            own = query.model_copy(update={"metrics": [name], "compare": None})
            filters = [one.model_copy(update={"field": renamed}) if one.field == name else one for one in own.filters]
            theirs = own.model_copy(update={"metrics": [renamed], "filters": filters})
            try:
                if not other.admits(asker):
                    raise Forbidden
                theirs.check(other.dictionary)
                first = await measure(source, await source.views(asker), own)
                second = await measure(other, await other.views(asker), theirs)
            except MishuError:
                verdicts.append(Verdict(name, other.name, None))
                continue
            # A part of the rows cannot be held against all of them.
            alike = first.restricted == second.restricted and not (first.rows.truncated or second.rows.truncated)
            verdicts.append(
                Verdict(name, other.name, _agree(first, second, check.tolerance) if alike else None, second.sql)
            )
    return verdicts


def _agree(first: Measured, second: Measured, tolerance: float) -> bool:
    ours, theirs = ({tuple(map(str, row[:-1])): row[-1] for row in one.rows.rows} for one in (first, second))
    pairs = [(ours.get(key) or 0, theirs.get(key) or 0) for key in ours.keys() | theirs.keys()]
    return all(
        abs(a - b) <= max(tolerance * abs(a), 1e-6) if is_number(a) and is_number(b) else a == b for a, b in pairs
    )
