"""Tells a watermark from the text that it lies across."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from mishu.documents.readers.pdf.drawing import Drawing, Style, is_white
from mishu.documents.readers.pdf.lines import BoxIndex, Placed, Text, box_of, usual_size

_USUAL_WORDS = re.compile(
    "draft|confidential|copy|sample|specimen|internal|secret|void|donot|watermark"
    "|[机機绝保]密|[内內]部|草[稿案]|样[本张稿]|副本|作废|严禁|禁止|仅[供限]|水印",
    re.IGNORECASE,
)
_MAX_LENGTH = 120
_MAX_SUSPECTS = 300
_LARGER = 1.4


class _Suspect(NamedTuple):
    span: range
    characters: list[Text]
    unit: str
    """Its text, once."""
    is_tiled: bool
    scale: float
    """Its size against that of the page's text."""


def remove_watermarks(drawing: Drawing) -> None:
    """A watermark is drawn in one go, so text in one style is judged as a whole."""
    found: set[int] = set()
    index, stretches = BoxIndex(drawing.characters), list(_stretches(drawing))
    plain = (span for style, span in stretches if style.turn is not None and not _is_faint(style))
    body_size = usual_size(drawing.characters[at] for span in plain for at in span)
    suspects = 0
    for style, span in stretches:
        is_large = drawing.characters[span.start].size > _LARGER * body_size
        if style.role == "Watermark" or (style.turn is None and (is_large or style.role or _is_faint(style))):
            found.update(span)
        elif style.turn is not None and len(span) < len(drawing.characters) and suspects < _MAX_SUSPECTS:
            own = [character for character in drawing.characters[span.start : span.stop] if character.text.strip()]
            text = "".join(character.text for character in own)
            unit = text[: (text + text).find(text, 1)]
            if len(unit) <= _MAX_LENGTH and sum(map(str.isalpha, unit)) > 1:
                suspect = _Suspect(span, own, unit, len(text) >= 3 * len(unit), usual_size(own) / body_size)
                if _is_faint(style) or suspect.is_tiled or suspect.scale > _LARGER:
                    suspects += 1
                    found.update(span if _is_watermark(suspect, drawing, index) else ())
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


def _is_watermark(suspect: _Suspect, drawing: Drawing, index: BoxIndex) -> bool:
    span, own, unit, is_tiled, scale = suspect
    style, box, page = drawing.styles[span.start], box_of(own), drawing.page
    is_spread = is_tiled and box.height > 0.25 * page.height
    crossed = [
        at
        for character in own
        for at in index.within(character.padded(0, -0.15 * character.height))
        if at not in span and _is_other_text(drawing.characters[at], drawing.styles[at], character)
    ]
    if not _is_faint(style) or (style.opacity == 1 and _has_dark_ground(drawing, own[0])):
        is_unlike = all(drawing.styles[at] != style for at in crossed)
        return len(crossed) > 2 and (is_spread or scale > 2.5 or (is_unlike and scale > _LARGER))
    if crossed or (is_spread and box.width > 0.4 * page.width):
        return True
    if _USUAL_WORDS.search(unit) and (is_tiled or scale > _LARGER):
        return True
    # Unlike a pale heading, it is very large or drawn out of its turn.
    is_apart = scale > 3 or style.role == "Artifact" or span.start == 0 or span.stop == len(drawing.characters)
    is_amid = 0.2 < box.middle / page.height < 0.8 and any(other.bottom < box.top for other in drawing.characters)
    return scale > _LARGER and is_apart and is_amid


def _is_other_text(other: Text, style: Style, character: Text) -> bool:
    """Unlike a line of underscores, or the same text again to give it a shadow."""
    return other.text.isalnum() and not _is_faint(style) and other.text != character.text


def _has_dark_ground(drawing: Drawing, place: Placed) -> bool:
    grounds = [shape.fill for shape in drawing.shapes if shape.fill and shape.holds(place)]
    return min(grounds[-1]) < 0.45 if grounds else any(image.holds(place) for image in drawing.images)
