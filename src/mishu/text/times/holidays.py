"""Festivals, each as its own day rather than the days off around it."""

import re
from datetime import datetime, timedelta

from mishu.text.times.dates import nth_weekday
from mishu.text.times.parts import Period, Rank, TimePart, containing

_FIXED = {"new year": (1, 1), "valentine": (2, 14), "women": (3, 8), "may day": (5, 1), "children": (6, 1)}
_FIXED |= {"independence": (7, 4), "teachers": (9, 10), "national": (10, 1), "halloween": (10, 31)}
_FIXED |= {"singles": (11, 11), "christmas": (12, 25), "trees": (3, 12), "patrick": (3, 17), "fools": (4, 1)}
_FIXED |= {"earth": (4, 22), "youth": (5, 4), "juneteenth": (6, 19), "army": (8, 1), "veterans": (11, 11)}
# The month, which occurrence, and the weekday.
_FLOATING = {"mother": (5, 2, 6), "memorial": (5, -1, 0), "father": (6, 3, 6), "labor": (9, 1, 0)}
_FLOATING |= {"thanksgiving": (11, 4, 3), "king": (1, 3, 0), "presidents": (2, 3, 0), "columbus": (10, 2, 0)}
_LUNAR_FROM = 2000
# The month and day on which each falls, year by year.
_LUNAR = {
    "spring": (
        "0205 0124 0212 0201 0122 0209 0129 0218 0207 0126 0214 0203 0123 0210 0131 0219 0208 0128 0216 0205 "
        "0125 0212 0201 0122 0210 0129 0217 0206 0126 0213 0203 0123 0211 0131 0219 0208 0128 0215 0204 0124 "
        "0212 0201 0122 0210 0130 0217 0206 0126 0214 0202"
    ),
    "dragon": (
        "0606 0625 0615 0604 0622 0611 0531 0619 0608 0528 0616 0606 0623 0612 0602 0620 0609 0530 0618 0607 "
        "0625 0614 0603 0622 0610 0531 0619 0609 0528 0616 0605 0624 0612 0601 0620 0610 0530 0618 0607 0527 "
        "0614 0603 0622 0611 0531 0619 0608 0529 0615 0604"
    ),
    "qixi": (
        "0806 0825 0815 0804 0822 0811 0731 0819 0807 0826 0816 0806 0823 0813 0802 0820 0809 0828 0817 0807 "
        "0825 0814 0804 0822 0810 0829 0819 0808 0826 0816 0805 0824 0812 0801 0820 0810 0828 0817 0807 0826 "
        "0814 0803 0822 0811 0731 0819 0808 0827 0816 0805"
    ),
    "chongyang": (
        "1006 1025 1014 1004 1022 1011 1030 1019 1007 1026 1016 1005 1023 1013 1002 1021 1009 1028 1017 1007 "
        "1025 1014 1004 1023 1011 1029 1018 1008 1026 1016 1005 1024 1012 1001 1020 1009 1027 1017 1007 1026 "
        "1014 1003 1022 1011 1029 1018 1008 1027 1016 1005"
    ),
    "autumn": (
        "0912 1001 0921 0911 0928 0918 1006 0925 0914 1003 0922 0912 0930 0919 0908 0927 0915 1004 0924 0913 "
        "1001 0921 0910 0929 0917 1006 0925 0915 1003 0922 0912 1001 0919 0908 0927 0916 1004 0924 0913 1002 "
        "0920 0910 0928 0917 1005 0925 0915 1004 0922 0911"
    ),
}

# Each name gives a festival and the days after it.
CHINESE_NAMES = {
    "元旦": ("new year", 0),
    "除夕": ("spring", -1),
    "大年三十": ("spring", -1),
    "春节": ("spring", 0),
    "大年初一": ("spring", 0),
    "元宵节": ("spring", 14),
    "情人节": ("valentine", 0),
    "妇女节": ("women", 0),
    "清明": ("qingming", 0),
    "五一劳动节": ("may day", 0),
    "五一": ("may day", 0),
    "劳动节": ("may day", 0),
    "母亲节": ("mother", 0),
    "儿童节": ("children", 0),
    "端午": ("dragon", 0),
    "父亲节": ("father", 0),
    "教师节": ("teachers", 0),
    "中秋": ("autumn", 0),
    "国庆": ("national", 0),
    "万圣节": ("halloween", 0),
    "双十一": ("singles", 0),
    "双11": ("singles", 0),
    "感恩节": ("thanksgiving", 0),
    "平安夜": ("christmas", -1),
    "圣诞": ("christmas", 0),
    "植树节": ("trees", 0),
    "愚人节": ("fools", 0),
    "复活节": ("easter", 0),
    "青年节": ("youth", 0),
    "建军节": ("army", 0),
    "七夕": ("qixi", 0),
    "重阳节": ("chongyang", 0),
}
_ENGLISH = {
    "(?:chinese|lunar) new year|spring festival": ("spring", 0),
    "new year'?s eve": ("new year", -1),
    "new year'?s(?: day)?|(?<!the\\s)(?<!\\ba\\s)(?<!happy\\s)new year": ("new year", 0),
    "valentine'?s day": ("valentine", 0),
    "good friday": ("easter", -2),
    "easter monday": ("easter", 1),
    "easter(?: sunday| day)?": ("easter", 0),
    "may day|(?:international )?workers'? day": ("may day", 0),
    "mother'?s'? day": ("mother", 0),
    "memorial day": ("memorial", 0),
    "dragon boat festival": ("dragon", 0),
    "father'?s'? day": ("father", 0),
    "independence day": ("independence", 0),
    "labou?r day": ("labor", 0),
    "mid-autumn festival": ("autumn", 0),
    "halloween": ("halloween", 0),
    "thanksgiving(?: day)?": ("thanksgiving", 0),
    "black friday": ("thanksgiving", 1),
    "cyber monday": ("thanksgiving", 4),
    "(?:christmas|xmas) eve": ("christmas", -1),
    "(?:christmas|xmas)(?: day)?": ("christmas", 0),
    "(?:mlk|martin luther king(?: jr)?) day": ("king", 0),
    "president'?s'? day": ("presidents", 0),
    "(?:st[.]?|saint) patrick'?s day": ("patrick", 0),
    "april fool'?s'?(?: day)?": ("fools", 0),
    "earth day": ("earth", 0),
    "juneteenth": ("juneteenth", 0),
    "columbus day": ("columbus", 0),
    "veteran'?s'? day": ("veterans", 0),
    "boxing day": ("christmas", 1),
}
ENGLISH_NAMES = "|".join(_ENGLISH)


def holiday(festival: tuple[str, int]) -> TimePart:
    name, days = festival

    def pick(outer: Period) -> Period:
        found = _date(name, outer.start)
        # New Year's Eve 2024 is the last day of 2024.
        return containing(
            found.replace(month=12, day=31) if festival == ("new year", -1) else found + timedelta(days), "day"
        )

    return TimePart(Rank.DAY, pick, "year", (Rank.YEAR,))


def english_holiday(words: str) -> TimePart:
    words = " ".join(words.split())
    return holiday(next(festival for pattern, festival in _ENGLISH.items() if re.fullmatch(pattern, words)))


def _date(name: str, moment: datetime) -> datetime:
    year = moment.year
    if name in _FIXED:
        return moment.replace(year, *_FIXED[name])
    if name in _FLOATING:
        month, number, weekday = _FLOATING[name]
        return nth_weekday(number, weekday).pick(containing(moment.replace(year, month, 1), "month")).start
    if name == "easter":
        return moment.replace(year, 3, 22) + timedelta(_days_to_easter(year))
    index = year - _LUNAR_FROM
    if not 0 <= index < 50:
        raise ValueError("The year is outside the table.")
    if name == "qingming":  # a solar term, which drifts by the year's extra 0.2422 of a day
        return moment.replace(year, 4, int(index * 0.2422 + 4.81) - index // 4)
    return moment.replace(year, *divmod(int(_LUNAR[name].split()[index]), 100))


def _days_to_easter(year: int) -> int:
    """Days from 22 March, by the Gregorian computus."""
    golden, (century, rest) = year % 19, divmod(year, 100)
    moon = (19 * golden + century - century // 4 - (8 * century + 13) // 25 + 15) % 30
    sunday = (32 + 2 * (century % 4) + 2 * (rest // 4) - moon - rest % 4) % 7
    return moon + sunday - 7 * ((golden + 11 * moon + 22 * sunday) // 451)
