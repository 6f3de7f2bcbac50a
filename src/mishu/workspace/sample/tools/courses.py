"""The training centre's bookings, kept in courses.db. Its courses and fees are fictional sample data."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import mishu

COURSES: dict[str, dict[str, Any]] = {
    "python": {"zh": "Python 数据分析", "en": "Data Analysis with Python", "fee": 800, "seats": 20},
    "aml": {"zh": "反洗钱实务", "en": "Anti-Money Laundering", "fee": 300, "seats": 2},
    "speaking": {"zh": "公众演讲", "en": "Public Speaking", "fee": 500, "seats": 0},
}
WORDS = {
    "python": ["python", "数据分析", "data analysis"],
    "aml": ["aml", "反洗钱", "laundering"],
    "speaking": ["演讲", "speaking"],
}


@contextmanager
def _books() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(Path(__file__).parent.parent / "courses.db", timeout=30)) as books, books:
        # Locked from the start, so that two people cannot both see the last seat.
        books.execute("BEGIN IMMEDIATE")
        books.execute(
            "CREATE TABLE IF NOT EXISTS bookings "
            "(number INTEGER PRIMARY KEY AUTOINCREMENT, key, course, person, status, paid)"
        )
        yield books


def _standing(books: sqlite3.Connection, course: str, person: str) -> dict[str, Any]:
    rows = books.execute("SELECT person, status FROM bookings WHERE course = ? ORDER BY number", [course]).fetchall()
    return {"free": COURSES[course]["seats"] - sum(row[1] == "booked" for row in rows), "mine": dict(rows).get(person)}


def _enter(course: str, status: str, context: mishu.ToolContext) -> dict[str, Any]:
    if course not in COURSES:
        raise mishu.ToolError(f"There is no course '{course}'. Choose from: {', '.join(COURSES)}.")
    person = context.principal.user_id
    with _books() as books:
        standing = _standing(books, course, person)
        if standing["mine"] in ("booked", status):
            return {"status": f"already_{standing['mine']}"}
        if status == "booked" and standing["free"] <= 0:
            return {"status": "full"}
        row = [context.idempotency_key, course, person, status, COURSES[course]["fee"] if status == "booked" else 0]
        return {
            "status": status,
            "number": books.execute("INSERT INTO bookings VALUES (NULL,?,?,?,?,?)", row).lastrowid,
        }


def find(context: mishu.ToolContext) -> dict[str, Any] | None:
    with _books() as books:
        row = books.execute("SELECT status, number FROM bookings WHERE key = ?", [context.idempotency_key]).fetchone()
    return {"status": row[0], "number": row[1]} if row else None


def withdraw(context: mishu.ToolContext) -> None:
    with _books() as books:
        books.execute("DELETE FROM bookings WHERE key = ?", [context.idempotency_key])


@mishu.tool(effect="read", trusted=True)
def course_list(context: mishu.ToolContext) -> list[dict[str, Any]]:
    """The training courses, with their fees, their free seats and the asker's own bookings."""
    with _books() as books:
        return [
            {"id": id, **course, "words": WORDS[id], **_standing(books, id, context.principal.user_id)}
            for id, course in COURSES.items()
        ]


# The graph asks first, in its own words. Give `approval=True` before offering these two to an agent.
@mishu.tool(effect="once", approval=False, trusted=True, lookup=find, compensate=withdraw)
def course_book(course: str, context: mishu.ToolContext) -> dict[str, Any]:
    """Take a seat on a course and pay its fee."""
    return _enter(course, "booked", context)


@mishu.tool(effect="once", approval=False, trusted=True, lookup=find, compensate=withdraw)
def course_wait(course: str, context: mishu.ToolContext) -> dict[str, Any]:
    """Join the waiting list of a full course."""
    return _enter(course, "waiting", context)
