"""A program that draws one page of a PDF or a picture: the file on standard input, a JSON line and a WebP out.

It runs in a process of its own, since a damaged file can crash pdfium, and imports nothing of Mishu, to start quickly.
"""

import json
import math
import sys
from collections import Counter
from io import BytesIO
from typing import Any

from PIL import Image, ImageOps

_SIDE = 1800
_SAMPLED_CHARACTERS = 300
_PICTURES = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")

Rendered = tuple[dict[str, float], Image.Image | None]


def _pdf(data: bytes, number: int) -> Rendered:
    import pypdfium2  # type: ignore[import-untyped]

    document = pypdfium2.PdfDocument(data)
    if number > len(document):
        return {"pages": len(document)}, None
    # A passage's box is measured on the whole sheet, with its text upright.
    page = document[number - 1]
    page.set_cropbox(*page.get_mediabox())
    if angles := _angles(page.get_textpage()):
        page.set_rotation(-angles.most_common(1)[0][0] % 360)
    page.close()
    page = document[number - 1]
    width, height = page.get_size()
    return {"pages": len(document), "width": width, "height": height}, page.render(_SIDE / max(width, height)).to_pil()


def _angles(text: Any) -> Counter[int]:
    """How far characters are turned clockwise, to the nearest right angle."""
    from pypdfium2 import raw

    count = text.count_chars()
    places = range(0, count, 1 + count // _SAMPLED_CHARACTERS)
    turns = (raw.FPDFText_GetCharAngle(text, at) for at in places if not raw.FPDFText_IsGenerated(text, at))
    return Counter(round(math.degrees(turn) / 90) % 4 * 90 for turn in turns)


def _picture(data: bytes, number: int) -> Rendered:
    file = Image.open(BytesIO(data), formats=_PICTURES)
    pages = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
    if number > pages:
        return {"pages": pages}, None
    file.seek(number - 1)
    image = ImageOps.exif_transpose(file).convert("RGBA")
    sheet: dict[str, float] = {"pages": pages, "width": image.width, "height": image.height}
    image.thumbnail((_SIDE, _SIDE))
    return sheet, image


def _main(kind: str, number: str) -> None:
    sheet, image = (_pdf if kind == "pdf" else _picture)(sys.stdin.buffer.read(), int(number))
    picture = BytesIO()
    if image:
        image.save(picture, "WEBP", quality=85, method=2)
    sys.stdout.buffer.write(json.dumps(sheet).encode() + b"\n" + picture.getvalue())


if __name__ == "__main__":
    _main(*sys.argv[1:])
