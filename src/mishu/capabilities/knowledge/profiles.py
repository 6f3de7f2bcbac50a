"""What a document says of itself: its organisations and its date. Each of its passages carries that."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from mishu.capabilities.knowledge.organisations import organisations_in
from mishu.search import Hit, Passage
from mishu.text import parse_times

_COVER_PASSAGES = 12
_COVER_CHARACTERS = 2500
_LENGTH = 120
_DATE_KEYS = ("effective", "effective_date", "生效日期", "date", "日期", "published", "year", "年份", "年度")
_ORGANISATION_KEYS = ("organisation", "organization", "company", "公司")

_YEAR = re.compile(
    r"(?<![\d$¥])(?:19[89]|20[0-5])\d(?!\d|\.\d{3}| ?(?:[元万个人]|dollars|yuan))|(?<=FY)\d\d(?!\d)", re.IGNORECASE
)
_YEAR_FIRST = re.compile(
    r"(?<!\d)(20\d\d)(?:[-_.]|(?=\d{4}(?!\d)))(1[0-2]|0?[1-9])(?:[-_.]?([0-3]?\d))?(?!\d|-?[KkQq])"
)
_DAY_FIRST = re.compile(r"(?<!\d)([0-3]?\d)\.(1[0-2]|0?[1-9])\.(20\d\d)(?!\d)")
_FROM_WHEN = re.compile(
    r"(?i:\b(?:effective|takes? effect|in force|valid from|last (?:updated|revised)))[^.\n]{4,30}"
    r"|自[^。\n]{4,20}起(?:施行|执行|生效|实施)|(?:生效|发布|修订|更新)(?:日期|时间)[^。\n]{4,24}"
)
_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)


def profile_of(name: str, metadata: Mapping[str, Any], passages: Sequence[Passage]) -> dict[str, Any]:
    """Metadata goes before the name, and the name before the text. `date` is a year, a month or a day, as ISO 8601."""
    texts = [passage for passage in passages if "answer" not in passage.details]
    if not texts:
        return {}
    given = {key.casefold(): str(value)[:_LENGTH] for key, value in metadata.items() if isinstance(value, str | int)}
    title = " ".join(dict.fromkeys(texts[0].heading.partition("\n")[0].split(" > ")[:2]))
    stem, cover = PurePosixPath(name).stem, "\n".join(_cover(texts))[:_COVER_CHARACTERS]
    profile = {
        "organisations": [given[key] for key in _ORGANISATION_KEYS if given.get(key)] or organisations_in(cover, stem),
        "date": _labelled([given[key] for key in _DATE_KEYS if key in given])
        or _date(_labelled([stem, title, name]), cover, texts[-1].text),
    }
    return {key: value for key, value in profile.items() if value}


def organisations_of(hit: Hit) -> list[str]:
    profile: Any = hit.details.get("profile") or {}
    return list(profile.get("organisations", ()))


def date_of(hit: Hit) -> str:
    profile: Any = hit.details.get("profile") or {}
    return str(profile.get("date", ""))


def years_in(text: str) -> list[str]:
    return [f"20{year}"[-4:] for year in _YEAR.findall(text)]


def _cover(passages: Sequence[Passage]) -> Iterator[str]:
    above: list[str] = []
    for passage in passages[:_COVER_PASSAGES]:
        headings = passage.heading.split(" > ")[1:]
        yield from (heading for heading in headings if heading not in above)
        yield passage.text
        above = headings


def _labelled(labels: Sequence[str]) -> str:
    for label in labels:
        numbers = (found := _DAY_FIRST.search(label)) and found.groups()[::-1]
        if numbers := numbers or ((found := _YEAR_FIRST.search(label)) and found.groups()):
            return "-".join(number.zfill(2) for number in numbers if number)
        if years := years_in(label):
            return next(_days_in(label), years[0])
    return ""


def _date(labelled: str, cover: str, end: str) -> str:
    """The text makes a year in the name more exact. It overrules it only where rules take effect the year after."""
    if len(labelled) > 4:
        return labelled
    stated = [found[0] for text in (cover, end) for found in _FROM_WHEN.finditer(text)][:3]
    years = (labelled, str(int(labelled) + 1)) if labelled else ""
    if in_force := [day for text in stated for day in _days_in(text) if day.startswith(years)]:
        return max(in_force)  # an earlier one is that of the rules that these replace
    # A short line with a date dates the document. In a sentence, a date is that of what the sentence tells.
    lines = [line for line in cover.split("\n") if len(line) < 60 and _YEAR.search(line)][:3]
    return next((day for line in lines for day in _days_in(line) if day.startswith(labelled)), labelled)


def _days_in(text: str) -> Iterator[str]:
    for span in parse_times(text, _ANY_DAY):
        if not span.relative and span.grain in ("day", "month"):
            yield span.start.date().isoformat()[: 10 if span.grain == "day" else 7]
