import random
import subprocess
import sys
from contextlib import suppress

import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import SUFFIXES, parse, split
from mishu.documents.blocks import MAX_TEXT_BYTES
from tests.documents.files import docx_bytes, pdf_bytes


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.exe", b"MZ", "convert it to one of .docx"),
        ("README", b"words", "suffix"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "old Office format"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "remove the password"),
        ("a.docx", b"words", "damaged"),
        ("a.pdf", b"%PDF-1.7 words", "damaged"),
        ("a.txt", b" \r\n", "empty"),
        ("a.html", b"<script>run()</script>", "empty"),
        ("a.txt", b"%PDF-1.7 words", "binary"),
        pytest.param("a.txt", random.Random(0).randbytes(2000), "binary", id="noise"),
        pytest.param("a.txt", b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\x00>\x00" * 9, "binary", id="program"),
        *((f"a{suffix}", b"", "empty") for suffix in SUFFIXES),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, data, message):
    with pytest.raises(UnreadableFile, match=f"{name}.*{message}"):
        parse(name, data)


def test_too_much_text_is_refused():
    with pytest.raises(TooLarge, match="20 MB"):
        parse("a.txt", b"a" * (MAX_TEXT_BYTES + 1))


def test_the_suffix_may_be_in_capitals():
    assert parse("A.TXT", b"words")[0].text == "words"


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.html", "a.md"])
def test_damage_raises_nothing_but_a_refusal(name):
    text = "<h1>餐补</h1><table><tr><td>a<td>b</table>\n\n|a|b|\n|-|-|\n|1|2|"
    whole = {"a.pdf": pdf_bytes([text]), "a.docx": docx_bytes([text])}.get(name, text.encode())
    chance = random.Random(1)
    for _ in range(15):
        at = chance.randrange(len(whole))
        with suppress(UnreadableFile):
            split(parse(name, whole[:at] + chance.randbytes(3) + whole[at + chance.choice([3, 50, len(whole)]) :]))


def test_importing_the_package_loads_no_parser():
    code = (
        "import sys, mishu.documents; assert not {'pdfminer', 'selectolax', 'markdown_it', 'xlrd'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
