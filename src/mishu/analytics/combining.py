"""Whether the parts of a question combine as a metric query does: every condition holds for every figure."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from mishu.analytics.sentence import TAKEN
from mishu.text import Span

EXCEPT = r"(?:除了?|不含|不包括|排除|剔除|\b(?:except|excluding|other than|outside)(?: for| in)?) ?$"
APART = re.compile("[以之]?外")
_AND = re.compile(r"[和与及、+&/]|\band\b", re.ASCII)


@dataclass(frozen=True)
class Part:
    """`kind` is metric, table, group, threshold or period, or for a value `value` with its dimension's name."""

    span: Span
    kind: str
    meaning: object = None

    @property
    def is_value(self) -> bool:
        return self.kind.startswith("value")


def tangle_in(parts: list[Part], rest: str) -> Span | None:
    """Where parts pair up or exclude together, as in 北京的房贷和上海的消费贷. `rest` is without the parts."""
    parts = sorted(parts, key=lambda part: part.span)
    tangled = [*_paired(parts), *_unlike(parts, rest), *_excluded_together(parts, rest)]
    return (min(one.span[0] for one in tangled), max(one.span[1] for one in tangled)) if tangled else None


def _paired(parts: list[Part]) -> Iterator[Part]:
    """A part that stands amid a list belongs to one of its items, unless each item repeats it."""
    times = Counter((part.kind, part.meaning) for part in parts)
    for kind in {part.kind for part in parts if part.is_value or part.kind == "metric"}:
        own = [part for part in parts if part.kind == kind]
        if (items := len({part.meaning for part in own})) < 2:
            continue
        # A threshold follows the metric that it is about, and a table's name may be part of a metric's.
        free = {kind, *(("threshold", "table") if kind == "metric" else ())}
        later = [part for part in parts if part.kind not in free and part.span > own[0].span]
        if any(part.span < own[-1].span for part in later):
            lone = [p for p in later if times[p.kind, p.meaning] < items and (p.span < own[-1].span or p.is_value)]
            yield from lone and own + lone


def _unlike(parts: list[Part], rest: str) -> Iterator[Part]:
    """An "and" between two kinds of condition means either of them, or gives a figure a condition of its own."""
    times = Counter((part.kind, part.meaning) for part in parts)
    for first, second in pairwise(part for part in parts if part.kind != "table"):
        gap = rest[first.span[1] : second.span[0]]
        if not (word := _AND.search(gap)):
            continue
        is_one_list = first.kind == second.kind or "group" in (first.kind, second.kind)
        is_repeated = times[first.kind, first.meaning] > 1 and sum(p.kind == second.kind for p in parts) > 1
        # In 发放额和同比 the second item has been read already.
        is_its_own = not (first.is_value or second.is_value) and TAKEN in gap[word.end() :]
        if not (is_one_list or is_repeated or is_its_own):
            yield from (first, second)


def _excluded_together(parts: list[Part], rest: str) -> Iterator[Part]:
    """不含北京的房贷 may leave out Beijing, or only its mortgages."""
    values = [part for part in parts if part.is_value]
    opened = False
    for first, second in pairwise(values):
        gap = rest[first.span[1] : second.span[0]]
        opened |= bool(re.search(EXCEPT, rest[: first.span[0]]))
        is_closed = bool(APART.match(gap))
        if first.kind == second.kind:
            if is_closed and not APART.match(rest, second.span[1]):
                yield from (first, second)
        elif re.fullmatch(rf"(?:[的 {TAKEN}]|地区|\b(?:in|of|at|from)\b)*", gap) and (
            opened or APART.match(rest, second.span[1])
        ):
            yield from (first, second)
        opened &= first.kind == second.kind and not is_closed
