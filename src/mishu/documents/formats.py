"""Chooses a file's reader, and turns whatever goes wrong into a refusal that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import PurePath

from mishu.core import TooLarge, UnreadableFile, storable
from mishu.documents.blocks import MAX_FILE_BYTES, Block, megabytes, under_headings

_SOURCE_CODE = (
    ".py .js .jsx .mjs .ts .tsx .vue .java .kt .scala .go .rs .c .h .cc .cpp .hpp .cs .swift .rb .php .lua .r .sh .ps1 "
    ".sql .css .proto"
)
# Each is a module of `readers`, imported on first use because its library is slow to load.
_READERS = {
    ".docx": "docx",
    ".htm": "html",
    ".html": "html",
    ".markdown": "markdown",
    ".md": "markdown",
    ".pdf": "pdf",
    ".txt": "plain",
    ".pptx": "pptx",
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "sheets"),
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "records"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"), "image"),
    **dict.fromkeys(_SOURCE_CODE.split(), "source"),
}
_OLD_FORMATS = {".doc": "Word", ".ppt": "PowerPoint"}
SUFFIXES = tuple(_READERS)


def parse(name: str, data: bytes) -> list[Block]:
    """The blocks of a file, in reading order. Raises only `UnreadableFile` and `TooLarge`."""
    with naming(name):
        reader = import_module(f"mishu.documents.readers.{reader_of(name, data)}")
        try:
            blocks: list[Block] = reader.read(data)
        except (UnreadableFile, TooLarge):
            raise
        except Exception as error:
            # Parsers meet damage with errors of every type. The original stays attached as the cause.
            cause = f"it is damaged or not really a {suffix_of(name)} file"
            raise UnreadableFile(f"{cause}; open it and save it again") from error
        return finished(blocks)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Adds the file's name to a refusal."""
    try:
        yield
    except (UnreadableFile, TooLarge) as refusal:
        raise type(refusal)(f"Cannot read {storable(name)}: {refusal}.") from refusal.__cause__


def suffix_of(name: str) -> str:
    return PurePath(name.strip()).suffix.lower()


def reader_of(name: str, data: bytes) -> str:
    """The name of the file's reader, or a refusal if there is no point in trying one."""
    suffix = suffix_of(name)
    if suffix in _OLD_FORMATS:
        raise UnreadableFile(f"the old {_OLD_FORMATS[suffix]} format is not supported; save it as {suffix}x")
    if suffix not in _READERS:
        raise UnreadableFile(f"its suffix is not a supported one; convert it to one of {', '.join(SUFFIXES)}")
    if not data:
        raise UnreadableFile("it is empty; check that it was saved and sent in full")
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"it is larger than {megabytes(MAX_FILE_BYTES)}; split it into smaller files")
    return _READERS[suffix]


def finished(blocks: list[Block]) -> list[Block]:
    if not (blocks := [block for block in blocks if block.text.strip()]):
        raise UnreadableFile("it is empty of text; check that it is the right file")
    return under_headings(blocks)
