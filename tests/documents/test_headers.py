"""Whether a table's first row is its header, in each format that can show it."""

from io import BytesIO

import docx
import pytest
import xlsxwriter
import xlwt

from mishu.documents import parse
from tests.documents.workbooks import saved

STAFF = [["Ann", "Sales", "Leeds"], ["Bo", "Legal", "York"]]
WINES = [["Grape", "Colour", "Taste"], ["Merlot", "Red", "Soft"]]
WINE_LINE = "Grape: Merlot; Colour: Red; Taste: Soft"


def word_table(rows, bold=False, style=None, is_header_on=True) -> bytes:
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]), style)
    table._tbl.tblPr[-1].attrib.clear()
    table._tbl.tblPr[-1].set(docx.oxml.ns.qn("w:val"), "04A0" if is_header_on else "0480")
    for at, row in enumerate(rows):
        for cell, text in zip(table.rows[at].cells, row, strict=True):
            cell.paragraphs[0].add_run(text).bold = bold and not at
    return saved(document)


def workbook(rows, bold=False, is_filtered=False) -> bytes:
    file = BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row, book.add_format({"bold": bold and not at}))
        if is_filtered:
            sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
    return file.getvalue()


def old_workbook(rows, bold=False) -> bytes:
    book = xlwt.Workbook(style_compression=2)
    sheet = book.add_sheet("Sheet1")
    for at, row in enumerate(rows):
        for column, text in enumerate(row):
            sheet.write(at, column, text, xlwt.easyxf("font: bold on" if bold and not at else ""))
    return saved(book)


def page(rows, bold=False) -> bytes:
    starts = ("<td><b>" if bold and not at else "<td>" for at in range(len(rows)))
    lines = ("<tr>" + "".join(start + text for text in row) for start, row in zip(starts, rows, strict=True))
    return f"<table>{''.join(lines)}</table>".encode()


def rich_text(rows, bold=False) -> bytes:
    cells = (
        "".join(rf"\pard\intbl\b{int(bold and not at)} {text}\cell" for text in row) for at, row in enumerate(rows)
    )
    return (r"{\rtf1" + "".join(rf"\trowd\cellx99\cellx199\cellx299{row}\row" for row in cells) + "}").encode()


WRITERS = {"docx": word_table, "xlsx": workbook, "xls": old_workbook, "html": page, "rtf": rich_text}


@pytest.fixture(params=WRITERS)
def read(request):
    return lambda rows, bold=False: parse(f"a.{request.param}", WRITERS[request.param](rows, bold))[-1].text


def test_words_that_look_like_the_row_below_are_not_a_header(read):
    assert read(STAFF) == "Ann; Sales; Leeds\nBo; Legal; York"


def test_words_that_are_set_apart_are_a_header(read):
    assert read(WINES, bold=True) == WINE_LINE


@pytest.mark.parametrize(
    "rows",
    [
        [["Country", "Capital", "Anthem"], ["Peru", "Lima", "Himno"]],
        [["Tab1", "Tab2", "Tab3"], ["Red", "Soft", "Dry"]],
        [["场景", "做法", "禁忌"], ["宴请", "报备", "饮酒"]],
        [["Grape", "Keeps", "Taste"], ["Merlot", "5 winters", "Soft"]],
        [["Grape", "Colour", "Taste"], ["Merlot", "Red", "Soft, with plums"]],
    ],
)
def test_a_plain_header_is_known_by_its_words_or_by_what_is_under_it(rows):
    assert parse("a.html", page(rows))[0].header_rows == 1


def test_a_filter_marks_a_header():
    assert parse("a.xlsx", workbook(WINES, is_filtered=True))[-1].text == WINE_LINE


@pytest.mark.parametrize("is_on", [True, False])
def test_a_table_style_sets_a_header_apart_only_while_its_header_row_is_on(is_on):
    assert parse("a.docx", word_table(WINES, style="Light List", is_header_on=is_on))[0].header_rows == is_on
