"""PDFs. A PDF holds only placed characters, strokes and pictures, so all structure is inferred."""

from mishu.documents.blocks import Block
from mishu.documents.readers.pdf.layout import assemble
from mishu.documents.readers.pdf.pages import remove_logos
from mishu.documents.readers.pdf.recognition import recognise
from mishu.documents.readers.pdf.workers import read_pages


def read(data: bytes) -> list[Block]:
    pages = read_pages(data)
    remove_logos(pages)
    return assemble(recognise(data, pages))
