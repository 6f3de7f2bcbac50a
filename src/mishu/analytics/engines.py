"""Read-only connections to each kind of database."""

import time
from contextlib import suppress
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mishu.core import SettingsError

Dialect = Literal["sqlite", "postgres", "mysql"]

CONNECTIONS = 4
MAX_BYTES = 10_000_000
_DIALECTS: dict[str, Dialect] = {
    "sqlite": "sqlite",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_DRIVERS = {"postgres": ("postgresql", "psycopg"), "mysql": ("mysql", "pymysql")}
_FORMS = "Write it as sqlite:///FILE, postgresql://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME"


def read_only_engine(address: str, folder: Path, zone: ZoneInfo, timeout: float) -> tuple[sa.Engine, Dialect]:
    try:
        url = sa.make_url(address)
        dialect = _DIALECTS[url.get_backend_name()]
    except (sa.exc.ArgumentError, ValueError, KeyError):
        raise SettingsError(f"`url` cannot be used. {_FORMS}.") from None
    if dialect == "sqlite":
        return _sqlite(folder / (url.database or ""), timeout), dialect
    backend, driver = _DRIVERS[dialect]
    if not find_spec(driver):
        raise SettingsError(f"This database needs a driver: pip install 'mishu[{dialect}]'")
    options: dict[str, Any] = {"connect_timeout": 5}
    if dialect == "mysql":
        options |= {"charset": "utf8mb4", "read_timeout": int(timeout) + 5}
    engine = sa.create_engine(
        url.set(drivername=f"{backend}+{driver}"), pool_size=CONNECTIONS, pool_pre_ping=True, connect_args=options
    )
    prepare = _prepare_postgres if dialect == "postgres" else _prepare_mysql
    sa.event.listen(engine, "connect", lambda connection, _: prepare(connection, zone, timeout))
    return engine, dialect


def _sqlite(file: Path, timeout: float) -> sa.Engine:
    """A connection serves one query, so its clock starts when it opens."""
    import pysqlite3

    def connect() -> Any:
        connection = pysqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, timeout=min(timeout, 5))
        deadline = time.monotonic() + timeout
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 5000)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    return sa.create_engine("sqlite://", module=pysqlite3.dbapi2, creator=connect, poolclass=sa.NullPool)


def _prepare_postgres(connection: Any, zone: ZoneInfo, timeout: float) -> None:
    settings = {
        "default_transaction_read_only": "on",
        "standard_conforming_strings": "on",
        "statement_timeout": str(max(1, int(timeout * 1000))),
        "TimeZone": zone.key,
        "DateStyle": "ISO",
    }
    for setting in settings.items():
        connection.execute("SELECT set_config(%s, %s, false)", setting)
    connection.commit()


def _prepare_mysql(connection: Any, zone: ZoneInfo, timeout: float) -> None:
    with connection.cursor() as cursor:
        # The server must read quotes and backslashes as the guard did.
        cursor.execute("SET SESSION sql_mode = 'ONLY_FULL_GROUP_BY', group_concat_max_len = 1000000")
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        if "mariadb" in connection.get_server_info().lower():
            cursor.execute("SET SESSION max_statement_time = %s", [timeout])
        else:
            cursor.execute("SET SESSION max_execution_time = %s", [max(1, int(timeout * 1000))])
        cursor.execute("SET SESSION time_zone = %s", [datetime.now(zone).isoformat()[-6:]])
        with suppress(connection.Error):  # many servers have not loaded the names of zones
            cursor.execute("SET SESSION time_zone = %s", [zone.key])
    connection.commit()
