import stat
import struct
import zlib
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import archives, is_archive, parse, split, unpack
from tests.documents.files import docx_bytes, zip_bytes


def from_windows(names: list[bytes], extra: bytes = b"") -> bytes:
    """An archive whose names are raw bytes, with no flag to say how they are encoded."""
    stand_ins = [bytes([65 + at]) * len(name) for at, name in enumerate(names)]
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for stand_in in stand_ins:
            member = ZipInfo(stand_in.decode())
            member.create_system, member.extra = 0, extra
            archive.writestr(member, "words")
    data = file.getvalue()
    for stand_in, name in zip(stand_ins, names, strict=True):
        data = data.replace(stand_in, name)
    return data


def patched(data: bytes, offset: int, value: bytes) -> bytes:
    """Changes a field of the last entry in the archive's directory."""
    at = data.rindex(b"PK\x01\x02") + offset
    return data[:at] + value + data[at + len(value) :]


def paths(data: bytes) -> list[str]:
    return [file.path for file in unpack("a.zip", data)]


def test_an_archive_is_known_by_its_suffix():
    assert (is_archive("制度.ZIP"), is_archive("zip.docx")) == (True, False)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["报销.txt"]),
        ("gbk", ["通知.txt"]),
        ("gbk", ["人事制度/员工手册.txt", "朱镕基讲话.txt"]),
        ("big5", ["人事制度/員工手冊.txt", "許功蓋.txt"]),
        ("cp932", ["経費精算表.txt", "就業規則.txt"]),
        ("utf-8", ["制度/考勤.txt"]),
    ],
)
def test_names_are_read_in_the_code_page_of_the_computer_that_packed_them(encoding, names):
    assert paths(from_windows([name.encode(encoding) for name in names])) == names


def test_a_name_given_again_in_unicode_is_preferred():
    name = "年假.txt".encode()
    extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"__.txt")) + name
    assert paths(from_windows([b"__.txt"], extra)) == ["年假.txt"]


def test_paths_stay_inside_the_folder_and_differ():
    names = ["../../a.txt", "/a.txt", "C:\\hr\\b.txt", "hr/./cafe\u0301.txt", "a (2).txt"]
    expected = ["a.txt", "a (2).txt", "hr/b.txt", "hr/café.txt", "a (2) (2).txt"]
    assert paths(zip_bytes(dict.fromkeys(names, "words"))) == expected


def test_what_systems_leave_in_folders_is_passed_over():
    names = ["hr/", "__MACOSX/hr/._a.txt", "hr/.DS_Store", ".git/config", "hr/~$a.docx", "Thumbs.db", "hr/a.txt"]
    assert paths(zip_bytes(dict.fromkeys(names, ""))) == ["hr/a.txt"]


def test_an_inner_archive_is_a_folder_down_to_the_limit():
    data = zip_bytes({"d.txt": "deepest"})
    for name in "cba":
        data = zip_bytes({f"{name}.txt": name, f"{name}.zip": data})
    *files, last = unpack("x.zip", data)
    assert [(file.path, file.data) for file in files] == [
        ("a.txt", b"a"),
        ("a.zip/b.txt", b"b"),
        ("a.zip/b.zip/c.txt", b"c"),
    ]
    assert "a.zip/b.zip/c.zip: archives are nested more than 3 deep" in str(last.problem)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (8, b"\x01", "encrypted"),
        (10, bytes([ZIP_BZIP2]), "unusual method"),
        (16, b"oops", "damaged"),
        (24, struct.pack("<I", 2**30), "larger than 100 MB"),
        (24, struct.pack("<I", 10), "damaged"),
        (40, struct.pack("<H", stat.S_IFLNK), "link"),
    ],
)
def test_a_bad_file_is_named_and_spares_the_others(offset, value, cause):
    good, bad = unpack("a.zip", patched(zip_bytes({"a.txt": "words", "b.txt": "more" * 99}), offset, value))
    assert (good.data, good.problem, bad.data) == (b"words", None, b"")
    assert "b.txt" in str(bad.problem) and cause in str(bad.problem)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zip_bytes({"a.txt": "words"})[:-30], "cut short"),
        (patched(zip_bytes({"a.txt": "words"}), 8, b"\x01"), "encrypted"),
        (zip_bytes({}), "empty"),
    ],
    ids=["cut", "encrypted", "empty"],
)
def test_an_unreadable_archive_is_refused_before_any_file_is_asked_for(data, cause):
    with pytest.raises(UnreadableFile, match=f"a.zip.*{cause}"):
        unpack("a.zip", data)


def test_inner_archives_count_towards_the_limits(monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_FILES", 3)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 2**20)
    with pytest.raises(TooLarge, match="more than 3 files"):
        unpack("a.zip", zip_bytes(dict.fromkeys("abcd", "")))
    with pytest.raises(TooLarge, match="more than 1 MB"):
        unpack("a.zip", zip_bytes({"a.txt": "a" * 2**21}, ZIP_DEFLATED))
    (inner,) = unpack("a.zip", zip_bytes({"b.zip": zip_bytes(dict.fromkeys("abc", ""))}))
    assert isinstance(inner.problem, TooLarge)


def test_as_one_document_each_file_is_under_its_name_or_says_why_not():
    files = {"hr/leave.md": "# Leave\nFive days.", "meals.docx": docx_bytes(["35 a day."]), "bad.docx": "junk"}
    leave, meals, bad = split(parse("a.zip", zip_bytes(files)))
    assert (leave.headings, leave.text) == (("hr/leave.md", "Leave"), "Five days.")
    assert (meals.headings, meals.text) == (("meals.docx",), "35 a day.")
    assert bad.text.startswith("Cannot read bad.docx: it is damaged")
