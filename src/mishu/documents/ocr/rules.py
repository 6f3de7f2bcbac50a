"""The rules of tables, from pixels."""

import cv2
import numpy as np

from mishu.documents.blocks import Box
from mishu.documents.ocr.engine import Area, Pixels


def find_rules(page: Pixels, areas: list[Area], line_height: float) -> tuple[list[Box], Pixels]:
    """The rules, and the page without them."""
    ink = cv2.adaptiveThreshold(page, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, 14)
    across, flat = _runs(ink, round(2.5 * line_height), line_height)
    down, upright = _runs(np.ascontiguousarray(ink.T), round(1.05 * line_height), line_height)
    down = [(left, top, right, bottom) for top, left, bottom, right in down]
    slack = 0.3 * line_height
    across = [rule for rule in across if not any(_strikes(rule, area) for area in areas)]
    # The upright strokes of large characters are as long as a cell's wall, but meet no rule.
    down = [wall for wall in down if any(_meets(wall, rule, slack) for rule in across)]
    bare = page.copy()
    for found, mask in ((across, flat), (down, upright.T)):
        for left, top, right, bottom in found:
            window = np.s_[max(0, top - 2) : bottom + 2, max(0, left - 2) : right + 2]
            bare[window][mask[window] > 0] = 255
    rules: list[Box] = [(left, (top + bottom) / 2, right, (top + bottom) / 2) for left, top, right, bottom in across]
    rules += [((left + right) / 2, top, (left + right) / 2, bottom) for left, top, right, bottom in down]
    return rules, bare


def _runs(ink: Pixels, length: int, line_height: float) -> tuple[list[Area], Pixels]:
    """Long thin stretches of ink from left to right. They may waver, and fade for a moment."""
    thick = cv2.dilate(ink, np.ones((3, 1), np.uint8))
    long = cv2.morphologyEx(thick, cv2.MORPH_OPEN, np.ones((1, length | 1), np.uint8))
    long = cv2.morphologyEx(long, cv2.MORPH_CLOSE, np.ones((1, round(line_height / 2) | 1), np.uint8))
    stats = cv2.connectedComponentsWithStats(long)[2][1:].tolist()
    thin = [
        (x, y, x + width, y + height) for x, y, width, height, area in stats if area / width < max(7, line_height / 4)
    ]
    return thin, long


def _strikes(rule: Area, area: Area) -> bool:
    """Whether it is only the strokes of characters that happen to line up."""
    left, top, right, bottom = area
    margin = 0.12 * (bottom - top)
    return left - 5 <= rule[0] and rule[2] <= right + 5 and top + margin < (rule[1] + rule[3]) / 2 < bottom - margin


def _meets(wall: Area, rule: Area, slack: float) -> bool:
    return rule[0] - slack < wall[0] < rule[2] + slack and wall[1] - slack < rule[3] and rule[1] < wall[3] + slack
