"""Finds the tables of a page: by their rules where those suffice, and otherwise by how the text lines up."""

from mishu.documents.readers.pdf.lines import Placed, Text
from mishu.documents.readers.pdf.tables.aligned import aligned_tables
from mishu.documents.readers.pdf.tables.cells import Table
from mishu.documents.readers.pdf.tables.continuation import RunningTable
from mishu.documents.readers.pdf.tables.ruled import TOLERANCE, ruled_tables, whole_rules

__all__ = ["TOLERANCE", "RunningTable", "Table", "find_tables"]


def find_tables(strokes: list[Placed], characters: list[Text]) -> tuple[list[Table], list[Text]]:
    """The tables of a page, and the characters outside them."""
    across, down = whole_rules(strokes)
    sure, partial = ruled_tables(across, down, characters)
    characters = _outside(sure, characters)
    aligned = aligned_tables(across, characters, sure)
    kept = [table for table in partial if not any(table.overlaps(other) for other in aligned)]
    return [*sure, *aligned, *kept], _outside([*aligned, *kept], characters)


def _outside(tables: list[Table], characters: list[Text]) -> list[Text]:
    for table in tables:
        characters = [character for character in characters if not table.holds(character)]
    return characters
