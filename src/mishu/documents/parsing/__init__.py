"""Reads files for a running server, where no one file may hold up or bring down the rest."""

from mishu.documents.parsing.parser import Parser

__all__ = ["Parser"]
