"""Finds the tables of a page: by their rules where those suffice, and otherwise by how the text lines up."""

from bisect import bisect
from dataclasses import replace

from mishu.documents.readers.pdf.lines import Placed, Sideways, Slanted, Text
from mishu.documents.readers.pdf.tables.aligned import aligned_tables
from mishu.documents.readers.pdf.tables.cells import PageTable, RunningTable, cell_text
from mishu.documents.readers.pdf.tables.ruled import TOLERANCE, ruled_tables, whole_rules

__all__ = ["TOLERANCE", "PageTable", "RunningTable", "find_tables", "whole_rules"]


def find_tables(strokes: list[Placed], characters: list[Text]) -> tuple[list[PageTable], list[Text]]:
    """The tables of a page, and the characters outside them."""
    across, down = whole_rules(strokes)
    sure, partial = ruled_tables(across, down, characters)
    slanted = _outside(sure, [text for text in characters if isinstance(text, Slanted)])
    sure = [_headed(table, slanted) for table in sure]
    characters = _outside(sure, characters)
    aligned = [
        table
        for table in aligned_tables(across, characters, sure)
        if all(_says_more(table, other) for other in partial if table.overlaps(other))
    ]
    kept = [table for table in partial if not any(table.overlaps(other) for other in aligned)]
    characters = _outside(kept, characters)
    sideways = [
        text for text in characters if isinstance(text, Sideways) and any(table.holds(text) for table in aligned)
    ]
    return [*sure, *aligned, *kept], _outside(aligned, characters) + sideways


def _headed(table: PageTable, slanted: list[Text]) -> PageTable:
    """Slanted headers stand on top of the grid, since upright rules would cut through them."""
    over = [label for label in slanted if label.shares_width(table) and 0 < table.top - label.middle < 2 * label.size]
    if len(over) < 2:
        return table
    names: list[list[Text]] = [[] for _ in table.rows[0]]
    for label in over:
        names[bisect(table.column_edges[1:-1], label.centre)].append(label)
    rows = [list(map(cell_text, names)), *table.rows]
    return replace(table, top=min(label.top for label in over), rows=rows, header_rows=1, has_labels=False)


def _says_more(aligned: PageTable, ruled: PageTable) -> bool:
    is_longer = aligned.bottom > ruled.bottom + 2 * TOLERANCE and len(aligned.rows[0]) >= len(ruled.rows[0])
    return is_longer or (len(aligned.rows[0]) > len(ruled.rows[0]) and len(aligned.rows) >= len(ruled.rows))


def _outside(tables: list[PageTable], characters: list[Text]) -> list[Text]:
    for table in tables:
        characters = [character for character in characters if not table.holds(character)]
    return characters
