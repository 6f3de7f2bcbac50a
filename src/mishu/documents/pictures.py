"""Pictures inside other files. A reader puts an `EmbeddedPicture` where it finds one, and `parse` reads them all."""

from base64 import b64decode
from contextlib import suppress
from urllib.parse import unquote

from pydantic import Field

from mishu.documents.blocks import Block, Box


class EmbeddedPicture(Block):
    """An image block whose `text` is its caption or description, if it has one."""

    data: bytes = Field(default=b"", exclude=True, repr=False)
    crop: Box = Field(default=(0, 0, 0, 0), exclude=True)
    """The share of the picture that is cut off at the left, top, right and bottom."""


def picture_at(address: str, description: str = "") -> EmbeddedPicture:
    """Only a `data:` address gives the picture itself. No other is fetched."""
    kind, _, content = address.strip().partition(",")
    data = b""
    if kind.lower().startswith("data:") and kind.lower().endswith(";base64"):
        with suppress(ValueError):
            data = b64decode(unquote(content) + "==")
    return EmbeddedPicture(type="image", text=" ".join(description.split()), data=data)
