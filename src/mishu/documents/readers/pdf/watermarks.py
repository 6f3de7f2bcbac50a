"""Tells a watermark from the text that it lies across."""

import re
from collections.abc import Iterator
from itertools import groupby

from mishu.documents.readers.pdf.drawing import Drawing, Style, is_white
from mishu.documents.readers.pdf.lines import BoxIndex, Placed, Text, box_of, usual_size

_USUAL_WORDS = re.compile(
    "draft|confidential|copy|sample|specimen|internal|secret|void|donot|watermark"
    "|[机機绝保]密|[内內]部|草[稿案]|样[本张稿]|副本|作废|严禁|禁止|仅[供限]|水印",
    re.IGNORECASE,
)
_MAX_LENGTH = 120
_MAX_SUSPECTS = 300


def remove_watermarks(drawing: Drawing) -> None:
    """A watermark is drawn in one go, so text in one style is judged as a whole."""
    found: set[int] = set()
    index = BoxIndex(drawing.characters)
    suspects = 0
    for style, span in _stretches(drawing):
        if style.turn is None or style.role == "Watermark":
            found.update(span)
        elif len(span) < len(drawing.characters) and suspects < _MAX_SUSPECTS:
            text = "".join(character.text for character in drawing.characters[span.start : span.stop])
            text = "".join(text.split())
            unit = text[: (text + text).find(text, 1)]
            is_tiled = len(text) >= 3 * len(unit)
            stands_out = _is_faint(style) or style.role or is_tiled or drawing.characters[span.start].size >= 30
            if stands_out and len(unit) <= _MAX_LENGTH and sum(map(str.isalpha, unit)) > 1:
                suspects += 1
                if _is_watermark(drawing, index, span, unit, is_tiled):
                    found.update(span)
    if found:
        drawing.characters = [character for at, character in enumerate(drawing.characters) if at not in found]
        drawing.styles = [style for at, style in enumerate(drawing.styles) if at not in found]


def _stretches(drawing: Drawing) -> Iterator[tuple[Style, range]]:
    start = 0
    sizes = (character.size for character in drawing.characters)
    for style, run in groupby(zip(drawing.styles, sizes, strict=True), key=lambda pair: pair[0]):
        # A faint one may have a large line and a small one.
        for _, stretch in [(0, run)] if _is_faint(style) else groupby(run):
            span = range(start, start + len(list(stretch)))
            yield style, span
            start = span.stop


def _is_faint(style: Style) -> bool:
    """White is not, because it is written on a dark ground."""
    is_pale = 1 - style.opacity * (1 - min(style.colour)) >= 0.55 and not is_white(style.colour)
    return is_pale or style.opacity <= 0.5 or style.is_outline


def _is_watermark(drawing: Drawing, index: BoxIndex, span: range, unit: str, is_tiled: bool) -> bool:
    own = [character for character in drawing.characters[span.start : span.stop] if character.text.strip()]
    style, box, size = drawing.styles[span.start], box_of(own), usual_size(own)
    is_faint = _is_faint(style) and (style.opacity < 1 or not _has_dark_ground(drawing, own[0]))
    is_spread = is_tiled and box.height > 0.25 * drawing.page.height
    if is_faint and is_spread and (box.width > 0.4 * drawing.page.width or _USUAL_WORDS.search(unit)):
        return True
    crossed = [
        other
        for character in own
        for at in index.within(character.padded(0, -0.15 * character.height))
        if at not in span and _is_other_text(other := drawing.characters[at], drawing.styles[at], character)
    ]
    if crossed and (is_faint or (len(crossed) > 2 and (is_spread or size > 2.5 * usual_size(crossed)))):
        return True
    if not is_faint:
        return False
    rest = drawing.characters[: span.start] + drawing.characters[span.stop :]
    if _USUAL_WORDS.search(unit) and size > 1.4 * usual_size(rest):
        return True
    is_amid = 0.3 < box.middle / drawing.page.height < 0.7 and box_of(rest).top < box.top
    return is_amid and size >= max(30, 3 * usual_size(rest))


def _is_other_text(other: Text, style: Style, character: Text) -> bool:
    """Unlike a line of underscores, or the same text again to give it a shadow."""
    return other.text.isalnum() and not _is_faint(style) and other.text != character.text


def _has_dark_ground(drawing: Drawing, place: Placed) -> bool:
    grounds = [shape.fill for shape in drawing.shapes if shape.fill and shape.holds(place)]
    return min(grounds[-1]) < 0.45 if grounds else any(image.holds(place) for image in drawing.images)
