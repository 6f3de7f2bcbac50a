import pytest

from mishu import Forbidden, InvalidInput, SettingsError
from mishu.capabilities.data import add_datasource, outline_of

OWN = '{rows: {auditor: "true", "*": "manager = :user_id"}}'


@pytest.fixture
def bank(business):
    business.table("branch", "id INTEGER PRIMARY KEY", [(1,)])
    columns = "id INTEGER PRIMARY KEY, manager VARCHAR(9), branch_id INTEGER"
    business.table("loan", f"{columns}, {key('branch_id', 'branch')}", [(1, "m1", 1), (2, "m2", 1)])
    return business


def key(column, table):
    return f"FOREIGN KEY ({column}) REFERENCES {table} (id)"


def child(business, name, parent, rows, enforced=True):
    columns = f"id INTEGER PRIMARY KEY, {parent}_id INTEGER" + f", {key(f'{parent}_id', parent)}" * enforced
    business.table(name, columns, rows)


async def ids(opened, table, *who):
    return [one for [one] in (await opened.sql(f"SELECT id FROM {table} ORDER BY id", *who)).rows]


async def test_a_child_follows_its_parents_rule_through_joins_keys_and_unlisted_tables(bank, source):
    child(bank, "plan", "loan", [(1, 1), (2, 2), (3, None)])
    child(bank, "payment", "plan", [(1, 1), (2, 2), (3, 3), (4, None)])
    for name in ("fee", "detail"):
        child(bank, name, "loan", [(1, 1), (2, 2)], enforced=False)
    child(bank, "notice", "loan", [(1, 1), (2, 2)])
    opened = source(f"""
        tables: {{branch: {{}}, loan: {OWN}, payment: {{record: id}}, fee: {{}}, detail: {{}},
                 notice: {{rows: {{"*": "id = 2"}}}}}}
        joins:
          - {{from: loan.id, to: fee.LOAN_ID, cardinality: one_to_many}}
          - {{from: loan.id, to: detail.loan_id, cardinality: one_to_one}}
        metrics: {{paid: {{table: payment, aggregate: count}}}}
        templates: {{listing: {{sql: SELECT id FROM payment, examples: [every instalment]}}}}
    """)
    found = {table: await ids(opened, table) for table in ("branch", "payment", "fee", "detail", "notice")}
    assert found == {"branch": [1], "payment": [1], "fee": [1], "detail": [1], "notice": [2]}
    assert await ids(opened, "payment", "a", "auditor") == [1, 2, 3, 4]
    tables = [(await opened.ask(text, "m2")).table.rows for text in ("paid", "every instalment", "details of 1")]
    assert tables == [[[1]], [[2]], []]
    assert (await outline_of(opened.data_service.sources["bank"])).inherited["payment"].rows == ["loan"]


async def test_a_child_follows_its_parents_roles_unless_it_states_its_own(bank, source):
    for name in ("fee", "notice", "tariff"):
        child(bank, name, "loan", [(1, 1), (2, 2)])
    opened = source(f"""
        tables:
          branch: {{roles: board}}
          loan: {OWN}
          fee: {{rows: {{"*": "true"}}}}
          notice: {{roles: "*"}}
          tariff: {{roles: "*", rows: {{"*": "true"}}}}
    """)
    with pytest.raises(Forbidden, match="fee"):
        await ids(opened, "fee")
    assert await ids(opened, "fee", "m1", "board") == await ids(opened, "tariff") == [1, 2]
    assert await ids(opened, "notice") == [1]


async def test_a_row_is_read_only_if_each_parent_that_it_has_is(bank, source):
    columns = "bank INTEGER, id INTEGER, manager VARCHAR(9), PRIMARY KEY (bank, id)"
    bank.table("account", columns, [(1, 1, "m1"), (1, 2, "m2"), (2, 1, "m2"), (2, 2, "m1")])
    keys = f"{key('loan_id', 'loan')}, FOREIGN KEY (bank, account_id) REFERENCES account (bank, id)"
    rows = [(1, 1, 1), (1, None, None), (None, 2, 2), (1, 1, 2), (2, 1, 1), (None, None, None), (None, 2, 1)]
    columns = f"id INTEGER, loan_id INTEGER, bank INTEGER, account_id INTEGER, {keys}"
    bank.table("note", columns, [(at, *row) for at, row in enumerate(rows, 1)])
    assert await ids(source(f"tables: {{loan: {OWN}, account: {OWN}, note: {{}}}}"), "note") == [1, 2, 3]
    opened = source(f"tables: {{loan: {OWN}, account: {{rows: {{teller: 'true'}}}}, note: {{}}}}")
    assert (await ids(opened, "note"), await ids(opened, "note", "m1", "teller")) == ([2], [1, 2, 3, 4, 7])


async def test_cycles_and_keys_to_the_same_table_end(bank, source):
    bank.table("thread", "id INTEGER, loan_id INTEGER, last_post INTEGER", [(1, 1, 1), (2, 2, 2)])
    bank.table("post", "id INTEGER, thread_id INTEGER, answers INTEGER", [(1, 1, None), (2, 2, None), (3, 1, 1)])
    ends = {"thread.loan_id": "loan", "thread.last_post": "post", "post.thread_id": "thread", "post.answers": "post"}
    joins = [{"from": own, "to": f"{parent}.id", "cardinality": "many_to_one"} for own, parent in ends.items()]
    opened = source(f"tables: {{loan: {OWN}, thread: {{}}, post: {{}}}}", joins=joins)
    assert (await ids(opened, "thread"), await ids(opened, "post")) == ([1], [1, 3])


async def test_a_view_or_a_partition_is_no_way_around_a_rule(bank, source):
    with bank.engine.begin() as connection:
        connection.exec_driver_sql("CREATE VIEW every_loan AS SELECT id, manager FROM loan")
        if bank.dialect == "postgres":
            connection.exec_driver_sql("CREATE TABLE old_loan () INHERITS (loan)")
    for name in ["every_loan"] + ["old_loan"] * (bank.dialect == "postgres"):
        with pytest.raises(Forbidden):
            await ids(source(f"tables: {{loan: {OWN}, {name}: {{}}}}"), name)
    assert await ids(source(f"tables: {{loan: {OWN}, every_loan: {{}}}}"), "every_loan", "a", "auditor") == [1, 2]
    joins = [{"from": "every_loan.id", "to": "loan.id", "cardinality": "one_to_one"}]
    assert await ids(source(f"tables: {{loan: {OWN}, every_loan: {{}}}}", joins=joins), "every_loan") == [1]


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_the_model_is_told_nothing_of_a_child_that_is_closed(bank, source):
    child(bank, "lawsuit", "loan", [(1, 1)])
    text = """
model_sql: true
tables: {branch: {}, loan: {roles: legal}, lawsuit: {}}
metrics: {sued: {table: lawsuit, aggregate: count}}
templates: {lawsuits: {sql: SELECT id FROM lawsuit}}
examples: [{question: How many, sql: SELECT COUNT(*) FROM lawsuit}]
"""
    told = (await source(text).overview()).stable
    assert "table branch" in told and "lawsuit" not in told


@pytest.mark.parametrize("dialect", ["sqlite"])
@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("roles:", "roles"),
        ("tenants:", "tenants"),
        ("tables: {loan: {rows: }}", "tables.loan.rows"),
        ("tables: {loan: {roles: '${BLANK}'}}", "tables.loan.roles"),
        ("tables: {loan: {columns: {manager: {mask: }}}}", "tables.loan.columns.manager.mask"),
        ("templates: {all: {sql: SELECT 1, roles: }}", "templates.all.roles"),
    ],
)
async def test_a_setting_of_access_that_is_left_empty_opens_nothing(talk, monkeypatch, text, place):
    monkeypatch.setenv("BLANK", "")
    with pytest.raises(SettingsError, match=f"bank.yaml: `{place}` is empty"):
        await talk(text)


@pytest.mark.parametrize("dialect", ["sqlite"])
async def test_a_mask_with_no_options_masks(bank, source):
    opened = source("tables: {loan: {columns: {manager: {mask: {}}}}}")
    assert (await opened.sql("SELECT manager FROM loan")).rows == [["****"]] * 2


async def test_a_draft_is_closed_and_so_is_what_the_database_gains_after_it(bank, plain_workspace):
    file, _, _ = await add_datasource(plain_workspace.path, bank.url, "bank")
    async with plain_workspace.open() as app:
        with pytest.raises(Forbidden):
            await app.user("ann").sql("bank", "SELECT id FROM loan")
    file.write_text(file.read_text().replace("roles: [admin]", 'roles: "*"'))
    async with plain_workspace.open() as app:
        with bank.engine.begin() as connection:
            connection.exec_driver_sql("ALTER TABLE branch ADD secret INTEGER")
        assert (await app.user("ann").sql("bank", "SELECT * FROM branch")).columns == ["id"]
    async with plain_workspace.open() as app:
        with pytest.raises(InvalidInput, match="no column"):
            await app.user("ann").sql("bank", "SELECT secret FROM branch")
