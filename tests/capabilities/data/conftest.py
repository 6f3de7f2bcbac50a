import os
import uuid
from contextlib import ExitStack
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
import yaml

from mishu.capabilities.data import DataQuestion, DataService, Dictionary, data_tools
from mishu.capabilities.data.exports import cell
from mishu.core import MishuError, Principal
from mishu.i18n import Translations
from mishu.text import estimate_tokens, language_of
from mishu.tools import ToolContext
from mishu.tools.types import Conversation

ZONE = ZoneInfo("Asia/Shanghai")
NOW = datetime(2027, 1, 5, 10, tzinfo=ZONE)
DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}


class Business:
    """A real database of one kind, which the test fills."""

    def __init__(self, dialect, url, engine):
        self.dialect, self.url, self.engine = dialect, url, engine

    def table(self, name, columns, rows=()):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE TABLE {name} ({columns})")
        self.fill(name, rows)

    def fill(self, name, rows):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(f"DELETE FROM {name}")
            if rows := [{f"c{at}": value for at, value in enumerate(row)} for row in rows]:
                connection.execute(sa.text(f"INSERT INTO {name} VALUES ({', '.join(f':{c}' for c in rows[0])})"), rows)

    def rows(self, sql):
        with self.engine.connect() as connection:
            return [list(map(cell, row)) for row in connection.execute(sa.text(sql))]


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def dialect(request):
    return request.param


@pytest.fixture
def new_business(dialect, tmp_path, lacking):
    def create():
        name = f"business_{uuid.uuid4().hex}"
        if dialect == "sqlite":
            url = own = f"sqlite:///{tmp_path}/{name}.db"
        else:
            if not (address := os.environ.get(f"MISHU_TEST_{dialect.upper()}_URL")):
                lacking(f"needs a server: run scripts/with-{dialect} scripts/test")
            server = sa.create_engine(
                sa.make_url(address).set(drivername=DRIVERS[dialect]), isolation_level="AUTOCOMMIT"
            )
            stack.callback(server.dispose)
            connection = stack.enter_context(server.connect())
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
            stack.callback(
                connection.exec_driver_sql, f"DROP DATABASE {name}" + " WITH (FORCE)" * (dialect == "postgres")
            )
            url, own = sa.make_url(address).set(database=name).render_as_string(False), server.url.set(database=name)
        engine = sa.create_engine(own, poolclass=sa.NullPool)
        return Business(dialect, url, engine)

    with ExitStack() as stack:
        yield create


@pytest.fixture
def business(new_business):
    return new_business()


class Opened:
    def __init__(self, analytics):
        self.data_service = analytics

    async def sql(self, text, user="m1", *roles, **attributes):
        return await self.data_service.sql(Principal(user_id=user, roles=roles, attributes=attributes), "bank", text)

    async def ask(self, text, user="m1", *roles):
        question = DataQuestion(Principal(user_id=user, roles=roles), text, NOW, language_of(text))
        return (await self.data_service.answer(question, await self.data_service.understand(question))).reply

    async def call(self, name, *roles, language="en", room=6000, **arguments):
        """A tool's findings for the user m1, or the message of its refusal."""
        [tool] = [one for one in data_tools(self.data_service) if one.name == name]
        conversation = Conversation(language=language, result_tokens=room)
        try:
            context = ToolContext(Principal(user_id="m1", roles=roles), "run", "key", conversation)
            return await tool.call(context, tool.checked(arguments))
        except MishuError as error:
            return str(error)

    async def overview(self, *roles, about="", budget=3500):
        return await self.data_service.overview(Principal(user_id="m1", roles=roles), about, budget, estimate_tokens)


@pytest.fixture
def source(business, tmp_path, stack):
    """Opens `business` with a dictionary given as YAML, and any `others` by name."""

    def open(text, others=None, embedder=None, **more):
        texts = {"bank": yaml.safe_load(text) | more} | {n: yaml.safe_load(t) for n, t in (others or {}).items()}
        dictionaries = {name: Dictionary.model_validate({"url": business.url, **said}) for name, said in texts.items()}
        analytics = DataService(dictionaries, tmp_path, ZONE, Translations(), embedder)
        stack.push_async_callback(analytics.close)
        return Opened(analytics)

    return open


@pytest.fixture
def talk(business, plain_workspace, stack):
    """Opens a whole workspace over `business`."""

    async def open(text):
        plain_workspace.write("datasources/bank.yaml", f"url: {business.url}\n{text}")
        return await stack.enter_async_context(plain_workspace.open())

    return open
