"""How often the first time found in a sentence starts on the right day, and how long finding it takes.

usage: python benchmarks/dates.py FILE [--misses]

FILE has a JSON object on each line: language, text, now, and any_of, the accepted readings with a value or a start.
Misses are shown for the even-numbered rows only, so that the odd-numbered rows stay a fair test.
"""

import argparse
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from timeit import repeat

from mishu.text import parse_times

REPEATED = ("1", "一", " ", "上", "2月30日", "明天到", "may 1 ", "the day before ", "1-")


def growth(piece):
    def seconds(size):
        return min(repeat(lambda: parse_times(piece * (size // len(piece)), datetime.now(UTC)), number=1, repeat=3))

    return seconds(20_000) / seconds(2_000)


def accepted_days(row):
    return {day[:10] for reading in row["any_of"] if (day := reading.get("value") or reading.get("start"))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").split("\n") if line]
    results, seconds = [], []
    for number, row in enumerate(rows, 1):
        if not (days := accepted_days(row)):
            continue
        now = datetime.fromisoformat(row["now"])
        began = time.perf_counter()
        found = parse_times(row["text"], now)
        seconds.append(time.perf_counter() - began)
        right = bool(found) and found[0].start.date().isoformat() in days
        results.append((row["language"], "odd" if number % 2 else "even", right))
        if arguments.misses and not right and number % 2 == 0:
            print(f"{now:%a %F}", row["text"], sorted(days), [(span.text, f"{span.start:%F}") for span in found])
    for language in sorted({language for language, _, _ in results}):
        for part in ("all", "even", "odd"):
            marks = [right for spoken, half, right in results if spoken == language and part in ("all", half)]
            print(f"{language} {part:4} {sum(marks)}/{len(marks)} = {sum(marks) / max(len(marks), 1):.3f}")
    print(f"median {median(seconds) * 1000:.3f} ms")
    print(f"ten times the text takes at most {max(map(growth, REPEATED)):.1f} times as long")


if __name__ == "__main__":
    main()
