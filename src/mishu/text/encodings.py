"""Bytes to text."""

import re
from contextlib import suppress

# Files name the older standard and use the characters of its successor, as browsers allow.
_SUPERSETS = {
    **dict.fromkeys(("gb2312", "gbk", "x-gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "x-sjis", "windows-31j"), "cp932"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    "big5": "cp950",
    "iso-8859-1": "cp1252",
}
_NOT_ASCII = re.compile(rb"[\x00\x80-\xff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: bytes that fit no character become U+FFFD. `declared` is believed if the bytes agree with it."""
    stated = ["utf-8-sig", _SUPERSETS.get(declared.lower(), declared)] if declared else ["utf-8-sig"]
    if b"\x00" not in data:
        for encoding in reversed(stated) if b"\x1b" in data else stated:  # ISO 2022 is also valid UTF-8.
            with suppress(ValueError, LookupError):
                return data.decode(encoding)
    return data.decode(encoding_of(data), "replace")


def encoding_of(data: bytes, among: list[str] | None = None) -> str:
    import chardet

    # The library weighs only the start of what it is given, and ASCII tells it nothing.
    first = _NOT_ASCII.search(data)
    sample = data[max(0, first.start() - 64) // 4 * 4 :] if first else data
    era = chardet.EncodingEra.ALL if among else chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, include_encodings=among, prefer_superset=True, compat_names=False)
    return found["encoding"] or "utf-8"
