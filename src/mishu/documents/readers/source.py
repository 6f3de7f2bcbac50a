"""Source code, a block for each function, class or group of statements."""

from mishu.core import storable
from mishu.documents.blocks import Block
from mishu.documents.readers.plain import text_of
from mishu.documents.spans import units


def read(data: bytes) -> list[Block]:
    text = storable(text_of(data)).lstrip("\n")
    return [Block(type="text", text=text[start:end], code=True) for start, end in units(text)]
