"""Cuts blocks into chunks. A chunk stays on one page and in one section, so that a citation of it is exact."""

from mishu.documents.splitting.strategies import split_with
from mishu.documents.splitting.structure import split

__all__ = ["split", "split_with"]
