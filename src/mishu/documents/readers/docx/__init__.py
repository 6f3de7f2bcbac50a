"""Word files, as they read with all tracked changes accepted."""

from mishu.core import UnreadableFile
from mishu.documents.answers import with_answers
from mishu.documents.blocks import Block
from mishu.documents.captions import with_captions
from mishu.documents.readers.docx.body import Body
from mishu.documents.readers.docx.numbering import Numbering
from mishu.documents.readers.docx.styles import Styles
from mishu.documents.readers.office import Package


def read(data: bytes) -> list[Block]:
    package = Package(data)
    main = package.related("", "officeDocument") or "word/document.xml"
    body = package.part(main).find("body")
    if body is None:
        raise UnreadableFile("it is damaged or not a Word document; open it and save it as .docx")
    notes = {
        (f"{kind}Reference", note.get("id")): note
        for kind in ("footnote", "endnote")
        for note in package.part(package.related(main, f"{kind}s"))
    }
    styles = Styles(package.part(package.related(main, "styles")))
    numbering = Numbering(package.part(package.related(main, "numbering")))
    targets = package.targets(main)
    reader = Body(styles, numbering, notes, lambda id: package.part(targets.pop(id, "")))
    return with_answers(with_captions(reader.blocks(body)))
