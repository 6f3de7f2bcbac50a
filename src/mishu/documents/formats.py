"""Chooses a file's reader, and turns whatever goes wrong into a refusal that names the file."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.archives import ArchivedFile, UnpackingBudget
from mishu.documents.blocks import (
    MAX_FILE_BYTES,
    MAX_HEADING_LENGTH,
    MAX_TEXT_BYTES,
    Block,
    megabytes,
    paragraph,
    under_headings,
)
from mishu.documents.pictures import with_pictures_read
from mishu.documents.refusals import naming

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
    ".zip": "archive",
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "sheets"),
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "records"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"), "image"),
    **dict.fromkeys(_SOURCE_CODE.split(), "source"),
}
_OLD_FORMATS = {".doc": "Word", ".ppt": "PowerPoint"}
SUFFIXES = tuple(_READERS)
_MAX_DEPTH = 10


def parse(name: str, data: bytes) -> list[Block]:
    """The blocks of a file, in reading order. Raises only `UnreadableFile` and `TooLarge`."""
    return _Reading().blocks(name, data, 0)


class _Reading:
    """One file, with all the files inside it. They share its limits."""

    def __init__(self) -> None:
        self._budget = UnpackingBudget()
        self._characters = 0

    def blocks(self, name: str, data: bytes, depth: int) -> list[Block]:
        with naming(name):
            if depth > _MAX_DEPTH:
                raise TooLarge(f"it lies more than {_MAX_DEPTH} deep in other files; send it by itself")
            blocks: list[Block] = []
            for part in _parts(name, data):
                blocks += [part] if isinstance(part, Block) else self._enclosed(part, depth + 1)
            return finished(with_pictures_read(blocks))

    def _enclosed(self, file: ArchivedFile, depth: int) -> list[Block]:
        """The file under a heading of its name, or else why it could not be read."""
        self._budget.spend(1, len(file.data))
        before = self._characters
        try:
            blocks = [paragraph(str(file.problem))] if file.problem else self.blocks(file.path, file.data, depth)
        except (UnreadableFile, TooLarge) as refusal:
            blocks = [paragraph(str(refusal))]
        self._characters = before + sum(len(block.text) for block in blocks)
        if self._characters > MAX_TEXT_BYTES:
            raise TooLarge(f"its files hold more than {MAX_TEXT_BYTES:,} characters; send them in several parts")
        lowered = (block.model_copy(update={"level": block.level and block.level + 1}) for block in blocks)
        return [paragraph(file.path[-MAX_HEADING_LENGTH:], 1), *lowered]


def _parts(name: str, data: bytes) -> Iterator[Block | ArchivedFile]:
    reader = import_module(f"mishu.documents.readers.{reader_of(name, data)}")
    try:
        yield from reader.read(data)
    except (UnreadableFile, TooLarge):
        raise
    except Exception as error:
        # Parsers meet damage with errors of every type. The original stays attached as the cause.
        cause = f"it is damaged or not really a {suffix_of(name)} file"
        raise UnreadableFile(f"{cause}; open it and save it again") from error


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
