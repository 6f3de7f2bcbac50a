"""From a page's bytes to its tree."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from mishu.core import TooLarge

_CHARSET = re.compile(rb"<(?:meta|\?xml)[^<>]{0,200}?(?:charset|encoding)\s*=\s*[\"']?([\w-]{1,30})", re.IGNORECASE)
# Pages name the older standard and use the characters of its successor, as browsers allow.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso-8859-1": "cp1252"}
_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*)")
_NEED_NO_END = re.compile("area|[hb]r|col|d[dt]|img|input|li|link|meta|option|p|path|source|t[dhr]|wbr")
_MAX_NESTING_WORK = 200_000_000


def declared_encoding(data: bytes) -> str | None:
    found = _CHARSET.search(data, 0, 8192)
    name = found[1].decode().lower() if found else ""
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return None if not name or name.startswith("utf") else _SUPERSETS.get(name, name)


def tree_of(markup: str) -> LexborHTMLParser:
    _check_nesting(markup)
    return LexborHTMLParser(markup)


def _check_nesting(markup: str) -> None:
    """At each tag an HTML parser may look through all the open ones, so deep nesting takes quadratic time."""
    opened: list[str] = []
    counts: Counter[str] = Counter()
    work = 0
    for tag in _TAG.finditer(markup):
        name = tag[2].lower()
        if not tag[1] and not _NEED_NO_END.fullmatch(name):
            opened.append(name)
            counts[name] += 1
        elif tag[1] and counts[name]:
            while (closed := opened.pop()) != name:
                counts[closed] -= 1
            counts[name] -= 1
        work += len(opened)
        if work > _MAX_NESTING_WORK:
            raise TooLarge("its tags are nested thousands deep; close them, or save the page as text")
