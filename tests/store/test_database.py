import asyncio

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mishu.core import SettingsError, Unavailable, now
from mishu.store import open_database, tables
from tests.support.processes import closed_port


@pytest.mark.filterwarnings("ignore:Did not recognize type", "ignore:Couldn't determine database type")
async def test_migrations_give_the_declared_tables(database):
    def differences(connection):
        declared = [tables.metadata, *([tables.postgres_metadata] if connection.dialect.name != "sqlite" else [])]
        return compare_metadata(
            MigrationContext.configure(connection, opts={"version_table": "mishu_version"}), declared
        )

    assert await database.read(differences) == []


@pytest.mark.blank_database
async def test_several_can_open_a_new_database_at_once(database_url, tmp_path):
    opened = await asyncio.gather(*(open_database(database_url, tmp_path) for _ in range(4)))
    assert await opened[0].is_alive(opened[1].worker)
    await asyncio.gather(*(database.close() for database in opened[1:]))
    assert not await opened[0].is_alive(opened[1].worker)
    await opened[0].close()


async def test_a_failed_transaction_leaves_nothing(database):
    def change(connection):
        connection.execute(tables.bases.insert(), {"tenant": "t", "name": "kb", "created_at": now()})
        raise KeyError

    with pytest.raises(KeyError):
        await database.write(change)
    assert await database.read(lambda connection: connection.execute(tables.bases.select()).all()) == []


async def test_a_newer_format_is_refused(database, database_url, tmp_path):
    await database.write(
        lambda connection: connection.execute(sa.text("UPDATE mishu_version SET version_num = '9999'"))
    )
    with pytest.raises(SettingsError, match="newer Mishu"):
        await open_database(database_url, tmp_path)


async def test_a_damaged_file_is_reported_and_left_as_it_is(tmp_path):
    (tmp_path / "mishu.db").write_bytes(b"not a database" * 100)
    with pytest.raises(SettingsError, match="not a database"):
        await open_database("sqlite:///mishu.db", tmp_path)
    assert (tmp_path / "mishu.db").read_bytes() == b"not a database" * 100


@pytest.mark.parametrize("url", ["mysql://u:secret@db/x", "nonsense", "sqlite://"])
async def test_other_urls_are_refused_with_the_forms_that_work(url, tmp_path):
    with pytest.raises(SettingsError, match="sqlite:///FILE") as refusal:
        await open_database(url, tmp_path)
    assert "secret" not in str(refusal.value)


async def test_an_unreachable_server_is_named_without_its_password(tmp_path, stack):
    address = closed_port(stack)
    with pytest.raises(Unavailable, match=address) as failure:
        await open_database(f"postgresql://mishu:secret@{address}/mishu", tmp_path)
    assert "secret" not in str(failure.value)
