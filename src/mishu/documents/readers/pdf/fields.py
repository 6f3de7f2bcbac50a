"""The values in a form's fields, written where they stand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mishu.documents.blocks import TICKED, UNSPACED, UNTICKED
from mishu.documents.readers.pdf.lines import BoxIndex, Placed, Text, fragments, usual_size
from mishu.documents.readers.pdf.source import entry, items_of, text_of

_PASSWORD, _RADIO, _PUSH_BUTTON = 1 << 13, 1 << 15, 1 << 16
_MAX_DEPTH = 30
_MAX_LABEL_LENGTH = 80


@dataclass(slots=True, unsafe_hash=True)
class Entry(Placed):
    """Something that was filled in or typed onto the page."""

    text: str
    tooltip: str = ""


def field_value(widget: Any, shown: Callable[[Any], str]) -> str:
    """`shown` gives the text of a widget's appearance."""
    kind, value, flags = text_of(inherited(widget, "FT")), inherited(widget, "V"), inherited(widget, "Ff")
    flags = flags if isinstance(flags, int) else 0
    if kind == "Btn":
        return "" if flags & _PUSH_BUTTON else TICKED if _is_on(widget, text_of(value), flags) else UNTICKED
    if kind == "Tx" and flags & _PASSWORD:
        return ""
    if kind == "Ch" and value:
        options = (items_of(option) for option in items_of(inherited(widget, "Opt")))
        labels = {text_of(option[0]): text_of(option[1]) for option in options if len(option) == 2}
        return ", ".join(labels.get(chosen, chosen) for chosen in map(text_of, items_of(value) or [value]))
    if kind == "Ch":
        return ""  # A list's appearance shows the options that were not chosen too.
    # An appearance can be out of date, but only it shows a script's format, such as 15% for 0.15.
    if text_of(value) and inherited(widget, "AA", "F"):
        return shown(widget) or text_of(value)
    return shown(widget) if value is None or kind == "Sig" else text_of(value)


def inherited(widget: Any, *keys: str) -> Any:
    for _ in range(_MAX_DEPTH):
        if (found := entry(widget, *keys)) is not None or not (widget := entry(widget, "Parent")):
            break
    return found


def _is_on(widget: Any, value: str, flags: int) -> bool:
    """Programs that fill in forms may set the field's value, the widget's state, or both."""
    states = entry(widget, "AP", "N")
    states = set(map(str, states)) - {"Off"} if isinstance(states, dict) else set()
    is_shown_on = text_of(entry(widget, "AS")) not in ("", "Off")
    if value in ("", "Off"):
        return is_shown_on
    if flags & _RADIO:
        return value in states if states else is_shown_on
    return value in states or is_shown_on or not states


def fill_in(characters: list[Text], entries: list[Entry], rules: list[Placed]) -> list[Text]:
    """The page's characters with the entries among them. An entry whose label is over or under it joins that label."""
    size, filled = usual_size(characters), list(characters)
    lines = [line for line in fragments(characters) if any(map(str.isalpha, line.text))]
    index, others, labels = BoxIndex(characters), BoxIndex(entries), BoxIndex(lines)
    for item in (item for item in entries if item.text):
        top = item.top + 0.3 * size if item.height > 3 * size else item.middle - size / 2
        line = Text(item.left, top, item.right, top + size, item.text, size, False)
        if item.text in (TICKED, UNTICKED):
            filled.append(replace(line, left=item.left + 0.2 * item.width, right=item.right - 0.2 * item.width))
            continue
        # In a column of fields, the text above is a table's header.
        in_column = any(
            abs(entries[at].left - item.left) < 2 and not index.within(_between(item, entries[at]))
            for at in others.within(item.padded(0, item.height / 2 + 1.5 * size))
            if entries[at] is not item
        )
        near = [lines[at] for at in labels.within(Placed(0, item.top - 3 * size, item.right, item.bottom + 3 * size))]
        label = _label(item, line, near, rules, in_column)
        printed = [at for at in index.within(label) if characters[at].text.strip()] if label else []
        if label and printed and label.left > item.left - 1.5 * size and abs(label.middle - line.middle) > size / 2:
            last = max(printed, key=lambda at: characters[at].right)
            colon = "" if label.text[-1] in ":：?？" or filled[last] is not characters[last] else ":"
            filled[last] = replace(filled[last], text=f"{filled[last].text}{colon} {item.text}")
        elif item.tooltip and not label and not in_column:
            filled.append(_fitted(replace(line, text=f"{item.tooltip.rstrip(':：')}: {item.text}"), None))
        else:
            filled.append(_fitted(line, label))
    return filled


def _fitted(line: Text, label: Text | None) -> Text:
    """A value about as wide as it would be written, and level with its label, which may reach into the field."""
    size = line.size
    left = max(line.left, min(label.right, line.right - size) if label else 0) + 0.2 * size
    width = min(
        0.5 * size * (len(line.text) + len(UNSPACED.findall(line.text))), max(1, line.right - left - 0.6 * size)
    )
    top = label.top if label else line.top
    return replace(line, left=left, top=top, right=left + width, bottom=top + size)


def _between(one: Placed, other: Placed) -> Placed:
    return Placed(one.left, min(one.middle, other.middle), one.right, max(one.middle, other.middle))


def _label(item: Entry, line: Placed, lines: list[Text], rules: list[Placed], in_column: bool) -> Text | None:
    size = line.height
    level = [text for text in lines if abs(text.middle - line.middle) < size and text.left < item.left - size]
    left = max(level, key=lambda text: text.left, default=None)
    if in_column or (left and (item.left - left.right < 3 * size or left.text.endswith((":", "：")))):
        return left

    def distance(text: Text) -> float:
        return max(item.top - text.bottom, text.top - item.bottom + 0.3 * size)

    stacked = [
        text
        for text in lines
        if abs(text.left - item.left) < 1.5 * size and distance(text) < size and text.right < item.right + 4 * size
        if len(text.text) < _MAX_LABEL_LENGTH and not text.text.endswith((".", "。")) and text.size < 1.3 * size
        if not any(
            rule.width > item.width + size and _between(item, text).overlaps(rule.padded(0, 0.1)) for rule in rules
        )
    ]
    return min(stacked, key=distance, default=left)
