"""The sample bank, with no model."""

import io
import shutil
from datetime import date

import openpyxl
import pysqlite3
import pytest

from mishu.capabilities.data import add_datasource, export_rows
from mishu.core import Principal, Rows
from mishu.declarations import read_yaml
from mishu.workspace import open_services
from mishu.workspace.folder import _SAMPLE
from mishu.workspace.sample_data import create_databases
from tests.support.serving import error_of, ok, serving

ASKED = "2025年12月北京地区各支行的个人房贷发放额（≥50万）总和"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    people = [Principal(user_id=id, **said) for id, said in read_yaml(_SAMPLE / "people.yaml").items()]
    create_databases(folder, people, date(2026, 6, 30))
    shutil.copytree(_SAMPLE / "datasources", folder / "datasources")
    return folder


@pytest.fixture
def bank(sample, plain_workspace):
    shutil.copytree(sample, plain_workspace.path, dirs_exist_ok=True)
    return plain_workspace


@pytest.fixture
async def demo(bank, stack):
    return await stack.enter_async_context(bank.open())


def truth(sample, sql):
    connection = pysqlite3.connect(sample / "bank.db")
    rows = [
        list(row)
        for row in connection.execute(sql.replace("FROM", "FROM t_loan l JOIN t_branch b ON b.id = l.branch_id"))
    ]
    connection.close()
    return rows


async def test_two_managers_get_their_own_answers_and_can_follow_up(demo, sample):
    sql = """SELECT b.name, SUM(amount) FROM WHERE region = '{}' AND manager_id = '{}' AND amount >= 500000
        AND product = '个人房贷' AND issued_at LIKE '2025-12%' GROUP BY 1 ORDER BY 2 DESC"""
    for user in ("M1001", "M1002"):
        me = demo.user(user, roles=["manager"])
        reply = await me.chat(ASKED, session_id="s1")
        assert (reply.business_type, reply.table.rows) == ("data_form", truth(sample, sql.format("北京", user)))
        assert reply.chart["series"] and "SUM(amount)" in reply.definitions[0] and "放款日" in reply.definitions[1]
        assert (await me.sql("bank", reply.sql)).rows == reply.table.rows
        assert (await me.chat("那上海呢？", session_id="s1")).table.rows == truth(sample, sql.format("上海", user))


async def test_plain_questions_are_read_by_rules(demo, sample):
    me, year = demo.user("d", roles=["auditor"]), "issued_at LIKE '2025%'"
    for text, sql in [
        (
            "Top 3 branches by loan amount in 2025",
            f"SELECT b.name, SUM(amount) FROM WHERE {year} GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
        ),
        ("2025年哪个支行的发放额最低？", f"SELECT b.name, SUM(amount) FROM WHERE {year} GROUP BY 1 ORDER BY 2 LIMIT 1"),
        ("How many loans in Beijing?", "SELECT COUNT(*) FROM WHERE region = '北京'"),
        (
            "海淀支行消费贷的平均发放额",
            "SELECT ROUND(AVG(amount), 6) FROM WHERE b.name = '海淀支行' AND product = '消费贷'",
        ),
        (
            "除北京以外50到100万之间的发放额",
            "SELECT SUM(amount) FROM WHERE region <> '北京' AND amount BETWEEN 5e5 AND 1e6",
        ),
        ("发放额超过3亿的地区", "SELECT region, SUM(amount) FROM GROUP BY 1 HAVING SUM(amount) > 3e8 ORDER BY 2 DESC"),
        (
            "北京和上海的贷款笔数",
            "SELECT region, COUNT(*) FROM WHERE region IN ('北京', '上海') GROUP BY 1 ORDER BY 2 DESC",
        ),
        ("loan amount by month in 2025", f"SELECT substr(issued_at, 1, 7), SUM(amount) FROM WHERE {year} GROUP BY 1"),
        ("100万以上的贷款有多少笔", "SELECT COUNT(*) FROM WHERE amount >= 1e6"),
        (
            "哪些地区发放额超过3亿",
            "SELECT region, SUM(amount) FROM GROUP BY 1 HAVING SUM(amount) > 3e8 ORDER BY 2 DESC",
        ),
        ("各产品的最大单笔发放额", "SELECT product, MAX(amount) FROM GROUP BY 1 ORDER BY 2 DESC"),
        ("除北京外房贷以外的发放额", "SELECT SUM(amount) FROM WHERE region <> '北京' AND product <> '个人房贷'"),
        ("全行有多少贷款", "SELECT COUNT(*) FROM"),
        ("2025年最大的发放额", f"SELECT MAX(amount) FROM WHERE {year}"),
    ]:
        reply = await me.chat(text)
        assert reply.table and reply.table.rows == truth(sample, sql), (text, reply.answer)


async def test_a_word_that_is_not_understood_gives_no_figure(demo):
    me = demo.user("d", roles=["auditor"])
    for text, word in [
        ("深圳的发放额是多少？", "深圳"),
        ("女性客户的发放额", "女性"),
        ("我的发放额是多少？", "我"),
        ("平均每月发放额", "平均"),
        ("平均发放额和贷款笔数", "平均"),
        ("今年发放额同比增长最高的支行", "增长"),
        ("每个月发放额最高的支行", "最高"),
        ("到2025年6月的发放额", "2025年6月"),
        ("2025年发放的贷款的还款额", "发放"),
    ]:
        reply = await me.chat(text)
        assert reply.table is None and f"“{word}”" in reply.answer, reply.answer


async def test_a_missing_part_is_asked_for_and_then_used(demo, sample):
    me = demo.user("d", roles=["auditor"])
    assert "时间段" in (await me.chat("发放额同比", session_id="s1")).answer
    assert len((await me.chat("2025年", session_id="s1")).table.columns) == 3
    assert "逾期天数" in (await me.chat("逾期贷款清单", session_id="s2")).answer
    expected = truth(sample, "SELECT COUNT(*) FROM WHERE overdue_days > 150")[0][0]
    for text, session in (("150天", "s2"), ("Which loans are overdue by more than 150 days?", "s3")):
        assert len((await me.chat(text, session_id=session)).table.rows) == expected


async def test_no_rows_and_no_permission_repeat_what_was_asked(demo):
    empty = await demo.user("d", roles=["auditor"]).chat("2019年北京的发放额")
    closed = await demo.user("ann").chat("2019年北京的发放额")
    assert "没有查到" in empty.answer and "没有权限" in closed.answer and closed.table is None
    assert all("发放额（2019-01-01 ~ 2019-12-31；地区 = 北京）" in reply.answer for reply in (empty, closed))


async def test_one_record_is_a_card(demo):
    card = await demo.user("ann").chat("查张三的信息")
    assert (card.business_type, card.form_data["name"], card.form_data["id_number"][:7]) == (
        "data_form",
        "张三",
        "110****",
    )
    assert "salary" not in card.form_data and card.form_schema["properties"]["phone"]["title"] == "电话"
    assert "salary" in (await demo.user("h", roles=["hr"]).chat("张三的电话是多少？")).form_data
    assert "李四" in (await demo.user("ann").chat("查李四的信息")).answer


async def test_a_second_source_that_disagrees_opens_a_review_and_so_does_the_asker(bank, stack):
    text = (bank.path / "datasources/bank.yaml").read_text()
    bank.write(
        "datasources/bank.yaml", text.replace("    value: amount\n", "    value: amount\n    check: {source: ledger}\n")
    )
    bank.write(
        "datasources/ledger.yaml", text.replace("    value: amount\n", "    value: amount\n    where: branch_id > 1\n")
    )
    app = await stack.enter_async_context(bank.open())
    me, auditor = app.user("M1001", roles=["manager"]), app.user("d", roles=["auditor"])
    assert "一致" in (await me.chat("上海的发放额", session_id="s1")).definitions[-1]
    await me.chat("请人工复核", session_id="s1")
    assert (await me.chat("北京的发放额")).notices[-1].type == "figure_disputed"
    reviews = [(await me.runs.wait(run.id)).id for run in await me.runs.all() if run.flow == "review"]
    disputed, sent = [(await auditor.runs.get(id)).pause.question for id in reviews]
    assert sent["draft"]["table"] and not disputed["draft"] and "ledger: SELECT" in disputed["note"]


async def test_sql_and_exports_over_http(bank, stack):
    api = await stack.enter_async_context(serving(await stack.enter_async_context(open_services(bank.path))))
    manager, ann = await api.user("M1001", "manager"), await api.user("ann", "admin")
    body = {"sql": 'SELECT DISTINCT manager_id FROM t_loan WHERE product = "消费贷"'}
    assert ok(await manager.post("/v1/data/bank/sql", json=body)) == {
        "columns": ["manager_id"],
        "rows": [["M1001"]],
        "truncated": False,
    }
    error_of(await ann.post("/v1/data/bank/sql", json=body), 403)
    error_of(await ann.post("/v1/data/none/sql", json=body), 404)
    assert [source["name"] for source in ok(await ann.get("/v1/data"))["sources"]] == ["staff"]
    path = f"/v1/runs/{ok(await manager.post('/v1/chat', json={'content': ASKED}))['data']['run_id']}/table"
    assert (await manager.get(path)).content.decode().startswith("\ufeff支行,发放额")
    error_of(await ann.get(path), 404)


def test_exported_text_is_never_a_formula():
    rows = Rows(columns=["=a"], rows=[["=1+1"], [" @x"], ["a;-2"], [-3], ["{=1}"]])
    assert export_rows(rows, "csv").decode("utf-8-sig").split("\r\n") == [
        "'=a",
        "'=1+1",
        "' @x",
        "a;'-2",
        "-3",
        "{=1}",
        "",
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(export_rows(rows, "xlsx"))).active
    assert [cell.data_type for [cell] in sheet] == ["s", "s", "s", "s", "n", "s"]


async def test_a_drafted_dictionary_needs_only_roles_and_metrics(business, plain_workspace, stack):
    people = [(1, "Lyon", "555-1", "13800000000", "x"), (2, "Oslo", "555-2", "13900000000", "y")]
    business.table("customer", "id INTEGER PRIMARY KEY, city TEXT, phone TEXT, contact TEXT, password TEXT", people)
    columns = "customer_id INTEGER, total INTEGER, sold_on DATE, FOREIGN KEY (customer_id) REFERENCES customer (id)"
    business.table("sale", columns, [(1, 5, "2025-03-01"), (2, 7, "2025-04-01"), (2, 9, "2024-04-01")])
    file, drafted, _ = await add_datasource(plain_workspace.path, business.url, "shop")
    assert drafted["tables"]["customer"]["columns"] == {
        "id": {},
        "city": {"values": ["Lyon", "Oslo"]},
        "phone": {"mask": True},
        "contact": {"mask": True},
        "password": {"hidden": True},
    }
    file.write_text(file.read_text().replace("[admin]", '"*"') + "metrics: {revenue: {table: sale, value: total}}")
    me = (await stack.enter_async_context(plain_workspace.open())).user("ann")
    assert (await me.chat("Revenue by city in 2025")).chart["series"][0]["data"] == [
        {"name": "Oslo", "value": 7},
        {"name": "Lyon", "value": 5},
    ]
    assert (await me.chat("Revenue by year for Oslo")).chart["series"][0] == {
        "type": "line",
        "name": "revenue",
        "data": [9, 7],
    }
