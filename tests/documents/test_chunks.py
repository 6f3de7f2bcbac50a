from hypothesis import given, settings
from hypothesis import strategies as st

from mishu.documents import Block, Chunk, parse_text, split
from mishu.text import estimate_tokens

WORDS = [
    "报销须附发票。",
    "超过五千元",
    "，",
    "Keep all receipts.",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\n \n\n",
    "x" * 70,
    "😀",
    "3.5",
]


def heading(text, level, page=None):
    return Block(type="heading", text=text, level=level, page=page)


def text(words, page=None):
    return Block(type="text", text=words, page=page)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(WORDS)).map("".join), st.integers(2, 60))
def test_chunks_of_given_text_are_small_substrings_that_lose_nothing(source, max_tokens):
    chunks = [chunk.text for chunk in split(parse_text(source), max_tokens)]
    assert all(chunk in source and estimate_tokens(chunk) <= max_tokens for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(source.split())


def test_given_text_has_sections_but_not_inside_code():
    code = "```\n# not a heading\n```"
    assert split(parse_text(f"# Setup\n{code}")) == [Chunk(text=code, headings=("Setup",))]


def test_short_paragraphs_share_a_chunk_but_not_across_pages():
    chunks = split([text("One.", 1), text("Two.", 1), text("Three.", 2)])
    assert chunks == [Chunk(text="One.\n\nTwo.", page=1), Chunk(text="Three.", page=2)]


def test_each_section_carries_its_heading_path():
    blocks = [heading("差旅", 1), heading("住宿", 2), text("450"), heading("餐补", 2), text("35"), heading("假期", 1)]
    chunks = split([*blocks, text("5")])
    assert [(chunk.headings, chunk.text) for chunk in chunks] == [
        (("差旅", "住宿"), "450"),
        (("差旅", "餐补"), "35"),
        (("假期",), "5"),
    ]


def test_a_heading_with_nothing_under_it_is_not_lost():
    chunks = split([heading("Closed on Friday", 1), heading("Hours", 1), text("Nine to five."), heading("End", 1)])
    assert [chunk.text for chunk in chunks] == ["Closed on Friday", "Nine to five.", "End"]


def test_a_long_table_is_cut_between_rows_that_each_name_their_columns():
    rows = [["城市", "上限"], *([f"城{number}", str(number)] for number in range(100))]
    chunks = split([Block(type="table", text="", rows=rows)], 50)
    assert all(estimate_tokens(chunk.text) <= 50 for chunk in chunks)
    lines = [line for chunk in chunks for line in chunk.text.splitlines()]
    assert lines == [f"城市: 城{number}; 上限: {number}" for number in range(100)]


def test_a_row_too_long_for_a_chunk_is_cut():
    chunks = split([Block(type="table", text="", rows=[["条款", "内容"], ["一", "须附发票。" * 50]])], 50)
    assert all(estimate_tokens(chunk.text) <= 50 for chunk in chunks)
    assert sum(chunk.text.count("须附发票") for chunk in chunks) == 50


def test_a_printed_title_of_two_lines_and_a_caption_stay_with_every_chunk_of_their_table():
    def line(text, level=None):
        return Block(type="heading" if level else "text", text=text, level=level, page=1, bbox=(0, 0, 9, 9))

    rows = [["Item", "2024"], *([f"Cost number {n}", str(n)] for n in range(200))]
    table = Block(type="table", text="", rows=rows, page=1)
    blocks = [line("1. Empty", 1), line("2. Balance sheet", 1), line("(in millions)", 1), line("Group only"), table]
    empty, _, *rest = split(blocks)
    assert empty.headings == ("1. Empty",)
    assert {(one.headings, one.caption) for one in rest} == {(("2. Balance sheet", "(in millions)"), "Group only")}
