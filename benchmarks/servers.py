"""What the benchmarks of back ends share. The servers are those that scripts/with-* name in MISHU_TEST_* variables."""

import os
import sys
import time
import uuid
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from mishu.search import feeds


def engines():
    """Their settings, as far as there are servers."""
    named = {f"{name}_url": os.environ.get(f"MISHU_TEST_{name.upper()}_URL") for name in ("milvus", "opensearch")}
    return {setting: url for setting, url in named.items() if url}


@contextmanager
def new_postgres():
    """The URL of a database that is dropped afterwards."""
    url = sa.make_url(os.environ.get("MISHU_TEST_POSTGRES_URL") or sys.exit("Run this under scripts/with-postgres."))
    server, name = sa.create_engine(url.set(drivername="postgresql+psycopg")), f"mishu_benchmark_{uuid.uuid4().hex}"
    with server.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def cpu_clock(database):
    """Seconds of CPU in this process and in those that serve it, for a PostgreSQL on the same Linux machine."""
    first, last = {}, {}

    def spent(pid):
        with suppress(FileNotFoundError, ProcessLookupError):  # its connection has been closed
            last[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
        return last[pid]

    def note(connection, *_):
        if (pid := connection.info.backend_pid) not in first:
            first[pid] = spent(pid)

    if database.engine.name != "sqlite":
        sa.event.listen(database.engine, "checkout", note)
    return lambda: time.process_time() + sum(spent(pid) - before for pid, before in list(first.items()))


def vacuum(database):
    """What autovacuum would have done by the time that anybody searches."""
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")


@asynccontextmanager
async def filled(database, index):
    """Fills the engines, and gives their indexes' names by kind. The indexes are dropped afterwards."""
    import httpx
    from pymilvus import MilvusClient

    while await index.work():
        pass
    found = {feed.kind: feed for feed in await database.read(feeds.every) if feed.place}
    if not all(feed.ready for feed in found.values()):
        sys.exit("An engine could not be filled.")
    if vectors := found.get("vectors"):
        with closing(MilvusClient(vectors.place)) as client:
            client.flush(vectors.name)  # until then Milvus scans, and its graph index would not be measured
    try:
        yield found
    finally:
        await index.close()
        if vectors:
            with closing(MilvusClient(vectors.place)) as client:
                client.drop_collection(vectors.name)
        if keywords := found.get("keywords"):
            httpx.delete(f"{keywords.place}/{keywords.name}", timeout=60).raise_for_status()
