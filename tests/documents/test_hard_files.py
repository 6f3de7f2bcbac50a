"""Files that are easy to misread. Each folder's expected.json has what their passages must and must not match."""

import json
import re
from pathlib import Path

import pytest

from mishu.documents import parse, split
from tests.documents.test_ocr import no_ocr  # noqa: F401

CASES = [
    pytest.param(listing.with_name(name), expected, id=name)
    for listing in sorted(Path(__file__).parent.glob("*/expected.json"))
    for name, expected in json.loads(listing.read_text(encoding="utf-8")).items()
]


@pytest.mark.usefixtures("no_ocr")
@pytest.mark.parametrize(("file", "expected"), CASES)
def test_a_hard_file_reads_as_it_is_shown(file, expected):
    chunks = split(parse(file.name, file.read_bytes()))
    text = "\n".join(line for chunk in chunks for line in (*chunk.headings, chunk.text))
    assert [pattern for pattern in expected["must"] if not re.search(pattern, text)] == []
    assert [pattern for pattern in expected["must_not"] if re.search(pattern, text)] == []
