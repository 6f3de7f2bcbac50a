"""Citation markers, such as [1]."""

import re
from collections.abc import Sequence

from mishu.core import Citation

_MARKER = re.compile(r"([ \t]?)[\[【](\d{1,3}(?:\s*[,，、]\s*\d{1,3})*)[\]】]")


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
