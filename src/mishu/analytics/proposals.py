"""A model's reading of a question, and the checks that turn it into a plan."""

from typing import Literal

from pydantic import BaseModel, Field

from mishu.analytics.briefing import readable_metrics
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.errors import QueryRefused
from mishu.analytics.sentence import Sentence, by_phrase
from mishu.analytics.sql import Views
from mishu.analytics.values import Filter, MetricQuery, Period, Plan, RecordLookup, TemplateCall


class Proposal(BaseModel):
    way: Literal["query", "template", "record", "sql", "ask", "unsupported"]
    query: MetricQuery | None = None
    template: TemplateCall | None = None
    record: RecordLookup | None = None
    sql: str | None = None
    message: str = Field(default="", description="For ask and unsupported, in the person's language.")


def plan_of(proposal: Proposal, source: str, views: Views, period: Period | None) -> Plan:
    """`period` is the question's one time as code read it, which outranks the model's arithmetic."""
    dictionary = views.dictionary
    if not (part := getattr(proposal, proposal.way)):
        raise QueryRefused(f"`{proposal.way}` is missing.")
    if isinstance(part, MetricQuery):
        check_query(part, dictionary)
        filters = [_with_listed_values(one, dictionary) for one in part.filters]
        part = part.model_copy(update={"filters": filters, "period": period or part.period})
    elif isinstance(part, TemplateCall) and part.name not in dictionary.templates:
        raise QueryRefused(f"There is no template `{part.name[:80]}`.")
    elif isinstance(part, str) and not dictionary.model_sql:
        raise QueryRefused(f"This source takes no SQL. Its metrics are: {', '.join(readable_metrics(views))}.")
    return Plan(source=source).model_copy(update={proposal.way: part})


def check_query(query: MetricQuery, dictionary: Dictionary) -> None:
    metrics, dimensions = dictionary.metrics, dictionary.dimensions
    if not query.metrics or len({*query.metrics, *query.dimensions}) < len(query.metrics) + len(query.dimensions):
        raise QueryRefused("Name at least one metric, and nothing twice.")
    unknown = [name for name in query.metrics if name not in metrics] + [
        d for d in query.dimensions if d not in dimensions
    ]
    unknown += [
        one.field
        for one in query.filters
        if one.field not in metrics and (one.on == "totals" or one.field not in dimensions)
    ]
    if unknown:
        raise QueryRefused(f"`{unknown[0][:80]}` is not a metric or dimension that can stand there.")
    if query.aggregate and (len(query.metrics) > 1 or metrics[query.metrics[0]].formula):
        raise QueryRefused("`aggregate` applies only to a single metric without a formula.")
    if any(isinstance(value, str) for one in query.filters if one.field in metrics for value in one.values):
        raise QueryRefused("A metric is compared with a number.")


def _with_listed_values(wanted: Filter, dictionary: Dictionary) -> Filter:
    """A model may give a synonym in place of the stored value."""
    if wanted.field not in dictionary.dimensions or not (listed := dictionary.values_of(wanted.field)):
        return wanted
    meanings = by_phrase(([value, *synonyms], value) for value, synonyms in listed.items())
    values = [one if one in listed else meanings.get(Sentence(str(one)).whole, [one])[0] for one in wanted.values]
    return wanted.model_copy(update={"values": values})
