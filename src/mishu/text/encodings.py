"""Bytes to text, for files that do not say how they are encoded."""

import codecs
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


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: bytes that fit no character become U+FFFD. `declared` is believed if the bytes agree with it."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if b"\x00" not in data:
        for encoding in filter(None, ("utf-8", declared)):
            with suppress(UnicodeError, LookupError):
                return data.decode(encoding)
    return data.decode(max(_CANDIDATES, key=lambda name: _likelihood(data[:_SAMPLE_BYTES], name)), "replace")


def _likelihood(sample: bytes, encoding: str) -> float:
    text = sample.decode(encoding, "replace")
    return sum(len(char.encode(encoding)) for char in text if char in _common()) / len(sample)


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
