"""Originals, as files."""

import os
from pathlib import Path

from mishu.core import NotFound, new_id


class Files:
    """Names are ours, never a user's, so none can point outside the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, data: bytes) -> str:
        """Store durably and return the name. Call it before committing the row that refers to the file."""
        name = new_id("file")
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return name

    def get(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes()
        except FileNotFoundError:
            raise NotFound("The original is missing from the workspace's .mishu/files. Upload it again.") from None

    def delete(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)
