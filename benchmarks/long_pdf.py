"""The peak memory and the time taken to read a long PDF of prose, tables and small pictures.

usage: python benchmarks/long_pdf.py [PAGES...]

Each file is written and read in a process of its own, because a process's peak never falls.
"""

import argparse
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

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


def measure(path):
    from mishu.documents import parse

    began = time.perf_counter()
    blocks = parse(path.name, path.read_bytes())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    tables = sum(block.type == "table" for block in blocks)
    return f"peak {peak:.0f} MB, {time.perf_counter() - began:.1f} s, {len(blocks)} blocks, {tables} tables"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", type=int, nargs="*", default=[50, 500])
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for pages in parser.parse_args().pages:
            path = Path(folder) / f"{pages}.pdf"
            pool.submit(write, path, pages).result()
            print(f"{pages} pages, {path.stat().st_size / 2**20:.1f} MB: {pool.submit(measure, path).result()}")


if __name__ == "__main__":
    main()
