"""Excel workbooks, as their visible sheets are shown."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import StringIO
from typing import Any
from xml.etree.ElementTree import Element

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.blocks import MAX_TEXT_BYTES, Block, paragraph
from mishu.documents.readers import delimited
from mishu.documents.readers.number_formats import BUILT_IN, displayed
from mishu.documents.readers.office import COMPOUND_FILE, Package, is_encrypted, shapes
from mishu.documents.readers.plain import text_of
from mishu.documents.sheet import Place, Sheet, blocks_of

_DEFAULT_NAME = re.compile(r"(?:sheet|工作表) ?\d*", re.IGNORECASE)


def read(data: bytes) -> list[Block]:
    """The content decides, because business systems export web pages and tabbed text under Excel's suffixes."""
    if data.startswith(COMPOUND_FILE) and not is_encrypted(data):
        sheets = xls_sheets(data)
    elif data.startswith((b"PK", COMPOUND_FILE)):
        sheets = xlsx_sheets(data)
    else:
        return _disguised(data)
    found = []
    length = 0
    for sheet in sheets:
        if blocks := [*blocks_of(sheet), *sheet.drawings]:
            found.append((sheet.name, blocks))
        if (length := length + sum(len(block.text) for block in blocks)) > MAX_TEXT_BYTES:
            raise TooLarge(f"its sheets hold more than {MAX_TEXT_BYTES:,} characters; split it into smaller files")
    if len(found) == 1 and _DEFAULT_NAME.fullmatch(found[0][0]):
        return found[0][1]
    return [block for name, blocks in found for block in (paragraph(name, 1), *blocks)]


def _disguised(data: bytes) -> list[Block]:
    if b"\x00" in data[:200] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ValueError("neither a workbook nor text")
    text = text_of(data)
    if re.search(r"<t[dh]\b", text, re.IGNORECASE):
        from mishu.documents.readers import html

        return html.read(data)
    if "\t" in text and not text.lstrip().startswith("<"):
        return delimited.read(data)
    raise ValueError("text that holds no table")


def xls_sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd
    import xlrd.biffh

    try:
        book: Any = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=StringIO()
        )
    except xlrd.biffh.XLRDError as error:
        if "encrypted" in str(error):
            raise UnreadableFile("it is encrypted; remove the password and save it again") from error
        raise
    # The library fills in American forms for the dates that each computer shows in its own way.
    codes = {key: form.format_str or "" for key, form in book.format_map.items()} | BUILT_IN
    formats = [codes.get(style.format_key, "") for style in book.xf_list]
    for index in range(book.nsheets):
        source = book.sheet_by_index(index)
        if not source.visibility:
            sheet = Sheet(source.name, hidden_columns=sorted(at for at, c in source.colinfo_map.items() if c.hidden))
            for row in range(source.nrows):
                for column, kind in enumerate(source.row_types(row)):
                    value = source.cell_value(row, column)
                    if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                        value = displayed(value, formats[source.cell_xf_index(row, column)], bool(book.datemode))
                    elif kind == xlrd.XL_CELL_BOOLEAN:
                        value = "TRUE" if value else "FALSE"
                    elif kind == xlrd.XL_CELL_ERROR:
                        value = xlrd.error_text_from_code.get(value, "#N/A")
                    sheet.put((row, column), value)
            sheet.merges = [((top, left), (low - 1, right - 1)) for top, low, left, right in source.merged_cells]
            yield sheet
        book.unload_sheet(index)


# The cells of an .xlsx file. Only filled ones are held, so a far-away cell costs no more than a near one.

_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LAST_COLUMN = 16_384


def xlsx_sheets(data: bytes) -> Iterator[Sheet]:
    package = Package(data)
    main = package.related("", "officeDocument") or "xl/workbook.xml"
    book = package.part(main)
    if book.tag != "workbook":
        raise UnreadableFile("it is damaged or not an Excel workbook; open it and save it as .xlsx")
    values = _Values(package, main, book)
    targets = package.targets(main)
    for entry in book.iterfind("sheets/sheet"):
        if entry.get("state", "visible") != "visible":
            continue
        path = targets.pop(entry.get("id", ""))
        if (root := package.part(path)).tag == "missing":
            raise ValueError(f"{path} is missing")
        sheet = Sheet(entry.get("name", ""), hidden_columns=_hidden_columns(root))
        for place, cell in _cells(root):
            sheet.put(place, values.of(cell))
        for merge in root.iterfind("mergeCells/mergeCell"):
            first, _, last = merge.get("ref", "").partition(":")
            sheet.merges.append((_place(first), _place(last or first)))
        drawing = package.related(path, "drawing")
        sheet.drawings = [block for shape in shapes(package, drawing, charts=False) for block in shape.blocks]
        yield sheet


class _Values:
    def __init__(self, package: Package, main: str, book: Element) -> None:
        self._strings = [_text(item) for item in package.part(package.related(main, "sharedStrings"))]
        styles = package.part(package.related(main, "styles"))
        own = {int(f.get("numFmtId", 0)): f.get("formatCode", "") for f in styles.iterfind("numFmts/numFmt")}
        codes = BUILT_IN | own
        self._formats = [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("cellXfs/xf")]
        self._from_1904 = any(options.get("date1904") in ("1", "true") for options in book.iterfind("workbookPr"))

    def of(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("v")
        if kind == "inlineStr":
            return "".join(map(_text, cell.iterfind("is")))
        if not value:
            # A program that writes a formula seldom works it out, and a blank would hide that.
            return f"={formula}" if kind != "str" and (formula := cell.findtext("f")) else ""
        style = int(cell.get("s", 0))
        code = self._formats[style] if style < len(self._formats) else ""
        match kind:
            case "s":
                return self._strings[int(value)]
            case "b":
                return "TRUE" if value in ("1", "true") else "FALSE"
            case "n":
                return displayed(float(value), code, self._from_1904)
            case "d" if value[4:5] == "-":
                since = datetime.fromisoformat(value).replace(tzinfo=None) - datetime.fromisoformat("1899-12-30")
                return displayed(since / timedelta(days=1), code or BUILT_IN[14])
        return "" if value.startswith("=DISPIMG(") else value  # WPS marks a picture in a cell so


def _cells(root: Element) -> Iterator[tuple[Place, Element]]:
    row = -1
    for line in root.iterfind("sheetData/row"):
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line.iterfind("c"):
            column = _place(reference)[1] if (reference := cell.get("r")) else column + 1
            if len(cell):
                yield (row, column), cell


def _hidden_columns(root: Element) -> list[int]:
    hidden = [columns for columns in root.iterfind("cols/col") if columns.get("hidden") in ("1", "true")]
    spans = (range(int(span.get("min", 1)) - 1, min(int(span.get("max", 0)), _LAST_COLUMN)) for span in hidden)
    return sorted({column for span in spans for column in span})


def _place(reference: str) -> Place:
    if not (found := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError(f"{reference} names no cell")
    column = 0
    for letter in found[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(found[2]) - 1, column - 1


def _text(item: Element) -> str:
    """Leaves out `rPh`, the pronunciation above the text."""
    text = "".join(part.text or "" for path in ("t", "r/t") for part in item.iterfind(path))
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
