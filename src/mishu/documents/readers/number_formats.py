"""A number as its cell's format shows it: 0.125 as 12.5%, and 46023 as 2026-01-01."""

import calendar
import math
import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

# Dates that each computer shows in its own way are given in the one order that nobody misreads.
BUILT_IN = {
    1: "0",
    2: "0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    14: "yyyy-mm-dd",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "yyyy-mm-dd h:mm",
    31: "yyyy年m月d日",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss",
    **dict.fromkeys((3, 5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((4, 7, 8, 39, 40, 43, 44), "#,##0.00"),
    **dict.fromkeys((27, 36, 50, 52, 57), "yyyy年m月"),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), "m月d日"),
    **dict.fromkeys((32, 34, 55), "h时mm分"),
    **dict.fromkeys((33, 35, 56), "h时mm分ss秒"),
    30: "yyyy-mm-dd",
}

_TOKEN = re.compile(
    r'"[^"]*"|[\\!_*].|\[[^\]]*\]|general|g/通用格式|am/pm|a/p|上午/下午|e[+-]0+|y+|m+|d+|h+|s+|a{3,4}|.', re.IGNORECASE
)
_TIME_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,4}|\[(?:h+|m+|s+)\]")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_HALF_DAYS = ("am/pm", "a/p", "上午/下午")
_GENERAL = ("general", "g/通用格式", "@")
_DIGITS = ("0", "#", "?")
_LAST_DAY = 2_957_000
_MAX_CODE_LENGTH = 255

Tokens = tuple[str, ...]


def displayed(value: float, code: str, from_1904: bool = False) -> str:
    if not code or len(code) > _MAX_CODE_LENGTH or not math.isfinite(value):
        return _general(value)
    tokens, signed = _section(value, _sections(code))
    if any(_TIME_PART.fullmatch(token.lower()) for token in tokens):
        return _moment(value, tokens, from_1904) if 0 <= value < _LAST_DAY else _general(value)
    text = _number(abs(value), tokens).strip()
    # A format may show a loss by colour alone, which text cannot.
    if value < 0 and (signed or text == _number(-value, _sections(code)[0]).strip()) and re.search("[1-9]", text):
        return f"-{text}"
    return text


def _general(value: float) -> str:
    text = f"{value:.15g}"
    return f"{Decimal(text):f}" if 1e-10 < abs(value) < 1e21 else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[Tokens]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [tuple(section) for section in sections[:3]]


def _section(value: float, sections: list[Tokens]) -> tuple[Tokens, bool]:
    """The part of a format that applies, and whether it leaves the minus sign to be added."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if any(conditions):
        for section, test in zip(sections, conditions, strict=True):
            if not test or _COMPARE.get(test[1], operator.ne)(value, float(test[2])):
                return section, not ("-" in section or "\\-" in section)
        return ("general",), True
    if value < 0 and len(sections) > 1 and "@" not in sections[1]:
        return sections[1], False
    return sections[2] if value == 0 and len(sections) > 2 else sections[0], True


def _literal(token: str) -> str:
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) > 1 and token[0] in '"\\!_*':
        return {'"': token[1:-1], "_": "", "*": ""}.get(token[0], token[1:])
    return token


def _number(value: float, tokens: Tokens) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(_general(value) if token.lower() in _GENERAL else _literal(token) for token in tokens)
    if "/" in tokens[places[0] : places[-1] + 2]:
        whole, rest = divmod(Fraction(value).limit_denominator(999), 1)
        return f"{whole or ''} {rest or ''}".strip() or "0"
    point = tokens.index(".") if "." in tokens else places[-1] + 1
    decimals = [tokens[at] for at in places if at > point]
    if any(token.lower().startswith(("e+", "e-")) for token in tokens):
        return f"{value:.{len(decimals)}E}"
    # Each comma after the digits divides by a thousand.
    whole_end = max((at for at in places if at < point), default=-1)
    thousands = tokens[whole_end + 1 : point].count(",") + tokens[max(point, places[-1]) :].count(",")
    exact = Decimal(f"{value:.15g}").scaleb(2 * tokens.count("%") - 3 * thousands)
    rounded = exact.quantize(Decimal(1).scaleb(-len(decimals)), ROUND_HALF_UP, Context(prec=2000))
    digits, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    after = "".join(_literal(token) for token in tokens[point:] if token not in (*_DIGITS, ",", "."))
    return _whole(digits.lstrip("0"), tokens[:point]) + (f".{fraction}" if fraction else "") + after


def _whole(digits: str, tokens: Tokens) -> str:
    """Fills the places from the right, around any text between them, as in 000-0000."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    parts = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    digits = digits.rjust(tokens.count("0"), "0")
    if not places:
        return "".join(parts) + digits
    if "," in tokens[places[0] : places[-1]]:
        parts[places[0]] = f"{int(digits):,}" if digits else ""
        return "".join(parts)
    for at in reversed(places[1:]):
        digits, parts[at] = digits[:-1], digits[-1:]
    parts[places[0]] = digits
    return "".join(parts)


def _moment(value: float, tokens: Tokens, from_1904: bool) -> str:
    # Excel counts a 29 February 1900 that never was.
    epoch = "1904-01-01" if from_1904 else "1899-12-30" if value >= 60 else "1899-12-31"
    seconds = round(value * 86_400)
    moment = datetime.fromisoformat(epoch) + timedelta(seconds=seconds)
    codes = [token.lower() for token in tokens]
    if "[$-f800]" in codes or "[$-x-sysdate]" in codes:
        return moment.date().isoformat()
    hour = (moment.hour % 12 or 12) if any(code in _HALF_DAYS for code in codes) else moment.hour
    units = [(at, code.strip("[")[0]) for at, code in enumerate(codes) if _TIME_PART.fullmatch(code)]
    parts = [
        token.split("/")[moment.hour >= 12] if token.lower() in _HALF_DAYS else _literal(token) for token in tokens
    ]
    for index, (at, unit) in enumerate(units):
        width = len(codes[at])
        if codes[at].startswith("["):
            parts[at] = str(seconds // {"h": 3600, "m": 60, "s": 1}[unit])
        elif unit == "y":
            parts[at] = str(moment.year)[-2 if width < 3 else 0 :]
        elif unit == "a":
            parts[at] = ("星期" if width > 3 else "") + "一二三四五六日"[moment.weekday()]
        elif width > 2 and unit in "md":
            name = calendar.month_name[moment.month] if unit == "m" else calendar.day_name[moment.weekday()]
            parts[at] = name if width == 4 else name[:3]
        else:
            is_minute = (index and units[index - 1][1] == "h") or [u for _, u in units[index + 1 : index + 2]] == ["s"]
            numbers = {"m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
            parts[at] = str(numbers.get(unit, moment.second)).zfill(min(width, 2))
    return "".join(parts).strip()
