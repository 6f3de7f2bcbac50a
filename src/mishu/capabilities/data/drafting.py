"""A first dictionary, from the database itself. A person then reads it over and adds the metrics."""

import os
import re
import warnings
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
import yaml

from mishu.capabilities.data.database import BusinessDatabase, TableSchema, shapes_of, views_in
from mishu.capabilities.data.dictionary import Dictionary, column_of, table_of
from mishu.core import ADMIN, Conflict, InvalidInput
from mishu.declarations import VARIABLE, expand_variables

_SAMPLE = 500
_SCANNED = 1_000_000
_FEW_VALUES = 30
_READABLE = sa.text("""
    SELECT nspname, relname, nspname = current_schema()
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm') AND relispopulated AND nspname !~ '^pg_' AND nspname <> 'information_schema'
    AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT')
    ORDER BY 3 DESC, 1, 2
""")
_PRIVATE_NAME = re.compile(
    r"phone|mobile|\btel\b|\bfax\b|passport|\bssn\b|\bid ?(card|no|number)\b|national id|card (no|number)|e ?mail"
    r"|电话|手机|身份证|证件号|护照|卡号|邮箱"
)
_PRIVATE_VALUE = re.compile(r"1[3-9]\d{9}|\d{17}[\dXx]|\d{3}-\d\d-\d{4}|[^@\s]+@[^@\s]+\.\w+")
_SECRET_NAME = re.compile(r"passw|\bpwd\b|secret|\btoken\b|\bsalt\b|密码")
_TIME_NAME = re.compile(r"date|time|\b(at|on|ts|day)\b|日期|时间")
_OWN_NAME = re.compile(r"(full )?name|姓名|名称")
_PLACE_OR_KIND = re.compile(
    r"\b(city|country|state|province|region|type|kind|status|category|gender|sex)\b|[城省地状类性]"
)
_CATEGORY = re.compile(
    r"\b(nationality|language|currency|level|class|stage|result|district|department|channel|format|colou?r|flag)\b"
    r"|^(is|if|has) |级别|等级|部门|渠道|币种|是否"
)
_TIME_VALUES = {
    "iso": r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?",
    "%Y/%m/%d": r"\d{4}/\d\d/\d\d",
    "%Y%m%d": r"(19|20)\d\d[01]\d[0-3]\d",
    "epoch_s": r"\d{9,10}",
    "epoch_ms": r"\d{12,13}",
}


def draft(connection: sa.Connection) -> dict[str, Any]:
    """Values are listed only for columns that look like categories, and never for a private one."""
    inspector = sa.inspect(connection)
    shapes = shapes_of(inspector, _readable_tables(connection, inspector))
    tables, joins, dimensions = dict[str, Any](), list[dict[str, Any]](), dict[str, Any]()
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        for name, shape in shapes.items():
            keys = inspector.get_foreign_keys(shape.name, shape.schema)
            joins += filter(None, (_join(name, key, shapes, inspector.default_schema_name) for key in keys))
            comments = {one["name"]: one.get("comment") for one in inspector.get_columns(shape.name, shape.schema)}
            table = sa.table(shape.name, *map(sa.column, shape.columns), schema=shape.schema)
            sample, columns = connection.execute(sa.select(table).limit(_SAMPLE)).all(), dict[str, Any]()
            for at, (own, kind) in enumerate(shape.columns.items()):
                texts = [str(row[at]) for row in sample if row[at] is not None]
                said = columns[own] = _column(own, kind, texts, comments[own])
                if _is_text(kind) and not said.keys() & {"mask", "hidden", "time"} and _is_category(own, texts):
                    values = texts if len(sample) < _SAMPLE else _all_values(connection, table, own)
                    said |= {"values": sorted({text for text in values if text.strip()})} if _are_few(values) else {}
            tables[name] = {"synonyms": [_words(shape.name)]} if _words(shape.name) != name.lower() else {}
            # Nobody has read over a column that the table gains later.
            tables[name] |= {"only_listed": True, "columns": {own: columns[own] for own in columns if _is_plain(own)}}
            if named := [own for own in columns if _OWN_NAME.fullmatch(_words(own))] or _other_name(columns):
                tables[name]["record"] = named[:1]
            tables[name] = {part: value for part, value in tables[name].items() if value}
    for name, shape in shapes.items():
        for own, kind in shape.columns.items():
            said = tables[name].get("columns", {}).get(own, {})
            is_telling = "values" in said or own in tables[name].get("record", ()) or _PLACE_OR_KIND.search(_words(own))
            if is_telling and _is_text(kind) and not said.keys() & {"mask", "hidden", "time"} and "." not in own:
                dimensions |= _dimensions(name, own, own in tables[name].get("record", ()), joins, dimensions)
    return {"tables": tables, "joins": joins, "dimensions": dimensions}


def _readable_tables(connection: sa.Connection, inspector: sa.Inspector) -> list[str]:
    """On PostgreSQL, of every schema. One outside the default schema is named `schema.table`."""
    if connection.dialect.name != "postgresql":
        return [name for name in (*inspector.get_table_names(), *views_in(inspector, None)) if "." not in name]
    return [
        name if is_default else f"{schema}.{name}"
        for schema, name, is_default in connection.execute(_READABLE)
        if "." not in schema + name
    ]


def _column(name: str, kind: str, texts: list[str], comment: str | None) -> dict[str, Any]:
    said, words = {"description": comment} if comment else dict[str, Any](), _words(name)
    if _SECRET_NAME.search(words):
        return said | {"hidden": True}
    if _PRIVATE_NAME.search(words) or 2 * sum(bool(_PRIVATE_VALUE.fullmatch(text)) for text in texts) > len(texts):
        return said | {"mask": True}
    for form, pattern in _TIME_VALUES.items():
        if texts and (form == "iso" or _TIME_NAME.search(words)) and all(re.fullmatch(pattern, text) for text in texts):
            return said | {"time": form}
    if re.match("DATE|TIMESTAMP", kind) and not texts:
        return said | {"time": "iso"}
    return said


def _is_category(name: str, sample: list[str]) -> bool:
    """Its values repeat, or its name says so, as it must in a small table."""
    is_named_so = _PLACE_OR_KIND.search(_words(name)) or _CATEGORY.search(_words(name))
    return _are_few(sample) and bool(is_named_so or len(set(sample)) <= len(sample) / 3)


def _are_few(texts: list[str]) -> bool:
    values = {text for text in texts if text.strip()}
    return 0 < len(values) <= _FEW_VALUES and max(map(len, values)) <= 30 and "${" not in "".join(values)


def _all_values(connection: sa.Connection, table: sa.TableClause, column: str) -> list[str]:
    """Nothing if the table is too long to read through, since a list that lacks a value misleads."""
    rows = sa.select(table.c[column].label("value")).limit(_SCANNED).subquery()
    counts = connection.execute(sa.select(rows.c.value, sa.func.count()).group_by(rows.c.value).limit(_SAMPLE)).all()
    is_whole = sum(count for _, count in counts) < _SCANNED
    return [str(value) for value, _ in counts if value is not None and is_whole]


def _is_plain(column: str) -> bool:
    """Whether a dictionary can name it."""
    return bool(column) and column == column.strip() and column.isprintable() and not re.search(r"\.|\$\{", column)


def _other_name(columns: dict[str, Any]) -> list[str]:
    """A person's title is a job, and a surname alone would merge people."""
    return [] if any("name" in own.lower() for own in columns) else [own for own in columns if own.lower() == "title"]


def _join(name: str, key: Any, shapes: dict[str, TableSchema], default: str | None) -> dict[str, Any] | None:
    schema = key["referred_schema"]
    written = key["referred_table"] if schema in (None, default) else f"{schema}.{key['referred_table']}"
    if not (parent := next((own for own in shapes if own.casefold() == written.casefold()), None)):
        return None
    shape, other = shapes[name], shapes[parent]
    own, theirs = key["constrained_columns"], key["referred_columns"] or next(iter(other.unique), [])
    if len(own) != len(theirs) or not {c.casefold() for c in theirs} <= {c.casefold() for c in other.columns}:
        return None
    sides = [
        "one" if any(_folded(k) <= _folded(c) for k in s.unique) else "many" for s, c in ((shape, own), (other, theirs))
    ]
    ends = [[f"{table}.{column}" for column in columns] for table, columns in ((name, own), (parent, theirs))]
    first, second = (end[0] if len(end) == 1 else end for end in ends)
    return {"from": first, "to": second, "cardinality": "_to_".join(sides)}


def _dimensions(
    table: str, column: str, is_name: bool, joins: list[dict[str, Any]], taken: dict[str, Any]
) -> dict[str, Any]:
    """A table that another has two keys to gets a dimension for each, as origin and destination."""
    keys = [join["from"] for join in joins if isinstance(join["to"], str) and table_of(join["to"]) == table]
    twice = [key for key in keys if sum(table_of(other) == table_of(key) for other in keys) > 1]
    own, title = _words(column), " ".join(map(_words, table.split(".")))
    whole = title if is_name else f"{title} {own}"
    found: dict[str, Any] = {}
    for key in twice or [""]:
        words = f"{_words(column_of(key)).removesuffix(' id')} {'' if is_name else own}".strip() if key else whole
        short = [] if is_name or key else list(dict.fromkeys([own, own.split()[-1]]))
        said = {"column": f"{table}.{column}", "via": key, "synonyms": short}
        if (name := words.replace(" ", "_")) not in taken:
            found[name] = {part: value for part, value in said.items() if value}
    return found


def _words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|_+", " ", re.sub("^(t|tb|tbl)_", "", name)).lower().strip() or name


def _folded(names: list[str]) -> set[str]:
    return {name.casefold() for name in names}


def _is_text(kind: str) -> bool:
    return bool(re.search("CHAR|TEXT|ENUM", kind.upper()))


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
    address = expand_variables(url if "://" in url else f"sqlite:///{Path(url).resolve()}", os.environ, Path("The URL"))  # noqa: ASYNC240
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
