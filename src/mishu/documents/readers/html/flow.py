"""A page's paragraphs, lists, tables and pictures, in the order that they flow."""

import re
from collections.abc import Iterator, Mapping
from itertools import compress, groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from mishu.documents.blocks import UNSPACED, Block, captioned, linked, paragraph
from mishu.documents.pictures import picture_at
from mishu.documents.readers.html.content import ancestors
from mishu.documents.readers.html.rendering import HIDDEN_COLUMN
from mishu.documents.readers.numerals import spelled
from mishu.documents.revisions import STRUCK, closed_up
from mishu.documents.tables import (
    Cell,
    Grid,
    count_distinct_header_rows,
    count_header_rows,
    holds_labels,
    is_figure,
    kind_of,
    spread,
    table,
    without_spacers,
)

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|form|h[1-6r]"
    "|header|legend|li|main|[ou]l|p|section|summary|table|t[dhr]"
)
_CHINESE_WRAP = re.compile(f"(?<={UNSPACED.pattern})[ \t]*\n[ \t\n]*(?={UNSPACED.pattern})")
_SPACES = re.compile(f"[^\\S{STRUCK}]+")
_NUMBER_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MAX_ROW_SPAN = 65534
_LINE_BREAK = "\x00"  # The parser lets none through, so it cannot be mistaken for the page's own text.


class _OpenLink(NamedTuple):
    address: str
    start: int
    """How many pieces of its paragraph come before it."""


def blocks_of(root: LexborNode, addresses: Mapping[int, str]) -> list[Block]:
    """`addresses` has those of the links that keep theirs, by the ids of their nodes."""
    return _Flow(ancestors(root.css("table, h1, h2, h3")), addresses).read(root)


class _Flow:
    def __init__(self, frames: set[int] | None, addresses: Mapping[int, str]) -> None:
        """`frames` are the nodes that hold tables or headings. It is None within a cell, where all is plain text."""
        self._frames = frames
        self._addresses = addresses
        self._link: _OpenLink | None = None
        self._after: list[Block] = []
        self._blocks: list[Block] = []
        self._run: list[str] = []
        self._marker = ""
        self._level: int | None = None
        self._lists: list[tuple[int, str] | None] = []
        """The next number and the style of each open list that is numbered."""

    def read(self, root: LexborNode) -> list[Block]:
        # A stack, because pages nest deeper than Python recurses. A string on it is a tag to close.
        pending: list[LexborNode | str] = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                self._close(node)
            elif node.is_text_node:
                self._run.append(node.text_content or "")
            elif node.is_element_node and self._open(node, node.tag or ""):
                pending += [node.tag or "", *reversed(list(node.iter(include_text=True)))]
        self._flush()
        return self._blocks

    def _open(self, node: LexborNode, tag: str) -> bool:
        """Whether the node's children are still to be read."""
        if tag == "pre":
            self._flush()
            self._blocks.append(paragraph(_preformatted(node)))
            return False
        if tag == "math":
            self._run.append(node.attrs.get("alttext") or node.text())
            return False
        if (
            tag == "table"
            and self._frames is not None
            and (blocks := _table(node, node.mem_id in self._frames, self._addresses))
        ):
            self._flush()
            self._blocks += blocks
            return False
        if tag == "figure" and self._frames is not None and (pictures := _figure(node, self._addresses)):
            self._flush()
            self._blocks += pictures
            return False
        if _BLOCK.fullmatch(tag) and not self._level:
            self._flush()
        if tag == "br":
            self._run.append(_LINE_BREAK)
        elif tag == "sup" and node.first_child and (node.first_child.text_content or "").isdigit():
            self._run.append("^")  # 10^6 must not become 106
        elif tag == "img" and self._frames is not None and not self._level:
            self._picture(node)
        elif tag == "a" and (address := self._addresses.get(node.mem_id)):
            self._link = _OpenLink(address, len(self._run))
        elif tag in _LEVELS:
            self._level = _LEVELS[tag]
        elif tag in ("ol", "ul"):
            style = _NUMBER_STYLES.get(node.attrs.get("type") or "", "")
            self._lists.append((_number(node, "start", 10**6), style) if tag == "ol" else None)
        elif tag == "li":
            self._start_item(node)
        return True

    def _close(self, tag: str) -> None:
        if tag == "a":
            self._write_link()
            self._link = None
        if tag in _LEVELS or (_BLOCK.fullmatch(tag) and not self._level):
            self._flush()
        if tag in _LEVELS:
            self._level = None
        elif tag in ("ol", "ul"):
            self._lists.pop()
        elif tag == "li":
            self._marker = ""

    def _start_item(self, node: LexborNode) -> None:
        self._marker = "- "
        if numbered := self._lists and self._lists[-1]:
            number, style = numbered
            number = _number(node, "value", 10**6) if "value" in node.attrs else number
            self._marker, self._lists[-1] = f"{spelled(number, style)}. ", (number + 1, style)

    def _picture(self, node: LexborNode) -> None:
        description = linked(node.attrs.get("alt") or "", self._link and self._link.address)
        if (picture := picture_at(node.attrs.get("src") or "", description)).text or picture.data:
            (self._after if "".join(self._run[-3:]).strip() else self._blocks).append(picture)

    def _write_link(self) -> None:
        """After the link's text, or after its first paragraph if it holds several."""
        if not self._link or not (label := "".join(self._run[self._link.start :])).strip(f" \t\n{STRUCK}{_LINE_BREAK}"):
            return
        if self._level:  # A heading is repeated with every passage under it.
            self._after.append(paragraph(linked(" ".join(closed_up(label).split()), self._link.address)))
        else:
            words = label.rstrip(f" \n{_LINE_BREAK}")
            self._run[self._link.start :] = [linked(words, self._link.address), label[len(words) :]]
        self._link = None

    def _flush(self) -> None:
        self._write_link()
        self._link = self._link and self._link._replace(start=0)
        written = _SPACES.sub(" ", _CHINESE_WRAP.sub("", "".join(self._run)))
        lines = (" ".join(closed_up(line).split()) for line in written.split(_LINE_BREAK))
        if text := "\n".join(filter(None, lines)):
            self._blocks.append(paragraph(self._marker + text, self._level))
            self._marker = ""
        self._blocks += self._after
        self._run, self._after = [], []


_Row = list[LexborNode]


def _table(node: LexborNode, is_frame: bool, addresses: Mapping[int, str]) -> list[Block]:
    """Nothing if the table only arranges the page."""
    groups = sorted(node.iter(), key=lambda group: {"thead": 0, "tfoot": 2}.get(group.tag or "", 1))
    found = [(group.tag, list(_children(row, "td", "th"))) for group in groups for row in _children(group, "tr")]
    rows = [cells for _, cells in found]
    has_headers = any(cell.tag == "th" for cells in rows for cell in cells)
    if node.attrs.get("role") == "presentation" or (is_frame and not has_headers):
        return []
    if all(len(cells) < 2 for cells in rows):
        return []
    marked = sum(group == "thead" for group, _ in found) or _count_header_rows(rows)
    # A header is repeated in every row, so its links would be too.
    grid = spread([[_cell(cell, addresses if at >= marked else {}) for cell in cells] for at, cells in enumerate(rows)])
    if hidden := _hidden_columns(node, len(grid[0])):
        grid = [[cell for at, cell in enumerate(row) if at not in hidden] for row in grid]
    header_rows = marked
    if has_headers and not any(len(cells) > 1 for cells in rows[:marked]):
        grid, header_rows = _with_row_headers(grid, rows)
    elif not marked:
        header_rows = count_distinct_header_rows(grid, len({_look(cells[-1]) for cells in rows[:2] if cells}) == 1)
    captions = [paragraph(_text(caption, addresses)) for caption in _children(node, "caption")]
    pictures = (picture_at(picture.attrs.get("src") or "") for picture in node.css("img"))
    return [*captions, table(grid, header_rows), *(picture for picture in pictures if picture.data)]


def _hidden_columns(node: LexborNode, width: int) -> set[int]:
    columns = (column for group in _children(node, "colgroup") for column in _children(group, "col"))
    hidden = (HIDDEN_COLUMN in column.attrs for column in columns for _ in range(_number(column, "span", width)))
    return set(compress(range(width), hidden))


def _look(cell: LexborNode) -> str:
    """The markup of a cell and its row, which differs where a header is set apart."""
    nodes = (cell.parent or cell, *cell.traverse())
    return str([(node.tag, *map(node.attributes.get, ("class", "style", "bgcolor", "align"))) for node in nodes])


def _count_header_rows(rows: list[_Row]) -> int:
    """Header cells also head rows and groups of rows, and those name no columns."""

    def is_marked(cells: _Row) -> bool:
        heads = [cell.tag == "th" and cell.attrs.get("scope") not in ("row", "rowgroup") for cell in cells]
        if all(heads) or (len(cells) > 2 and all(heads[1:])):
            return True
        return heads[-1] and not any(cell.text().strip() for cell, head in zip(cells, heads, strict=True) if not head)

    count = next((at for at, cells in enumerate(rows) if not is_marked(cells)), len(rows))
    for at in range(1, count):
        runs_into_body = all(at + _number(cell, "rowspan", _MAX_ROW_SPAN) > count for cell in rows[at])
        starts_group = len(rows[at]) == 1 and len(rows[at - 1]) > 1 and not any(_spans_rows(c) for c in rows[at - 1])
        has_values = len(rows[at]) == len(rows[at - 1]) and any(is_figure(cell.text().strip()) for cell in rows[at])
        if rows[at] and (runs_into_body or starts_group or has_values):
            return at
    return count


def _spans_rows(cell: LexborNode) -> bool:
    return _number(cell, "rowspan", _MAX_ROW_SPAN) > 1


def _with_row_headers(grid: Grid, rows: list[_Row]) -> tuple[Grid, int]:
    """The grid and the count of header rows, where header cells only start rows or span them as a title."""
    grid = without_spacers(grid)
    shapes = {tuple(tag for tag, _ in groupby(cell.tag for cell in cells)) for cells in rows}
    width = len(grid[0])
    if width > 2 and width % 2 == 0 and ("th", "td") * (width // 2) in shapes and not holds_labels(grid):
        return [row[at : at + 2] for row in grid for at in range(0, width, 2) if any(row[at : at + 2])], 0
    first, names = next((cells, row[1:]) for cells, row in zip(rows, grid, strict=True) if len(cells) > 1)
    starts_with_label = first[0].tag == "th" and first[0].text().strip()
    is_header = width > 2 and (not starts_with_label or all(kind_of(name) in ("year", "date") for name in names))
    return grid, count_header_rows(grid) if is_header else 0


def _figure(node: LexborNode, addresses: Mapping[int, str]) -> list[Block]:
    """The pictures of a figure that holds nothing else, the first with the caption and all their descriptions."""
    captions = [_text(caption, addresses) for caption in _children(node, "figcaption")]
    pictures = node.css("img") if captions else []
    if not pictures or any(part.text().strip() for part in node.iter(include_text=True) if part.tag != "figcaption"):
        return []
    text = captioned(" ".join(captions), " ".join(picture.attrs.get("alt") or "" for picture in pictures))
    first, *others = (picture_at(picture.attrs.get("src") or "") for picture in pictures)
    return [first.model_copy(update={"text": text}), *others]


def _cell(node: LexborNode, addresses: Mapping[int, str]) -> Cell:
    # A picture that stands alone in a cell, such as a tick, is its value.
    text = _text(node, addresses) or " ".join(picture.attrs.get("alt") or "" for picture in node.css("img")).strip()
    return Cell(text, _number(node, "colspan", 1000), _number(node, "rowspan", _MAX_ROW_SPAN))


def _text(node: LexborNode, addresses: Mapping[int, str]) -> str:
    return " ".join(block.text for block in _Flow(None, addresses).read(node))


def _preformatted(node: LexborNode) -> str:
    parts = ("\n" if part.tag == "br" else part.text_content or "" for part in node.traverse(include_text=True))
    return closed_up("".join(parts)).strip("\n")


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _number(node: LexborNode, name: str, most: int) -> int:
    found = re.match(r"\s*(\d{1,9})", node.attrs.get(name) or "")
    return max(1, min(int(found[1]), most)) if found else 1
