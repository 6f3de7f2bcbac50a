"""Putting the parts of a reply together."""

from collections.abc import Sequence

from mishu.core import DataResult, Reply
from mishu.guards import Numbering


def with_results(reply: Reply, results: Sequence[DataResult]) -> Reply:
    if not results:
        return reply
    first = results[0].model_dump(include={"chart", "sql", "definitions", "plan", "form_data", "form_schema"})
    return reply.model_copy(
        update={**first, "table": results[0].table, "results": list(results), "business_type": "data_form"}
    )


def joined(first: Reply, second: Reply) -> Reply:
    """Each part's fields, and one numbering of their citations."""
    numbering = Numbering()
    texts = [numbering.add(one.answer, one.citations) if one.citations else one.answer for one in (first, second)]
    fields = {name: value for one in (first, second) for name, value in one if value or value == 0}
    fields |= {name: getattr(first, name) + getattr(second, name) for name in ("memories", "notices")}
    kinds = [one.business_type for one in (second, first) if one.business_type != "text"]
    return Reply.model_validate(
        fields
        | {
            "business_type": next(iter(kinds), "text"),
            "answer": "\n\n".join(filter(None, texts)),
            "degraded": first.degraded or second.degraded,
            "citations": numbering.citations,
            "sources": list(dict.fromkeys(one.document for one in numbering.citations)),
            "rests_on": sorted({*(first.rests_on or ()), *(second.rests_on or ())}),
        }
        | ({"form_data": second.form_data, "form_schema": second.form_schema} if second.process_id else {})
    )
