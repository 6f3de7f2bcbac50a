"""Rejoins the lines of a page into paragraphs."""

import re
from itertools import groupby, pairwise
from statistics import median_low

from mishu.documents.readers.pdf.columns import regions
from mishu.documents.readers.pdf.lines import Placed, Text, ends_sentence, joined, rows_of, usual_size
from mishu.documents.readers.pdf.pages import Page, Picture
from mishu.documents.readers.pdf.tables import Table
from mishu.documents.spacing import UNSPACED

Paragraph = list[Text]

_LIST_ITEM = re.compile(
    r"[•●○■□◆▪√①-⑳]|[-–*·] |[(（]?(?:\d{1,2}|[a-z]|[一二三四五六七八九十]{1,3})(?:[)）、．]|\.(?!\d|[a-z]\.))"
    r"|第[一二三四五六七八九十百零\d]{1,6}[章节条] |\[\d{1,3}\] "
)
_NOTE_MARK = re.compile(r"\d{1,3} ?[^\W\d]|[*†‡①-⑳]")


def paragraphs(page: Page) -> list[Paragraph | Table | Picture]:
    found: list[Paragraph | Table | Picture] = []
    was_full = False
    body_size = usual_size(page.lines)
    groups = regions([*page.lines, *page.tables, *(picture for picture in page.pictures if picture.text)])
    for region in _notes_last(groups, page):
        rows = rows_of(item for item in region if isinstance(item, Text))
        tabular = {joined(row) for row in rows if any(b.left - a.right > 3 * a.size for a, b in pairwise(row))}
        items: list[Text | Table | Picture] = [
            *map(joined, rows),
            *(item for item in region if isinstance(item, Table | Picture)),
        ]
        items.sort(key=lambda item: item.top)
        for _, run in groupby(items, key=type):
            stretch = list(run)
            found += [item for item in stretch if isinstance(item, Table | Picture)]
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
