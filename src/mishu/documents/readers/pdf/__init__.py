"""PDFs with a text layer. A PDF holds only placed characters and strokes, so all structure is inferred."""

from mishu.core import UnreadableFile
from mishu.documents.blocks import Block, paragraph
from mishu.documents.readers.pdf.headings import Outline
from mishu.documents.readers.pdf.lines import bounds, rounded
from mishu.documents.readers.pdf.margins import remove_margins
from mishu.documents.readers.pdf.pages import Page, read_pages
from mishu.documents.readers.pdf.paragraphs import paragraphs
from mishu.documents.readers.pdf.tables import RunningTable, Table
from mishu.documents.spacing import unwrap


def read(data: bytes) -> list[Block]:
    pages = read_pages(data)
    remove_margins(pages)
    _check_text_layer(pages)
    outline = Outline(line for page in pages for line in page.lines)
    found: list[Block | RunningTable] = []
    for page in pages:
        for item in paragraphs(page):
            if isinstance(item, Table):
                if not (
                    found and isinstance(found[-1], RunningTable) and found[-1].extend(item, page.number, page.height)
                ):
                    found.append(RunningTable.start(item, page.number, page.height))
            else:
                text = unwrap((line.text for line in item), hyphenated=True)
                found.append(paragraph(text, outline.level(item, text), page.number, rounded(bounds(item))))
    blocks = [item if isinstance(item, Block) else item.block() for item in found]
    # Added last, so that a note in the margin does not come between a table and its continuation.
    for page in pages:
        blocks += [paragraph(line.text, None, page.number, rounded(bounds([line]))) for line in page.asides]
    return sorted(blocks, key=lambda block: block.page or 0)


def _check_text_layer(pages: list[Page]) -> None:
    texts = [line.text for page in pages for line in page.lines]
    texts += [cell for page in pages for table in page.tables for row in table.rows for cell in row]
    if sum(page.unknown_characters for page in pages) > sum(map(len, texts)):
        raise UnreadableFile("its fonts do not say which characters they draw; export it again, or run OCR on it")
    if not texts:
        raise UnreadableFile("it has no text layer, so it is probably scanned; run OCR on it first")
