"""Web pages: the main content, without the site around it."""

from mishu.documents.blocks import Block, with_captions
from mishu.documents.readers.html.content import main_content
from mishu.documents.readers.html.flow import blocks_of
from mishu.documents.readers.html.links import addresses_in, base_of
from mishu.documents.readers.html.parsing import declared_encoding, tree_of
from mishu.documents.readers.html.rendering import render
from mishu.documents.readers.plain import text_of


def read(data: bytes) -> list[Block]:
    return read_markup(text_of(data, declared_encoding(data)))


def read_markup(markup: str, has_site: bool = True) -> list[Block]:
    """A mail has no site around it, so its header and footer are content."""
    tree = tree_of(markup)
    if not (body := tree.body):
        return []
    base = base_of(tree, markup)
    render(tree, body)
    content = main_content(body, has_site)
    addresses = addresses_in(content, base)
    return with_captions(block for node in content for block in blocks_of(node, addresses))
