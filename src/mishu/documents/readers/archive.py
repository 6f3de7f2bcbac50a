"""A .zip file as one document."""

from collections.abc import Iterator

from mishu.documents.archives import ArchivedFile, files_of


def read(data: bytes) -> Iterator[ArchivedFile]:
    return files_of(data)
