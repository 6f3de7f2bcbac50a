import random

import pytest

from mishu import Forbidden, InvalidInput, SettingsError, Unavailable
from mishu.capabilities.data.database import Statement

BANK = """
tables:
  t_branch: {}
  t_loan:
    rows: {auditor: "true", regional: "branch_id IN (:branches)", "*": "manager_id = :user_id"}
  t_customer:
    rows: {"*": "id IN (SELECT customer_id FROM t_loan WHERE manager_id = :user_id)"}
    columns: {phone: {mask: {except_roles: hr}}, pin: {hidden: true}, name: {}}
"""
LOANS = "id INTEGER PRIMARY KEY, manager_id VARCHAR(9), branch_id INTEGER, customer_id INTEGER, amount INTEGER"


@pytest.fixture
def bank(business):
    business.table("t_branch", "id INTEGER PRIMARY KEY, name VARCHAR(9)", [(1, "East"), (2, "West")])
    business.table("t_loan", LOANS, [(1, "m1", 1, 1, 100), (2, "m2", 2, 2, 900)])
    people = [(1, "Ann", "13812345678", "4242"), (2, "Bo", "13900000000", "1")]
    business.table("t_customer", "id INTEGER PRIMARY KEY, name VARCHAR(9), phone VARCHAR(20), pin VARCHAR(9)", people)
    business.table("t_secret", "x INTEGER", [(7,)])
    return business


async def test_q4_every_way_to_a_table_has_the_row_rule(bank, source):
    opened = source(BANK)
    for sql, rows in [
        ("SELECT (SELECT SUM(amount) FROM t_loan)", [[100]]),
        ("SELECT amount FROM t_loan UNION SELECT amount FROM t_loan WHERE id = 2", [[100]]),
        ("SELECT amount FROM T_LOAN WHERE id = 2 OR 1=1; -- all", [[100]]),
        (
            "SELECT b.name, l.amount FROM t_branch b LEFT JOIN t_loan l ON l.branch_id = b.id ORDER BY 1",
            [["East", 100], ["West", None]],
        ),
        ("WITH t_loan AS (SELECT * FROM t_loan) SELECT SUM(amount) FROM t_loan", [[100]]),
        ("WITH t_loan AS (SELECT 2 AS customer_id, 'm1' AS manager_id) SELECT name FROM t_customer", [["Ann"]]),
        ("SELECT name FROM t_branch b WHERE EXISTS (SELECT 1 FROM t_loan WHERE branch_id = b.id)", [["East"]]),
        ("SELECT COUNT(*) FROM t_loan a, t_loan b WHERE '50%' LIKE '5%' AND ':x' <> ''", [[1]]),
        ("SELECT l.id, l.amount, COUNT(*) FROM t_loan l, t_branch b GROUP BY l.id", [[1, 100, 2]]),
        ("SELECT amount FROM t_loan WHERE 800 / (900 - amount) = 1", [[100]]),
    ]:
        assert (await opened.sql(sql)).rows == rows, sql


async def test_roles_add_up_and_a_rule_binds_its_values(bank, source):
    opened, total = source(BANK), "SELECT SUM(amount) FROM t_loan"
    assert (await opened.sql(total, "x", "auditor", "regional")).rows == [[1000]]
    assert (await opened.sql(total, "m1", "regional", branches=[2, 3])).rows == [[900]]
    assert [(await opened.sql(total, user)).rows for user in ("M1", "x' OR '1'='1", "x\\")] == [[[None]]] * 3
    with pytest.raises(Forbidden, match="t_loan"):
        await opened.sql(total, "m1", "regional")


async def test_what_is_not_known_to_be_harmless_is_refused(bank, source):
    opened = source(BANK)
    for sql in [
        "DELETE FROM t_loan",
        "SELECT 1; SELECT 2",
        "WITH d AS (DELETE FROM t_loan RETURNING id) SELECT * FROM d",
        "SELECT * INTO t_copy FROM t_loan",
        "SELECT x FROM t_secret",
        "SELECT 1 FROM t_branch WHERE 7 IN t_secret",
        "SELECT 1 FROM t_branch ORDER BY (SELECT x FROM t_secret)",
        "SELECT 1 FROM t_branch LIMIT (SELECT x FROM t_secret)",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM pragma_table_info('t_secret')",
        "SELECT pg_sleep(1), sleep(1)",
        "SELECT @@version",
        "SELECT CAST('t_secret' AS regclass)",
        "SELECT INTERVAL '1'' + (SELECT x FROM t_secret) --' DAY",
        "SELECT pin FROM t_customer",
        "SELECT c FROM t_customer c",
        "SELECT :user_id",
        "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r",
        "SELECT 1 FROM " + ", ".join(f"t_branch b{n}" for n in range(12)),
        "SELECT " + "(" * 3000 + "1" + ")" * 3000,
        "SELECT 1" + "+1" * 5000,
        "SELECT '\0'",
        "",
    ]:
        with pytest.raises(InvalidInput):
            await opened.sql(sql)
    assert bank.rows("SELECT COUNT(*) FROM t_loan") == [[2]]


async def test_q7_a_masked_column_is_masked_or_refused(bank, source):
    opened = source(BANK)
    for sql in ("SELECT phone AS p FROM t_customer", "SELECT q FROM (SELECT phone AS q FROM t_customer) x"):
        assert (await opened.sql(sql)).rows == [["138****5678"]]
    assert (await opened.sql("SELECT * FROM t_customer")).rows == [[1, "Ann", "138****5678"]]
    assert (await opened.sql("SELECT phone FROM t_customer", "m1", "hr")).rows == [["13812345678"]]
    for sql in [
        "SELECT phone + 0 FROM t_customer",
        "SELECT substr(phone, 4, 4) FROM t_customer",
        "SELECT name FROM t_customer WHERE phone LIKE '1381%'",
        "WITH c (n, q) AS (SELECT name, phone FROM t_customer) SELECT n FROM c WHERE q > '1381'",
        "SELECT 1 FROM t_customer a JOIN t_customer b USING (phone)",
    ]:
        with pytest.raises(InvalidInput, match="masked"):
            await opened.sql(sql)


async def test_a_deny_rule_sees_through_stars_and_subqueries(bank, source):
    opened = source(
        BANK, deny=[{"columns": ["t_customer.name", "t_loan.amount"], "reason": "Rule 7", "except_roles": "hr"}]
    )
    sql = "SELECT * FROM t_customer WHERE id IN (SELECT customer_id FROM t_loan WHERE amount > 5)"
    with pytest.raises(Forbidden, match="Rule 7"):
        await opened.sql(sql)
    assert (await opened.sql(sql, "m1", "hr")).rows and (await opened.sql("SELECT name FROM t_customer")).rows


async def test_rows_and_time_are_limited_and_the_connection_cannot_write(business, source):
    business.table("t", "n INTEGER", [(n,) for n in range(730)])
    opened = source("tables: {t: {}}", max_rows=500, timeout=0.3)
    found = [await opened.sql(f"SELECT n FROM t {limit}") for limit in ("", "LIMIT 500", "LIMIT 600 OFFSET 700")]
    assert [(len(one.rows), one.truncated) for one in found] == [(500, True), (500, False), (30, False)]
    with pytest.raises(InvalidInput, match="stopped after"):
        await opened.sql("SELECT SUM(a.n * b.n % 7 + c.n * d.n % 5) FROM t a, t b, t c, t d")
    with pytest.raises(InvalidInput, match=r"(?i)read.?only"):
        await opened.data_service.sources["bank"].database.run(Statement("DELETE FROM t"))
    if business.dialect == "postgres":
        with pytest.raises(InvalidInput, match="max_cost"):
            await source("tables: {t: {}}", max_cost=1000).sql("SELECT COUNT(*) FROM t a, t b")


async def test_q5_decimals_times_and_intervals_serialise(business, source):
    business.table("t", "d DECIMAL(12, 2), day DATE", [(12.5, "2026-12-31")])
    interval = {"postgres": "INTERVAL '26 hours'", "mysql": "CAST('26:00:00' AS TIME)", "sqlite": '"P1DT2H0M0S"'}
    rows = await source("tables: {t: {}}").sql(f"SELECT d, day, {interval[business.dialect]} FROM t")
    assert rows.model_dump(mode="json")["rows"] == [[12.5, "2026-12-31", "P1DT2H0M0S"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tables: {t_lone: {}}", "tables.t_lone"),
        ("tables: {t_customer: {columns: {fone: {mask: true}}}}", "Did you mean `phone`"),
        ("tables: {t_loan: {rows: {'*': 'owner = :user_id'}}}", "tables.t_loan.rows"),
        ("tables: {t_loan: {}}\nmetrics: {m: {table: t_loan, value: profit}}", "metrics.m"),
        ("tables: {t_loan: {}}\ntemplates: {t: {sql: 'SELECT x FROM t_secret'}}", "templates.t"),
        ("tables: {t_loan: {}}\njoins: [{from: t_loan.id, to: t_b.id, cardinality: one_to_one}]", "joins.0"),
    ],
)
async def test_a_mistake_in_the_dictionary_is_named(bank, source, text, cause):
    with pytest.raises(SettingsError, match=cause):
        await source(text).data_service.check()


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_a_source_that_is_down_stops_nothing_else(source):
    opened = source("tables: {t: {}}\nmetrics: {sales: {table: t, value: n}}")
    await opened.data_service.check()
    with pytest.raises(Unavailable):
        await opened.sql("SELECT 1")
    assert (await opened.ask("sales")).notices[0].type == "source_unavailable"


def generated(draw, depth=2):
    """A query with the columns k and v."""
    table, inner = draw.choice("ab"), lambda: generated(draw, depth - 1)
    if not depth:
        return f"SELECT k, v FROM {table} WHERE v {draw.choice(['>', '<', '<>'])} {draw.randrange(9)} OR k IS NULL"
    return draw.choice(
        [
            lambda: (
                f"SELECT x.k, y.v FROM {table} x {draw.choice(['', 'LEFT', 'RIGHT'])} JOIN ({inner()}) y ON x.k = y.k"
            ),
            lambda: f"SELECT k, v FROM {table} WHERE k {draw.choice(['', 'NOT'])} IN (SELECT k FROM ({inner()}) s)",
            lambda: f"SELECT k, (SELECT COUNT(*) FROM a WHERE a.k = o.k) AS v FROM ({inner()}) o",
            lambda: (
                f"SELECT * FROM ({inner()}) l {draw.choice(['UNION', 'UNION ALL', 'EXCEPT'])} SELECT k, v FROM {table}"
            ),
            lambda: f"SELECT k, MAX(v) AS v FROM ({inner()}) g GROUP BY k HAVING COUNT(*) <= (SELECT COUNT(*) FROM b)",
            lambda: (
                f"SELECT * FROM (WITH a AS ({generated(draw, 0).replace(' a ', ' b ')}) SELECT * FROM ({inner()}) w) u"
            ),
            lambda: f"SELECT k, RANK() OVER (ORDER BY v) AS v FROM {table}",
        ]
    )()


async def test_any_query_gives_what_a_copy_of_the_allowed_rows_gives(business, new_business, source):
    draw, copy = random.Random(1), new_business()
    for name in "ab":
        rows = [(draw.choice([None, 1, 2, 3, 4]), draw.randrange(9), draw.choice(["m1", "m2"])) for _ in range(16)]
        business.table(name, "k INTEGER, v INTEGER, owner VARCHAR(9)", rows)
        copy.table(name, "k INTEGER, v INTEGER, owner VARCHAR(9)", [row for row in rows if row[2] == "m1"])
    opened = source("tables: {a: &own {rows: {'*': 'owner = :user_id'}}, b: *own}")
    for sql in (generated(draw) for _ in range(60)):
        assert sorted(map(str, (await opened.sql(sql)).rows)) == sorted(map(str, copy.rows(sql))), sql


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_sqlites_own_ways_are_kept_but_a_mistyped_column_gives_no_figure(bank, source):
    opened = source(BANK)
    assert (await opened.sql("""SELECT CAST('3' AS NUMERIC) / 2 FROM t_branch WHERE "name" = "East" """)).rows == [[1]]
    for sql in ('SELECT SUM("profit") FROM t_loan', """SELECT 1 FROM t_branch WHERE "nam" = 'East'"""):
        with pytest.raises(InvalidInput, match="no column"):
            await opened.sql(sql)
