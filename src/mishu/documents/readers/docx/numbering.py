"""List labels such as 第三条 and 2.1. Word does not store them, yet people quote and ask by them."""

import re
from xml.etree.ElementTree import Element

from mishu.documents.blocks import TICKED, UNTICKED
from mishu.documents.readers.docx.styles import integer, value
from mishu.documents.readers.numerals import spelled
from mishu.documents.symbols import in_unicode

_LEVELS = 9


class ListNumbering:
    def __init__(self, part: Element) -> None:
        self._lists = {item.get("numId"): item for item in part.iterfind("num")}
        self._schemes = {item.get("abstractNumId"): _levels(item, "lvl") for item in part.iterfind("abstractNum")}
        # A scheme may only point, through a list style, to the one that has the levels.
        by_style = {value(item, "styleLink"): item.get("abstractNumId") for item in part.iterfind("abstractNum")}
        links = ((item.get("abstractNumId"), value(item, "numStyleLink")) for item in part.iterfind("abstractNum"))
        self._linked = {scheme: by_style[style] for scheme, style in links if style and style in by_style}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._started: set[tuple[str | None, int]] = set()

    def next_label(self, list_id: str | None, depth: int) -> str:
        """Count one more item of a list, and return its label."""
        if list_id is None or (instance := self._lists.get(list_id)) is None:
            return ""
        scheme = value(instance, "abstractNumId")
        scheme = self._linked.get(scheme, scheme)
        levels = self._schemes.get(scheme, {}) | _levels(instance, "lvlOverride/lvl")
        if depth not in levels or depth >= _LEVELS:
            return ""
        # Lists of one scheme count on from each other, unless one restarts.
        counts = {
            at: count
            for at, count in self._counts.get(scheme, {}).items()
            if at <= depth or (at in levels and integer(value(levels[at], "lvlRestart"), at) <= depth)
        }
        # A level that is skipped counts as used: 2 is followed by 2.1.1, and then by 2.2.
        for at in [above for above in range(depth) if above in levels and above not in counts] + [depth]:
            counts[at] = counts[at] + 1 if at in counts else integer(value(levels[at], "start"), 1)
            if (list_id, at) not in self._started:
                self._started.add((list_id, at))
                counts[at] = integer(value(instance, f"lvlOverride[@ilvl='{at}']/startOverride"), counts[at])
        self._counts[scheme] = counts
        if value(levels[depth], "numFmt") == "bullet":
            font = next((fonts.get("ascii") for fonts in levels[depth].iterfind("rPr/rFonts")), None)
            bullet = in_unicode((value(levels[depth], "lvlText") or "")[:1], font)
            return bullet if bullet in (TICKED, UNTICKED, "☒") else "-"

        def number(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, levels[depth])
            style = "decimal" if levels[depth].find("isLgl") is not None else value(level, "numFmt")
            return spelled(counts.get(at, integer(value(level, "start"), 1)), style or "")

        return re.sub("%([1-9])", number, (value(levels[depth], "lvlText") or "")[:50])


def _levels(parent: Element, path: str) -> dict[int, Element]:
    return {integer(level.get("ilvl")): level for level in parent.iterfind(path)}
