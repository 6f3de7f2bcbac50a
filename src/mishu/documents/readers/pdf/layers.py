"""Tells a text layer that is not worth reading."""

import re

_UNMAPPED = re.compile("[\x80-\x9f\ue000-\uf8ff\ufffd]")
_MISDECODED = re.compile("[\xa1-\xff]{4,}")
_NUMBER = re.compile(r"[A-Za-z]*\d[A-Za-z\d]*")
_MISREAD_NUMBER = re.compile(r"\d+[OoIlZS]+\d[\dOoIlZS]*|[OoIl]\d+|\d+[OoI]")
_WORD = re.compile(r"[!-~]{4,}")
_MISREAD_WORD = re.compile(
    r"[A-Za-z][!#$%*;<>?^`{|}~\\]+[A-Za-z]|[a-z]\d+[a-z]|[a-z][A-Z]+[a-z]+[A-Z]|^[^aeiouyAEIOUY\d.]{6,}$"
)


def is_junk(texts: list[str], is_scan: bool) -> bool:
    """Fonts may map to the wrong characters. Over a scan, another program's OCR may also have been poor."""
    text = " ".join(texts)
    garbled = len(_UNMAPPED.findall(text)) + sum(map(len, _MISDECODED.findall(text)))
    if garbled > max(10, 0.3 * len(text)):
        return True
    if not is_scan:
        return False
    numbers, words = _NUMBER.findall(text), _WORD.findall(text)
    misread_numbers = sum(bool(_MISREAD_NUMBER.fullmatch(number)) for number in numbers)
    misread_words = sum(bool(_MISREAD_WORD.search(word)) for word in words)
    return misread_numbers >= max(2, 0.04 * len(numbers)) or misread_words >= max(3, 0.15 * len(words))
