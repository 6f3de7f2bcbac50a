"""Web pages: the main content, without the site around it."""

from mishu.documents.blocks import Block
from mishu.documents.captions import with_captions
from mishu.documents.readers.html.content import main_content
from mishu.documents.readers.html.flow import blocks_of
from mishu.documents.readers.html.source import declared_encoding, tree_of
from mishu.documents.readers.plain import text_of


def read(data: bytes) -> list[Block]:
    return read_markup(text_of(data, declared_encoding(data)))


def read_markup(markup: str) -> list[Block]:
    body = tree_of(markup).body
    return with_captions(block for node in main_content(body) for block in blocks_of(node)) if body else []
