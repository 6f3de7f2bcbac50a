"""Files to blocks in reading order, and blocks to chunks that can be searched and cited. No I/O."""

from mishu.documents.blocks import Block, Chunk
from mishu.documents.chunks import split
from mishu.documents.formats import SUFFIXES, parse
from mishu.documents.readers.plain import parse_text

__all__ = ["SUFFIXES", "Block", "Chunk", "parse", "parse_text", "split"]
