"""Word documents as one XML file, which business systems fill in and export under the suffix .doc."""

from base64 import b64decode
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block
from mishu.documents.readers import docx
from mishu.documents.readers.conversion.package import PackageWriter, add
from mishu.documents.readers.conversion.word import NUMBER_FORMATS
from mishu.documents.readers.html.parsing import declared_encoding
from mishu.documents.readers.office import xml_tree
from mishu.text import decode

# What .docx calls the elements and attributes of Word 2003.
_TAGS = {
    **{"lists": "numbering", "listDef": "abstractNum", "list": "num", "listPr": "numPr", "ilfo": "numId"},
    **{"ilst": "abstractNumId", "vmerge": "vMerge", "hmerge": "hMerge", "hlink": "fldSimple", "nfc": "numFmt"},
    **{"footnote": "txbxContent", "endnote": "txbxContent"},
}
_ATTRIBUTES = {"listDefId": "abstractNumId", "ilfo": "numId", "h-ansi": "hAnsi"}
_CHANGES = {"Word.Deletion": "del", "Word.Insertion": "ins"}


def read(data: bytes) -> list[Block]:
    root, package = xml_tree([decode(data, declared_encoding(data)).lstrip()]), PackageWriter()
    for element in root.iter():
        element.attrib = {name: value for name, value in element.attrib.items() if ":" not in name and name != "xmlns"}
    if root.tag == "wordDocument":
        _add_word_2003(root, package)
    for part in root.iterfind("part"):  # Later versions list the parts of a .docx file.
        content = part.find("xmlData/*")
        binary = b64decode(part.findtext("binaryData", "") + "==")
        package.parts[part.get("name", "").lstrip("/")] = binary if content is None else content
    return docx.read(package.data())


def _add_word_2003(root: Element, package: PackageWriter) -> None:
    main, document = package.add_part("", "officeDocument", "document")
    comments = package.add_part(main, "comments", "comments")[1]
    for element in list(root.iter()):
        element.tag = _TAGS.get(element.tag) or _CHANGES.get(element.get("type", ""), element.tag)
        element.attrib = {_ATTRIBUTES.get(name, name): value for name, value in element.attrib.items()}
        if element.tag == "numFmt":
            element.set("val", NUMBER_FORMATS.get(int(element.get("val", 0)), "decimal"))
        elif address := element.get("dest"):
            element.set("instr", f'HYPERLINK "{address}"')
        elif element.get("type") == "Word.Comment":
            add(comments, "comment", id=element.get("id"), author=element.get("author", "")).extend(element)
            element.tag, element[:] = "commentReference", []
        elif element.tag in ("hdr", "ftr", "binData"):
            element.clear()
    document.extend(root.findall("body"))
    for kind in ("styles", "numbering"):
        package.add_part(main, kind, kind)[1].extend(root.findall(f"{kind}/*"))
