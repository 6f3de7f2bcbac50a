"""Keeping citations and figures true as text passes from one member to the next."""

import re
from collections.abc import Sequence

from mishu.core import Citation
from mishu.text import known_numbers, sentence_ends, stated_numbers

_MARKER = re.compile(r"([ \t]?)[\[【](\d{1,3}(?:\s*[,，、]\s*\d{1,3})*)[\]】]")
_LIST_ITEM = re.compile(r"^[ \t#*>(（-]*\d{1,2}[.、)）](?!\d)", re.MULTILINE)


class Numbering:
    """Gives the citations of several texts one sequence of numbers, in order of first use."""

    def __init__(self) -> None:
        self._numbers: dict[str, Citation] = {}

    @property
    def citations(self) -> list[Citation]:
        return list(self._numbers.values())

    def add(self, text: str, citations: Sequence[Citation]) -> str:
        """The text with its markers renumbered. One that names none of `citations` is dropped."""
        own = {citation.n: citation for citation in citations}

        def renumber(marker: re.Match[str]) -> str:
            numbers = [self._number(own[n]) for n in map(int, re.findall(r"\d+", marker[2])) if n in own]
            return marker[1] + "".join(f"[{n}]" for n in numbers) if numbers else ""

        return _MARKER.sub(renumber, text)

    def _number(self, citation: Citation) -> int:
        numbered = citation.model_copy(update={"n": len(self._numbers) + 1})
        return self._numbers.setdefault(citation.model_dump_json(exclude={"n"}), numbered).n


def without_new_figures(text: str, given: str) -> str:
    """The sentences whose every number is in what the writer was given."""
    known, ends = known_numbers(_MARKER.sub("", given)), [*sentence_ends(text), len(text)]
    # A marker after the full stop must go or stay with its sentence.
    ends = [marker.end() if (marker := _MARKER.match(text, end)) else end for end in ends]
    sentences = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return "".join(s for s in sentences if stated_numbers(_LIST_ITEM.sub("", _MARKER.sub("", s))) <= known).strip()
