"""Table F1: how many pairs of neighbouring cells are read as a person labelled them.

usage: python benchmarks/tables.py FOLDER [--misses]

FOLDER has PDFs and truth.jsonl, with a JSON object on each line: file, and tables, each with its cells.
Single files are shown for the even-numbered rows only, so that the odd-numbered rows stay a fair test.
"""

import argparse
import json
import time
import unicodedata
from itertools import pairwise
from pathlib import Path
from statistics import mean

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse


def grid(cells):
    places = {
        (row, column): cell["text"]
        for cell in cells
        for row in range(cell["row"], cell["end_row"] + 1)
        for column in range(cell["col"], cell["end_col"] + 1)
    }
    rows, columns = (sorted(set(axis)) for axis in zip(*places, strict=True))
    return [[places.get((row, column), "") for column in columns] for row in rows]


def pairs(tables):
    """Each filled cell with the next different filled cell to its right, and below it."""
    found = set()
    for rows in tables:
        rows = [["".join(unicodedata.normalize("NFKC", cell).lower().split()) for cell in row] for row in rows]
        for direction, lines in (("right", rows), ("below", zip(*rows, strict=True))):
            for line in lines:
                filled = [cell for cell in line if cell]
                found |= {(direction, a, b) for a, b in pairwise(filled) if a != b}
    return found


def tables_of(path):
    try:
        return [block.rows for block in parse(path.name, path.read_bytes()) if block.type == "table"]
    except (UnreadableFile, TooLarge) as refusal:
        print(refusal)
        return []


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    lines = (arguments.folder / "truth.jsonl").read_text(encoding="utf-8").split("\n")
    scores, began = [], time.perf_counter()
    for number, row in enumerate((json.loads(line) for line in lines if line), 1):
        wanted = pairs(grid(table["cells"]) for table in row["tables"])
        found = pairs(tables_of(arguments.folder / row["file"]))
        scores.append(2 * len(wanted & found) / (len(wanted) + len(found)))
        if arguments.misses and number % 2 == 0:
            print(f"{row['file']} {scores[-1]:.3f}: {len(wanted - found)} missed, {len(found - wanted)} not wanted")
    for name, part in (("all", scores), ("even", scores[1::2]), ("odd", scores[::2])):
        print(f"{name:4} {mean(part):.3f} over {len(part)} files")
    print(f"{time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
