"""The times that a Chinese or English sentence names.

`scanner` finds words such as 去年, "Friday" and 09:30 with the rules in `chinese`, `english` and `figures`. Each means
one or more `parts`, which narrow a period. `phrases` joins neighbouring parts, and `spans` joins phrases into ranges.
"""

from mishu.text.times.parts import Grain, floor, shift
from mishu.text.times.spans import TimeSpan, parse_times

__all__ = ["Grain", "TimeSpan", "floor", "parse_times", "shift"]
