"""From pixels to lines of text and rules. The libraries behind it are an extra, and load on first use."""

from mishu.documents.ocr.scanner import INSTALL, MAX_PIXELS, MAX_SCANNED_PAGES, Scanner, is_installed
from mishu.documents.ocr.scans import SIDE, OcrLine, OcrScan, doubtful, repaired

__all__ = [
    "INSTALL",
    "MAX_PIXELS",
    "MAX_SCANNED_PAGES",
    "SIDE",
    "OcrLine",
    "OcrScan",
    "Scanner",
    "doubtful",
    "is_installed",
    "repaired",
]
