import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from mishu.text import parse_times

at = datetime.fromisoformat
TUESDAY = at("2027-01-05 10:20")


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


def only(text, now=TUESDAY, **options):
    [found] = parse_times(text, now, **options)
    return found


@pytest.mark.parametrize(
    ("text", "start", "grain"),
    table("""
    他说明天来 | 2027-01-06 | day
    所以后天再去 | 2027-01-07 | day
    大前天 | 2027-01-02 | day
    参加上周的会议 | 2026-12-28 | week
    查一下上个月的销售额 | 2026-12-01 | month
    完成本月目标 | 2027-01-01 | month
    这周一共花了多少 | 2027-01-04 | week
    2024年04月01日 | 2024-04-01 | day
    二〇二四年十月一日 | 2024-10-01 | day
    ２０２５年１２月 | 2025-12-01 | month
    2025 年 12 月 3 日 | 2025-12-03 | day
    25年3月 | 2025-03-01 | month
    去年第三季度 | 2026-07-01 | quarter
    2025年Q3 | 2025-07-01 | quarter
    去年的今天 | 2026-01-05 | day
    我下周一请三天假 | 2027-01-11 | day
    下周一上午九点 | 2027-01-11 09:00 | hour
    下周一下午两点 | 2027-01-11 14:00 | hour
    下周一九点 | 2027-01-11 09:00 | hour
    周五（3月5日）下午两点 | 2027-03-05 14:00 | hour
    周三10点 | 2027-01-06 10:00 | hour
    下個禮拜三晚上八點 | 2027-01-13 20:00 | hour
    2027-01-11 九点 | 2027-01-11 09:00 | hour
    1月11日（周一）9:30 | 2027-01-11 09:30 | minute
    后天下午三点半 | 2027-01-07 15:30 | minute
    明天中午一点 | 2027-01-06 13:00 | hour
    今晚12点 | 2027-01-06 00:00 | hour
    明天凌晨两点一刻 | 2027-01-06 02:15 | minute
    明早8:05 | 2027-01-06 08:05 | minute
    今天一点也不累 | 2027-01-05 | day
    明天早一点来 | 2027-01-06 | day
    三天后 | 2027-01-08 | day
    两个月前 | 2026-11-05 | day
    一年零三个月前 | 2025-10-05 | day
    一个半小时后 | 2027-01-05 11:50 | minute
    五个工作日后 | 2027-01-12 | day
    两周后的周五 | 2027-01-22 | day
    下个月最后一天 | 2027-02-28 | day
    五月的第二个星期日 | 2027-05-09 | day
    2024年中秋节 | 2024-09-17 | day
    2025年除夕 | 2025-01-28 | day
    2026年清明节 | 2026-04-05 | day
    国庆节前一天 | 2027-09-30 | day
    I went last Friday | 2027-01-01 | day
    next Friday | 2027-01-15 | day
    this coming Monday | 2027-01-11 | day
    two weeks ago | 2026-12-22 | day
    a couple of days ago | 2027-01-03 | day
    1 year and 2 months ago | 2025-11-05 | day
    in half an hour | 2027-01-05 10:50 | minute
    in May 2023 | 2023-05-01 | month
    we met in May and married | 2027-05-01 | month
    last year in June | 2026-06-01 | month
    for 3 days from Monday | 2027-01-04 | day
    last May | 2026-05-01 | month
    last June 5 | 2026-06-05 | day
    on 7 May, 2023 | 2023-05-07 | day
    1:56 pm on 8 May, 2023 | 2023-05-08 13:56 | minute
    Sunday, May 7th, 2023 | 2023-05-07 | day
    Sept. 3,2021 | 2021-09-03 | day
    the twenty-first of March | 2027-03-21 | day
    the 5th of next month | 2027-02-05 | day
    25/12/2026 | 2026-12-25 | day
    due 3/4 | 2027-03-04 | day
    Q3 2025 | 2025-07-01 | quarter
    the third quarter of last year | 2026-07-01 | quarter
    born in 1987 | 1987-01-01 | year
    the day after tomorrow at 9am | 2027-01-07 09:00 | hour
    at 8 tomorrow evening | 2027-01-06 20:00 | hour
    Friday at a quarter to five | 2027-01-08 16:45 | minute
    Wednesday next week at noon | 2027-01-13 12:00 | hour
    the Friday before 15 July 2023 | 2023-07-14 | day
    3 days after Christmas 2026 | 2026-12-28 | day
    the last Monday of May 2027 | 2027-05-31 | day
    the week of March 3, 2027 | 2027-03-01 | week
    Easter 2024 | 2024-03-31 | day
    next year may be better | 2028-01-01 | year
    now | 2027-01-05 10:20 | minute
    """),
)
def test_a_time_is_read(text, start, grain):
    found = only(text)
    assert (found.start, found.grain) == (at(start), grain)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    table("""
    上个月 | 2026-12-01 | 2027-01-01
    上半年 | 2027-01-01 | 2027-07-01
    去年下半年 | 2026-07-01 | 2027-01-01
    最近30天 | 2026-12-07 | 2027-01-06
    未来三天 | 2027-01-06 | 2027-01-09
    1月到3月 | 2027-01-01 | 2027-04-01
    2025年1-3月 | 2025-01-01 | 2025-04-01
    去年11月至2月 | 2026-11-01 | 2027-03-01
    3月5到7日 | 2027-03-05 | 2027-03-08
    2023到2025年 | 2023-01-01 | 2026-01-01
    去年前三季度 | 2026-01-01 | 2026-10-01
    上月底 | 2026-12-21 | 2027-01-01
    上周末 | 2027-01-02 | 2027-01-04
    上世纪90年代 | 1990-01-01 | 2000-01-01
    去年10月以来 | 2026-10-01 | 2027-01-06
    从下周一到周三 | 2027-01-11 | 2027-01-14
    下周一至五 | 2027-01-11 | 2027-01-16
    明天晚上8点到10点 | 2027-01-06 20:00 | 2027-01-06 22:00
    明天下午2-4点 | 2027-01-06 14:00 | 2027-01-06 16:00
    2027-01-11～2027-01-13 | 2027-01-11 | 2027-01-14
    2027-01-11 09:00-11:30 | 2027-01-11 09:00 | 2027-01-11 11:30
    last weekend | 2027-01-02 | 2027-01-04
    last summer | 2026-06-01 | 2026-09-01
    this winter | 2026-12-01 | 2027-03-01
    last night | 2027-01-04 18:00 | 2027-01-05
    the week before 9 June 2023 | 2023-06-02 | 2023-06-09
    the weekend before 17 July 2023 | 2023-07-15 | 2023-07-17
    year to date | 2027-01-01 | 2027-01-06
    the past 7 days | 2026-12-29 | 2027-01-05
    上两个月 | 2026-11-01 | 2027-01-01
    三天内 | 2027-01-05 | 2027-01-08
    the last two quarters | 2026-07-01 | 2027-01-01
    the first half of 2025 | 2025-01-01 | 2025-07-01
    H2 2025 | 2025-07-01 | 2026-01-01
    the end of the month | 2027-01-21 | 2027-02-01
    since March | 2026-03-01 | 2027-01-06
    from Monday to Wednesday | 2027-01-04 | 2027-01-07
    from Friday to Monday | 2027-01-08 | 2027-01-12
    from March to May 2023 | 2023-03-01 | 2023-06-01
    between 2019 and 2021 | 2019-01-01 | 2022-01-01
    May 5-7, 2020 | 2020-05-05 | 2020-05-08
    tomorrow 11-1pm | 2027-01-06 11:00 | 2027-01-06 13:00
    from 9am to 11am tomorrow | 2027-01-06 09:00 | 2027-01-06 11:00
    """),
)
def test_a_period_ends_just_after_its_last_moment(text, start, end):
    found = only(text)
    assert (found.start, found.end) == (at(start), at(end))


@pytest.mark.parametrize(
    "text",
    [
        *["请三天假", "工作了3年", "一周三次", "三个月中", "便宜一点", "一点", "我有三点建议", "三点五倍", "十分重要"],
        *["报销2000元", "5000日元", "电话13812345678", "010-2024-1234", "工号A2019", "坐2号线", "人民路5号", "每周五"],
        *["提前三天申请", "入职后30天内"],
        *["农历八月十五", "目前年收入", "早上好", "2024年18月", "2月30日", "25点", "99999999999天后", "9999年前"],
        *["for 3 days", "it may rain", "this may help", "you may first ask", "option 2 may fail", "May I go?"],
        *["$2019", "room 2019", "in 2000 dollars", "call 555-2019", "INV-2024-01-15", "version 1.2.3", "10.0.12.2020"],
        *["add 1/2 cup", "open 24/7", "the 5th floor", "good morning", "we sat in the sun", "they march on", ""],
        *["Feb 30", "2023-02-29", "2024-18-01", "25:61", "the last week of term", "every Monday"],
    ],
)
def test_other_words_and_impossible_dates_are_not_times(text):
    assert parse_times(text, TUESDAY) == []


@pytest.mark.parametrize(
    ("text", "past", "current", "future"),
    table("""
    Friday | 2027-01-01 | 2027-01-08 | 2027-01-08
    周一 | 2027-01-04 | 2027-01-04 | 2027-01-11
    Tuesday | 2027-01-05 | 2027-01-05 | 2027-01-05
    in June | 2026-06-01 | 2027-06-01 | 2027-06-01
    29日 | 2026-12-29 | 2027-01-29 | 2027-01-29
    2月29日 | 2024-02-29 | 2028-02-29 | 2028-02-29
    9am | 2027-01-05 09:00 | 2027-01-05 09:00 | 2027-01-06 09:00
    from Monday to Wednesday | 2027-01-04 | 2027-01-04 | 2027-01-11
    last Friday | 2027-01-01 | 2027-01-01 | 2027-01-01
    """),
)
def test_prefer_settles_only_what_is_open(text, past, current, future):
    starts = [only(text, prefer=prefer).start for prefer in ("past", None, "future")]
    assert starts == [at(past), at(current), at(future)]


def test_times_come_in_order_with_their_places_in_the_original():
    text = "İ ﬁ ２０２４年４月１日入職，後天 meets LAST FRIDAY."
    found = parse_times(text, TUESDAY)
    assert [(span.text, span.relative) for span in found] == [
        ("２０２４年４月１日", False),
        ("後天", True),
        ("LAST FRIDAY", True),
    ]
    assert all(text[slice(*span.span)] == span.text for span in found)


def test_days_are_those_of_the_speakers_zone():
    now = at("2024-03-01 00:30+08:00")
    assert only("昨天", now).start.isoformat() == "2024-02-29T00:00:00+08:00"
    assert only("2024-03-01T20:00:00Z", now).start.isoformat() == "2024-03-02T04:00:00+08:00"


def test_hours_are_elapsed_time_when_the_clocks_change():
    now = datetime(2027, 3, 14, 1, tzinfo=ZoneInfo("America/New_York"))
    assert only("in 2 hours", now).start.astimezone(UTC) - now.astimezone(UTC) == timedelta(hours=2)
    assert only("tomorrow", now).start.isoformat() == "2027-03-15T00:00:00-04:00"


def test_the_rules_load_on_first_use():
    code = "import sys, mishu.text; sys.exit('mishu.text.times.english' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


SYMBOLS = """0 1 5 12 18 31 60 99 2024 9999 1.5 - / : . , T Z + q h am pm st
零 一 两 十 三十 半 几 年 月 日 号 周 点 分 天 个 季度 世纪 年代 小时 工作日
上 下 前 后 第 最后 最近 到 末 底 晚上 明天 春节 以来"""
ENGLISH = """last next the of in at to ago before since may feb friday weekend day week
hours years century first half a couple end easter noon winter from"""
WORDS = [*SYMBOLS.split(), *(f"{word} " for word in ENGLISH.split()), " "]


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(WORDS) | st.characters(), max_size=12).map("".join),
    st.datetimes(timezones=st.sampled_from([None, timezone(timedelta(hours=8)), ZoneInfo("Europe/London")])),
    st.sampled_from([None, "past", "future"]),
)
def test_any_text_gives_ordered_and_well_formed_times(text, now, prefer):
    found = parse_times(text, now, prefer=prefer)
    for span in found:
        assert span.start < span.end
        assert span.start.tzinfo is span.end.tzinfo is now.tzinfo
        assert span.text == text[slice(*span.span)] != ""
    assert all(earlier.span[1] <= later.span[0] for earlier, later in pairwise(found))
