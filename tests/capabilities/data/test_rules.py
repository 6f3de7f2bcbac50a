"""What rules run with no model, and what they leave alone."""

import pytest

from mishu.capabilities.data import DataQuestion
from mishu.core import Principal
from tests.capabilities.data.conftest import NOW

BANK = """
roles: staff
model_sql: true
tables:
  loan: {label: 贷款, columns: {issued: {time: iso}}}
  customer: {label: 客户, record: name}
metrics:
  lent: {label: 发放额, synonyms: [发放, lend, lending, disbursement], table: loan, value: amount}
  loan_count: {label: 贷款笔数, table: loan, aggregate: count}
dimensions:
  region: {label: 地区, column: loan.region, values: {北京: Beijing, 上海: Shanghai}}
  product: {label: 产品, column: loan.product, values: {房贷: mortgage, 消费贷: consumer loan}}
templates:
  late:
    label: 逾期清单
    examples: ["late by more than {days} days"]
    parameters: {days: {type: integer}}
    sql: SELECT id FROM loan WHERE amount > :days
"""


@pytest.fixture
def dialect():
    return "sqlite"


@pytest.fixture
def bank(business, source):
    kinds = [("北京", "房贷", 1), ("北京", "消费贷", 10), ("上海", "房贷", 100), ("上海", "消费贷", 3000)]
    columns = "id INTEGER PRIMARY KEY, region TEXT, product TEXT, amount INTEGER, issued DATE"
    business.table("loan", columns, [(at, *kind, "2026-03-01") for at, kind in enumerate(kinds, 1)])
    business.table("customer", "id INTEGER PRIMARY KEY, name TEXT", [(2, "Ann"), (3, "Bo")])
    business.table("supplier", "id INTEGER PRIMARY KEY, name TEXT", [(3, "Acme")])
    return source(BANK)


async def test_conditions_that_pair_up_and_years_that_look_like_amounts_give_no_figure(bank):
    for text in [
        "去年北京以外的房贷和上海的消费贷发放额",
        "北京的房贷和上海的消费贷发放额合计",
        "房贷和上海的消费贷发放额",
        "今年的房贷和去年的消费贷发放额",
        "北京的发放额和上海的贷款笔数",
        "北京的发放额和上海的房贷发放额",
        "北京和房贷的发放额",
        "50以下和100以上的发放额",
        "不含北京的房贷发放额",
        "lending for mortgages in Beijing and consumer loans in Shanghai",
        "lending for mortgages over 50 and consumer loans",
        "lending and Beijing loan count",
        "lending excluding mortgages in Beijing",
        "average and total lending",
        "lending over 2025",
        "lending up to 2025",
        "2025年逾期清单",
        "12月的逾期清单",
    ]:
        reply = await bank.ask(text, "m1", "staff")
        assert reply.table is None and "“" in reply.answer, (text, reply.answer)


async def test_lists_that_apply_to_everything_are_run(bank):
    for text, total in [
        ("北京和上海的房贷发放额", 101),
        ("北京的房贷和消费贷发放额", 11),
        ("北京地区的发放额和上海地区的发放额", 3111),
        ("除北京以外的房贷发放额", 100),
        ("loan count and lending in Beijing by product", 11),
        ("lending by month and region", 3111),
        ("lending over 2025 yuan", 3000),
        ("lending between 2025 and 2026", 3111),
        ("How much did we lend last year?", 3111),
        ("去年发放额如何", 3111),
        ("late by more than 2025 days", 4),
    ]:
        reply = await bank.ask(text, "m1", "staff")
        assert reply.table and sum(row[-1] for row in reply.table.rows) == total, (text, reply.answer)
        assert reply.results[0].table == reply.table and reply.rests_on and not reply.notices


async def test_how_something_works_is_no_question_for_a_database_open_or_closed(bank):
    for text in [
        "How do we lend?",
        "What is a disbursement?",
        "What is lending?",
        "What does disbursement mean?",
        "How is lending calculated?",
        "Can we lend in Beijing?",
        "我们如何发放贷款",
        "什么是发放额",
        "发放额是什么？",
        "发放额怎么算",
        "如何查询客户信息",
    ]:
        for roles in (["staff"], []):
            question = DataQuestion(Principal(user_id="m1", roles=roles), text, NOW, "en")
            assert await bank.data_service.understand(question) is None, text


async def test_a_record_is_found_by_its_number_unless_several_tables_have_it(bank, source):
    both = source(BANK, {"buying": "tables: {supplier: {label: 供应商, record: name}}"})
    for text, name in [
        ("查编号2的信息", "Ann"),
        ("details of customer 3", "Bo"),
        ("查供应商编号3", "Acme"),
        ("Show record number 2", "Ann"),
    ]:
        assert (await both.ask(text, "m1", "staff")).form_data["name"] == name
    assert (await both.ask("查贷款编号2的信息", "m1", "staff")).form_data["amount"] == 10
    unclear = await both.ask("查编号3的信息", "m1", "staff")
    assert unclear.table is None and "客户、供应商" in unclear.answer
    assert "没有查到" in (await both.ask("查编号9的信息", "m1", "staff")).answer
    assert (await both.ask("no 2", "m1", "staff")).table is None
