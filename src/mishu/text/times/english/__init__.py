"""The English words for times. Their parts come in any order."""

from mishu.text.times.english import calendar, hours, relative
from mishu.text.times.rules import Rule


def rules() -> list[Rule]:
    return [*calendar.rules(), *relative.rules(), *hours.rules()]
