"""Patterns and readings that the Chinese rules share."""

from mishu.text.times import dates
from mishu.text.times.numerals import HAN_NUMBER, number
from mishu.text.times.parts import Part

UNITS = {"分钟": "minute", "小时": "hour", "钟头": "hour", "工作日": "workday", "天": "day", "日": "day", "周": "week"}
UNITS |= {"星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "季": "quarter", "年": "year"}
UNITS |= {"世纪": "century"}
DAYPARTS = {"凌晨": "dawn", "中午": "midday", "正午": "midday", "下午": "afternoon", "午后": "afternoon"}
DAYPARTS |= dict.fromkeys(("早上", "早晨", "清晨", "一早", "上午", "早", "晨"), "morning")
DAYPARTS |= dict.fromkeys(("晚上", "傍晚", "晚间", "夜里", "夜间", "夜晚", "深夜", "半夜", "晚", "夜"), "evening")

# A number starts here, and is not the tail of a longer one or an ordinal.
FRESH = r"(?<![\d.零〇一二两三四五六七八九十百千万第])"
SMALL = rf"(\d\d?|{HAN_NUMBER})"
TO = "~(?:到|至|-)~"
DAYPART = "|".join(word for word in DAYPARTS if len(word) > 1)
WEEK = "(?:周|星期|礼拜)"
# In 这周一共 and 下周三天 the numeral belongs to the next word.
WEEKDAY = (
    r"((?<=从周)一|一(?![共起直定般些样次]|天(?!气))|[二三四五六](?![个次]|天(?!气))|[1-7](?![\d个次天点:月号])"
    r"|日(?![程报均志])|天(?![气天])|末)"
)


def weekday(word: str) -> Part:
    return dates.weekend() if word == "末" else dates.weekday(6 if word in "日天" else number(word) - 1)
