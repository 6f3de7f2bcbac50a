"""The Chinese words for times. Their parts run from large to small."""

from mishu.text.times.chinese import calendar, hours, relative
from mishu.text.times.rules import Rule


def rules() -> list[Rule]:
    return [*calendar.rules(), *relative.rules(), *hours.rules()]
