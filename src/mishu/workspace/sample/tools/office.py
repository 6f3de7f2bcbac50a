"""Chengxi Bank's fictional office system, which keeps applications in office.db.

The sample's forms reach it as tools. `python tools/office.py 9000` serves it for `submit: {url: ...}` instead.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pysqlite3

import mishu

_ANNUAL_DAYS = 10
_TAKEN = """
SELECT COALESCE(SUM(fields ->> 'days'), 0) FROM applications
WHERE applicant = ? AND process = 'leave' AND fields ->> 'leave_type' = '当年年休'
"""


@contextmanager
def _office() -> Iterator[Any]:
    with closing(pysqlite3.connect(Path(__file__).parent.parent / "office.db", timeout=10)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        columns = "id INTEGER PRIMARY KEY, key TEXT UNIQUE, process TEXT, applicant TEXT, fields TEXT"
        connection.execute(f"CREATE TABLE IF NOT EXISTS applications ({columns})")
        yield connection


def _receipt(office: Any, key: str) -> dict[str, str] | None:
    row = office.execute("SELECT process, id FROM applications WHERE key = ?", [key]).fetchone()
    return {"number": f"{row[0].upper()}-{row[1]:04}"} if row else None


def _file(key: str, process: str, applicant: dict[str, str], fields: dict[str, Any]) -> dict[str, str] | None:
    with _office() as office:
        if not _receipt(office, key):
            left = _ANNUAL_DAYS - office.execute(_TAKEN, [applicant["user_id"]]).fetchone()[0]
            if fields.get("leave_type") == "当年年休" and fields["days"] > left:
                raise mishu.ToolError(f"年休只剩 {left} 天。Only {left} days of annual leave are left.")
            row = [key, process, applicant["user_id"], json.dumps(fields, ensure_ascii=False)]
            office.execute("INSERT INTO applications VALUES (NULL, ?, ?, ?, ?)", row)
        return _receipt(office, key)


def _find(context: mishu.ToolContext) -> dict[str, str] | None:
    with _office() as office:
        return _receipt(office, context.idempotency_key)


@mishu.tool(effect="read", trusted=True)
def leave_balance(context: mishu.ToolContext) -> float:
    """Give the days of annual leave that this person has left."""
    with _office() as office:
        return float(_ANNUAL_DAYS - office.execute(_TAKEN, [context.principal.user_id]).fetchone()[0])


@mishu.tool(effect="once", lookup=_find)
def file_application(
    process: str, applicant: dict[str, str], fields: dict[str, Any], context: mishu.ToolContext
) -> Any:
    """File a leave request or an expense claim."""
    return _file(context.idempotency_key, process, {**applicant, "user_id": context.principal.user_id}, fields)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, answer = 200, _file(self.headers["Idempotency-Key"], **body)
        except mishu.ToolError as error:
            status, answer = 422, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer, ensure_ascii=False).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), _Handler)
    print(f"The office is at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
