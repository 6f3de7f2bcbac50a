"""Reading test sets from YAML, CSV and XLSX."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from mishu.capabilities.knowledge import files_in
from mishu.core import InvalidInput, SettingsError
from mishu.declarations import read_text, read_yaml, validate_declaration
from mishu.evals.cases import EvalCase, EvalSet

_SUFFIXES = (".yaml", ".yml", ".csv", ".xlsx")
_SEPARATORS = dict.fromkeys(("sources", "points", "forbidden"), r"[;；\n]")
# A message may well hold a semicolon.
_SEPARATORS |= {"roles": r"[;；,，\n]", "told": r"\n", "before": r"\n"}

LocatedCase = tuple[str, Any]


def read_sets(paths: Sequence[Path]) -> list[EvalSet]:
    """A folder is searched with all that lies below it."""
    found: dict[Path, EvalSet] = {}
    for path in paths:
        if not path.exists():
            raise SettingsError(f"There is no {path}. Write a test set there, or draft one with `--draft BASE`.")
        for name, file in files_in(path):
            if file.suffix.lower() in _SUFFIXES:
                found[file.resolve()] = _read(name, file)
            elif file == path:
                raise SettingsError(f"{file} is no test set. Save it as one of {', '.join(_SUFFIXES)}.")
    if not any(one.cases or one.conversations for one in found.values()):
        raise SettingsError(f"There are no cases in {', '.join(map(str, paths))}. Add a YAML, CSV or XLSX test set.")
    return list(found.values())


def write_file(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise SettingsError(f"{file} cannot be written: {error.strerror}. Choose another place.") from None


def _read(name: str, file: Path) -> EvalSet:
    head: dict[Any, Any] = {}
    if file.suffix.lower() in (".yaml", ".yml"):
        head = {key: value for key, value in read_yaml(file).items() if value is not None}
        if not isinstance(listed := head.pop("cases", []), list):
            raise SettingsError(f"{file}: `cases` must be a list, each starting with `- question:`.")
        placed = [(f"case {n}", one) for n, one in enumerate(listed, 1)]
    else:
        placed = list(_csv(file) if file.suffix.lower() == ".csv" else _xlsx(file))
        marks = {fields.pop("written_by", None) for _, fields in placed}
        head = {"written_by": "model" if "model" in marks else marks.pop() if len(marks) == 1 else None}
    cases = [_case(file, place, fields) for place, fields in placed]
    return validate_declaration(EvalSet, {**head, "name": name, "cases": cases}, lambda _: file)


def _case(file: Path, place: str, fields: Any) -> EvalCase:
    own = f" ({fields['id']})" if isinstance(fields, dict) and fields.get("id") else ""
    return validate_declaration(EvalCase, fields, lambda _: f"{file}, {place}{own}")


def _csv(file: Path) -> Iterator[LocatedCase]:
    reader = csv.reader(StringIO(read_text(file)), strict=True)
    try:
        rows = {n: dict(enumerate(cells)) for n, cells in enumerate(reader)}
    except csv.Error as error:
        raise SettingsError(f"{file}, line {reader.line_num}: {error}. Check its quotes.") from None
    return _records(file, "", rows)


def _xlsx(file: Path) -> Iterator[LocatedCase]:
    # `documents.parse` would take a sheet of questions for curated answers, and drop its other columns.
    from mishu.documents.readers.sheets.xlsx import xlsx_sheets

    try:
        book = list(xlsx_sheets(file.read_bytes()))
    except (InvalidInput, OSError, BadZipFile, ParseError, ValueError, LookupError) as error:
        raise SettingsError(f"{file} cannot be read: {error}. Open it and save it as .xlsx.") from None
    for sheet in book:
        rows: dict[int, dict[int, str]] = {}
        for (row, column), text in sorted(sheet.cells.items()):
            rows.setdefault(row, {})[column] = text
        yield from _records(file, f"sheet {sheet.name}, ", rows)


def _records(file: Path, sheet: str, rows: dict[int, dict[int, str]]) -> Iterator[LocatedCase]:
    names: dict[int, str] = {}
    for n, row in rows.items():
        place, cells = f"{sheet}row {n + 1}", {at: text.strip() for at, text in row.items() if text.strip()}
        if cells and not names:
            names = {at: text.lower() for at, text in cells.items()}
            if "question" not in names.values() or len(set(names.values())) < len(names):
                raise SettingsError(f"{file}, {place}: name each column once, and one of them `question`.")
        elif stray := cells.keys() - names.keys():
            raise SettingsError(f"{file}, {place}: column {min(stray) + 1} has no name. Quote a cell with a comma.")
        elif cells:
            yield place, {names[at]: _cell(f"{file}, {place}", names[at], text) for at, text in cells.items()}


def _cell(place: str, name: str, text: str) -> Any:
    if name in _SEPARATORS:
        return [part.strip() for part in re.split(_SEPARATORS[name], text) if part.strip()]
    try:
        return json.loads(text) if name == "rows" else text
    except ValueError:
        raise SettingsError(f'{place}: rows: write them as JSON, such as [["Beijing", 7]].') from None
