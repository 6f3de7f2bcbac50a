"""Small real workbooks, built in memory."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import xlwt
from openpyxl.utils import range_boundaries


def saved(document) -> bytes:
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def xlsx_bytes(rows, merges=()) -> bytes:
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    for row, column, value, code in _cells(rows):
        book.active.cell(row + 1, column + 1, value).number_format = code
    for merge in merges:
        book.active.merge_cells(merge)
    return saved(book)


def xls_bytes(rows, merges=()) -> bytes:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for row, column, value, code in _cells(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    for left, top, right, bottom in map(range_boundaries, merges):
        sheet.merged_ranges.append((top - 1, bottom - 1, left - 1, right - 1))
    return saved(book)


def edited(data: bytes, part: str, old: str, new: str) -> bytes:
    file = BytesIO()
    with ZipFile(BytesIO(data)) as source, ZipFile(file, "w", ZIP_DEFLATED) as target:
        assert old.encode() in source.read(part)
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, content.replace(old.encode(), new.encode()) if name == part else content)
    return file.getvalue()


def added(data: bytes, source: str, kind: str, content: str) -> bytes:
    """The file with one more part, of a kind that the part `source` refers to by the id `kind`."""
    folder, _, name = source.rpartition("/")
    relation = f'<Relationship Id="{kind}" Type="x/{kind}" Target="/{kind}.xml"/></Relationships>'.encode()
    with ZipFile(BytesIO(data)) as old:
        parts = {path: old.read(path) for path in old.namelist()} | {f"{kind}.xml": content.encode()}
    listing = f"{folder}/_rels/{name}.rels"
    parts[listing] = parts.get(listing, b"<Relationships></Relationships>").replace(b"</Relationships>", relation)
    file = BytesIO()
    with ZipFile(file, "w") as new:
        for path, part in parts.items():
            new.writestr(path, part)
    return file.getvalue()


def _cells(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell != "":
                yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))
