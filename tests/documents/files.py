"""Small real files, built in memory."""

from collections.abc import Callable
from io import BytesIO
from zipfile import ZIP_STORED, ZipFile

import docx
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

LEFT, RIGHT, TOP, HEIGHT = 72, 523, 90, 842


class Sheet:
    """An A4 PDF to draw on, measured from the top left corner."""

    def __init__(self, **options) -> None:
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        self._file = BytesIO()
        self.canvas = Canvas(self._file, pagesize=(595, HEIGHT), invariant=True, **options)

    def write(self, text: str, top: float, left: float = LEFT, size: float = 11, bold: bool = False) -> None:
        self.canvas.setFont("Helvetica-Bold" if bold else _font(text), size)
        self.canvas.drawString(left, HEIGHT - top - size, text)

    def flow(self, text: str, top: float, left: float = LEFT, right: float = RIGHT) -> float:
        """Write a wrapped paragraph, and return where the next may start."""
        for line in _wrap(text, lambda line: pdfmetrics.stringWidth(line, _font(line), 11) <= right - left):
            self.write(line, top, left)
            top += 15
        return top + 10

    def cell(self, text: str, row: int, column: int, top: float, rows: int = 1, columns: int = 1) -> None:
        left, top = LEFT + 100 * column, top + 24 * row
        self.canvas.rect(left, HEIGHT - top - 24 * rows, 100 * columns, 24 * rows)
        self.write(text, top + 5, left + 5)

    def table(self, rows: list[list[str]], top: float) -> None:
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                self.cell(text, row, column, top)

    def turn(self) -> None:
        self.canvas.showPage()

    def data(self) -> bytes:
        self.canvas.save()
        return self._file.getvalue()


def pdf_bytes(pages: list[str]) -> bytes:
    """A page for each string, and a paragraph for each of its lines."""
    sheet = Sheet()
    for page in pages:
        top = TOP
        for text in page.splitlines():
            top = sheet.flow(text, top)
        sheet.turn()
    return sheet.data()


def docx_bytes(paragraphs: list[str]) -> bytes:
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def zip_bytes(files: dict[str, str | bytes], method: int = ZIP_STORED) -> bytes:
    file = BytesIO()
    with ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(document) -> bytes:
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _font(text: str) -> str:
    return "Helvetica" if text.isascii() else "STSong-Light"


def _wrap(text: str, fits: Callable[[str], bool]) -> list[str]:
    lines = [""]
    for word in [f"{word} " for word in text.split()] if text.isascii() else text:
        if not fits((lines[-1] + word).rstrip()):
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]
