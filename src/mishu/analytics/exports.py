"""Rows as a file for a spreadsheet, in which no text can become a formula."""

import csv
import io
import json
import re
from typing import Literal

from pydantic import JsonValue

from mishu.analytics.cells import is_number
from mishu.core import Rows, TooLarge

Format = Literal["csv", "xlsx"]

# A spreadsheet that splits at semicolons or tabs starts a cell there too, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_XLSX_CELL = 32_767


def exported(rows: Rows, format: Format) -> bytes:
    grid: list[list[JsonValue]] = [[*rows.columns], *rows.rows]
    if format == "xlsx":
        return _xlsx(grid)
    text = io.StringIO()
    csv.writer(text).writerows([v if is_number(v) else _FORMULA.sub(r"\1'", _text(v)) for v in row] for row in grid)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Chinese


def _xlsx(grid: list[list[JsonValue]]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for y, row in enumerate(grid):
            for x, value in enumerate(row):
                if is_number(value) and abs(value) < 10**15:  # Excel keeps 15 digits
                    sheet.write_number(y, x, value)
                elif len(text := _text(value)) > _XLSX_CELL:
                    raise TooLarge(f"A cell is over Excel's {_XLSX_CELL:,} characters. Export it as CSV.")
                elif text:
                    sheet.write_string(y, x, text)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return file.getvalue()


def _text(value: JsonValue) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
