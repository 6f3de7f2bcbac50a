"""From pixels to lines of text and rules. The libraries behind it are an extra, and load on first use."""

from mishu.documents.ocr.figures import doubtful, repaired
from mishu.documents.ocr.scanner import INSTALL, MAX_PIXELS, MAX_SCANNED_PAGES, Scanner, is_installed
from mishu.documents.ocr.scans import SIDE, Line, Scan

__all__ = [
    "INSTALL",
    "MAX_PIXELS",
    "MAX_SCANNED_PAGES",
    "SIDE",
    "Line",
    "Scan",
    "Scanner",
    "doubtful",
    "is_installed",
    "repaired",
]
