"""Units and scales as people write them, in Chinese and English. All patterns are for folded text."""

import re

SCALES = {"百": 1e2, "千": 1e3, "万": 1e4, "十万": 1e5, "百万": 1e6, "千万": 1e7, "亿": 1e8, "十亿": 1e9, "万亿": 1e12}
SCALES |= {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
SCALES |= {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}

_CURRENCIES = {
    "money:cny": "yuan|rmb|cny|renminbi|元|块钱?|人民币|¥",
    "money:hkd": r"hkd|hk\$|港[元币]",
    "money:usd": r"(?:us )?dollars?|usd|(?:us)?\$|美[元金]",
    "money:eur": "euros?|eur|欧元|€",
    "money:gbp": "gbp|英镑|£",
    "money:jpy": "yen|jpy|日元",
}
_SPELLINGS = {
    **{unit: f"(?![$¥€£])(?:{words})" for unit, words in _CURRENCIES.items()},
    "percent": r"\\?%|per ?cent|percentage points?|pp|个?百分点",
    "basis point": "basis points?|bps?|个?基点",
    "day:working": "(?:working|business|work) ?days?|个?工作日",
    "day:calendar": "calendar days?|个?(?:自然|日历)[日天]",
    "day": "days?|nights?|天|个?晚上?|夜|日",
    "year": "years?|yrs?|周?岁|周年|个?年头?",
    "week": "weeks?|周|个?星期",
    "month": "months?|个多?月",
    "hour": "hours?|hrs?|h|个?(?:小时|学时|钟头)",
    "minute": "minutes?|mins?|分钟",
    "second": "seconds?|秒",
    "km": "km|kilomet(?:er|re)s?|公里|千米",
    "metre": "m|met(?:er|re)s?|米",
    "mile": "miles?|英里",
    "kg": "kgs?|kilo(?:gram)?s?|公斤|千克",
    "gram": "grams?|克",
    "ton": "tons?|tonnes?|吨",
    "mb": "mb",
    "gb": "gb",
    "tb": "tb",
    "ratio": "x(?! ?[\\d$¥(])|倍",
}
# What one of a unit is in another, so that two weeks bear out 14 days.
EQUALS = {
    "week": ("day", 7.0),
    "year": ("month", 12.0),
    "day": ("hour", 24.0),
    "hour": ("minute", 60.0),
    "minute": ("second", 60.0),
    "km": ("metre", 1000.0),
    "kg": ("gram", 1000.0),
    "percent": ("basis point", 100.0),
}
NAME = "name"
"""The unit of digits that name something and measure nothing, as in G4, APP-001 or the parts of a date."""
QUANTITY = "quantity"
"""The unit of an operand, which may be anything but a name."""

_AFTER = re.compile("|".join(f"((?:{words})(?:(?<![a-z])|(?![a-z])))" for words in _SPELLINGS.values()))
_BEFORE = re.compile("|".join(rf"((?<![a-z])(?:{words}) ?[-(]?\Z)" for words in _CURRENCIES.values()))
_CURRENCY_FIRST = re.compile(
    r"(?:[$¥€£]|(?<![\d ] )\b(?:rmb|cny|usd|eur|gbp|hkd|jpy)|[a-z,:] [a-z]{3}|人民币) ?[-(]?\Z"
)
_ADJECTIVES = re.compile(
    r"(?:(?:more|extra|additional|full|fully|paid|unpaid|unused|remaining|consecutive|whole|annual|sick|leave|vacation"
    r"|holiday|personal|further|straight|hotel|fiscal|calendar(?! day)|chinese|carried-over|training|overtime) ){1,3}"
)
_COUNTED = re.compile(
    r"(?!(?:and|or|to|in|on|of|for|per|at|by|as|is|was|has|with|from|the|an?|plus|minus|less|vs|versus|this|its|if|but"
    r"|which|that|while|when|because|across|over|under|times (?:\d|the))\b)(?:[a-z]+ )??"
    r"(?!(?:is|was|has|as|this|its|plus|minus|less|vs|versus|across|does|points)\b)([a-z]{2,}[^\Ws]s|people|staff)\b"
    r"|([人次名位件份张台家笔条项种门户])|(个[\u4e00-\u9fff]{0,2})"
)
_HEADING = re.compile(
    r"(?:(?<![a-z])in ?|[($¥€£] ?|\b(?:usd|rmb|cny|eur) )(thousand|million|billion)(?:s(?! of (?!\w* ?(?:dollars|yuan|"
    r"euros|shares)))|(?= ?(?:\)|yuan|usd|rmb|cny)))|(?:单位.{0,6}?|[(_] ?(?:人民币)?)(万亿|[十百千]?万|十?亿|千)"
    r"|(['’]000|\(\$?000s?\))|^(thousand|million|billion)s\b",
    re.MULTILINE,
)


def unit_after(text: str, at: int) -> tuple[str | None, int]:
    """The unit that is written at a place, and where it ends. What is counted gives a unit such as `count:guests`."""
    start = at + text.startswith((" ", "-"), at)
    adjectives = _ADJECTIVES.match(text, start)
    if found := _AFTER.match(text, start) or (adjectives and _AFTER.match(text, adjectives.end())):
        return list(_SPELLINGS)[(found.lastindex or 1) - 1], found.end()
    if not text.startswith("-", at) and (found := _COUNTED.match(text, start)):
        return f"count:{found[found.lastindex or 1]}", found.end()
    return None, at


def currency_before(text: str, at: int) -> tuple[str | None, int]:
    lead = text[max(0, at - 12) : at]
    if _CURRENCY_FIRST.search(lead) and (found := _BEFORE.search(lead)):
        return list(_CURRENCIES)[(found.lastindex or 1) - 1], at - len(found[0])
    return None, at


def heading_scales(text: str) -> set[float]:
    """The scales that a text announces for its bare figures, as with "(Millions)" or 单位：万元."""
    return {SCALES.get(found[found.lastindex or 1], 1e3) for found in _HEADING.finditer(text)}


def family(unit: str | None) -> str | None:
    return unit and unit.partition(":")[0]


def fits(one: str | None, other: str | None) -> bool:
    """A figure with no unit, such as a table's cell, fits any. Days fit working days, but calendar days do not."""
    if one is None or other is None or one == other:
        return True
    if QUANTITY in (one, other):
        return NAME not in (one, other)
    if {family(one), family(other)} <= {"count", "ratio"}:
        return True
    return family(one) == other or family(other) == one
