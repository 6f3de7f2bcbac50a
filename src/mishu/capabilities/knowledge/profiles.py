"""What a document says of itself: its organisation and its date. Each of its passages carries that."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from mishu.search import Passage
from mishu.text import parse_times, terms
from mishu.text.language import HAN

_COVER_PASSAGES = 12
_COVER_CHARACTERS = 2500
_LENGTH = 120
_DATE_KEYS = ("effective", "effective_date", "生效日期", "date", "日期", "published", "year", "年份", "年度")
_ORGANISATION_KEYS = ("organisation", "organization", "company", "公司")

_NAME_WORD = r"(?:[A-Z0-9][\w.'’-]*|&)"
_LEGAL_FORM = r"(?i:inc|incorporated|corp|corporation|co|ltd|llc|llp|plc|gmbh)\b\.?"
# These also end ordinary headings, as in "Age Group".
_LOOSE_FORM = r"(?i:company|group|limited|holdings)\b"
_NAME = rf"{_NAME_WORD}(?: {_NAME_WORD}){{0,4}}?"
_CHINESE_NAME = rf"(?:关于)?(?!关于|根据|[本各我该])((?:(?!的)[{HAN}A-Za-z0-9()（）]){{2,24}}?)"
_AS_A_LINE = re.compile(
    rf"^({_NAME})(?: {_LOOSE_FORM})?(?:,? (?:& )?{_LEGAL_FORM})+[^\w\n]*$"
    rf"|^{_CHINESE_NAME}(?:集团)?(?:股份)?有限(?:责任)?公司(?=[^，。；\n]{{0,30}}$)",
    re.MULTILINE,
)
_ANYWHERE = re.compile(
    rf"(?<![\w.'’-])({_NAME}),? (?:& )?(?:{_LEGAL_FORM}|{_LOOSE_FORM})|^{_CHINESE_NAME}集团", re.MULTILINE
)
_YEAR = re.compile(
    r"(?<![\d.])((?:19[89]|20[0-5])\d)(?:[-_./年]?(0[1-9]|1[0-2])(?:[-_./月]?([0-2]\d|3[01]))?(?!-?[KkQq]))?(?!\d)"
)
_FROM_WHEN = re.compile(
    r"(?i:\b(?:effective|takes? effect|in force|valid from|last (?:updated|revised)))[^.\n]{4,50}"
    r"|自[^。\n]{4,20}起(?:施行|执行|生效|实施)|(?:生效|发布|修订|更新)(?:日期|时间)[^。\n]{4,24}"
)
_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)


def profile_of(name: str, metadata: Mapping[str, Any], passages: Sequence[Passage]) -> dict[str, Any]:
    """Metadata goes before the name, and the name before the text. `date` is a year, a month or a day, as ISO 8601."""
    texts = [passage for passage in passages if "answer" not in passage.details]
    if not texts:
        return {}
    given = {key.casefold(): str(value) for key, value in metadata.items() if isinstance(value, str | int)}
    title = " ".join(dict.fromkeys(texts[0].heading.partition("\n")[0].split(" > ")[:2]))
    stem, cover = PurePosixPath(name).stem, "\n".join(_cover(texts))[:_COVER_CHARACTERS]
    organisation = next((given[key] for key in _ORGANISATION_KEYS if key in given), None)
    labels = [*(given[key] for key in _DATE_KEYS if key in given), stem, title, name]
    profile = {
        "organisation": (organisation or _organisation(cover, stem))[:_LENGTH],
        "date": _date(labels, cover, texts[-1].text),
    }
    return {key: value for key, value in profile.items() if value}


def years_in(text: str) -> set[str]:
    return {found[1] for found in _YEAR.finditer(text)}


def _cover(passages: Sequence[Passage]) -> Iterator[str]:
    above: list[str] = []
    for passage in passages[:_COVER_PASSAGES]:
        headings = passage.heading.split(" > ")[1:]
        yield from (heading for heading in headings if heading not in above)
        yield passage.text
        above = headings


def _organisation(cover: str, file: str) -> str:
    """One that has a line of its own, or that the file's name begins with. Any other is only mentioned."""
    filed = re.sub(r"^[\d\W_]{4,}|[\W_]", "", file).casefold()
    lines = (found[1] or found[2] for found in _AS_A_LINE.finditer(cover))
    mentioned = (found[1] or found[2] for found in _ANYWHERE.finditer(cover))
    names = chain(lines, (name for name in mentioned if filed.startswith(re.sub(r"\W", "", name).casefold())))
    return next((name for name in names if terms(name.split()[-1])), "")  # and not "Our Company"


def _date(labels: Sequence[str], cover: str, end: str) -> str | None:
    """The text makes a year in the name more exact, but does not overrule it."""
    labelled = next((found for label in labels if (found := _YEAR.search(label))), None)
    if labelled and labelled[2]:
        return "-".join(filter(None, labelled.groups()))
    stated = [found[0] for text in (cover, end) for found in _FROM_WHEN.finditer(text)][:3]
    # A short line with a date dates the document. In a sentence, a date is that of what the sentence tells.
    stated += [line for line in cover.split("\n") if len(line) < 60 and _YEAR.search(line)][:3]
    days = (
        span.start.date().isoformat()[: 10 if span.grain == "day" else 7]
        for text in stated
        for span in parse_times(text, _ANY_DAY)
        if not span.relative and span.grain in ("day", "month")
    )
    year = labelled[1] if labelled else ""
    return next((day for day in days if day.startswith(year)), year or None)
