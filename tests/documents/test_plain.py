import pytest

from mishu.documents import Chunk, parse, split


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n"])
def test_encoding_and_line_ends_do_not_change_the_chunks(encoding, line_end):
    data = f"城市,住宿上限{line_end}杭州,450".encode(encoding)
    assert split(parse("a.txt", data)) == [Chunk(text="城市,住宿上限\n杭州,450")]


def test_chapter_lines_are_headings():
    chunks = split(parse("a.txt", "第一章 总则\n第一条 须附发票。".encode()))
    assert chunks == [Chunk(text="第一条 须附发票。", headings=("第一章 总则",))]


def test_a_stray_nul_is_dropped():
    assert parse("a.txt", b"Keep all\x00 receipts.")[0].text == "Keep all receipts."
