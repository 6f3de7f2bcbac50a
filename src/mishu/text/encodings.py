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
_LONG_ASCII = re.compile(rb"[\t-~]{20,}")
_SAMPLE_BYTES = 16_384
_CHARACTERS_PER_FAULT = 20


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: bytes that fit no character become U+FFFD. `declared` is believed if the bytes agree with it."""
    stated = ["utf-8-sig", _SUPERSETS.get(declared.lower(), declared)] if declared else ["utf-8-sig"]
    if b"\x00" not in data:
        for encoding in reversed(stated) if b"\x1b" in data else stated:  # ISO 2022 is also valid UTF-8.
            with suppress(ValueError, LookupError):
                text = data.decode(encoding, "replace")
                # Exports cut a field in the middle of a character, and that must not cost the whole file.
                if text.count("\ufffd") * _CHARACTERS_PER_FAULT <= len(text) - len(text.encode("ascii", "ignore")):
                    return text
    return data.decode(encoding_of(data), "replace")


def encoding_of(data: bytes, among: list[str] | None = None) -> str:
    import chardet

    # Markup and figures would drown the few names that show the encoding. Cutting by fours keeps UTF-16 in step.
    sample = _LONG_ASCII.sub(lambda run: run[0][: 8 + len(run[0]) % 4] + run[0][-8:], data, _SAMPLE_BYTES // 16)
    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.ALL if among else chardet.EncodingEra.MODERN_WEB,
        include_encodings=among,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"
