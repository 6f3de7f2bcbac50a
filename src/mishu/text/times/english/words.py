"""Patterns and readings that the English rules share."""

from mishu.text.times import dates
from mishu.text.times.numerals import CARDINAL, ORDINAL, number
from mishu.text.times.parts import Part

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SEASONS = {"spring": 0, "summer": 1, "autumn": 2, "fall": 2, "winter": 3}
_UNITS = {"mi": "minute", "ho": "hour", "hr": "hour", "da": "day", "ni": "day", "bu": "workday", "wo": "workday"}
_UNITS |= {"we": "week", "fo": "fortnight", "mo": "month", "qu": "quarter", "ye": "year", "yr": "year"}
_UNITS |= {"de": "decade", "ce": "century"}

# What may follow a date, as opposed to the noun in "the 5th floor" or the verb in "may help".
STOP = (
    r"(?=~(?:$|[^\sa-z])| (?:at|in|on|of|to|and|or|for|from|until|till|through|by|with|when|but|so|if|around|is|was"
    r"|i|we|he|she|they|this|next|last|today|tomorrow|tonight|please|then|because|morning|afternoon|evening|night)\b)"
)
THE = "(?:the )?"
SURE_MONTH = "january|february|april|june|july|august|september|october|november|december"
SHORT_MONTH = r"(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?![a-z])"
MONTH = rf"((?:{SURE_MONTH}|march|may(?! (?:be|not|have|also|well)\b))(?![a-z])|{SHORT_MONTH})"
SURE_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues?|thu(?:rs?)?|fri)\b"
WEEKDAY = rf"({SURE_WEEKDAY}|(?:mon|weds?|sat|sun|weekend)\b)"
SEASON = r"(spring|summer|autumn|fall|winter)\b"
NTH = rf"(?:\d\d?(?:st|nd|rd|th)\b|{ORDINAL})"
DAY = rf"({NTH}|\d\d?(?![\da-z]))"
UNIT = (
    r"(min(?:ute)?s?|hours?|hrs?|(?:business|work(?:ing)?)~days?|days?|weeks?|fortnights?|months?|quarters?|years?|yrs?"
    r"|decades?|century|centuries)\b"
)
COUNT = rf"(\d{{1,3}}\.\d|\d{{1,4}}|{CARDINAL}|half an?|a half|(?:a )?(?:couple(?: of)?|few)|several|an?\b)"


def unit(word: str) -> str:
    return _UNITS[word[:2]]


def month(word: str) -> Part:
    return dates.month(_MONTHS.index(word[:3]) + 1)


def season(word: str) -> Part:
    return dates.season(_SEASONS[word])


def weekday(word: str) -> Part:
    return dates.weekend() if word == "weekend" else dates.weekday(_WEEKDAYS.index(word[:3]))


def day(word: str) -> Part:
    return dates.day(number(word))
