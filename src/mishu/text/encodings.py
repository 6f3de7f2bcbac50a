"""Bytes to text."""

import re
from collections.abc import Sequence
from typing import Any

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("gb18030", "big5", "cp932", "euc-jp", "iso-2022-jp", "cp949", "cp1252", "cp1251")
# Files name an older standard and use the characters of its successor, as browsers allow.
_SUCCESSORS = {"shift_jis_2004": "cp932", "euc_kr": "cp949", "iso8859-1": "cp1252"}
# chardet weighs only a file's start, which may be all ASCII. Cutting by fours keeps UTF-16 in step.
_LONG_ASCII = re.compile(rb"(?<=[\t-~]{8})(?:[\t-\r -~]{4}){4,}+")
_NO_CONFIDENCE = 0.0005


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: bytes that fit no character become U+FFFD. A `declared` code page gives way only to Unicode."""
    from chardet.registry import lookup_encoding

    known = lookup_encoding(declared or "") or "ascii"
    if known in ("ascii", *_UNICODE):
        return data.decode(encoding_of(data, [*_UNICODE, *_CODE_PAGES]), "replace")
    # 通知 in GBK is also valid UTF-8, but lacks the bytes that start a Chinese character there.
    rivals = () if known == "gb18030" and not re.search(rb"[\x00\xe0-\xff]", data) else _UNICODE
    return data.decode(encoding_of(data, [_SUCCESSORS.get(known, known), *rivals]), "replace")


def encoding_of(data: bytes, among: Sequence[str]) -> str:
    """The first of them if the bytes give no sign."""
    import chardet

    options: dict[str, Any] = dict.fromkeys(("no_match_encoding", "empty_input_encoding"), among[0])
    sample = _LONG_ASCII.sub(b"", data)
    found = chardet.detect(sample, include_encodings=among, prefer_superset=True, compat_names=False, **options)
    return found["encoding"] if found["encoding"] and found["confidence"] > _NO_CONFIDENCE else among[0]
