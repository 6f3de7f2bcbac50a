import asyncio
import shutil
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pysqlite3
import pytest
import sqlalchemy as sa

from mishu.core import Conflict, InvalidInput, SettingsError, Unavailable
from mishu.ops import migrate as migration
from mishu.ops.migrate import migrate
from mishu.sdk import Mishu
from mishu.store import copying, open_database, opening, tables
from mishu.store.columns import UtcDateTime
from mishu.workspace import open_services
from tests.agents.conftest import Office
from tests.support.model_server import calls
from tests.support.processes import closed_port

pytestmark = [pytest.mark.parametrize("database_url", ["postgres"], indirect=True), pytest.mark.blank_database]

TEXTS = [
    "Annual leave is ten days.",
    "年假可以结转五天。",
    "The hotel limit is 450 yuan.",
    "Back\\slash\tand\r\nlines \\N",
]
QUERIES = ["annual leave", "年假结转", "hotel", "nothing of the kind"]
KILLED = """
import asyncio, os, pathlib, sys
from mishu.ops import migrate as migration
migration.verify = lambda *_: os.kill(os.getpid(), 9)
asyncio.run(migration.migrate(pathlib.Path(sys.argv[1]), sys.argv[2]))
"""

SEARCHED = "SELECT 1 FROM entries JOIN partitions ON partitions.id = partition_id WHERE collection LIKE 'kb:%'"


def sql(url, *statements):
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        last = [connection.exec_driver_sql(statement) for statement in statements][-1]
        return last.scalars().all() if last.returns_rows else None


def on_source(workspace, statement):
    with closing(pysqlite3.connect(workspace.path / ".mishu/mishu.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def dumped(workspace):
    return [on_source(workspace, f'SELECT * FROM "{name}"') for name in ("sqlite_master", *tables.metadata.tables)]


@pytest.fixture
async def source(plain_workspace):
    async with plain_workspace.open() as app:
        ann = app.user("ann", roles=["admin"])
        await ann.knowledge.add_file("hr", plain_workspace.write("a.md", TEXTS[0]))
        await ann.chat("How long is annual leave?")
    return plain_workspace


async def answers(services):
    found = []
    for user in (Mishu(services).user("ann"), Mishu(services).user("bob", roles=[])):
        for query in QUERIES:
            hits = [*await user.knowledge.search(query), *await user.memory.search(query)]
            found.append([(hit.text, pytest.approx(hit.score, abs=1e-3)) for hit in hits])
    return found


async def test_everything_goes_on_where_it_left_off(plain_workspace, database_url, model, stack, processes):
    plain_workspace.configure(llm=model.settings, embedder=model.embedder())
    office = Office(plain_workspace, stack)
    model.says(calls("send", to="bob"), "Sent!")
    async with open_services(plain_workspace.path) as services:
        key, ann = (await services.keys.create("default", "ann", ["admin"])).key, Mishu(services).user("ann")
        for n, text in enumerate(TEXTS):
            await ann.knowledge.add_text("hr", f"d{n}", text, roles=["admin"] * (n % 2))
            await ann.memory.add("s", [{"id": f"m{n}", "role": "user", "content": text}], wait=True)
        await ann.knowledge.add_file("hr", plain_workspace.write("a.md", "An original."))
        await ann.memory.erase(id="m3")
        paused = await ann.runs.wait((await ann.runs.start("clerk", "Do it.")).id)
        before, history = await answers(services), await ann.history("s")
    dump, model.embedding_status = dumped(plain_workspace), 500

    done = await asyncio.to_thread(processes.run, "migrate", "--to", database_url, "-w", plain_workspace.path)
    assert done.returncode == 0 and "Copied and verified" in done.stdout and "Verifying rows" in done.stderr
    assert dumped(plain_workspace) == dump
    assert sql(database_url, "SELECT count(*) FROM entry_vectors") == [len(on_source(plain_workspace, SEARCHED))]

    model.embedding_status = 200
    left = await asyncio.to_thread(processes.run, "runs", "list", "-w", plain_workspace.path)
    assert "was migrated to PostgreSQL and is out of date" in left.stderr
    plain_workspace.configure(database={"url": database_url})
    async with open_services(plain_workspace.path, recover=True) as services:
        ann = Mishu(services).user("ann")
        assert (await services.keys.authenticate(key)).principal.roles == ("admin",)
        assert (await answers(services), await ann.history("s")) == (before, history) and before[0] != before[4]
        assert await ann.knowledge.original("hr", "a.md") == b"An original."
        await ann.runs.resume(paused.id, paused.pause.id, True)
        assert ((await ann.runs.wait(paused.id)).output, office.ledger) == ("Sent!", [["send", "bob", "ann"]])
        await ann.memory.add("s", [{"role": "user", "content": "New"}])
    assert sql(database_url, "SELECT seq FROM messages ORDER BY 1") == [1, 2, 3, 5]


async def test_the_vectors_of_a_second_embedder_are_searchable_too(source, database_url, model):
    for name in ("first", "second"):
        source.configure(embedder=model.embedder(name))
        async with open_services(source.path) as services:
            await services.index.embed_now(None)
    done = await migrate(source.path, database_url)
    assert done.rows["spare_vectors"] == done.rows["entries"] > 0
    assert (
        sql(database_url, "SELECT count(*) FROM entry_vectors GROUP BY embedder")
        == [len(on_source(source, SEARCHED))] * 2
    )


def sample(column):
    if column.foreign_keys:
        return sample(next(iter(column.foreign_keys)).column)
    by_type = {sa.JSON: sa.JSON.NULL, sa.Boolean: True, sa.Integer: 1, sa.Float: 0.1 + 0.2, sa.Text: TEXTS[3] + "猫😀"}
    by_type |= {UtcDateTime: datetime(2027, 1, 1, 0, 0, 0, 1, UTC), sa.LargeBinary: bytes(range(1, 25))}
    return next(value for kind, value in by_type.items() if isinstance(column.type, kind))


async def test_every_table_and_kind_of_value_arrives(plain_workspace, database_url, monkeypatch):
    def fill(connection):
        for table in tables.metadata.sorted_tables:
            connection.execute(table.insert(), {column.name: sample(column) for column in table.c})
        for seq, body in enumerate((7, 0.1, "7", {"b": 1, "a": [None]}), 2):
            connection.execute(tables.contents.insert(), {"run_id": sample(tables.runs.c.id), "seq": seq, "body": body})

    def everything(connection):
        return [connection.execute(t.select().order_by(*t.primary_key)).all() for t in tables.metadata.sorted_tables]

    monkeypatch.setattr(migration, "_index", lambda *_: None)  # these entries' terms are not real ones
    embedded = await open_database("sqlite:///.mishu/mishu.db", plain_workspace.path)
    await embedded.write(fill)
    expected = await embedded.read(everything)
    await embedded.close()
    done = await migrate(plain_workspace.path, database_url)
    assert done.rows == dict.fromkeys(tables.metadata.tables, 1) | {"contents": 5} and "missing" in done.warnings[0]
    server = await open_database(database_url, plain_workspace.path)
    assert await server.read(everything) == expected
    await server.close()


async def test_an_older_format_is_brought_up_to_date_only_in_the_target(plain_workspace, database_url):
    old = opening._connect("sqlite:///.mishu/mishu.db", plain_workspace.path)
    await old.write(lambda connection: opening._migrate(connection, "0001"))
    await old.close()
    on_source(plain_workspace, "INSERT INTO users VALUES ('default', 'ann', '[]', '{}', '2026-01-01 00:00:00.000000')")
    assert (await migrate(plain_workspace.path, database_url)).rows["users"] == 1
    assert on_source(plain_workspace, "SELECT * FROM mishu_version") == [("0001",)]


async def test_after_a_kill_it_can_be_run_again_and_then_no_more(source, database_url, processes):
    dump = dumped(source)
    process, _ = processes.start(sys.executable, "-c", KILLED, source.path, database_url)
    assert await asyncio.to_thread(process.wait) == -9
    assert (dumped(source), sql(database_url, "SELECT count(*) FROM messages")) == (dump, [0])
    sql(database_url, "CREATE TABLE procrastinate_jobs AS SELECT 1 AS id")
    assert (await migrate(source.path, database_url)).rows["messages"] == 2
    assert not (source.path / ".mishu/backup.tmp").exists()
    with pytest.raises(Conflict, match="not empty: Mishu has used it"):
        await migrate(source.path, database_url)


@pytest.mark.parametrize(
    ("harm", "words"),
    [("UPDATE messages SET content = 'x'", "content differs"), ("DELETE FROM messages", "target has 0")],
)
async def test_a_copy_that_differs_is_not_kept(source, database_url, monkeypatch, harm, words):
    def harming(target, *arguments):
        target.exec_driver_sql(harm)
        copying.verify(target, *arguments)

    monkeypatch.setattr(migration, "verify", harming)
    with pytest.raises(Conflict, match=f"`messages` has 2 rows.*{words}"):
        await migrate(source.path, database_url)
    assert sql(database_url, "SELECT count(*) FROM runs") == [0]


async def test_a_source_in_use_is_refused_before_and_during_the_copy(source, database_url):
    async with source.open():
        with pytest.raises(Conflict, match="Stop it, migrate"):
            await migrate(source.path, database_url)

    @contextmanager
    def meddling(label, total):
        on_source(source, "UPDATE messages SET tokens = tokens + 1")
        yield lambda _: None

    with pytest.raises(Conflict, match="during the copy"):
        await migrate(source.path, database_url, meddling)
    assert sql(database_url, "SELECT count(*) FROM messages") == [0]


async def test_what_cannot_be_done_is_explained(source, database_url, stack):
    with pytest.raises(InvalidInput, match="postgresql://"):
        await migrate(source.path, "mysql://ann:hunter2@db/x")
    with pytest.raises(Unavailable, match="--to") as refused:
        await migrate(source.path, f"postgresql://ann:hunter2@{closed_port(stack)}/x")
    assert "hunter2" not in str(refused.value)
    sql(database_url, "CREATE TABLE payroll (id integer)")
    with pytest.raises(Conflict, match="`payroll`, which is not Mishu's"):
        await migrate(source.path, database_url)
    assert sql(database_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == ["payroll"]
    sql(database_url, "DROP TABLE payroll")
    on_source(source, "UPDATE messages SET tokens = 1e12")
    with pytest.raises(InvalidInput, match=r"of `messages`: .* out of range"):
        await migrate(source.path, database_url)
    source.configure(database={"url": database_url})
    with pytest.raises(SettingsError, match="PostgreSQL already"):
        await migrate(source.path, database_url)


async def test_originals_move_to_the_bucket_or_nothing_does(source, database_url, s3):
    source.configure(storage=s3.settings)
    async with source.open() as app:
        await app.user("ann", roles=["admin"]).knowledge.add_file("hr", source.write("b.md", "There already."))
    s3.line.fault = "request"
    with pytest.raises(Unavailable, match="The storage"):
        await migrate(source.path, database_url)
    s3.line.fault = None
    done = await migrate(source.path, database_url)
    assert (done.originals, done.warnings) == (2, [])
    shutil.rmtree(source.path / ".mishu")
    source.configure(database={"url": database_url})
    async with source.open() as app:
        assert await app.user("ann").knowledge.original("hr", "a.md") == TEXTS[0].encode()
