import pytest

from tests.support.model_server import Fails

BANK = """
model_sql: true
tables:
  t_loan: {rows: {"*": "manager_id = :user_id"}, columns: {phone: {mask: true}, issued: {time: iso}}}
  t_repayment: {}
  t_board: {roles: [board]}
metrics: {lent: {table: t_loan, value: amount}}
dimensions:
  product: {column: t_loan.product, values: {H: house, C: car}}
  who: {column: t_loan.manager_id, values: [m1, m2]}
"""
ASKED = "How well did we do, roughly?"


@pytest.fixture
async def me(business, talk):
    columns = "id INTEGER PRIMARY KEY, manager_id VARCHAR(9), product VARCHAR(9), amount INTEGER,"
    columns += " phone VARCHAR(20), issued DATE"
    rows = [
        (1, "m1", "H", 100, "13812345678", "2025-12-31"),
        (2, "m1", "C", 40, None, "2025-01-01"),
        (3, "m2", "H", 900, None, None),
    ]
    business.table("t_loan", columns, rows)
    business.table("t_repayment", "loan_id INTEGER, paid INTEGER", [(1, 5), (1, 6)])
    business.table("t_board", "merger INTEGER")
    return (await talk(BANK, llm=True)).user("m1")


def sql(text):
    return {"way": "sql", "sql": text}


async def test_q3_bad_sql_is_repaired_twice_and_then_there_is_no_figure(me, model):
    model.otherwise = sql("SELECT x.profit FROM t_loan l")
    reply = await me.chat(ASKED, business_type="data_query")
    assert (len(model.requests), reply.table, any(map(str.isdigit, reply.answer))) == (3, None, False)
    assert "names no table" in model.prompts[1] and ASKED in reply.answer and "merger" not in model.prompts[0]
    model.says(sql("DROP TABLE t_loan"), sql("SELECT SUM(amount) AS lent FROM t_loan"))
    assert (await me.chat(ASKED, business_type="data_query")).table.rows == [[140]]


async def test_an_inflated_sum_is_never_shown_and_the_model_is_told_how_to_mend_it(me, model):
    inflated = sql("SELECT SUM(amount) FROM t_loan l JOIN t_repayment r ON r.loan_id = l.id")
    model.says(inflated, sql("SELECT SUM(amount) FROM t_loan WHERE id IN (SELECT loan_id FROM t_repayment)"))
    assert (await me.chat(ASKED, business_type="data_query")).table.rows == [[100]]
    assert "repeats the rows that `SUM(l.amount)`" in model.prompts[1] and "EXISTS" in model.prompts[1]
    model.otherwise = inflated
    reply = await me.chat(ASKED, business_type="data_query")
    assert (reply.table, reply.notices, any(map(str.isdigit, reply.answer))) == (None, [], False)


async def test_q7_a_mask_holds_in_the_chart_the_summary_and_the_trace(me, model):
    model.says(sql("SELECT phone AS p, amount FROM t_loan"), "One is larger.")
    reply = await me.chat(ASKED, business_type="data_query")
    everything = f"{reply} {await me.runs.replay(reply.run_id)} {model.prompts}"
    assert "138****5678" in str(reply.chart) and "81234567" not in everything


@pytest.mark.parametrize("dialect", ["sqlite"])
@pytest.mark.parametrize(
    ("summary", "kept"),
    [("Houses lead with 100 of 140.", True), ("Houses are 71% of it.", False), ("In 2025, up 12%.", False)],
)
async def test_each_number_of_a_summary_is_checked(me, model, summary, kept):
    model.says(summary)
    reply = await me.chat("lent by product in 2025")
    assert (summary in reply.answer, len(model.requests), reply.table.rows) == (kept, 1, [["H", 100], ["C", 40]])


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_the_model_fills_in_and_code_keeps_the_period_and_the_values(me, model):
    wrong = {"start": "2025-12-01", "end": "2025-12-31"}
    query = {"metrics": ["lent"], "filters": [{"field": "product", "values": ["house"]}], "period": wrong}
    model.route = "data"
    model.says({"way": "query", "query": {"metrics": ["profit"]}}, {"way": "query", "query": query})
    reply = await me.chat("What was put into dwellings, of what we lent in December 2025?")
    assert (reply.table.rows, reply.routes[0].by) == ([[100]], "model")


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_what_cannot_be_answered_is_said_plainly(me, model):
    model.says(
        {"way": "unsupported", "message": "Profit is 77."},
        {"way": "ask", "message": "Which year?"},
        sql("SELECT * FROM t_board"),
    )
    answers = [(await me.chat(ASKED, business_type="data_query")).answer for _ in range(3)]
    assert ASKED in answers[0] and "77" not in answers[0] and answers[1] == "Which year?" and "permission" in answers[2]
    model.otherwise = Fails(500)
    assert (await me.chat("lent by product")).table.rows and (await me.chat(ASKED, business_type="data_query")).degraded


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_only_the_relevant_part_of_a_large_schema_is_sent(business, talk, model):
    names = [f"area{n}" for n in range(250)] + ["forklift", "link", "depot"]
    with business.engine.begin() as connection:
        for name in names:
            connection.exec_driver_sql(f"CREATE TABLE {name} (id, {', '.join(f'field_{n}' for n in range(15))})")
    joins = [{"from": "link.id", "to": f"{name}.id", "cardinality": "many_to_one"} for name in ("forklift", "depot")]
    app = await talk(f"model_sql: true\njoins: {joins}\ntables: { {name: {} for name in names} }", llm=True)
    await app.user("a").chat("Forklifts in each depot", business_type="data_query")
    assert (
        "table link:" in model.prompts[0]
        and "table forklift:" in model.prompts[0]
        and "area249" not in model.prompts[0]
    )
