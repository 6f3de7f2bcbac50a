"""Splits a page's content into instructions. The library's own way of doing so took half of all the reading time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pdfminer.pdftypes import PDFStream
from pdfminer.psparser import LIT

_TOKEN = re.compile(
    rb"""[\s\0]*+(?:
        (?P<numbers>[-+.\d][-+.\d\s]*+)
        | (?P<operator>[A-Za-z'"][^\s\0()<>\[\]{}/%.+-]*+)
        | <(?P<hex>[\dA-Fa-f\s]*+)>
        | \((?P<string>[^()\\]*+)\)
        | /(?P<name>[^\s\0()<>\[\]{}/%]*+)
        | (?P<open>\[|<<) | (?P<array>\]) | (?P<dictionary>>>)
        | (?P<escaped>\()
        | %[^\r\n]*+ | . | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)")
_BRACKET = re.compile(rb"\\.|[()]", re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|\r\n?|\n|(.))", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}
_NAME_ESCAPE = re.compile(rb"#([\dA-Fa-f]{2})")
_CONSTANTS = {b"true": True, b"false": False, b"null": None}
# A picture's bytes may spell EI too, but seldom with text after it.
_PICTURE_END = re.compile(rb"EI(?=\s[\s -~]{5}|\s[\s -~]{0,5}\Z|\Z)")


def instructions(data: bytes) -> Iterator[tuple[bytes, list[Any]]]:
    """Each operator with its operands. A picture among the instructions is the operand of EI."""
    operands: list[Any] = []
    outer: list[list[Any]] = []
    at = 0
    while at < len(data):
        start, at = at, len(data)
        for token in _TOKEN.finditer(data, start):
            kind = token.lastgroup
            if kind == "numbers":
                try:
                    operands += [*map(float, token[kind].split())]
                except ValueError:  # such as 1-2, with no space between them
                    operands += map(float, _NUMBER.findall(token[kind]))
            elif kind == "operator":
                operator = token[kind]
                if operator in _CONSTANTS:
                    operands.append(_CONSTANTS[operator])
                elif operator == b"ID":
                    at = _picture_end(data, token.end(), operands)
                    operands = [PDFStream(_dictionary(operands), b"")]
                    break
                else:
                    yield operator, operands
                    operands, outer = [], []
            elif kind == "hex":
                digits = b"".join(token[kind].split()).decode()
                operands.append(bytes.fromhex(digits + "0" * (len(digits) % 2)))
            elif kind == "string":
                operands.append(token[kind])
            elif kind == "name":
                operands.append(_name(token[kind]))
            elif kind == "open":
                outer.append(operands)
                operands = []
            elif kind == "escaped":
                at = _string_end(data, token.end())
                operands.append(_ESCAPE.sub(_unescaped, data[token.end() : at - 1]))
                break
            elif kind and outer:
                outer[-1].append(operands if kind == "array" else _dictionary(operands))
                operands = outer.pop()


def _name(spelled: bytes) -> Any:
    name = _NAME_ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), spelled)
    with suppress(UnicodeDecodeError):
        return LIT(name.decode())
    return LIT(name)


def _dictionary(items: list[Any]) -> dict[str, Any]:
    return {getattr(key, "name", ""): value for key, value in zip(items[::2], items[1::2], strict=False)}


def _string_end(data: bytes, start: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(data, start):
        depth += (bracket[0] == b"(") - (bracket[0] == b")")
        if not depth:
            return bracket.end()
    return len(data)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8) & 255]) if escape[1] else _ESCAPED.get(escape[2], escape[2] or b"")


def _picture_end(data: bytes, start: int, settings: list[Any]) -> int:
    if "85" in str(_dictionary(settings).get("F")):  # ASCII85 is all text, and has an end mark of its own
        start = end if (end := data.find(b"~>", start)) >= 0 else len(data)
    return found.start() if (found := _PICTURE_END.search(data, start)) else len(data)
