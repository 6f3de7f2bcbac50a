"""Cutting streamed Markdown into sentences, and putting those that are kept together again."""

import re
from dataclasses import dataclass
from typing import Literal

from mishu.guards.markers import MARKERS
from mishu.text import sentence_ends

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
