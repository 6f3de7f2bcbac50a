"""What the three sets of rules share.

In a pattern, a space stands for a few spaces and `~` for a few or none. Every repeat is bounded, which keeps the scan
linear. A reader takes the pattern's groups and returns no parts for words that only look like a time.
"""

from collections.abc import Callable

from mishu.text.times.parts import Part

Rule = tuple[str, Callable[..., list[Part]]]

MERIDIEM = r"([ap])(?:\.m\b\.?|m\b)"
YEAR = r"(?:19|20)\d\d"
# A number before one of these is an amount.
NO_AMOUNT = (
    r"(?![.,:]?\d|~(?:[%$€£元块万亿个件人名台次份米吨条张位倍折岁字]|美元|公[里斤]|(?:k|m|kg|km|percent|dollars?"
    r"|yuan|euros?|usd"
    r"|rmb|people|persons?|users?|items?|units?|words?|points?|pages?|miles?|met(?:er|re)s?|times|cups?|steps"
    r"|(?:second|minute|min|hour|day|night|week|month|year)s)\b))"
)


def after(words: str) -> str:
    """A pattern that holds just after any of these English words."""
    return "(?:" + "|".join(rf"(?<=\b{word}\s)" for word in words.split()) + ")"


def not_after(words: str) -> str:
    return "".join(rf"(?<!\b{word}\s)" for word in words.split())


def nothing(*_: str) -> list[Part]:
    return []
