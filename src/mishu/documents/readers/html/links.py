"""Which of a page's links keep their addresses. Menus and a wiki's cross-references would drown its text."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote_plus, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(https?://\S+)")
_MAX_BASE_LENGTH = 400
_MIN_MENU_LINKS = 4
_MAX_MENU_LABEL = 30
_MAX_CROSS_REFERENCES = 50
_WRAPPERS = ("li", "span", "b", "strong", "div", "dd")


def base_of(tree: LexborHTMLParser, markup: str) -> str:
    """The address that relative links start from, if the page or the browser that saved it says."""
    saved = _SAVED_FROM.search(markup, 0, 2000)
    base = saved[1] if saved else ""
    sources = {"meta[property='og:url']": "content", "link[rel=canonical]": "href", "base[href]": "href"}
    for selector, attribute in sources.items():
        if node := tree.css_first(selector):
            base = _resolved(base, node.attrs.get(attribute) or "")
    return base if len(base) <= _MAX_BASE_LENGTH else ""


def addresses_in(content: list[LexborNode], base: str) -> dict[int, str]:
    """By the ids of the links' nodes."""
    links = [link for node in content for link in node.css("a[href]") if (link.attrs.get("href") or "#")[0] != "#"]
    addresses = {link.mem_id: _resolved(base, link.attrs.get("href") or "") for link in links}
    left_out = [link for link in links if _is_cross_reference(link, addresses[link.mem_id], base)]
    if len(left_out) <= _MAX_CROSS_REFERENCES:
        left_out = []
    # Where a page marks its main content, its menus are already gone.
    if content[-1].tag == "body" and content[-1].css_first("h1, h2, h3, p"):
        left_out += _in_menus(links)
    for link in left_out:
        addresses.pop(link.mem_id, None)
    return addresses


def _resolved(base: str, address: str) -> str:
    with suppress(ValueError):
        found = urljoin(base, address.strip())
        return f"https:{found}" if found.startswith("//") else found
    return ""


def _is_cross_reference(link: LexborNode, address: str, base: str) -> bool:
    """Whether a link leads to the page of the same site that is named as the link is."""
    with suppress(ValueError):
        target = urlsplit(address)
        page = unquote_plus(target.path.rpartition("/")[2]).replace("_", " ").lower()
        names = ((link.attrs.get("title") or "").lower(), link.text().lower())
        return bool(page) and page in names and target.netloc == urlsplit(base).netloc
    return False


def _in_menus(links: list[LexborNode]) -> list[LexborNode]:
    """A menu is a run of short links with no words between them, which no heading or sentence introduces."""
    groups: defaultdict[int, list[LexborNode]] = defaultdict(list)
    holders = {}
    wraps: dict[int, bool] = {}
    for link in links:
        holder = link.parent
        for _ in range(2):
            if holder and holder.mem_id not in wraps:
                wraps[holder.mem_id] = holder.tag in _WRAPPERS and _has_one_child(holder)
            if holder and wraps[holder.mem_id]:
                holder = holder.parent
        if holder and holder.tag not in ("body", "td") and len(link.text().strip()) <= _MAX_MENU_LABEL:
            groups[holder.mem_id].append(link)
            holders[holder.mem_id] = holder
    menus = (key for key, group in groups.items() if len(group) >= _MIN_MENU_LINKS and _is_menu(holders[key]))
    return [link for key in menus for link in groups[key]]


def _has_one_child(node: LexborNode) -> bool:
    parts = (part for part in node.iter(include_text=True) if part.is_element_node or _is_words(part))
    return len(list(islice(parts, 2))) == 1


def _is_words(node: LexborNode) -> bool:
    return bool(re.search(r"\w", node.text_content or ""))


def _is_menu(holder: LexborNode) -> bool:
    if any(_is_words(part) or _is_heading(part) for part in holder.iter(include_text=True)):
        return False
    node: LexborNode | None = holder
    for _ in range(3):
        if not node:
            break
        before = node.prev
        while before and not (before.is_element_node or _is_words(before)):
            before = before.prev
        if before:
            is_sentence = before.tag == "p" or before.is_text_node
            leads_in = is_sentence and (holder.tag in ("ul", "ol") or before.text().strip().endswith((":", "：")))
            return not (leads_in or _is_heading(before))
        node = node.parent
    return True


def _is_heading(node: LexborNode) -> bool:
    return bool(re.fullmatch("h[1-6]", node.tag or ""))
