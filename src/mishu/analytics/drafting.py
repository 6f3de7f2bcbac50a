"""A first dictionary, from the database itself. A person then reads it over and adds the metrics."""

import re
import warnings
from typing import Any

import sqlalchemy as sa

from mishu.analytics.database import Shape, shapes_of

_SAMPLE = 500
_FEW_VALUES = 30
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
_TIME_VALUES = {
    "iso": r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?",
    "%Y/%m/%d": r"\d{4}/\d\d/\d\d",
    "%Y%m%d": r"(19|20)\d\d[01]\d[0-3]\d",
    "epoch_s": r"\d{9,10}",
    "epoch_ms": r"\d{12,13}",
}


def draft(connection: sa.Connection) -> dict[str, Any]:
    """Values are listed only for columns whose few values repeat, and never for a private one."""
    inspector = sa.inspect(connection)
    shapes = shapes_of(
        inspector, [n for n in (*inspector.get_table_names(), *inspector.get_view_names()) if "." not in n]
    )
    tables, joins, dimensions = dict[str, Any](), list[dict[str, Any]](), dict[str, Any]()
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        for name, shape in shapes.items():
            joins += filter(None, (_join(shape, key, shapes) for key in inspector.get_foreign_keys(name)))
            comments = {column["name"]: column.get("comment") for column in inspector.get_columns(name)}
            sample = connection.execute(sa.select(sa.table(name, *map(sa.column, shape.columns))).limit(_SAMPLE)).all()
            columns = {
                own: _column(own, kind, [row[at] for row in sample if row[at] is not None], comments[own])
                for at, (own, kind) in enumerate(shape.columns.items())
            }
            tables[name] = {"synonyms": [_words(name)]} if _words(name) != name.lower() else {}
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


def _column(name: str, kind: str, sample: list[Any], comment: str | None) -> dict[str, Any]:
    said, words, texts = {"description": comment} if comment else dict[str, Any](), _words(name), list(map(str, sample))
    if _SECRET_NAME.search(words):
        return said | {"hidden": True}
    if _PRIVATE_NAME.search(words) or 2 * sum(bool(_PRIVATE_VALUE.fullmatch(text)) for text in texts) > len(texts):
        return said | {"mask": True}
    for form, pattern in _TIME_VALUES.items():
        if texts and (form == "iso" or _TIME_NAME.search(words)) and all(re.fullmatch(pattern, text) for text in texts):
            return said | {"time": form}
    if re.match("DATE|TIMESTAMP", kind) and not texts:
        return said | {"time": "iso"}
    values = sorted({text for text in texts if text.strip()})
    if (
        _is_text(kind)
        and 0 < len(values) <= min(_FEW_VALUES, len(texts) / 3)
        and len(sample) < _SAMPLE
        and max(map(len, values)) <= 30
    ):
        return said | {"values": values} if "${" not in "".join(values) else said
    return said


def _is_plain(column: str) -> bool:
    """Whether a dictionary can name it."""
    return bool(column) and column == column.strip() and column.isprintable() and not re.search(r"\.|\$\{", column)


def _other_name(columns: dict[str, Any]) -> list[str]:
    """A person's title is a job, and a surname alone would merge people."""
    return [] if any("name" in own.lower() for own in columns) else [own for own in columns if own.lower() == "title"]


def _join(shape: Shape, key: Any, shapes: dict[str, Shape]) -> dict[str, Any] | None:
    other = next((one for name, one in shapes.items() if name.casefold() == key["referred_table"].casefold()), None)
    if not other or key["referred_schema"]:
        return None
    own, theirs = key["constrained_columns"], key["referred_columns"] or next(iter(other.unique), [])
    if len(own) != len(theirs) or not {c.casefold() for c in theirs} <= {c.casefold() for c in other.columns}:
        return None
    sides = [
        "one" if any(_folded(k) <= _folded(c) for k in s.unique) else "many" for s, c in ((shape, own), (other, theirs))
    ]
    ends = [[f"{table.name}.{column}" for column in columns] for table, columns in ((shape, own), (other, theirs))]
    first, second = (end[0] if len(end) == 1 else end for end in ends)
    return {"from": first, "to": second, "cardinality": "_to_".join(sides)}


def _dimensions(
    table: str, column: str, is_name: bool, joins: list[dict[str, Any]], taken: dict[str, Any]
) -> dict[str, Any]:
    """A table that another has two keys to gets a dimension for each, as origin and destination."""
    keys = [join["from"] for join in joins if isinstance(join["to"], str) and join["to"].startswith(f"{table}.")]
    twice = [key for key in keys if sum(other.split(".")[0] == key.split(".")[0] for other in keys) > 1]
    own, whole = _words(column), _words(table) if is_name else f"{_words(table)} {_words(column)}"
    found: dict[str, Any] = {}
    for key in twice or [""]:
        words = (
            f"{_words(key.partition('.')[2]).removesuffix(' id')} {'' if is_name else own}".strip() if key else whole
        )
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
