"""Run logs that an earlier commit wrote, as rows that load into either database. A recording is never edited."""

import json
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from mishu.store import opening

FOLDER = Path(__file__).parents[1] / "recorded"
TABLES = ("runs", "events", "contents", "run_sources", "pauses", "sessions", "messages")
TABLES += ("bases", "documents", "document_versions", "partitions", "entries")


def _tables(connection):
    present = [name for name in TABLES if sa.inspect(connection).has_table(name)]
    return [sa.Table(name, sa.MetaData(), autoload_with=connection) for name in present]


async def record(database, name):
    def dump(connection):
        rows = {
            table.name: [row._asdict() for row in connection.execute(table.select())] for table in _tables(connection)
        }
        return {"revision": opening._revision(connection), "tables": rows}

    text = json.dumps(await database.read(dump), ensure_ascii=False, default=_text)
    (FOLDER / f"{name}.json").write_text(text.replace("}, {", "},\n{") + "\n", encoding="utf-8")


async def restore(name, url, folder):
    """Into a new database, in the format of the recording's day."""
    recording = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))

    def load(connection):
        for table in _tables(connection):
            for row in recording["tables"].get(table.name, ()):
                connection.execute(
                    table.insert(),
                    {key: _value(table.c[key], value) for key, value in row.items() if value is not None},
                )
        if connection.dialect.name == "postgresql":
            for sequence in ("messages_seq_seq", "partitions_id_seq", "entries_id_seq"):
                connection.exec_driver_sql(f"SELECT setval('{sequence}', 1000)")

    database = opening._connect(url, folder)
    await database.write(partial(opening._migrate, revision=recording["revision"]))
    await database.write(load)
    await database.close()


def _text(value):
    return value.hex() if isinstance(value, bytes) else value.isoformat()


def _value(column, value):
    if isinstance(column.type, sa.LargeBinary):
        return bytes.fromhex(value)
    return datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(column.type, sa.DateTime) else value
