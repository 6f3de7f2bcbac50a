"""From pages to blocks in reading order: paragraphs and headings, without the running headers and footers."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from statistics import median_low

from mishu.documents.blocks import UNSPACED, Block, compounds_in, paragraph, rounded, unwrap
from mishu.documents.readers.pdf.lines import CAPTION, Placed, Text, bounds, ends_sentence, joined, rows_of, usual_size
from mishu.documents.readers.pdf.pages import Page, Picture, attach_captions
from mishu.documents.readers.pdf.regions import regions, side_by_side
from mishu.documents.readers.pdf.tables import PageTable, RunningTable

Paragraph = list[Text]

_LIST_ITEM = re.compile(
    r"[•●○■□◆▪❖➢√✓☐☑☒①-⑳]|[-–*·] |[(（]?(?:\d{1,2}|[a-z]|[一二三四五六七八九十]{1,3})(?:[)）、．]|\.(?!\d|[a-z]\.))"
    r"|第[一二三四五六七八九十百零\d]{1,6}[章节条] |\[\d{1,3}\] "
)
_NOTE_MARK = re.compile(r"\d{1,3} ?[^\W\d]|[*†‡①-⑳]")


def paragraphs(page: Page) -> list[Paragraph | PageTable | Picture]:
    found: list[Paragraph | PageTable | Picture] = []
    was_full = False
    body_size = usual_size(page.lines)
    groups = regions([*page.lines, *page.tables, *(picture for picture in page.pictures if picture.text)])
    for region in (part for group in _notes_last(groups, page) for part in side_by_side(group)):
        rows = rows_of(item for item in region if isinstance(item, Text))
        tabular = {joined(row) for row in rows if any(b.left - a.right > 3 * a.size for a, b in pairwise(row))}
        items: list[Text | PageTable | Picture] = [
            *map(joined, rows),
            *(item for item in region if isinstance(item, PageTable | Picture)),
        ]
        items.sort(key=lambda item: item.top)
        for _, run in groupby(items, key=type):
            stretch = list(run)
            found += [item for item in stretch if isinstance(item, PageTable | Picture)]
            lines = [item for item in stretch if isinstance(item, Text)]
            pitch = _pitch(lines)
            for index, line in enumerate(lines):
                last = found[-1] if found and not _opens_paragraph(lines, index) else None
                runs_on = isinstance(last, list) and was_full and _continues(last, line, pitch)
                if isinstance(last, list) and line not in tabular and (runs_on or _is_title(last[-1], line, body_size)):
                    last.append(line)
                else:
                    found.append([line])
                was_full = line not in tabular and _is_full(lines, index, 0 if len(groups) > 1 else 0.7 * page.width)
    return found


def _notes_last(groups: list[list[Placed]], page: Page) -> list[list[Placed]]:
    """The notes at the foot of a column would otherwise cut the sentence that runs on into the next."""
    bodies: list[list[Placed]] = []
    notes: list[list[Placed]] = []
    runs_on = False
    for region in groups:
        small = _small_print(region) if len(groups) > 1 else []
        lines = [joined(row) for row in rows_of(small)]
        if lines and lines[-1].bottom > 0.75 * page.height and (runs_on or _NOTE_MARK.match(lines[0].text)):
            notes.append([*small])
            bodies.append([item for item in region if item not in small])
            runs_on = not ends_sentence(lines[-1])
        else:
            bodies.append(region)
    return bodies + notes


def _small_print(region: list[Placed]) -> list[Text]:
    """The text that ends a region, if it is smaller than what stands above it."""
    small: list[Text] = []
    for row in reversed(rows_of(region)):
        texts = [item for item in row if isinstance(item, Text)]
        if len(texts) < len(row):
            break
        if small and usual_size(texts) > 1.1 * usual_size(small):
            return small
        small += texts
    return []


def _is_title(above: Text, line: Text, body_size: float) -> bool:
    """Whether two lines are one large centred title, which its writer broke by hand."""
    centred = abs(above.centre - line.centre) < 0.6 * line.size < abs(above.left - line.left)
    close = 0 < line.top - above.top < 2.4 * line.size and not _LIST_ITEM.match(line.text)
    return centred and close and above.size == line.size > 1.15 * body_size


def _opens_paragraph(lines: list[Text], index: int) -> bool:
    """Whether a line is indented by two characters, as the first of a Chinese paragraph is, under one just like it."""
    if not 0 < index < len(lines) - 1 or not UNSPACED.match(lines[index].text):
        return False
    above, line, below = lines[index - 1 : index + 2]
    indented = 1.5 < (line.left - below.left) / line.size < 2.6 and not _LIST_ITEM.match(below.text)
    return indented and abs(above.left - line.left) < line.size and above.right < line.right - 0.5 * line.size


def _pitch(lines: list[Text]) -> float:
    """The usual distance from a line to the next within a paragraph, in ems."""
    steps = [(below.bottom - above.bottom) / above.size for above, below in pairwise(lines) if not ends_sentence(above)]
    return min(median_low([step for step in steps if step > 0.8] or [1.5]), 2.6)


def _is_full(lines: list[Text], index: int, least_right: float) -> bool:
    """Whether a line ended because the next word did not fit, rather than because its writer ended it."""
    line = lines[index]
    following = lines[index + 1].text if index + 1 < len(lines) else ""
    if line.width < 8 * line.size:
        return False
    if following[:1].islower() and not ends_sentence(line) and " " in line.text:
        return True
    rights = [near.right for near in lines[max(0, index - 4) : index + 5]]
    word = 0 if UNSPACED.match(following) else len(re.split(f" |{UNSPACED.pattern}", following, maxsplit=1)[0])
    room = (2.2 + 0.55 * (word if following else 8)) * line.size
    flush = sum(abs(right - line.right) < 0.6 * line.size for right in rights) >= 3 and line.width > 16 * line.size
    return flush or (line.right > max(rights) - room and line.right > least_right)


def _continues(paragraph: Paragraph, line: Text, pitch: float) -> bool:
    last = paragraph[-1]
    if abs(last.size - line.size) > 0.1 * line.size + 0.5 or _LIST_ITEM.match(line.text):
        return False
    if last.bold != line.bold and (ends_sentence(last) or not line.text[0].islower()):
        return False
    if line.left > last.right:  # the top of the next column
        return not ends_sentence(last)
    step = (line.bottom - last.bottom) / line.size
    if not 0 < step < 1.1 * pitch + 0.15:
        return False
    return not (ends_sentence(last) and line.left - last.left > 0.8 * line.size and not _LIST_ITEM.match(last.text))


_NUMERAL = "[一二三四五六七八九十百零]+"
# From the outermost to the innermost.
_NUMBERINGS = [
    re.compile(pattern)
    for pattern in (
        rf"第(?:{_NUMERAL}|\d+)(?:[编篇章]|部分)|(?i:chapter|part) [\dIVX]+\b",
        rf"第(?:{_NUMERAL}|\d+)[节節]",
        rf"{_NUMERAL}、",
        rf"[(（]{_NUMERAL}[)）]",
        r"\d{1,2}(?:[、．]|\.? |\.(?=\D))",
        r"\d{1,2}\.\d{1,2}\.? ",
        r"\d{1,2}(?:\.\d{1,2}){2,}\.? ",
        r"[(（]\d{1,2}[)）]",
    )
]
_SURE_NUMBERINGS = 4  # Those after them also number list items and start lines of figures.
_NOT_A_HEADING = re.compile(r"[。；;,，]$|[a-z]{3}\.$|。|\.{4}|…|^[•●■□▪√✓☐☑☒]")


class HeadingLevels:
    """Gives a level to each heading of a document in turn."""

    def __init__(self, lines: Iterable[Text]) -> None:
        lines = list(lines)
        self._size = usual_size(lines)
        self._bold_is_rare = sum(len(line.text) * (1 if line.bold else -1) for line in lines) < 0
        self._open: list[tuple[float, int]] = []

    def level(self, paragraph: Paragraph, text: str) -> int | None:
        first = paragraph[0]
        numbering = next((rank for rank, pattern in enumerate(_NUMBERINGS) if pattern.match(text)), None)
        if len(paragraph) > 3 or _NOT_A_HEADING.search(text) or CAPTION.match(text):
            return None
        if sum(map(str.isalpha, text)) < max(2, len(text) / 3):
            return None
        short = len(paragraph) == 1 and first.width < 32 * first.size and first.size >= self._size - 0.5
        bold = first.bold and self._bold_is_rare
        wrapped = len(text) <= 100 and first.size >= self._size - 0.5 and all(line.bold for line in paragraph[1:])
        numbered = numbering is not None and numbering < _SURE_NUMBERINGS and not re.search("[：:]", text)
        numbered = numbered and len(text) <= 50 and first.size >= self._size - 0.5
        dotted = numbering in (5, 6) and first.width < 16 * first.size and not re.search(r"\d", text.split(" ", 1)[1])
        if first.size < 1.12 * self._size and not (
            numbered or (short and dotted) or (bold and (short or (wrapped and len(paragraph) > 1)))
        ):
            return None
        # An unnumbered heading is a title if it is large, and the lowest kind if it is only bold.
        unnumbered = -1 if first.size >= 1.12 * self._size else len(_NUMBERINGS)
        rank = (-first.size, unnumbered if numbering is None else numbering)
        self._open = [*(above for above in self._open if above < rank), rank]
        return len(self._open)


def assemble(pages: list[Page], has_margins: bool = True) -> list[Block]:
    for page in pages:
        attach_captions(page)
    if has_margins:
        remove_margins(pages)
    outline = HeadingLevels(line for page in pages for line in page.lines)
    compounds = {word for page in pages for text in page.texts() for word in compounds_in(text)}
    found: list[Block | RunningTable] = []
    for page in pages:
        for item in paragraphs(page):
            if isinstance(item, PageTable):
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
    # Added last, so that a note does not come between a table and its continuation.
    by_page = {number: list(own) for number, own in groupby(blocks, key=lambda block: block.page)}
    return [block for page in pages for block in _with_notes(by_page.get(page.number, []), page)]


def _with_notes(blocks: list[Block], page: Page) -> list[Block]:
    """A comment follows the block that it stands nearest to, and text that runs another way ends the page."""

    def as_block(line: Text) -> Block:
        return paragraph(line.text, None, page.number, rounded(bounds([line])))

    def distance(note: Text, block: Block) -> float:
        left, top, right, bottom = block.bbox or bounds([note])
        return max(0, left - note.centre, note.centre - right) + 5 * max(0, top - note.middle, note.middle - bottom)

    placed = [(float(at), block) for at, block in enumerate(blocks)]
    for note in page.notes:
        nearest = min(range(len(blocks)), key=lambda at: distance(note, blocks[at]), default=0)
        placed.append((nearest + 0.5, as_block(note)))
    return [block for _, block in sorted(placed, key=lambda pair: pair[0])] + list(map(as_block, page.asides))


def _add_table(found: list[Block | RunningTable], part: PageTable, page: Page) -> None:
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


_PAGE_NUMBER = re.compile(
    r"[-–—·\[(]?(?:page|p\.|第|[A-Z]-)?(?:\d{1,3}|[ivx]{1,5})页?(?:(?:/|of|[,，]?共|/共)\d{1,4}页?)?[-–—·\])]?",
    re.IGNORECASE,
)
_TOP, _BOTTOM, _SIDE = 0.1, 0.86, 0.1


def remove_margins(pages: list[Page]) -> None:
    body_size = usual_size(line for page in pages for line in page.lines)
    candidates = [_in_margins(page, body_size) for page in pages]
    seen: Counter[tuple[int, str]] = Counter()
    for page, lines in zip(pages, candidates, strict=True):
        seen.update({key for line in lines for key in _keys(line, page)})
    # Chapters, and odd and even pages, may each have a header of their own.
    enough = 2 if len(pages) < 6 else 3
    # A running line may hold a second number that changes now and then, such as a time or a chapter's.
    shapes = {
        (round(line.top), _stamp(line))
        for page, lines in zip(pages, candidates, strict=True)
        for line in lines
        if any(seen[key] >= enough for key in _keys(line, page))
    }
    for page, lines in zip(pages, candidates, strict=True):
        running = {line for line in lines if (round(line.top), _stamp(line)) in shapes}
        for row in rows_of(lines):
            if _PAGE_NUMBER.fullmatch(joined(row).text.replace(" ", "")):
                running.update(row)
        page.lines = [line for line in page.lines if line not in running]
    stamps = Counter(stamp for page in pages for stamp in set(map(_stamp, page.asides)))
    for page in pages:
        in_margin = [line for line in page.asides if not _SIDE < line.centre / page.width < 1 - _SIDE]
        page.asides = [line for line in page.asides if line not in in_margin or stamps[_stamp(line)] < enough]


def _stamp(line: Text) -> str:
    return re.sub(r"\d", "0", line.text)


def _in_margins(page: Page, body_size: float) -> list[Text]:
    """The lines at a page's top and bottom that a gap sets apart from the rest."""
    rows = rows_of([*page.lines, *page.tables, *(picture for picture in page.pictures if picture.top > 0)])
    found = []
    for edge in (rows, rows[::-1]):
        waiting: list[Text] = []
        for row, inner in pairwise(edge[:4]):
            lines = [item for item in row if isinstance(item, Text) and item.size <= 1.35 * body_size]
            if len(lines) < len(row) or _TOP < row[0].top / page.height < _BOTTOM:
                break
            waiting += lines
            gap = max(inner[0].top - row[0].bottom, row[0].top - inner[0].bottom)
            if gap > 0.6 * body_size or lines[0].size < body_size:
                found += waiting
                waiting = []
    return list(dict.fromkeys(found))


def _keys(line: Text, page: Page) -> list[tuple[int, str]]:
    """What a running line keeps from page to page: its place and its text, but for a number that counts pages."""
    text = line.text.replace(" ", "")[:300]
    forms = [text]
    for number in re.finditer(r"\d+", text):
        forms.append(f"{text[: number.start()]}<{int(number[0]) - page.number}>{text[number.end() :]}")
    from_edge = line.top if line.top < page.height / 2 else line.top - page.height
    return [(round(from_edge / 8) + slack, form) for form in forms for slack in (0, 1)]
