"""PDFs. A PDF holds only placed characters, strokes and pictures, so all structure is inferred."""

from mishu.documents.blocks import Block
from mishu.documents.readers.pdf.layout import assemble
from mishu.documents.readers.pdf.pages import remove_logos
from mishu.documents.readers.pdf.recognition import recognise
from mishu.documents.readers.pdf.source import drawn_page, layouts


def read(data: bytes) -> list[Block]:
    pages = [drawn_page(number, layout, invisible) for number, (layout, invisible) in enumerate(layouts(data), 1)]
    remove_logos(pages)
    return assemble(recognise(data, pages))
