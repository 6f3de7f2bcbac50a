import pytest
import yaml

from mishu.capabilities.data import DataQuestion
from mishu.core import Principal
from tests.capabilities.data.conftest import NOW

BANK = """
roles: [staff, auditor]
tables:
  loan:
    rows: {auditor: "true", "*": "region = :region"}
    record: name
    columns: {phone: {mask: {except_roles: hr}}, note: {roles: legal}}
  repayment: {}
  other: {}
metrics: {lent: {table: loan, value: amount}, repaid: {table: repayment, value: paid}}
templates: {big: {sql: SELECT amount FROM loan, examples: [largest credits], roles: risk}}
"""
ROLES = ("staff", "hr", "legal", "risk")


def person(*roles, **attributes):
    return Principal(user_id="m1", roles=roles or ROLES, attributes={"region": "north"} | attributes)


def without(role):
    return person(*(one for one in ROLES if one != role))


@pytest.fixture
def dialect():
    return "sqlite"


@pytest.fixture
def bank(business, source):
    columns = "id INTEGER PRIMARY KEY, name TEXT, region TEXT, amount INTEGER, phone TEXT, note TEXT"
    business.table("loan", columns, [(1, "Ann", "north", 100, "13812345678", "late")])
    business.table("repayment", "loan_id INTEGER REFERENCES loan, paid INTEGER", [(1, 5)])
    business.table("other", "x INTEGER")
    return source(BANK).data_service


async def grants(analytics, text):
    question = DataQuestion(person(), text, NOW, "en")
    reply = (await analytics.answer(question, await analytics.understand(question))).reply
    assert reply.table.rows
    return reply.rests_on


async def test_a_reply_is_withdrawn_by_losing_what_it_needed_and_by_nothing_else(bank):
    lent, record, template = [await grants(bank, text) for text in ("lent", "Ann's details", "largest credits")]
    for who, lost in [
        (person(), []),
        (person(*ROLES, "auditor", "new", region="south", floor=3), []),
        (without("staff"), [lent, record, template]),
        (person(region="south"), [lent, record, template]),
        (without("hr"), [record]),
        (without("legal"), [record]),
        (without("risk"), [template]),
    ]:
        assert [own for own in (lent, record, template) if bank.withdrawn(who, own)] == lost, who
    assert all(one.startswith("data:") and len(one) < 80 and "north" not in one for one in (*lent, *record))
    assert bank.withdrawn(person(), ["data:gone:source::", "document:1"]) == {"data:gone:source::"}


@pytest.mark.parametrize(
    ("change", "withdraws"),
    [
        ("other: {roles: board}", False),
        ("repayment: {label: Paid back, columns: {loan_id: {hidden: true}}}", False),
        ("repayment: {rows: {'*': 'true'}, roles: staff}", False),
        ("repayment: {rows: {'*': 'paid > 9'}}", True),
        ("repayment: {roles: board}", True),
        ("repayment: {columns: {paid: {mask: true}}}", True),
        ("repayment: {only_listed: true}", True),
        ("loan: {rows: {'*': 'region = :region AND amount < 5'}}", True),
        ("loan: {roles: board, rows: {'*': 'true'}}", True),
    ],
)
async def test_a_tightened_dictionary_withdraws_even_while_the_database_is_down(bank, source, change, withdraws):
    tables = yaml.safe_load(BANK)["tables"] | yaml.safe_load(change)
    changed = source(BANK, tables=tables, url="sqlite:///absent.db").data_service
    assert bool(changed.withdrawn(person(), await grants(bank, "repaid"))) == withdraws


async def test_a_new_deny_rule_withdraws_only_what_it_would_refuse(bank, source):
    changed = source(BANK, deny=[{"columns": ["loan.amount", "loan.name"], "reason": "No."}]).data_service
    lost = [bool(changed.withdrawn(person(), await grants(bank, text))) for text in ("lent", "Ann's details")]
    assert lost == [False, True]
