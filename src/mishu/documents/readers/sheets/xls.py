"""The cells of an Excel 97-2003 file."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

from mishu.core import UnreadableFile
from mishu.documents.readers.display import BUILT_IN, displayed
from mishu.documents.sheet import Sheet


def sheets(data: bytes) -> Iterator[Sheet]:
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
