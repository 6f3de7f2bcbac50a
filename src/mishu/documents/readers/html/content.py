"""Tells a page's content from the site around it."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

# A button in a heading is the question of an answer that unfolds, and one in a link is the link's label.
_NEVER_CONTENT = (
    "script, style, noscript, template, svg, canvas, iframe, object, audio, video, datalist, dialog, rt, rp, "
    "button:not(a > *, h2 > *, h3 > *, h4 > *, h5 > *, dt > *), "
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
_CONTAINERS = ("div", "ul", "ol", "table", "td", "span", "p")
_MAX_WATERMARK_LENGTH = 80
_MAX_NODES = 1000


def main_content(body: LexborNode, has_site: bool) -> list[LexborNode]:
    """The nodes to read, in order. Changes the tree."""
    _remove(body, body.css(_NEVER_CONTENT))
    _remove(body, [node for node in body.css("sup > a[href^='#']") if len(node.text()) < 12])
    _remove(body, [node for node in body.css("[class*=watermark i], [id*=watermark i]") if _is_watermark(node)])
    if not has_site:
        return [body]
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
    found = {name.lower() for name in names if _FURNITURE_NAME.fullmatch(name)} if node.tag in _CONTAINERS else set()
    if found and found <= {"menu", "share"}:  # a canteen has a menu too, but no links in it
        return any(part.tag == "a" for part in islice(node.traverse(), _MAX_NODES))
    return bool(found)


def _is_watermark(node: LexborNode) -> bool:
    """The name is also given to the wrapper of the content that lies under one."""
    parts = list(islice(node.traverse(include_text=True), _MAX_NODES))
    lines = {text for part in parts if (text := (part.text_content or "").strip())}
    is_small = len(parts) < _MAX_NODES and len(lines) < 3 and sum(map(len, lines)) <= _MAX_WATERMARK_LENGTH
    return is_small and not any(part.tag in ("h1", "table") for part in parts)


def _is_note(node: LexborNode) -> bool:
    return node.tag == "aside" and node.parent is not None and node.parent.tag in ("article", "section")


def _remove(root: LexborNode, nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)
