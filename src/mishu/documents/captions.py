"""Keeps a picture and its caption in one block."""

import re
from collections.abc import Iterable

from mishu.documents.blocks import Block

# The mark or space after the number tells 图1 流程 from the sentence 图1显示…
_CAPTION = re.compile(
    r"(?:[图圖]片?|(?i:fig(?:ure|\.)?|photo)) ?[\d一二三四五六七八九十]+(?:[-.–]\d+)*(?:[:：.、]| +(?![a-z])|$)"
)
_MAX_CAPTION_LENGTH = 300


def with_captions(blocks: Iterable[Block]) -> list[Block]:
    """Joins each picture to a numbered caption under it. A picture with neither caption nor description goes."""
    found: list[Block] = []
    for block in blocks:
        is_caption = block.type == "text" and len(block.text) <= _MAX_CAPTION_LENGTH and _CAPTION.match(block.text)
        if is_caption and found and found[-1].type == "image" and not _CAPTION.match(found[-1].text):
            found[-1] = Block(type="image", text=captioned(block.text, found[-1].text))
        else:
            found.append(block)
    return [block for block in found if block.text]


def captioned(caption: str, description: str) -> str:
    description = " ".join(description.split())
    return caption if description in caption else f"{caption}\n{description}".strip()
