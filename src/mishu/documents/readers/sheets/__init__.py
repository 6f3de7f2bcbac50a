"""Excel workbooks, as their visible sheets are shown."""

import re

from mishu.core import TooLarge
from mishu.documents.blocks import MAX_TEXT_BYTES, Block, paragraph
from mishu.documents.readers import delimited
from mishu.documents.readers.office import COMPOUND_FILE, is_encrypted
from mishu.documents.readers.plain import text_of
from mishu.documents.readers.sheets.xls import xls_sheets
from mishu.documents.readers.sheets.xlsx import xlsx_sheets
from mishu.documents.sheet import blocks_of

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
        if blocks := blocks_of(sheet):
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
