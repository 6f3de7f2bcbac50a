"""Reads a tree as a browser lays it out: runs of inline text, broken by block elements."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mishu.documents.blocks import Block, paragraph
from mishu.documents.captions import captioned
from mishu.documents.readers.html.content import ancestors
from mishu.documents.spacing import UNSPACED
from mishu.documents.tables import Cell, spread, table

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|form|h[1-6r]"
    "|header|legend|li|main|[ou]l|p|section|summary|table|t[dhr]"
)
_CHINESE_WRAP = re.compile(f"(?<={UNSPACED.pattern})[ \t]*\n[ \t\n]*(?={UNSPACED.pattern})")
_LINE_BREAK = "\x00"  # The parser lets none through, so it cannot be mistaken for the page's own text.


def blocks_of(root: LexborNode) -> list[Block]:
    return _Flow(ancestors(root.css("table, h1, h2, h3"))).read(root)


class _Flow:
    def __init__(self, frames: set[int] | None) -> None:
        """`frames` are the nodes that hold tables or headings. It is None within a cell, where all is plain text."""
        self._frames = frames
        self._blocks: list[Block] = []
        self._run: list[str] = []
        self._marker = ""
        self._level: int | None = None
        self._numbers: list[int | None] = []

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
        if tag == "table" and self._frames is not None and (blocks := _table(node, node.mem_id in self._frames)):
            self._flush()
            self._blocks += blocks
            return False
        if tag == "figure" and self._frames is not None and (described := _figure(node)):
            self._flush()
            self._picture(described)
            return False
        if _BLOCK.fullmatch(tag) and not self._level:
            self._flush()
        if tag == "br":
            self._run.append(_LINE_BREAK)
        elif tag == "sup" and node.first_child and (node.first_child.text_content or "").isdigit():
            self._run.append("^")  # 10^6 must not become 106
        elif tag == "img" and self._frames is not None and not self._level and (alt := node.attrs.get("alt")):
            self._picture(" ".join(alt.split()))
        elif tag in _LEVELS:
            self._level = _LEVELS[tag]
        elif tag in ("ol", "ul"):
            self._numbers.append(_number(node, "start", 10**6) if tag == "ol" else None)
        elif tag == "li":
            self._start_item()
        return True

    def _close(self, tag: str) -> None:
        if tag in _LEVELS or (_BLOCK.fullmatch(tag) and not self._level):
            self._flush()
        if tag in _LEVELS:
            self._level = None
        elif tag in ("ol", "ul"):
            self._numbers.pop()
        elif tag == "li":
            self._marker = ""

    def _start_item(self) -> None:
        number = self._numbers[-1] if self._numbers else None
        self._marker = "- " if number is None else f"{number}. "
        if number is not None:
            self._numbers[-1] = number + 1

    def _picture(self, description: str) -> None:
        self._blocks.append(Block(type="image", text=description))

    def _flush(self) -> None:
        lines = _CHINESE_WRAP.sub("", "".join(self._run)).split(_LINE_BREAK)
        self._run = []
        if text := "\n".join(filter(None, (" ".join(line.split()) for line in lines))):
            self._blocks.append(paragraph(self._marker + text, self._level))
            self._marker = ""


def _table(node: LexborNode, is_frame: bool) -> list[Block]:
    """Nothing if the table only arranges the page."""
    groups = sorted(node.iter(), key=lambda group: {"thead": 0, "tfoot": 2}.get(group.tag or "", 1))
    rows = [(group.tag, list(_children(row, "td", "th"))) for group in groups for row in _children(group, "tr")]
    has_headers = any(cell.tag == "th" for _, cells in rows for cell in cells)
    if node.attrs.get("role") == "presentation" or (is_frame and not has_headers):
        return []
    if all(len(cells) < 2 for _, cells in rows):
        return []
    grid = spread([[_cell(cell) for cell in cells] for _, cells in rows])
    headers = [group == "thead" or all(cell.tag == "th" for cell in cells) for group, cells in rows]
    leading = [*headers, False].index(False)
    # Header cells that only start rows, or span them all as a title, mark labels down the side.
    labels = has_headers and not any(len(cells) > 1 for _, cells in rows[:leading]) and len(grid[0]) in (2, 4)
    captions = [paragraph(_text(caption)) for caption in _children(node, "caption")]
    return [*captions, table(grid, 0 if labels else leading or None)]


def _figure(node: LexborNode) -> str:
    """The caption and descriptions of a figure that holds only pictures."""
    captions = [_text(caption) for caption in _children(node, "figcaption")]
    pictures = node.css("img") if captions else []
    if not pictures or any(part.text().strip() for part in node.iter(include_text=True) if part.tag != "figcaption"):
        return ""
    return captioned(" ".join(captions), " ".join(picture.attrs.get("alt") or "" for picture in pictures))


def _cell(node: LexborNode) -> Cell:
    return Cell(_text(node), _number(node, "colspan", 1000), _number(node, "rowspan", 65534))


def _text(node: LexborNode) -> str:
    return " ".join(block.text for block in _Flow(None).read(node))


def _preformatted(node: LexborNode) -> str:
    parts = ("\n" if part.tag == "br" else part.text_content or "" for part in node.traverse(include_text=True))
    return "".join(parts).strip("\n")


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _number(node: LexborNode, name: str, most: int) -> int:
    found = re.match(r"\s*(\d{1,9})", node.attrs.get(name) or "")
    return max(1, min(int(found[1]), most)) if found else 1
