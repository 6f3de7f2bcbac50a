"""Chooses a file's reader, and turns whatever goes wrong into a refusal that names the file."""

from importlib import import_module
from pathlib import PurePath

from mishu.core import TooLarge, UnreadableFile, storable
from mishu.documents.blocks import Block
from mishu.documents.limits import MAX_FILE_BYTES, megabytes

# Each is a module of `readers`, imported on first use because its library is slow to load.
_READERS = {
    ".docx": "docx",
    ".htm": "html",
    ".html": "html",
    ".markdown": "markdown",
    ".md": "markdown",
    ".pdf": "pdf",
    ".txt": "plain",
}
SUFFIXES = tuple(_READERS)


def parse(name: str, data: bytes) -> list[Block]:
    """The blocks of a file, in reading order. Raises only `UnreadableFile` and `TooLarge`."""
    try:
        return _read(PurePath(name.strip()).suffix.lower(), data)
    except (UnreadableFile, TooLarge) as refusal:
        raise type(refusal)(f"Cannot read {storable(name)}: {refusal}.") from refusal.__cause__


def _read(suffix: str, data: bytes) -> list[Block]:
    if suffix == ".doc":
        raise UnreadableFile("the old Word format is not supported; save it as .docx")
    if suffix not in _READERS:
        raise UnreadableFile(f"its suffix is not a supported one; convert it to one of {', '.join(SUFFIXES)}")
    if not data:
        raise UnreadableFile("it is empty; check that it was saved and sent in full")
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"it is larger than {megabytes(MAX_FILE_BYTES)}; split it into smaller files")
    reader = import_module(f"mishu.documents.readers.{_READERS[suffix]}")
    try:
        blocks: list[Block] = reader.read(data)
    except (UnreadableFile, TooLarge):
        raise
    except Exception as error:
        # Parsers meet damage with errors of every type. The original stays attached as the cause.
        raise UnreadableFile(f"it is damaged or not really a {suffix} file; open it and save it again") from error
    blocks = [block for block in blocks if block.text.strip()]
    if not blocks:
        raise UnreadableFile("it is empty of text; check that it is the right file")
    return blocks
