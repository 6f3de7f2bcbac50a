import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from mishu.core import Reply
from mishu.workspace import open_services
from tests.support.serving import ok, serving

BANK = """
model_sql: true
tables:
  loan: {columns: {issued: {time: iso}}}
  repayment: {rows: {"*": "paid < 1000"}, columns: {day: {time: iso}}}
  guarantor: {}
  branch: {}
  rating: {}
joins: [{from: loan.id, to: guarantor.loan_id, cardinality: one_to_one}]  # which the data belies
"""
PAID = "FROM loan l JOIN repayment r ON r.loan_id = l.id"
BOTH = "FROM loan l LEFT JOIN repayment r ON r.loan_id = l.id LEFT JOIN guarantor g ON g.loan_id = l.id"
TOTALS = "(SELECT loan_id, SUM(paid) AS paid FROM repayment GROUP BY loan_id)"

INFLATED = [
    f"SELECT SUM(l.amount) {PAID}",
    f"SELECT AVG(AMOUNT) {PAID}",
    f"SELECT COUNT(l.id) {PAID}",
    f"SELECT SUM(DISTINCT l.amount) {PAID}",
    f"SELECT SUM(l.amount - r.paid) {PAID}",
    f"SELECT ROUND(SUM((l.amount - COALESCE(r.paid, 0)) / 10.0), 2) {BOTH}",
    f"SELECT SUM(CASE WHEN r.channel = 'cash' THEN l.amount ELSE 0 END) {PAID}",
    f"SELECT SUM(CASE WHEN l.amount > 0 THEN 1 ELSE 0 END) {PAID}",
    f"SELECT r.channel, SUM(l.amount) {PAID} GROUP BY 1",
    f"SELECT l.id {PAID} GROUP BY l.id HAVING SUM(l.amount) > 150",
    f"SELECT l.id {PAID} GROUP BY l.id ORDER BY SUM(l.amount) DESC LIMIT 1",
    f"SELECT SUM(r.paid) {BOTH}",
    f"SELECT COUNT(*) {BOTH}",
    f"SELECT SUM(1) {BOTH}",
    f"SELECT COUNT(*) FROM (SELECT l.id {BOTH}) j",
    f"SELECT SUM(l.amount) OVER (PARTITION BY l.branch_id) {PAID}",
    f"SELECT SUM(l.amount) OVER w {PAID} WINDOW w AS (PARTITION BY r.channel)",
    f"SELECT SUM(SUM(l.amount)) OVER () {PAID} GROUP BY r.id",
    f"WITH j AS (SELECT amount AS a {PAID}), k AS (SELECT * FROM j) SELECT SUM(a) FROM k",
    f"WITH j (a) AS (SELECT 5 UNION ALL SELECT l.amount {PAID}) SELECT SUM(a) FROM j",
    f"SELECT SUM(amount) FROM (SELECT l.*, r.paid {PAID}) j",
    f"SELECT SUM(amount) FROM (SELECT DISTINCT l.id, l.amount, r.channel {PAID}) j",
    f"SELECT SUM(a) FROM (SELECT r.id, MAX(l.amount) AS a {PAID} GROUP BY r.id) j",
    f"SELECT SUM(t.paid) FROM {TOTALS} t JOIN guarantor g USING (loan_id)",
    f"SELECT (SELECT SUM(l.amount) {PAID} WHERE l.branch_id = b.id) FROM branch b",
    f"SELECT 1 UNION ALL SELECT SUM(l.amount) {PAID}",
    "SELECT SUM(amount) FROM loan, branch",
    "SELECT SUM(amount) FROM loan l, repayment r WHERE r.loan_id = l.id OR r.id = l.id",
    "SELECT SUM(l.amount) FROM loan l JOIN guarantor g ON g.loan_id = l.id",
    "SELECT SUM(g.share) FROM guarantor g JOIN repayment r ON r.loan_id = g.loan_id",
    "SELECT SUM(l.amount) FROM repayment r RIGHT JOIN loan l ON r.loan_id = l.id",
    "SELECT SUM(l.amount) FROM loan l JOIN loan o ON o.amount = l.amount",
    "SELECT SUM(amount) FROM loan JOIN (SELECT loan_id FROM repayment GROUP BY loan_id, channel) c ON loan_id = id",
    f"SELECT AVG(a) FROM (SELECT MAX(l.amount) AS a {PAID} GROUP BY r.id) j",
]
SOUND = [
    f"SELECT AVG(n) FROM (SELECT COUNT(DISTINCT l.id) AS n {PAID} GROUP BY r.channel) j",
    f"SELECT SUM(r.paid), COUNT(*), MAX(l.amount), COUNT(DISTINCT l.id) {PAID}",
    f"SELECT SUM(r.paid * l.amount) {PAID}",
    f"SELECT SUM(CASE WHEN l.amount > 50 THEN r.paid ELSE 0 END) {PAID}",
    f"SELECT SUM(CASE WHEN r.channel = 'card' THEN l.amount END) {PAID}",
    f"SELECT SUM(l.amount) {PAID} WHERE r.channel = 'card'",
    f"SELECT SUM(l.amount) {PAID} WHERE l.id = 2",
    f"SELECT SUM(DISTINCT l.amount) {PAID} WHERE l.id = 1",
    f"SELECT AVG(r.day - l.issued) {PAID}",
    f"SELECT SUM(r.paid) OVER (PARTITION BY l.id) {PAID} ORDER BY r.id",
    f"SELECT SUM(SUM(r.paid)) OVER (), COUNT(*) OVER () {PAID} GROUP BY l.id",
    f"SELECT SUM(l.amount - COALESCE(t.paid, 0)) FROM loan l LEFT JOIN {TOTALS} t ON t.loan_id = l.id",
    f"SELECT SUM(amount) FROM (SELECT DISTINCT l.id, l.amount {PAID}) j",
    f"SELECT SUM(a), AVG(p) FROM (SELECT MAX(l.amount) AS a, SUM(r.paid) AS p {PAID} GROUP BY l.id) j",
    f"SELECT SUM(a) FROM (SELECT amount AS a, ROW_NUMBER() OVER (PARTITION BY l.id) AS n {PAID}) j WHERE n = 1",
    f"WITH j AS (SELECT r.paid, l.amount {PAID}) SELECT SUM(paid * amount), COUNT(*) FROM j",
    f"SELECT (SELECT SUM(r.paid) {PAID} JOIN rating a ON a.loan_id = l.id WHERE l.branch_id = b.id) FROM branch b",
    "SELECT SUM(l.amount), COUNT(*) FROM loan l JOIN rating a ON a.loan_id = l.id",
    "SELECT b.id, COUNT(*), SUM(r.paid) FROM branch b LEFT JOIN loan l ON l.branch_id = b.id"
    " LEFT JOIN repayment r ON r.loan_id = l.id GROUP BY b.id ORDER BY 1",
    "SELECT SUM(amount) FROM loan l JOIN branch b ON b.id = l.branch_id"
    " WHERE EXISTS (SELECT 1 FROM repayment r WHERE r.loan_id = l.id)",
    "SELECT SUM(amount * 1.0 / t.n) FROM loan, (SELECT COUNT(*) AS n FROM loan) t",
]


@pytest.fixture
def bank(business, source):
    business.table("branch", "id INTEGER PRIMARY KEY", [(1,), (2,), (3,)])
    loans = [(1, 1, 100, "2025-01-01"), (2, 1, 100, "2025-01-01"), (3, 2, 7, None), (4, 2, 8, None)]
    business.table("loan", "id INTEGER PRIMARY KEY, branch_id INTEGER, amount INTEGER, issued DATE", loans)
    paid = [(1, 1, 10, "cash"), (2, 1, 10, "cash"), (3, 1, 10, "card"), (4, 2, 5, "cash"), (5, 2, 5000, "card")]
    columns = "id INTEGER PRIMARY KEY, loan_id INTEGER, paid INTEGER, channel VARCHAR(9), day DATE"
    business.table("repayment", columns, [(*row, "2025-01-09") for row in paid])
    business.table("guarantor", "loan_id INTEGER, share INTEGER", [(1, 50), (1, 50), (2, 100)])
    business.table("rating", "loan_id INTEGER, grade INTEGER", [(1, 1), (2, 1)])
    return source(BANK)


async def by_model(bank, sql):
    return await bank.call("data_sql", source="bank", sql=sql)


async def test_a_models_figure_that_a_join_inflates_is_refused_and_a_persons_is_not(bank):
    answers = {sql: str(await by_model(bank, sql)) for sql in INFLATED}
    assert {sql: said for sql, said in answers.items() if not said.startswith("A join repeats the rows")} == {}
    assert (await bank.sql(INFLATED[0])).rows == [[400]]


async def test_a_models_join_that_repeats_no_counted_row_is_answered(bank):
    answers = {sql: await by_model(bank, sql) for sql in SOUND}
    assert {sql: said for sql, said in answers.items() if isinstance(said, str)} == {}


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_sql_through_mcp_is_a_models_and_through_the_api_a_persons(bank, business, plain_workspace, stack):
    plain_workspace.write("datasources/bank.yaml", f"url: {business.url}\n{BANK}")
    api = await stack.enter_async_context(serving(await stack.enter_async_context(open_services(plain_workspace.path))))
    assert ok(await (await api.user("ann")).post("/v1/data/bank/sql", json={"sql": INFLATED[0]}))["rows"] == [[400]]
    headers = {"Authorization": f"Bearer {(await api.services.keys.create('default', 'ann', ())).key}"}
    async with (
        httpx2.AsyncClient(headers=headers) as http,
        Client(streamable_http_client(f"{api.url}/mcp", http_client=http)) as client,
    ):
        result = await client.call_tool("data_sql", {"source": "bank", "sql": INFLATED[0]})
    assert result.is_error and "A join repeats" in str(result.content) and "400" not in str(result.content)


def test_a_stored_reply_that_warned_of_inflation_still_loads():
    notices = [{"type": "may_be_inflated", "message": "A join may count some rows more than once."}]
    assert Reply.model_validate({"business_type": "data_form", "answer": "200.", "notices": notices}).notices
