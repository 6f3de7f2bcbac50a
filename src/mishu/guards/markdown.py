"""Cutting streamed Markdown into sentences, and putting those that are kept together again."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mishu.core import Citation
from mishu.text import sentence_ends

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


_PREFIX = re.compile(
    r"[ \t]*(?:>[ \t]*)*(?:#{1,6} +)?(?P<item>[-*+•] +)?(?:\[[ xX]\] +)?"
    r"(?:[(（]?(?P<number>\d{1,2})(?:[.)] +|[、）] *|\.(?=[\u4e00-\u9fff*]))(?=\S))?"
)
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_RULE = re.compile(r"[\s|:-]+")
_BOLD_END = re.compile(r"(?<!\d)([.!?])\*\*(?= )")
_MAY_END = re.compile(r"[.!?。！？]")
_MARKER_BEGUN = re.compile(r"[\s,]*(?:[\[【［][\^\d\s,，、–-]*[\]】］]?)?")
_NUMBERING = re.compile(
    r"(?:^|(?<=[\s:：;；，。*(（]))(?<!\bis )(?<!\bof )(?<!\bto )(?<!\bare )(\d{1,2})(?:\.(?!\d)|[)）、])"
)


@dataclass(frozen=True)
class Piece:
    """A sentence, a table's row or a line of code. The first of a line has its `prefix`, such as a bullet."""

    text: str
    kind: Literal["sentence", "row", "heading row", "code"]
    prefix: str | None
    ends_line: bool
    is_quoted: bool = False
    is_item: bool = False


class Splitter:
    """Where it cuts does not depend on how the text arrives."""

    def __init__(self) -> None:
        self._unread = ""
        self._line: re.Match[str] | None = None
        self._fence = ""
        self._in_table = False
        self._count = 0

    def feed(self, delta: str) -> list[Piece]:
        *lines, self._unread = (self._unread + delta).split("\n")
        pieces = [piece for line in lines for piece in self._cut(line, is_whole=True)[0]]
        last, self._unread = self._cut(self._unread, is_whole=False)
        return pieces + last

    def finish(self, whole: bool) -> list[Piece]:
        rest, self._unread = self._unread, ""
        has_ended = whole or MARKERS.sub("", rest).rstrip().endswith(tuple("。！？!?"))
        pieces = self._cut(rest, is_whole=True)[0] if has_ended and rest else []
        if self._fence:
            pieces += self._cut(self._fence, is_whole=True)[0]
        return pieces

    def without_numbering(self, sentence: str, piece: Piece) -> str:
        """With the numbers of a list that runs on within a line blanked out."""
        if piece.prefix is not None:
            number = re.search(r"\d+", piece.prefix)
            self._count = int(number[0]) if number else 0

        def blanked(found: re.Match[str]) -> str:
            before = sentence[max(0, found.start() - 4) : found.start()].strip(" *(（")
            is_first = found[1] == "1" and (before[-1:] in ("", ":", "：") or found[0][-1] != ".")
            leads = not before and found.start() < 4 and bool(sentence[found.end() :].strip(" *"))
            if not (
                leads
                or (is_first and not (piece.ends_line and found.end() == len(sentence)))
                or (self._count and int(found[1]) == self._count + 1)
            ):
                return found[0]
            self._count = int(found[1])
            return " " * len(found[0])

        return _NUMBERING.sub(blanked, sentence)

    def _cut(self, text: str, is_whole: bool) -> tuple[list[Piece], str]:
        """The pieces of a line, or of what has come of it, and what must wait."""
        line = self._line or _PREFIX.match(text)
        assert line
        prefix = None if self._line else line[0]
        body, is_quoted, is_item = text[len(prefix or "") :], ">" in line[0], bool(line["item"] or line["number"])
        if prefix is not None and (self._fence or body.startswith(("|", "```", "~~~"))):
            if not is_whole:
                return [], text
            if self._is_code(body.strip()):
                return [Piece(text, "code", "", True)], ""
            if body.startswith("|"):
                is_first, self._in_table = not self._in_table, True
                kind: Literal["code", "heading row", "row"] = (
                    "code" if _RULE.fullmatch(body) else "heading row" if is_first else "row"
                )
                return [Piece(body, kind, prefix, True, is_quoted, is_item=True)], ""
        pieces, start = [], 0
        for end in _ends(body):
            pieces.append(Piece(body[start:end], "sentence", prefix, False, is_quoted, is_item))
            prefix, start = None, end
        if is_whole:
            self._line, self._in_table = None, False
            return [*pieces, Piece(body[start:], "sentence", prefix, True, is_quoted, is_item)], ""
        self._line = line if pieces else self._line
        return pieces, body[start:] if pieces else text

    def _is_code(self, line: str) -> bool:
        if self._fence:
            self._fence = "" if line.startswith(self._fence) and not line.strip("`~") else self._fence
            return True
        if fence := _FENCE.fullmatch(line):
            self._fence = fence[1] or fence[2]
        return bool(fence)


def _ends(line: str) -> list[int]:
    """Markers may follow the full stop, so a sentence is over only when something else has begun."""
    ends, start, counted, open_marks = list[int](), 0, 0, [0, 0, 0]
    plain = "x " + _BOLD_END.sub(r"**\1", line)
    for end in sentence_ends(plain) if _MAY_END.search(line) else ():
        if (end := end - 2) <= start:
            continue
        if markers := MARKERS.match(line, end):
            end = markers.end()
        if _MARKER_BEGUN.fullmatch(line, end):
            break
        part, counted = line[counted:end], end
        opened = (part.count("**"), part.count("`"), part.count("[") - part.count("]"))
        open_marks = [before + more for before, more in zip(open_marks, opened, strict=True)]
        # Half of a bold phrase, of a piece of code or of a link cannot be dropped.
        if not (open_marks[0] % 2 or open_marks[1] % 2 or open_marks[2] > 0):
            ends.append(end)
            start, open_marks = end, [0, 0, 0]
    return ends


class Writer:
    """White space and a line's bullet wait for the first text that is shown after them."""

    def __init__(self) -> None:
        self._gap = ""
        self._prefix: str | None = None
        self._has_begun = False
        self._has_dropped = False

    def write(self, piece: Piece, text: str | None) -> str:
        """What to show for a piece, which was refused if `text` is None."""
        if piece.prefix is not None:
            self._prefix = piece.prefix
        if text is None and piece.kind == "heading row":  # the rows below need one
            text = re.sub(r"[^|]*\d[^|]*", " ", piece.text)
        if text is None:
            self._has_dropped = True
            self._gap += "\n" * (piece.ends_line and self._prefix is None)
            return ""
        if self._prefix is not None:
            is_blank = not (self._prefix + text).strip()
            if is_blank and self._has_dropped and self._gap.endswith("\n\n"):
                return ""
            text, self._prefix = self._prefix + (text if piece.prefix is not None else text.lstrip()), None
        text = self._gap + text + "\n" * piece.ends_line
        shown = text.rstrip()
        self._gap = text[len(shown) :]
        if not shown:
            return ""
        shown, self._has_begun, self._has_dropped = shown if self._has_begun else shown.lstrip(), True, False
        return shown
