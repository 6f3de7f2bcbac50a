"""The bounds that keep one file from taking all the memory or time."""

MAX_FILE_BYTES = 100 * 2**20
MAX_TEXT_BYTES = 20 * 2**20
MAX_UNPACKED_BYTES = 50 * 2**20
MAX_XML_ELEMENTS = 2_000_000
MAX_XML_DEPTH = 150
MAX_JSON_DEPTH = 100
MAX_PAGES = 1000
MAX_PAGE_BYTES = 10 * 2**20
MAX_PAGE_CHARACTERS = 100_000
MAX_PDF_CHARACTERS = 5_000_000
MAX_TABLE_CELLS = 500_000
MAX_HEADING_LENGTH = 200


def megabytes(size: int) -> str:
    return f"{size // 2**20} MB"
