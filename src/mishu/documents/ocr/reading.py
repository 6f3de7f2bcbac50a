"""Reads one picture: turns it upright, cuts its lines at walls and wide gaps, and measures their type."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import mean, median

import cv2
import numpy as np
from PIL import Image

from mishu.documents.blocks import Box
from mishu.documents.ocr.cleanup import cleaned
from mishu.documents.ocr.engine import Area, Engine, Pixels
from mishu.documents.ocr.figures import doubtful, repaired
from mishu.documents.ocr.rules import find_rules
from mishu.documents.ocr.scans import Line, Scan
from mishu.text.language import HAN

_LEGIBLE = 0.6
_CLEAR = 0.93
_CHINESE = re.compile(f"[{HAN}]")
_SPACE_BY_CHINESE = re.compile(f"(?<=[{HAN}，。、]) (?=\\d)|(?<=\\d) (?=[{HAN}])")


def read(image: Image.Image, engine: Engine) -> Scan:
    page, areas = _upright(cleaned(image), engine)
    if not areas:
        return Scan(page.shape[1], page.shape[0], [], [])
    height = median(bottom - top for _, top, _, bottom in areas)
    rules, page = find_rules(page, areas, height)
    pieces = (piece for area in areas for piece in _pieces(page, area, rules))
    found = [weighed for piece in pieces if (weighed := _line(page, piece, engine, height))]
    usual = median([weight for _, weight in found] or [0])
    lines = [line._replace(bold=weight > 1.25 * usual) for line, weight in found]
    return Scan(page.shape[1], page.shape[0], lines, rules)


def _upright(page: Pixels, engine: Engine) -> tuple[Pixels, list[Area]]:
    areas = engine.find(page)
    if sum((bottom - top) - (right - left) for left, top, right, bottom in areas) > 0:
        page = np.ascontiguousarray(np.rot90(page))
        areas = engine.find(page)
    samples = [_crop(page, area) for area in sorted(areas, key=lambda area: area[0] - area[2])[:3]]
    samples = [sample[:, : 12 * len(sample)] for sample in samples]
    as_is = mean([engine.recognise(sample).confidence for sample in samples] or [1])
    if as_is > 0.97 or mean(engine.recognise(sample[::-1, ::-1]).confidence for sample in samples) < as_is + 0.03:
        return page, areas
    height, width = page.shape
    turned = [(width - right, height - bottom, width - left, height - top) for left, top, right, bottom in areas]
    return np.ascontiguousarray(page[::-1, ::-1]), turned


def _pieces(page: Pixels, area: Area, rules: list[Box]) -> Iterator[Area]:
    """The detector runs neighbouring cells together."""
    left, top, right, bottom = area
    height = bottom - top
    walls = [
        round(x) for x, y, other_x, end in rules if x == other_x and left < x < right and y < top + height / 2 < end
    ]
    for start, stop in pairwise([left, *sorted(walls), right]):
        inked = np.flatnonzero(_ink(page[top:bottom, start:stop]).any(axis=0)) if stop - start > 3 else np.empty(0)
        for run in np.split(inked, np.flatnonzero(np.diff(inked) > 1.1 * height) + 1):
            if len(run) > 2:
                yield (
                    max(start, start + int(run[0]) - height // 4),
                    top,
                    min(stop, start + int(run[-1]) + height // 4),
                    bottom,
                )


def _line(page: Pixels, area: Area, engine: Engine, usual_height: float) -> tuple[Line, float] | None:
    """The line, and the width of its strokes in ems."""
    pixels = _crop(page, area)
    ink = _ink(pixels)
    reading = engine.recognise(pixels)
    if not reading.text or reading.confidence < _LEGIBLE or not ink.any():
        return None
    text = repaired(_SPACE_BY_CHINESE.sub("", reading.text))
    columns = np.flatnonzero(ink.any(axis=0))
    top, bottom = _extent(ink)
    rises, falls = _reach(text)
    size = max((bottom - top) / (rises + falls), 0.45 * len(ink))
    if reading.confidence < _CLEAR:  # A seal or a signature is large, but no heading.
        size = min(size, 0.7 * usual_height)
    middle = area[1] + (top + bottom) / 2 - (0.35 - (rises - falls) / 2) * size
    box = (area[0] + float(columns[0]), middle - size / 2, area[0] + float(columns[-1]) + 1, middle + size / 2)
    outline = np.count_nonzero(ink[1:] != ink[:-1]) + np.count_nonzero(ink[:, 1:] != ink[:, :-1])
    weight = 2 * int(np.count_nonzero(ink)) / max(1, int(outline)) / size
    return Line(text, box, size, False, doubtful(text, reading.confidences)), weight


def _extent(ink: Pixels) -> tuple[float, float]:
    """The top and bottom of the characters, stretch by stretch, because a long line is never quite level."""
    tops, heights = [], []
    for stretch in np.array_split(ink, max(1, ink.shape[1] // (8 * len(ink))), axis=1):
        rows = np.flatnonzero(stretch.any(axis=1))
        if len(rows):  # The tallest band is the line itself. Others are the edges of its neighbours.
            band = max(np.split(rows, np.flatnonzero(np.diff(rows) > 0.15 * len(ink)) + 1), key=len)
            tops.append(int(band[0]))
            heights.append(int(band[-1] - band[0]) + 1)
    return median(tops), median(tops) + median(heights)


def _reach(text: str) -> tuple[float, float]:
    """How far such characters rise above the baseline and fall below it, in ems."""
    if _CHINESE.search(text):
        return 0.82, 0.12
    rises = 0.73 if re.search(r"[^acegmnopqrsuvwxyz .,]", text) else 0.53
    return rises, 0.2 if re.search(r"[gjpqy()\[\]@]", text) else 0.12 if re.search("[,;]", text) else 0


def _ink(pixels: Pixels) -> Pixels:
    if int(pixels.max()) - int(pixels.min()) < 40:
        return np.zeros(pixels.shape, bool)
    dark: Pixels = cv2.threshold(np.ascontiguousarray(pixels), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1] > 0
    return ~dark if dark.mean() > 0.6 else dark


def _crop(page: Pixels, area: Area) -> Pixels:
    left, top, right, bottom = area
    return page[top:bottom, left:right]
