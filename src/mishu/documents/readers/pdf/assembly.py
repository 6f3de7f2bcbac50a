"""From pages to blocks in reading order."""

from mishu.documents.blocks import Block, paragraph, rounded
from mishu.documents.readers.pdf.headings import Outline
from mishu.documents.readers.pdf.lines import Placed, bounds
from mishu.documents.readers.pdf.margins import remove_margins
from mishu.documents.readers.pdf.pages import Page, Picture
from mishu.documents.readers.pdf.paragraphs import paragraphs
from mishu.documents.readers.pdf.pictures import attach_captions
from mishu.documents.readers.pdf.tables import RunningTable, Table
from mishu.documents.spacing import compounds_in, unwrap


def assemble(pages: list[Page], has_margins: bool = True) -> list[Block]:
    for page in pages:
        attach_captions(page)
    if has_margins:
        remove_margins(pages)
    outline = Outline(line for page in pages for line in page.lines)
    compounds = {word for page in pages for text in page.texts() for word in compounds_in(text)}
    found: list[Block | RunningTable] = []
    for page in pages:
        for item in paragraphs(page):
            if isinstance(item, Table):
                _add_table(found, item, page)
            elif isinstance(item, Picture):
                box = rounded(bounds([item]))
                found.append(Block(type="image", text=item.text, page=page.number, bbox=box, doubts=list(item.doubts)))
            else:
                text = unwrap((line.text for line in item), hyphenated=True, compounds=compounds)
                block = paragraph(text, outline.level(item, text), page.number, rounded(bounds(item)))
                doubts = [doubt for line in item for doubt in _doubts(page, line)]
                found.append(block.model_copy(update={"doubts": list(dict.fromkeys(doubts))}) if doubts else block)
    blocks = [item if isinstance(item, Block) else item.block() for item in found]
    # Added last, so that a note in the margin does not come between a table and its continuation.
    for page in pages:
        blocks += [paragraph(line.text, None, page.number, rounded(bounds([line]))) for line in page.asides]
    return sorted(blocks, key=lambda block: block.page or 0)


def _add_table(found: list[Block | RunningTable], part: Table, page: Page) -> None:
    """A table may continue past the notes at the foot of its page, and past a title that says that it continues."""
    at = next(
        (at for at in range(len(found) - 1, max(-1, len(found) - 9), -1) if isinstance(found[at], RunningTable)), None
    )
    running = None if at is None else found[at]
    between = [] if at is None else [block for block in found[at + 1 :] if isinstance(block, Block)]
    if not (
        isinstance(running, RunningTable)
        and running.passes(between, page.number)
        and running.extend(part, page.number, page.height)
    ):
        running = RunningTable.start(part, page.number, page.height)
        found.append(running)
    running.doubts += _doubts(page, part)


def _doubts(page: Page, place: Placed) -> list[str]:
    return [doubt.text for doubt in page.doubts if place.holds(doubt)]
