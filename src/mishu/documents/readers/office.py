"""The zip of XML parts that Word, Excel and PowerPoint files share."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.blocks import Block
from mishu.documents.limits import MAX_UNPACKED_BYTES, MAX_XML_DEPTH, MAX_XML_ELEMENTS, megabytes

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|bmp|tiff?|webp|emf|wmf|svg)$|^[\da-f_-]{16,}$|^[\d_ -]+$", re.IGNORECASE)


class Package:
    def __init__(self, data: bytes) -> None:
        if data.startswith(COMPOUND_FILE):
            if is_encrypted(data):
                raise UnreadableFile("it is encrypted; remove the password and save it again")
            raise UnreadableFile("it is encrypted or in the old Office format; save it anew, without a password")
        self._zip = ZipFile(BytesIO(data))
        members = self._zip.infolist()
        if sum(member.file_size for member in members) > len(data) + MAX_UNPACKED_BYTES:
            raise TooLarge(f"it grows by over {megabytes(MAX_UNPACKED_BYTES)} when unpacked; split it into parts")
        if any(member.flag_bits & 1 for member in members):
            raise UnreadableFile("it is encrypted; remove the password and save it again")
        # Only these can be unpacked a little at a time, whatever size they claim.
        usable = (member for member in members if member.compress_type in (ZIP_STORED, ZIP_DEFLATED))
        self._members = {member.filename.replace("\\", "/").lower(): member for member in usable}

    def related(self, source: str, kind: str) -> str:
        """The path of the part of a kind (`styles`) that a part refers to, or "". The package itself is ""."""
        found = (path for relation, path in self._relations(source) if relation.get("Type", "").endswith(f"/{kind}"))
        return next(found, "")

    def targets(self, source: str) -> dict[str, str]:
        """The paths of the parts that a part refers to, by the ids that it knows them by."""
        return {relation.get("Id", ""): path for relation, path in self._relations(source)}

    def _relations(self, source: str) -> Iterator[tuple[Element, str]]:
        folder, name = posixpath.split(source)
        for relation in self.part(posixpath.join(folder, "_rels", f"{name}.rels")):
            yield relation, posixpath.normpath(posixpath.join(folder, relation.get("Target", ""))).lstrip("/")

    def part(self, path: str) -> Element:
        """A part's tree, empty if it is missing. Names lose their prefixes, which differ between writers."""
        if path.lower() not in self._members:
            return Element("missing")
        tree = _Tree()
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
        parser.CharacterDataHandler = tree.builder.data
        parser.StartDoctypeDeclHandler = _refuse_entities
        with self._zip.open(self._members[path.lower()]) as file:
            while piece := file.read(2**20):
                parser.Parse(piece)
        parser.Parse(b"", True)
        return tree.builder.close()


def is_encrypted(data: bytes) -> bool:
    return "EncryptedPackage".encode("utf-16-le") in data


def picture(properties: Element) -> Block:
    """A picture's block, with its description unless that is only the name of the file it came from."""
    text = " ".join((properties.get("descr") or properties.get("title") or "").split())
    return Block(type="image", text="" if _FILE_NAME.search(text[-200:]) else text)


class _Tree:
    """Builds a tree that is small enough to hold and shallow enough to read recursively."""

    def __init__(self) -> None:
        self.builder = TreeBuilder()
        self._depth = self._count = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_XML_DEPTH:
            raise TooLarge(f"its content is nested more than {MAX_XML_DEPTH} deep; flatten its tables and boxes")
        if self._count > MAX_XML_ELEMENTS:
            raise TooLarge(f"it has more than {MAX_XML_ELEMENTS:,} XML elements; split it into smaller files")
        if any(":" in key for key in attributes):
            # Where `id` and `r:id` meet, the second is the one that leads somewhere.
            attributes = attributes | {_local(key): value for key, value in attributes.items() if ":" in key}
        self.builder.start(_local(name), attributes)

    def end(self, name: str) -> None:
        self._depth -= 1
        self.builder.end(_local(name))


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_entities(*_: object) -> None:
    raise UnreadableFile("it declares XML entities, which Office never writes; open it and save it again")
