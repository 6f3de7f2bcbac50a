"""Bytes to text, for files that do not say how they are encoded."""

import codecs
import re
from contextlib import suppress
from functools import cache

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# In the order that settles a tie.
_CANDIDATES = ("utf-8", "gb18030", "cp950", "cp1252", "utf-16-le", "utf-16-be")
_SAMPLE_BYTES = 16_384
_NOT_ASCII = re.compile(rb"[\x00\x80-\xff]")
# Western text has its accents and curly quotes within words. Chinese misread as Western has them in long runs.
_WESTERN = re.compile("(?<![^ -~\n])[À-ÿ‘’“”€£–—]{1,2}(?=[A-Za-z\\d])|(?<=[A-Za-z])[À-ÿ’”](?![^ -~\r\n])")


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: bytes that fit no character become U+FFFD. `declared` is believed if the bytes agree with it."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if data.count(0) <= len(data) // 10 and (b"\x00" not in data or not data.isascii()):  # UTF-16 has many
        for encoding in filter(None, ("utf-8", None if b"\x00" in data else declared)):
            with suppress(UnicodeError, LookupError):
                return data.decode(encoding)
    first = _NOT_ASCII.search(data)
    start = max(0, first.start() - 16) // 2 * 2 if first else 0
    sample = data[start : start + _SAMPLE_BYTES]
    return data.decode(max(_CANDIDATES, key=lambda encoding: _likelihood(sample, encoding)), "replace")


def _likelihood(sample: bytes, encoding: str) -> int:
    """How many bytes read as everyday characters. Statistical detectors need far more text than a short file has."""
    text = sample.decode(encoding, "replace")
    everyday = "".join(char for char in text if char in _common())
    if encoding == "cp1252":
        everyday = everyday.encode("ascii", "ignore").decode() + "".join(_WESTERN.findall(text))
    return len(everyday.encode(encoding, "ignore")) - text.count("\ufffd")


@cache
def _common() -> frozenset[str]:
    """ASCII, punctuation, and the characters that GB 2312 and Big5 list as frequent."""
    simplified = (bytes((lead, trail)) for lead in (0xA1, 0xA3, *range(0xB0, 0xD8)) for trail in range(0xA1, 0xFF))
    traditional = (bytes((lead, trail)) for lead in range(0xA4, 0xC6) for trail in range(0x40, 0xFF))
    return frozenset(
        [*map(chr, range(0x20, 0x7F)), *"\t\r\n"]
        + [pair.decode("gb2312", "ignore") for pair in simplified]
        + [pair.decode("big5", "ignore") for pair in traditional]
    )
