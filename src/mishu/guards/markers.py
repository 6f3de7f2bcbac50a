"""Citation markers such as [1], as against the brackets of code, links and lists."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from mishu.core import Citation

_ONE = r"[\[【［]\^? ?[1-9]\d{0,2}(?: ?[,，、–-] ?\d{1,3}){0,20} ?[\]】］]"
MARKERS = re.compile(rf"[ \t]?{_ONE}(?!\()(?:[ ,]?{_ONE}(?!\())*")
_CODE_OR_MARKERS = re.compile(rf"`[^`]*`|{MARKERS.pattern}")
_INDEX = re.compile(r"(?:\b(?:index|position|element|subscript)|[=\]]|下标|索引)\Z", re.IGNORECASE)
_VALUE = re.compile(
    r"(?:\b(?:list|array|is|are|be|returns?|gives?|get|range|interval)|[:：是为]|数组|列表|区间|得到|返回)\Z"
)
_NAME = re.compile(r"[A-Za-z_][\w.]*\Z", re.ASCII)
_VARIABLE = re.compile(r".{1,2}|.*[_\d].*|.+\..+|arr|array|list|items|args|argv|nums|rows?|data|values")
_CLOSING = " \t.!?。！？:：;；,，|"


def replace_markers(text: str, known: Collection[int], shown: Callable[[list[int]], Iterable[int]]) -> str:
    """Each run of markers gives way to the numbers that `shown` makes of its own, or to nothing."""

    def replaced(found: re.Match[str]) -> str:
        if found[0].startswith("`") or not _are_markers(found, known):
            return found[0]
        written = _written(shown(_numbers(found[0])))
        return written and " " * found[0][0].isspace() + written

    return _CODE_OR_MARKERS.sub(replaced, text)


def with_markers(sentence: str, numbers: Iterable[int]) -> str:
    """They go before the closing mark, and inside the last cell of a table's row."""
    if not (written := _written(numbers)):
        return sentence
    body = sentence.rstrip(_CLOSING)
    rest = sentence[len(body) :]
    gap = " " if body[-1:].isascii() and rest[:1].isascii() and not re.search(r"\[\d+\]\Z", body[-5:]) else ""
    return f"{body}{gap}{written}{rest}"


def _written(numbers: Iterable[int]) -> str:
    return "".join(f"[{number}]" for number in dict.fromkeys(numbers))


def _numbers(markers: str) -> list[int]:
    spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", markers)]
    return [n for first, last in spans for n in (range(first, last + 1) if 0 < last - first < 20 else (first, last))]


def _are_markers(found: re.Match[str], known: Collection[int]) -> bool:
    before, after = found.string[max(0, found.start() - 30) : found.start()], found.string[found.end() :][:12]
    are_known = all(n in known for n in _numbers(found[0]))
    is_attached = not found[0][0].isspace()
    if (_INDEX.search(before) and (is_attached or before[-1] != "]")) or re.match(r": ?(?:http|/)| ?=", after):
        return False
    if is_attached and (name := _NAME.search(before.rstrip("."))) and not before.endswith("."):
        is_a_word = not _VARIABLE.fullmatch(name[0]) or (are_known and name[0].isupper() and len(name[0]) > 1)
        return is_a_word and (are_known or (bool(known) and not after.strip(_CLOSING)))
    return are_known or not _VALUE.search(before)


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
        return replace_markers(text, own, lambda numbers: [self._number(own[n]) for n in numbers if n in own])

    def _number(self, citation: Citation) -> int:
        numbered = citation.model_copy(update={"n": len(self._numbers) + 1})
        return self._numbers.setdefault(citation.model_dump_json(exclude={"n"}), numbered).n
