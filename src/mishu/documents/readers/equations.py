"""Office equations on one line. What is raised or stacked is marked, so that 10^6 and 1/2 do not become 106 and 12."""

import unicodedata
from xml.etree.ElementTree import Element

_PREFIXES = {"sup": "^", "sub": "_", "den": "/", "num": "", "lim": "_"}


def linear(element: Element) -> str:
    if element.tag == "t":
        # Letters are stored in their italic forms, which nobody types in a search.
        return "".join(unicodedata.normalize("NFKC", c) if c >= "\U0001d400" else c for c in element.text or "")
    parts = [linear(child) for child in element if not child.tag.endswith("Pr") and child.tag != "del"]
    text = "".join(parts)
    match element.tag:
        case "nary":
            return _option(element, "chr", "∫") + "".join(parts[:-1]) + " " + "".join(parts[-1:])
        case "d":
            return _option(element, "begChr", "(") + ", ".join(parts) + _option(element, "endChr", ")")
        case "f" if _option(element, "type", "") == "noBar":
            return ", ".join(part.removeprefix("/") for part in parts)
        case "rad":
            return "".join(f"[{degree}]" for degree in parts[:-1] if degree) + "√" + _grouped("".join(parts[-1:]))
        case "den" if len(text.strip()) > 1 and not text.strip().isdigit():
            return f"/({text.strip()})"
        case "func" | "mr":
            return " ".join(parts)
        case "m" | "eqArr":
            return "; ".join(parts)
        case "sSup" | "sSub" | "sSubSup" | "f":
            return f"{text} "
        case "oMath":
            return " ".join(text.split()).replace(" )", ")")
    return _PREFIXES[element.tag] + _grouped(text) if text and element.tag in _PREFIXES else text


def _grouped(text: str) -> str:
    return text.strip() if text.strip().isalnum() else f"({text.strip()})"


def _option(element: Element, name: str, default: str) -> str:
    found = element.find(f"{element.tag}Pr/{name}")
    return default if found is None else found.get("val", default)
