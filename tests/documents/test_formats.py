import random
import subprocess
import sys
from contextlib import suppress

import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import SUFFIXES, parse, split
from mishu.documents.blocks import MAX_TEXT_BYTES
from tests.documents.compound_files import compound_bytes
from tests.documents.files import docx_bytes, pdf_bytes, zip_bytes
from tests.documents.test_converted import saved


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.exe", b"MZ", "convert it to PDF"),
        ("README", b"words", "suffix"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "cut short"),
        pytest.param("a.jar", zip_bytes({"a.txt": "words"}), "suffix", id="other zip"),
        pytest.param("a.xlsx", zip_bytes({"xl/workbook.bin": ""}), "binary Excel", id="xlsb"),
        pytest.param("a.wps", compound_bytes({"CONTENTS": b"a"}), "Works", id="works"),
        pytest.param("a.docx", compound_bytes({"EncryptedPackage": b"a"}), "remove the password", id="password"),
        pytest.param("a.doc", compound_bytes({"\tDRMContent": b"a"}), "rights management", id="rights"),
        pytest.param("a.doc", random.Random(0).randbytes(2000), "damaged", id="noise in Word"),
        ("a.pdf", b"<html><p>Please sign in.</p>", "not really a .pdf"),
        ("a.docx", b"words", "damaged"),
        ("a.pdf", b"%PDF-1.7 words", "damaged"),
        ("a.txt", b" \r\n", "empty"),
        ("a.html", b"<script>run()</script>", "empty"),
        pytest.param("a.txt", random.Random(0).randbytes(2000), "binary", id="noise"),
        pytest.param("a.txt", b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\x00>\x00" * 9, "binary", id="program"),
        *((f"a{suffix}", b"", "empty") for suffix in SUFFIXES),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, data, message):
    with pytest.raises(UnreadableFile, match=f"{name}.*{message}"):
        parse(name, data)


@pytest.mark.parametrize(
    ("names", "make", "text"),
    [
        ("a.doc a.wps a.docm a.dotx a.xlsx a.zip a.bin", lambda: docx_bytes(["Five days."]), "Five days."),
        ("a.docx a.wps a.rtf", lambda: saved("struck.doc"), "The hotel limit is 550 yuan."),
        ("a.docx a.ott", lambda: saved("struck.odt"), "The hotel limit is 550 yuan."),
        ("a.doc a.txt a.jpg scan", lambda: pdf_bytes(["Five days."]), "Five days."),
        ("a.doc a.wps a.txt", lambda: rb"{\rtf1 Five days.}", "Five days."),
        ("a.doc a.xls a.et", lambda: "<html><p>Five days.".encode("utf-16"), "Five days."),
        ("a.xls a.csv", lambda: b"<table><tr><th>City<th>Cap<tr><td>York<td>300", "City: York; Cap: 300"),
        ("a.xls a.et", lambda: "City\tCap\nYork\t300".encode("utf-16"), "City: York; Cap: 300"),
        ("a.doc a.rtf", lambda: b"Five days.\r\n", "Five days."),
        ("a.txt", lambda: b"<html>", "<html>"),
    ],
)
def test_a_file_is_read_as_what_it_is_whatever_its_suffix(names, make, text):
    data = make()
    assert {name: parse(name, data)[0].text for name in names.split()} == dict.fromkeys(names.split(), text)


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
    parsers = {"pdfminer", "selectolax", "markdown_it", "xlrd", "olefile", "chardet"}
    code = f"import sys, mishu.documents; assert not {parsers} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
