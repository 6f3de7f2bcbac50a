"""How a file is refused: by its name, the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from mishu.core import TooLarge, UnreadableFile, storable

ENCRYPTED = "it is encrypted; remove the password and save it again"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Adds the file's name to a refusal."""
    try:
        yield
    except (UnreadableFile, TooLarge) as refusal:
        raise type(refusal)(f"Cannot read {storable(name)}: {refusal}.") from refusal.__cause__
