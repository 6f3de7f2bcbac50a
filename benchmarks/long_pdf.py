"""Pages a second, CPU time and peak memory in reading long PDFs, and their ratio to an earlier version's.

usage: python benchmarks/long_pdf.py [PATH...] [--against COMMIT_OR_FOLDER] [--no-ocr]

A PATH is a PDF or a folder of them. With none, a file of prose, tables and small pictures is written.
Each file is read in a process of its own, because a process's peak never falls. The versions take turns, so that both
meet the same load on the machine.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
WORDS = ["staff", "travel", "manager", "receipt", "claim", "hotel", "must", "keep", "every", "before", "the", "within"]


def write(path, pages):
    from PIL import Image
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    chance = random.Random(0)
    canvas = Canvas(str(path), pagesize=(595, 842))
    for page in range(1, pages + 1):
        canvas.setFont("Helvetica-Bold", 14)
        canvas.drawString(72, 740, f"Section {page}")
        canvas.setFont("Helvetica", 10)
        canvas.drawString(72, 800, "Staff handbook")
        canvas.drawString(290, 40, str(page))
        for line in range(30):
            canvas.drawString(72, 715 - 13 * line, " ".join(chance.choices(WORDS, k=14)))
        for row in range(10):
            for column in range(4):
                left, bottom = 72 + 110 * column, 290 - 18 * row
                canvas.drawString(
                    left + 4, bottom + 5, str(chance.randrange(9999)) if row and column else chance.choice(WORDS)
                )
                if page % 2:
                    canvas.rect(left, bottom, 110, 18)
        canvas.drawImage(ImageReader(Image.frombytes("L", (150, 150), chance.randbytes(22_500))), 480, 770, 40, 40)
        canvas.showPage()
    canvas.save()


def measure(path, no_ocr):
    """Prints the seconds taken, the CPU seconds and the peak memory of the largest process. Workers count too."""
    if no_ocr:
        sys.modules["rapidocr"] = None
    from mishu.documents import parse

    data, began, spent = path.read_bytes(), time.perf_counter(), sum(os.times()[:4])
    parse(path.name, data)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([time.perf_counter() - began, sum(os.times()[:4]) - spent, megabytes]))


def source_of(version, folder):
    """The folder that holds a version's package."""
    if Path(version).is_dir():
        return Path(version)
    archive = subprocess.run(["git", "archive", version, "src"], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
    return folder / "src"


def read_with(source, path, no_ocr):
    command = [sys.executable, __file__, "--measure", str(path), *["--no-ocr"] * no_ocr]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def report(name, pages, readings):
    seconds, cpu, peaks = zip(*readings, strict=True)
    return (
        f"{name} {pages / sum(seconds):.1f} pages/s, {1000 * sum(cpu) / pages:.0f} ms CPU a page, {max(peaks):.0f} MB"
    )


def compare(paths, sources, no_ocr):
    from pypdfium2 import PdfDocument

    readings, pages = {name: [] for name in sources}, 0
    for path in paths:
        count = len(PdfDocument(path))
        pages += count
        for name, source in sources.items():
            readings[name].append(read_with(source, path, no_ocr))
        reports = (report(name, count, found[-1:]) for name, found in readings.items())
        print(f"{path.name}, {count} pages: {'; '.join(reports)}", flush=True)
    print(f"all {pages} pages: {'; '.join(report(name, pages, found) for name, found in readings.items())}")
    if "before" in readings:
        speed, cpu = (sum(r[at] for r in readings["before"]) / sum(r[at] for r in readings["now"]) for at in (0, 1))
        print(f"{speed:.2f} times the pages a second, and {cpu:.2f} times the pages a CPU second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", type=Path, nargs="*")
    parser.add_argument("--against", help="a commit, or a folder that holds the package mishu")
    parser.add_argument("--no-ocr", action="store_true", help="read as if the extra were not installed")
    parser.add_argument("--pages", type=int, default=500, help="the length of the file that is written")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure, arguments.no_ocr)
        return
    with TemporaryDirectory() as name:
        folder = Path(name)
        paths = [file for path in arguments.paths for file in (sorted(path.glob("*.pdf")) if path.is_dir() else [path])]
        if not arguments.paths:
            paths = [folder / "handbook.pdf"]
            write(paths[0], arguments.pages)
        before = {"before": source_of(arguments.against, folder)} if arguments.against else {}
        compare(paths, before | {"now": ROOT / "src"}, arguments.no_ocr)


if __name__ == "__main__":
    main()
