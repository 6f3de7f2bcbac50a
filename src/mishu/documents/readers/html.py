"""Web pages: the main content, without the site around it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mishu.core import TooLarge
from mishu.documents.blocks import UNSPACED, Block, captioned, paragraph, with_captions
from mishu.documents.readers.plain import text_of
from mishu.documents.tables import Cell, spread, table


def read(data: bytes) -> list[Block]:
    return read_markup(text_of(data, declared_encoding(data)))


def read_markup(markup: str) -> list[Block]:
    body = tree_of(markup).body
    return with_captions(block for node in main_content(body) for block in blocks_of(node)) if body else []


_NEVER_CONTENT = (
    "script, style, noscript, template, svg, canvas, iframe, object, audio, video, button, select, dialog, rt, rp, "
    "nav, header ul, [hidden], [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=dialog], "
    "[role=complementary], [role=doc-noteref], [role=doc-backlink], .sr-only, .visually-hidden, .noprint, "
    ".mw-editsection, .mw-cite-backlink, .mw-jump-link, .navbox, .catlinks, .printfooter, .headerlink, .edit-link, "
    "sup.reference, .footnote-ref, .footnote-reference, .footnote-backref"
)
_FURNITURE_NAME = re.compile(
    r"(?:(?:site|page|top|main|left|right)[-_]?)?"
    r"(?:nav|navbar|navigation|menu|sidebar|footer|breadcrumbs?|toc|cookies?(?:[-_]\w+)?|advert\w*|ads|share"
    r"|(?:\w+-)?dropdown(?:-menu)?|toolbar)",
    re.IGNORECASE,
)
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CONTAINERS = ("div", "ul", "ol", "table", "td", "span", "p")


def main_content(body: LexborNode) -> list[LexborNode]:
    """The nodes to read, in order. Changes the tree."""
    _remove(body, body.css(_NEVER_CONTENT))
    _remove(body, [node for node in body.css("[style]") if _INVISIBLE.search(node.attrs.get("style") or "")])
    _remove(body, [node for node in body.css("sup > a[href^='#']") if len(node.text()) < 12])
    root = _main(body)
    content = ancestors(root.css("h1, article, main"))
    furniture = [node for node in root.css("[class], [id]") if _is_named_furniture(node)]
    furniture += root.css("footer, aside" if root is body else "footer")
    if root is body:
        furniture += [node for node in body.iter() if node.tag == "header"]
    # An aside within an article is a note on it, and a wrapper may be named for the sidebar that it makes room for.
    furniture = [node for node in furniture if node.mem_id not in content and not _is_note(node)]
    _remove(root, furniture)
    title = body.css_first("h1")
    return [title, root] if title and not root.css_first("h1") else [root]


def ancestors(nodes: list[LexborNode]) -> set[int]:
    """The ids of all that holds any of the nodes. No node is visited twice, however deep the tree."""
    found: set[int] = set()
    for node in nodes:
        above = node.parent
        while above and above.mem_id not in found:
            found.add(above.mem_id)
            above = above.parent
    return found


def _main(body: LexborNode) -> LexborNode:
    marked = body.css("main, [role=main]")
    if marked and marked[0].text().strip() and marked[0].mem_id != body.mem_id:
        return marked[0]
    articles = body.css("article")
    if len(articles) == 1 and 2 * len(articles[0].text(strip=True)) > len(body.text(strip=True)):
        return articles[0]
    return body


def _is_named_furniture(node: LexborNode) -> bool:
    names = f"{node.attrs.get('class') or ''} {node.id or ''}".split()
    return node.tag in _CONTAINERS and any(map(_FURNITURE_NAME.fullmatch, names))


def _is_note(node: LexborNode) -> bool:
    return node.tag == "aside" and node.parent is not None and node.parent.tag in ("article", "section")


def _remove(root: LexborNode, nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)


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


_CHARSET = re.compile(rb"<(?:meta|\?xml)[^<>]{0,200}?(?:charset|encoding)\s*=\s*[\"']?([\w-]{1,30})", re.IGNORECASE)
# Pages name the older standard and use the characters of its successor, as browsers allow.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso-8859-1": "cp1252"}
_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*)([^<>]*)")
_NEVER_NESTS = re.compile("area|[hb]r|col|img|input|link|meta|option|p|path|source|t[dhr]|wbr")
_ENDS_ITS_CONTENT = re.compile("article|blockquote|div|[dou]l|li|d[dt]|main|nav|script|section|svg|table")
_FORMATTING = re.compile("b|big|code|em|font|i|s|small|strike|strong|tt|u")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_COPY_WORK = 500
_MAX_WORK = 200_000_000


def declared_encoding(data: bytes) -> str | None:
    found = _CHARSET.search(data, 0, 8192)
    name = found[1].decode().lower() if found else ""
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return None if not name or name.startswith("utf") else _SUPERSETS.get(name, name)


def tree_of(markup: str) -> LexborHTMLParser:
    _check_nesting(markup)
    return LexborHTMLParser(markup)


def _check_nesting(markup: str) -> None:
    """Estimate the parser's work beforehand, because the HTML standard makes three things quadratic.

    Each tag searches the open tags, each paragraph copies the unclosed formatting tags that differ from each other,
    and each attribute is compared with those before it.
    """
    opened: list[str] = []
    counts: Counter[str] = Counter()
    formats: defaultdict[str, dict[str, None]] = defaultdict(dict)
    work = 0
    for tag in _TAG.finditer(markup):
        closes, name, attributes = tag[1], tag[2].lower(), tag[3]
        on_top = opened[-1:] == [name]
        if closes and (on_top or (counts[name] and _ENDS_ITS_CONTENT.fullmatch(name))):
            while (closed := opened.pop()) != name:
                counts[closed] -= 1
            counts[name] -= 1
        elif not (closes or _NEVER_NESTS.fullmatch(name) or (on_top and name in ("li", "dd", "dt"))):
            opened.append(name)
            counts[name] += 1
        if _FORMATTING.fullmatch(name):
            if not closes:
                formats[name][attributes] = None
            elif formats[name]:
                formats[name].popitem()
        work += len(opened) + _COPY_WORK * max(0, sum(map(len, formats.values())) - 10)
        work += len(_QUOTED.sub("", attributes).split()) ** 2 if len(attributes) > 1000 else 0
        if work > _MAX_WORK:
            raise TooLarge("its tags are nested or left open by the thousand; save it again from a browser")
