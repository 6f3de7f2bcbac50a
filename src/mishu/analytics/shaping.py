"""What thresholds, rankings and words such as "average" do to a query. A doubtful one is given back as unread."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from mishu.analytics import patterns
from mishu.analytics.dictionary import Aggregate, Dictionary, Metric
from mishu.analytics.sentence import Sentence
from mishu.analytics.values import Filter, MetricQuery
from mishu.text import Span

_EACH_ROW = r"[单每]笔|\b(?:single|individual)\b"
_EXTREME = r"最[大小]|\b(?:largest|biggest|smallest|max|min)"
_AVERAGE = "平均|均值|average|mean|avg"
_GROWTH = r"增[长幅减]|变化|growth|change"


@dataclass(frozen=True)
class Shaper:
    """`metrics` and `groups` are the places and names of those that the sentence mentions."""

    dictionary: Dictionary
    sentence: Sentence
    metrics: list[tuple[Span, str]]
    groups: list[tuple[Span, str]]

    def filter(self, one: patterns.Threshold, query: MetricQuery) -> Filter:
        """发放额（≥50万） is about each loan; 发放额超过500万的支行 and "branches with … over" are about each total."""
        name = [query.metrics[0], *(own for span, own in self.metrics if span[0] < one.span[0])][-1]
        metric, whole = self.dictionary.metrics[name], self.sentence.whole
        of_groups = any(
            whole[one.span[1] : start] == "的"
            or re.match(" (?:with|whose|ha[dsv]e?) ", whole[end:])
            or re.search("(?:哪[些个家]|which )$", whole[:start])
            for (start, end), _ in self.groups
        ) or ((query.dimensions or query.grain) and re.search(r"(总[和额计]|合计)$", whole[: one.span[0]]))
        is_total = bool(metric.formula or (of_groups and not re.search(_EACH_ROW, whole)))
        if not is_total and not _is_plain(metric):  # loans over a million are counted by their amount
            own = self.dictionary.metrics.items()
            sizes = [other for other, m in own if m.table == metric.table and m.aggregate == "sum" and not m.where]
            is_its_own = any(
                whole[end : one.span[0]].strip() == "" and end <= one.span[0] for (_, end), _ in self.metrics
            )
            is_total, name = is_its_own or len(sizes) != 1, name if is_its_own or len(sizes) != 1 else sizes[0]
            if is_total and not is_its_own:
                self.sentence.give_back(re.escape(whole[slice(*one.span)]))
        return Filter(field=name, op=one.op, values=[one.value], on="totals" if is_total else "rows")

    def shaped(
        self, query: MetricQuery, said: list[Aggregate], ranking: patterns.Ranking | None, has_threshold: bool
    ) -> MetricQuery:
        metric, whole, give_back = (
            self.dictionary.metrics[query.metrics[0]],
            self.sentence.whole,
            self.sentence.give_back,
        )
        is_plain, update = _is_plain(metric) and len(query.metrics) == 1, dict[str, Any]()
        groups = len(query.dimensions) + bool(query.grain)
        in_each = re.search(r"[各每按]|\b(?:by|per|each)\b", whole) and not re.search("哪|which", whole)
        if (
            ranking
            and ranking.limit == 1
            and is_plain
            and (not groups or (in_each and re.search(f"{_EXTREME}|{_EACH_ROW}", whole)))
        ):
            if "avg" in said:
                give_back(_AVERAGE)
            said = ["min" if ranking.lowest else "max"]
        elif ranking and groups and not (ranking.limit and groups > 1):  # else it may be the best of each
            update |= {"order": "lowest" if ranking.lowest else "highest", "limit": ranking.limit}
        elif ranking:
            give_back(patterns.RANKS)
        if query.compare and (ranking or has_threshold):  # a query ranks and filters by amounts, not by their change
            give_back(_GROWTH)
        if any(
            not re.search("[和与及、,]|and", whole[end:start])
            for ((_, end), a), ((start, _), b) in pairwise(self.metrics)
            if a != b
        ):
            give_back(re.escape(whole[slice(*self.metrics[0][0])]))  # as in "repayments of the loans issued"
        # A mean for each month, or of a count, is a mean of totals, which a metric query cannot express.
        of_totals = re.search("平均每[^笔]|average.* per ", whole) or (query.grain and not re.search(_EACH_ROW, whole))
        if "avg" in said and metric.aggregate != "avg" and (not is_plain or of_totals or len(said) > 1):
            give_back(_AVERAGE)
        elif "count" in said and _is_plain(metric) and not (is_plain and re.search("[笔条]", whole)):
            give_back("多少.|几.|.数|数量|how many|number of|count")
        elif said and is_plain:
            update["aggregate"] = None if said[0] == metric.aggregate else said[0]
        return query.model_copy(update=update)


def _is_plain(metric: Metric) -> bool:
    return not metric.formula and not metric.aggregate.startswith("count")
