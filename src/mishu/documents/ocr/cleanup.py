"""Makes a scan or a photograph look like print: dark on even white, and straight."""

import cv2
import numpy as np
from PIL import Image

from mishu.documents.ocr.engine import Pixels
from mishu.documents.ocr.scans import SIDE

_MAX_SKEW = 12
_SMALL = 600


def cleaned(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):  # more than eight bits, which a plain conversion would clip to white
        deep = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((deep * (255 / max(1.0, float(deep.max())))).astype(np.uint8))
    elif image.has_transparency_data:
        image = image.convert("RGBA").convert("LA")
        paper = Image.new("L", image.size, 255)
        paper.paste(image.getchannel("L"), mask=image.getchannel("A"))
        image = paper
    grey = np.asarray(image.convert("L"))
    scale = 2 if max(grey.shape) < _SMALL else min(1, SIDE / max(grey.shape))
    size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
    return _straightened(
        _evened(cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))
    )


def _evened(grey: Pixels) -> Pixels:
    darkest, usual, lightest = np.percentile(grey[::2, ::2], (0.1, 50, 99.9))
    if usual < 128 and lightest - usual > 2 * (usual - darkest):
        grey, usual = 255 - grey, 255 - usual
    paper = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8)), (41, 41))
    # The floor keeps a dark header band dark, where a shadow would be lifted.
    even = np.minimum(grey / np.maximum(paper, np.float32(max(1, 0.6 * usual))), 1)
    ink = min(0.85, float(np.percentile(even[::2, ::2], 0.05)))
    return np.asarray(np.clip((even - ink) / (0.98 - ink), 0, 1) * 255, dtype=np.uint8)


def _straightened(page: Pixels) -> Pixels:
    angle = _skew(page)
    if abs(angle) < 0.1:
        return page
    turned = Image.fromarray(page).rotate(angle, Image.Resampling.BICUBIC, expand=abs(angle) > 2, fillcolor=255)
    return np.asarray(turned)


def _skew(page: Pixels) -> float:
    """The angle at which the ink falls most sharply into lines, whether they run across or down."""
    ys, xs = np.nonzero(page < 128)
    if len(xs) < 200:
        return 0
    step = 1 + len(xs) // 60_000
    ys, xs = ys[::step], xs[::step]

    def sharpness(degrees: float) -> float:
        sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        profiles = (
            np.bincount(((axis - axis.min()) / 2).astype(int))
            for axis in (ys * cosine - xs * sine, xs * cosine + ys * sine)
        )
        return max(float(np.square(np.diff(profile, prepend=0, append=0)).sum()) for profile in profiles)

    rough = max(np.arange(-_MAX_SKEW, _MAX_SKEW + 0.1, 0.4).tolist(), key=sharpness)
    best: float = max(np.arange(rough - 0.3, rough + 0.31, 0.05).tolist(), key=sharpness)
    return best if sharpness(best) > 1.1 * sharpness(0) else 0
