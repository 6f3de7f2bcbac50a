import json

import pytest

from mishu.capabilities.data import data_tools
from mishu.core import Principal
from mishu.text import estimate_tokens

BANK = """
model_sql: true
tables:
  t_loan:
    rows: {"*": "manager_id = :user_id"}
    columns:
      phone: {mask: true, values: ["13812345678"]}
      issued: {time: iso, label: 放款日}
      amount: {label: 金额}
      margin: {roles: board}
  t_repayment: {}
  t_board: {roles: [board]}
metrics:
  lent: {label: 发放额, table: t_loan, value: amount, unit: yuan}
  loans: {table: t_loan, aggregate: count}
  share: {formula: 100 * loans / lent, unit: "%"}
  profit: {table: t_loan, value: margin}
  takeovers: {table: t_board, value: merger}
dimensions:
  product: {label: 产品, column: t_loan.product, values: {H: house, C: car}}
  target: {column: t_board.merger}
templates:
  issued_in:
    sql: SELECT amount FROM t_loan WHERE issued >= :time_start AND issued < :time_end AND amount > :least
    parameters: {time: {type: period}, least: {type: integer}}
  buyouts: {sql: SELECT merger FROM t_board}
rules: [Lent is before fees., Takeovers count once signed.]
"""
CLOSED = ("board", "merger", "margin", "profit", "akeover", "target", "buyouts", "81234567")
ON_SQLITE = pytest.mark.parametrize("dialect", ["sqlite"])


@pytest.fixture
def bank(business, source):
    columns = "id INTEGER PRIMARY KEY, manager_id VARCHAR(9), product VARCHAR(9), amount INTEGER,"
    columns += " phone VARCHAR(20), issued DATE, margin INTEGER"
    rows = [
        (1, "m1", "H", 100, "13812345678", "2025-12-31", 1),
        (2, "m1", "C", 40, None, "2025-01-01", 1),
        (3, "m2", "H", 900, None, None, 1),
    ]
    business.table("t_loan", columns, rows)
    business.table("t_repayment", "loan_id INTEGER, paid INTEGER", [(1, n) for n in range(300)])
    business.table("t_board", "merger INTEGER")
    return source(BANK)


async def test_a_query_takes_flat_arguments_and_both_of_its_dates_count(bank):
    year = {"start_date": "2025-01-01", "end_date": "2025-12-31"}
    for arguments, rows in [
        ({"metrics": ["lent"], **year}, [[140]]),
        ({"metrics": "lent", "end_date": "2025-12-30", "limit": None, "template": "", "filters": []}, [[40]]),
        ({"metrics": ["lent"], "filters": [{"field": "product", "op": "=", "values": "house"}]}, [[100]]),
        ({"metrics": ["loans"], "filters": [{"field": "lent", "op": "<", "values": ["50"]}]}, [[1]]),
        ({"metrics": ["lent"], "group_by": ["product"], "order": "lowest", "limit": 1}, [["C", 40]]),
        ({"template": "issued_in", "parameters": {"least": 50}, **year}, [[100]]),
        ({"template": "issued_in", "parameters": {"least": 0, "time": "2024-12-01/2025-01-01"}}, [[40]]),
        ({"question": "lent for cars in 2025"}, [[40]]),
    ]:
        found = await bank.call("data_query", **arguments)
        assert found.result.table.rows == found.structured["table"]["rows"] == rows, arguments
    assert (await bank.call("data_query", table="t_loan", record=2)).result.form_data["amount"] == 40
    assert (await bank.call("data_query", table="t_loan", record=3)).result.table.rows == []


@ON_SQLITE
async def test_the_model_reads_conditions_units_totals_and_as_many_rows_as_fit(bank):
    found = await bank.call("data_query", metrics=["lent", "loans"], group_by=["product"], start_date="2025-01-01")
    for part in ("2025-01-01 ~", "140 yuan in total", "Loans: 2 in total", "only the rows that you may", "2 rows"):
        assert part in found.text
    assert found.text.endswith("product,lent (yuan),loans\nH,100,1\nC,40,1")
    assert bank.data_service.withdrawn(Principal(user_id="m2"), found.grants)
    long = await bank.call("data_sql", source="bank", sql="SELECT * FROM t_repayment", room=300)
    assert estimate_tokens(long.text) <= 300 and "The person sees the whole table" in long.text
    assert len(long.result.table.rows) == 300
    empty = await bank.call("data_sql", source="bank", sql="SELECT SUM(amount) FROM t_loan WHERE product = 'h'")
    assert "may spell it differently" in empty.text


@ON_SQLITE
async def test_a_refusal_says_how_to_mend_the_call_and_names_nothing_closed(bank):
    inflated = "SELECT SUM(amount) FROM t_loan l JOIN t_repayment r ON r.loan_id = l.id"
    for arguments, said in [
        ({"metrics": ["profit"]}, "The metrics are: lent, loans, share."),
        ({"metrics": ["nothing"]}, "The metrics are: lent, loans, share."),
        ({"metrics": ["lent"], "group_by": ["target"]}, "The dimensions are: product."),
        ({"metrics": ["lent"], "compare": "year_before"}, "needs `start_date`"),
        ({"metrics": ["lent"], "start_date": "last May"}, "start_date"),
        ({"metrics": ["lent"], "filters": [{"field": "lent", "op": ">", "values": [1, 2]}]}, "two filters"),
        ({"metrics": ["lent"], "source": "other"}, "The sources are: bank."),
        ({"template": "buyouts"}, "The templates are: issued_in."),
        ({"template": "issued_in", "start_date": "2025-01-01"}, "lacks: least"),
        ({"template": "issued_in", "limit": 3}, "`limit` does not go with `template`"),
        ({"question": "lent", "start_date": "2025-01-01"}, "`question` alone"),
        ({"question": "takeovers"}, "permission"),
        ({"question": "profit"}, "permission"),
        ({"source": "bank", "sql": "SELECT * FROM t_board"}, "t_loan, t_repayment."),
        ({"source": "bank", "sql": "DROP TABLE t_loan"}, "SELECT"),
        ({"source": "bank", "sql": inflated}, "repeats the rows that `SUM(l.amount)`"),
    ]:
        refusal = await bank.call("data_sql" if "sql" in arguments else "data_query", **arguments)
        assert said in refusal and not any(name in refusal for name in CLOSED), refusal


@ON_SQLITE
async def test_a_dictionary_is_told_only_as_far_as_the_person_may_read_it(bank):
    unread = await bank.call("data_query", question="lent to farmers")
    assert unread.result is None and "farmers" in unread.text
    whole = await bank.call("data_sources", source="bank")
    for text in (unread.text, whole.text, (await bank.overview()).stable):
        assert "'H'=house" in text and "amount (金额) integer in yuan" in text and "before fees" in text
        assert not any(name in text for name in CLOSED), text
    listed = await bank.call("data_sources")
    assert listed.structured["sources"][0]["metrics"] == ["lent", "loans", "share"]
    assert "tables: t_loan, t_repayment" in listed.text and not any(name in str(listed) for name in CLOSED)
    opened = (await bank.overview("board")).stable
    assert all(name in opened for name in CLOSED[:-1])


async def test_sql_results_get_labels_and_units_and_keep_masks_and_raw_names(bank):
    for sql, columns in [
        ("SELECT product, issued AS day, amount AS 本金, id FROM t_loan", ["产品", "放款日", "本金", "id"]),
        ("WITH l AS (SELECT * FROM t_loan) SELECT l.product, SUM(amount) FROM l GROUP BY 1", ["产品", "金额合计"]),
        ("SELECT a.amount, b.amount FROM t_loan a JOIN t_loan b ON a.id = b.id", ["amount", "amount"]),
        ("SELECT amount / 10 AS amount FROM t_loan UNION ALL SELECT amount FROM t_loan", ["amount"]),
    ]:
        found = await bank.call("data_sql", source="bank", sql=sql, language="zh")
        assert found.result.table.columns == columns and found.structured == (await bank.sql(sql)).model_dump()
    assert "yuan" not in found.text
    masked = await bank.call("data_sql", source="bank", sql="SELECT phone AS p, amount FROM t_loan")
    assert "138****5678" in str(masked.result.chart) and "81234567" not in str(masked)


@ON_SQLITE
async def test_measures_in_two_units_get_two_axes(bank):
    sql = "SELECT product, SUM(amount) AS a, ROUND(100.0 * COUNT(*) / SUM(amount), 1) AS b FROM t_loan GROUP BY 1"
    for found in (
        await bank.call("data_query", metrics=["lent", "share"], group_by=["product"]),
        await bank.call("data_sql", source="bank", sql=sql),
    ):
        assert [axis["name"] for axis in found.result.chart["yAxis"]] == ["yuan", "%"]
        assert [one.get("yAxisIndex", 0) for one in found.result.chart["series"]] == [0, 1]


@ON_SQLITE
async def test_a_tool_is_offered_only_to_those_with_a_source_for_it(bank, source):
    others = {"plain": "roles: clerk\ntables: {t_loan: {}}", "shut": "tables: {t_board: {roles: board}}"}
    opened = source(BANK, others, roles=["manager"])
    await opened.data_service.check()
    tools = data_tools(opened.data_service)
    offered = [
        [t.name for t in tools if t.allows(Principal(user_id="a", roles=[r]))] for r in ("x", "clerk", "manager")
    ]
    assert offered == [[], ["data_sources", "data_query"], ["data_sources", "data_query", "data_sql"]]
    assert "takes no SQL" in await opened.call("data_sql", "clerk", "manager", source="plain", sql="SELECT 1")
    assert (await opened.overview()).stable == "" and "$ref" not in json.dumps([tool.parameters for tool in tools])


@ON_SQLITE
async def test_a_second_source_that_disagrees_gives_a_notice_and_a_dispute(bank, source):
    ledger = "tables: {t_loan: {rows: {'*': id = 1}}}\nmetrics: {lent: {table: t_loan, value: amount}}"
    opened = source(BANK.replace("unit: yuan", "check: {source: ledger}"), {"ledger": ledger})
    assert "bank, ledger" in await opened.call("data_query", metrics=["lent"])
    found = await opened.call("data_query", source="bank", metrics=["lent"])
    assert found.notices[0].type == found.structured["notices"][0]["type"] == "figure_disputed"
    assert "ledger: SELECT" in found.dispute and "differs" in found.text


@ON_SQLITE
async def test_a_source_that_is_down_is_tried_once_for_overviews_and_its_address_is_not_told(bank, source, caplog):
    down = "url: sqlite:///gone.db\nmodel_sql: true\ntables: {t: {}}\nmetrics: {sold: {table: t, aggregate: count}}"
    opened = source(BANK, {"shop": down})
    for _ in range(3):
        assert "shop" not in (told := (await opened.overview()).stable) and "source bank" in told
    assert caplog.text.count("'shop' cannot be read") == 1
    for name, arguments in [
        ("data_sql", {"source": "shop", "sql": "SELECT 1"}),
        ("data_query", {"metrics": ["sold"]}),
        ("data_query", {"question": "sold"}),
        ("data_sources", {"source": "shop"}),
    ]:
        found = await opened.call(name, **arguments)
        assert [one.type for one in found.notices] == ["source_unavailable"] and "gone" not in str(found)


@ON_SQLITE
async def test_a_large_schema_gives_a_stable_list_and_the_relevant_tables(bank, business, source):
    names = [f"area{n}" for n in range(120)] + ["forklift", "link", "depot"]
    with business.engine.begin() as connection:
        for name in names:
            connection.exec_driver_sql(f"CREATE TABLE {name} (id, {', '.join(f'field_{n}' for n in range(15))})")
    joins = [{"from": "link.id", "to": f"{name}.id", "cardinality": "many_to_one"} for name in ("forklift", "depot")]
    opened = source(BANK, {"yard": f"model_sql: true\njoins: {joins}\ntables: { {name: {} for name in names} }"})
    yard, loans = [await opened.overview(about=about, budget=600) for about in ("Forklifts in each depot", "发放额")]
    assert yard.stable == loans.stable and "t_repayment" in yard.stable and " more" in yard.stable
    assert yard.relevant.startswith("source yard") and loans.relevant.startswith("source bank")
    assert "table link:" in yard.relevant and "join link.id = depot.id" in yard.relevant
    assert "area119" not in yard.relevant and estimate_tokens(yard.stable + yard.relevant) <= 600
