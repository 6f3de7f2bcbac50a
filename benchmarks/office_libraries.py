"""Mishu's readers against libraries, on the Office files and web pages that the tests have expectations for.

    pip install office-oxide python-calamine openpyxl python-docx python-pptx mammoth trafilatura
    python benchmarks/office_libraries.py

Each library gives the fullest text that it has without code of ours. A check is one pattern of an `expected.json`.
A library may mark struck text rather than drop it, and is not asked to put a column's name beside a value.
"""

import json
import re
from collections import Counter
from pathlib import Path

import docx
import mammoth
import office_oxide
import openpyxl
import pptx
import python_calamine
import trafilatura

from mishu.documents import parse

TESTS = Path(__file__).parents[1] / "tests" / "documents"
ABOUT_LAYOUT = {"spacer-column.xlsx", "row-headers.html"}


def with_mishu(file):
    return "\n".join(block.text for block in parse(file.name, file.read_bytes()))


def with_oxide(file):
    return office_oxide.Document.open(str(file)).to_markdown()


def with_calamine(file):
    book = python_calamine.CalamineWorkbook.from_path(file)
    has_links = file.suffix == ".xlsx"
    sheets = [book.get_sheet_by_name(name, load_hyperlinks=has_links) for name in book.sheet_names]
    return "\n".join(str(line) for sheet in sheets for line in (*sheet.to_python(), has_links and sheet.hyperlinks))


def with_openpyxl(file):
    def cell_text(cell):
        parts = cell.value, cell.hyperlink and cell.hyperlink.target, cell.comment and cell.comment.text
        return "" if cell.font.strike else " ".join(str(part) for part in parts if part)

    rows = (row for sheet in openpyxl.load_workbook(file) for row in sheet.iter_rows())
    return "\n".join(" ".join(map(cell_text, row)) for row in rows)


def with_python_docx(file):
    document = docx.Document(file)
    links = [link.url for paragraph in document.paragraphs for link in paragraph.hyperlinks]
    return "\n".join([*(part.text for part in (*document.paragraphs, *document.comments)), *links])


def with_mammoth(file):
    with file.open("rb") as opened:
        markup = mammoth.convert_to_html(opened, style_map="comment-reference => sup").value
    markup = re.sub(r"</?s>", "~~", markup).replace('<input type="checkbox" checked="checked" />', "[x]")
    return re.sub(r'<a href="([^"]*)"[^>]*>|<[^>]*>', lambda tag: tag[1] or "", markup.replace("</p>", "\n"))


def with_python_pptx(file):
    shapes = (shape for slide in pptx.Presentation(file).slides for shape in slide.shapes if shape.has_text_frame)
    lines = (paragraph.runs for shape in shapes for paragraph in shape.text_frame.paragraphs)
    return "\n".join("".join(run.text + (run.hyperlink.address or "") for run in runs) for runs in lines)


def with_trafilatura(file):
    page = file.read_text(encoding="utf-8")
    page = page if "<html" in page else f"<html><body>{page}</body></html>"
    return (
        trafilatura.extract(
            page,
            output_format="markdown",
            include_links=True,
            url="https://hr.example.com/policies/travel",
            favor_recall=True,
        )
        or ""
    )


READERS = {
    "Mishu": (with_mishu, ".docx .xlsx .xls .pptx .html"),
    "office-oxide": (with_oxide, ".docx .xlsx .xls .pptx"),
    "python-calamine": (with_calamine, ".xlsx .xls"),
    "openpyxl": (with_openpyxl, ".xlsx"),
    "python-docx": (with_python_docx, ".docx"),
    "mammoth": (with_mammoth, ".docx"),
    "python-pptx": (with_python_pptx, ".pptx"),
    "trafilatura": (with_trafilatura, ".html"),
}


def main():
    cases = {
        listing.with_name(name): expected
        for listing in sorted(TESTS.glob("*/expected.json"))
        for name, expected in json.loads(listing.read_text(encoding="utf-8")).items()
        if name not in ABOUT_LAYOUT
    }
    for name, (read, suffixes) in READERS.items():
        checks, failures = Counter(), Counter()
        for file, expected in cases.items():
            if file.suffix in suffixes.split():
                text = read(file)
                failed = [pattern for pattern in expected["must"] if not re.search(pattern, text)]
                failed += [f"not {pattern}" for pattern in expected["must_not"] if re.search(pattern, text)]
                checks[file.suffix] += len(expected["must"]) + len(expected["must_not"])
                failures[file.suffix] += len(failed)
                if failed:
                    print(f"  {name} fails {file.name}: {', '.join(failed)}")
        print(name, *(f"{suffix} {count - failures[suffix]}/{count}" for suffix, count in checks.items()))


if __name__ == "__main__":
    main()
