import random
from collections import defaultdict
from datetime import datetime

import pytest

from mishu.capabilities.data.metric_query import measure
from mishu.capabilities.data.types import MetricQuery
from mishu.core import Principal
from tests.capabilities.data.conftest import ZONE

LOANS = """
tables: {loan: {}, repayment: {}, guarantor: {}, branch: {}}
joins:
  - {from: repayment.loan_id, to: loan.id, cardinality: many_to_one}
  - {from: loan.id, to: guarantor.loan_id, cardinality: one_to_many}
  - {from: loan.branch_id, to: branch.id, cardinality: many_to_one}
metrics:
  lent: {table: loan, value: amount}
  loans: {table: loan, aggregate: count}
  repaid: {table: repayment, value: amount}
  share: {formula: 100 * repaid / lent}
dimensions:
  branch: {column: branch.name}
  channel: {column: repayment.channel}
  kind: {column: guarantor.kind}
"""


@pytest.fixture
def loans(business):
    business.table("branch", "id INTEGER PRIMARY KEY, name VARCHAR(9)", [(1, "East"), (2, "West")])
    business.table("loan", "id INTEGER PRIMARY KEY, branch_id INTEGER, amount INTEGER", [(1, 1, 100), (2, None, 100)])
    paid = [(1, 1, 10, "cash"), (2, 1, 10, "cash"), (3, 1, 10, "card"), (4, 2, 5, "cash")]
    business.table("repayment", "id INTEGER PRIMARY KEY, loan_id INTEGER, amount INTEGER, channel VARCHAR(9)", paid)
    business.table("guarantor", "loan_id INTEGER, kind VARCHAR(9)", [(1, "firm"), (1, "firm"), (2, "firm")])
    return business


async def test_q1_joins_to_many_inflate_no_sum(loans, source):
    opened = source(LOANS)
    assert (await opened.ask("lent for cash with firm")).table.rows == [[200]]
    assert (await opened.ask("lent, repaid and share by kind")).table.rows == [["firm", 200, 35, 17.5]]
    reply = await opened.ask("lent by channel")
    assert reply.table.rows == [["cash", 200], ["card", 100]] and "300" not in reply.answer and "add up" in reply.answer


async def test_q2_the_right_key_is_used_and_no_row_is_lost(loans, source):
    assert sorted((await source(LOANS).ask("lent by branch")).table.rows, key=str) == [["East", 100], [None, 100]]
    loans.table("trip", "origin INTEGER, destination INTEGER, cost INTEGER", [(1, 2, 7)])
    opened = source("""
        tables: {trip: {}, branch: {}}
        joins:
          - {from: trip.origin, to: branch.id, cardinality: many_to_one}
          - {from: trip.destination, to: branch.id, cardinality: many_to_one}
        metrics: {cost: {table: trip, value: cost}}
        dimensions:
          origin: {column: branch.name, via: trip.origin}
          destination: {column: branch.name, via: trip.destination}
          city: {column: branch.id}
    """)
    assert (await opened.ask("cost by destination and origin")).table.rows == [["West", "East", 7]]
    assert "more than one way" in (await opened.ask("cost by city")).answer
    assert "origin, destination" in (await opened.ask("cost for West")).answer


@pytest.mark.parametrize(
    ("kind", "said", "write"),
    [
        ("VARCHAR(30)", "{time: iso}", lambda time: time.isoformat()[:19]),
        ("TIMESTAMP NULL", "{time: iso}", lambda time: str(time)[:19]),
        ("BIGINT", "{time: epoch_ms}", lambda time: int(time.timestamp() * 1000)),
        ("VARCHAR(30)", "{time: '%Y%m%d'}", lambda time: f"{time:%Y%m%d}"),
        ("VARCHAR(30)", "{time: iso, zone: UTC}", lambda time: str(time - time.utcoffset())[:19]),
    ],
)
async def test_q5_a_month_has_its_first_and_last_second(business, source, kind, said, write):
    times = ["2025-12-09", "2026-11-30 23:59:59", "2026-12-01", "2026-12-31 23:59:59", "2027-01-01"]
    rows = [(write(datetime.fromisoformat(time).replace(tzinfo=ZONE)), 10**n) for n, time in enumerate(times)]
    business.table(
        "t", f"at {kind.replace('TIMESTAMP', 'DATETIME') if business.dialect == 'mysql' else kind}, n INTEGER", rows
    )
    opened = source(f"tables: {{t: {{columns: {{at: {said}}}}}}}\nmetrics: {{销量: {{table: t, value: n}}}}")
    assert (await opened.ask("上个月的销量")).table.rows == [[1100]]
    assert (await opened.ask("上个月销量环比")).table.rows == [[1100, 10, 10900]]
    assert (await opened.ask("2026年按月销量同比")).table.rows == [
        ["2026-11", 10, None, None],
        ["2026-12", 1100, 1, 109900],
    ]
    assert (await opened.ask("各季度销量")).table.rows == [["2025-Q4", 1], ["2026-Q4", 1110], ["2027-Q1", 10000]]


async def test_q6_a_cut_result_is_never_totalled(business, source):
    business.table("t", "id INTEGER PRIMARY KEY", [(n,) for n in range(730)])
    opened = source(
        "tables: {t: {}}\nmetrics: {orders: {table: t, aggregate: count}}\ndimensions: {shop: {column: t.id}}",
        max_rows=500,
    )
    reply = await opened.ask("orders by shop")
    assert (
        reply.table.truncated
        and "total" not in reply.answer
        and "first 500 rows are shown, and there are more" in reply.answer
    )


async def test_compiled_metrics_equal_sums_in_python(loans, source):
    draw, opened = random.Random(2), source(LOANS).data_service.sources["bank"]
    lent = [(id, draw.choice([1, 2, None, 9]), draw.choice([100, 100, 250])) for id in range(12)]
    paid = [(id, draw.randrange(14), draw.choice([5, 5, 8]), draw.choice(["cash", "card", None])) for id in range(30)]
    backed = [(draw.randrange(12), draw.choice(["firm", "kin"])) for _ in range(14)]
    for name, rows in (("loan", lent), ("repayment", paid), ("guarantor", backed)):
        loans.fill(name, rows)

    def facets(loan, channels):
        branch = {1: "East", 2: "West"}.get(loan and loan[1])
        kinds = [kind for id, kind in backed if loan and id == loan[0]] or [None]
        return [{"branch": branch, "channel": channel, "kind": kind} for channel in channels for kind in kinds]

    of_loans = [(one[2], facets(one, [row[3] for row in paid if row[1] == one[0]] or [None])) for one in lent]
    facts = {"lent": of_loans, "loans": [(1, own) for _, own in of_loans]}
    facts["repaid"] = [(one[2], facets(lent[one[1]] if one[1] < 12 else None, [one[3]])) for one in paid]
    choices, views = {"branch": "East", "channel": "cash", "kind": "kin"}, await opened.views(Principal(user_id="a"))
    for _ in range(40):
        metrics, groups = draw.sample(list(facts), draw.randint(1, 3)), draw.sample(list(choices), draw.randint(0, 2))
        filters = {name: draw.random() < 0.7 for name in draw.sample(list(choices), draw.randint(0, 2))}
        expected = defaultdict(lambda: [0] * len(metrics))  # noqa: B023
        for at, name in enumerate(metrics):
            for value, own in facts[name]:
                kept = [one for one in own if all((one[f] == choices[f]) == is_in for f, is_in in filters.items())]
                for key in {tuple(one[group] for group in groups) for one in kept}:
                    expected[key][at] += value
        wanted = [
            {"field": f, "op": "in" if is_in else "not in", "values": [choices[f]]} for f, is_in in filters.items()
        ]
        found = await measure(opened, views, MetricQuery(metrics=metrics, dimensions=groups, filters=wanted))
        rows = {tuple(row[: len(groups)]): [value or 0 for value in row[len(groups) :]] for row in found.rows.rows}
        assert {key: row for key, row in rows.items() if any(row)} == expected, found.sql
