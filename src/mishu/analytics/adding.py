"""Adding a data source to a workspace."""

import os
import re
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
import yaml

from mishu.analytics.database import BusinessDatabase
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.drafting import draft
from mishu.core import ADMIN, Conflict, InvalidInput
from mishu.declarations import VARIABLE, expanded

_OPENING = """\
# Drafted from the database. Only the role admin may use it until you change `roles`: name the roles that may, or
# write roles: "*" for everyone. Before that, remove tables, check the masks, and add `rows`. A table or a column
# that is not listed cannot be read. docs/data.md has every key.
"""
_METRICS = """
# With metrics, figures are worked out by code, with or without a language model.
# metrics:
#   sales: {table: orders, value: amount, label: 销售额, synonyms: [revenue]}
#   orders: {table: orders, aggregate: count}
"""


async def add_datasource(workspace: Path, url: str, name: str | None) -> tuple[Path, dict[str, Any], str | None]:
    """Gives the file, what it lists, and the variable that must hold the URL's password, which is not written down."""
    address = expanded(url if "://" in url else f"sqlite:///{Path(url).resolve()}", os.environ, Path("The URL"))  # noqa: ASYNC240
    database = BusinessDatabase(name or "new", Dictionary(url=address, timeout=120), workspace, ZoneInfo("UTC"))
    parsed = sa.make_url(address)
    name = name or re.sub(r"\W+", "_", Path(parsed.database or "data").stem).lower()
    file = workspace / "datasources" / f"{name}.yaml"
    try:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise InvalidInput("Give a --name of letters, digits, _ and -.")
        if file.exists():
            raise Conflict(f"{file} exists. Choose another --name, or remove it.")
        drafted = await database.use(draft)
    finally:
        await database.close()
    if not drafted["tables"]:
        raise InvalidInput("The database has no table that this user can read. Check the URL.")
    variable = f"{re.sub('[^A-Z0-9]', '_', name.upper())}_URL" if parsed.password and not VARIABLE.search(url) else None
    written = f"${{{variable}}}" if variable else url if "://" in url else address
    head = {"url": written.replace(f"sqlite:///{workspace.absolute()}/", "sqlite:///")}  # noqa: ASYNC240
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 120}
    body = {"roles": [ADMIN], "model_sql": True, **drafted}
    parts = [yaml.safe_dump(head, **options), yaml.safe_dump(body, default_flow_style=None, **options)]
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join([_OPENING, *parts, _METRICS]), encoding="utf-8")
    return file, drafted, variable
