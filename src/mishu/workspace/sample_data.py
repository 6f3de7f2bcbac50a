"""The sample bank's databases. Every person and figure in them is fictional, and the same on each machine."""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import pysqlite3

from mishu.core import Principal

_FIRST_YEAR = 2024
_BRANCHES = {"北京": "海淀 朝阳 西城 通州", "上海": "浦东 静安 徐汇", "杭州": "西湖 滨江", "西安": "雁塔"}
_SURNAMES = "赵钱孙周吴郑冯陈蒋沈韩杨朱秦何吕曹严"
_GIVEN = "子涵思远若宁嘉禾雨桐明轩书瑶景澄"
# Each product's share of loans, and its smallest and largest amount in units of 10,000.
_PRODUCTS = {"个人房贷": (5, 30, 260), "消费贷": (3, 2, 30), "经营贷": (2, 20, 150)}
_BANK = """
CREATE TABLE t_branch (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
CREATE TABLE t_manager (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE t_customer (id INTEGER PRIMARY KEY, name TEXT, phone TEXT, id_number TEXT,
    manager_id TEXT REFERENCES t_manager);
CREATE TABLE t_account (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES t_customer,
    branch_id INTEGER REFERENCES t_branch, kind TEXT, balance NUMERIC);
CREATE TABLE t_loan (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES t_customer,
    branch_id INTEGER REFERENCES t_branch, manager_id TEXT REFERENCES t_manager,
    product TEXT, amount NUMERIC, issued_at TEXT, overdue_days INTEGER);
CREATE TABLE t_repayment (id INTEGER PRIMARY KEY, loan_id INTEGER REFERENCES t_loan, amount NUMERIC, paid_at TEXT);
"""
_STAFF = """
CREATE TABLE t_staff (id TEXT PRIMARY KEY, name TEXT, department TEXT, city TEXT, phone TEXT, id_number TEXT,
    salary INTEGER);
"""


def create_databases(folder: Path, people: Sequence[Principal], today: date) -> None:
    """The loans run up to `today`, so that "last month" has an answer."""
    draw = random.Random(0)
    names = [surname + _GIVEN[at : at + 2] for surname in _SURNAMES for at in range(0, len(_GIVEN), 2)]
    draw.shuffle(names)

    def numbers() -> list[str]:
        """No real phone starts with 100, and no real ID has the month 00."""
        return [f"100{draw.randrange(10**8):08}", f"110000{draw.randint(1960, 2000)}0000{draw.randrange(10**4):04}"]

    managers = [(one.user_id, one.attributes["name"]) for one in people if "manager" in one.roles]
    places = [(f"{name}支行", region) for region, own in _BRANCHES.items() for name in own.split()]
    customers = [(id, name, *numbers(), managers[id % len(managers)][0]) for id, name in enumerate(names[:120], 1)]
    usage_ledger = [
        (None, customer[0], draw.randint(1, len(places)), kind, draw.randrange(10**5, 10**8) / 100)
        for customer in customers
        for kind in draw.sample(["活期", "定期"], draw.randint(1, 2))
    ]
    loans: list[tuple[Any, ...]] = [(id, *loan) for id, loan in enumerate(_loans(customers, len(places), today), 1)]
    repayments = [
        (None, loan[0], round(loan[5] / 60, 2), str(paid))
        for loan in loans
        for month in range(1, 3 if loan[7] else 13)
        if (paid := datetime.fromisoformat(loan[6]) + timedelta(days=30 * month)).date() <= today
    ]
    branches = [(None, *place) for place in places]
    _write(folder / "bank.db", _BANK, [branches, managers, customers, usage_ledger, loans, repayments])

    departments = sorted({str(one.attributes["department"]) for one in people})
    staff = [(one.user_id, *(one.attributes[part] for part in ("name", "department", "branch"))) for one in people]
    others = enumerate(["张三", *names[120:]], 3001)
    staff += [(f"A{id}", name, draw.choice(departments), draw.choice(list(_BRANCHES))) for id, name in others]
    _write(folder / "staff.db", _STAFF, [[(*one, *numbers(), draw.randrange(9, 40) * 1000) for one in staff]])


def _loans(customers: Sequence[Sequence[Any]], branches: int, today: date) -> Iterator[tuple[Any, ...]]:
    for day in range(date(_FIRST_YEAR, 1, 1).toordinal(), today.toordinal() + 1):
        draw = random.Random(day)
        for _ in range(draw.randint(2, 5)):
            [product] = draw.choices(list(_PRODUCTS), [share for share, *_ in _PRODUCTS.values()])
            customer, amount = draw.choice(customers), draw.randint(*_PRODUCTS[product][1:]) * 10_000
            issued = f"{date.fromordinal(day)} {draw.randint(9, 16):02}:{draw.randrange(60):02}:00"
            overdue = draw.randint(1, 180) if draw.random() < 0.02 else 0
            late = overdue if overdue + 90 < today.toordinal() - day else 0
            yield customer[0], draw.randint(1, branches), customer[-1], product, amount, issued, late


def _write(file: Path, schema: str, tables: Sequence[Sequence[Sequence[Any]]]) -> None:
    if file.exists():
        return
    (partial := file.with_suffix(".part")).unlink(missing_ok=True)
    with closing(pysqlite3.connect(partial)) as connection, connection:
        for statement, rows in zip(schema.split(";"), tables, strict=False):
            connection.execute(statement)
            connection.executemany(f"INSERT INTO {statement.split()[2]} VALUES ({','.join('?' * len(rows[0]))})", rows)
    partial.rename(file)
