import asyncio

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from mishu.core import ModelUnavailable
from mishu.documents import Block, SplitSettings, parse, parse_text, split, split_with
from mishu.documents.tables import table
from mishu.models import Calibration
from mishu.text import estimate_tokens

STRATEGIES = ["structure", "recursive", "fixed", "separator", "semantic", "code", "parent_child"]
FUNCTION = (
    '# Adds tax.\n@cache\ndef gross(net):\n    """Doc.\n\nMore.\n    """\n    tax = net / 10\n\n    return net + tax'
)
METHODS = [f"    def pay_{n}(self):\n        total = {n}\n\n        return total" for n in range(60)]


class Topics:
    """Puts sentences about hotels on one axis and all others on another."""

    down = False
    calibration = Calibration()

    async def passages(self, texts):
        if self.down:
            raise ModelUnavailable("down")
        return np.array([[1.0, 0.0] if "otel" in text else [0.0, 1.0] for text in texts])


async def cut(text, embedder=None, **options):
    return [chunk.text for chunk in await split_with(parse_text(text), SplitSettings(**options), embedder)]


async def test_recursive_cuts_between_sentences_and_repeats_the_overlap():
    chunks = await cut(
        "北京是中国的首都。它有着悠久的历史。故宫是著名的景点。", strategy="recursive", size=20, overlap=5
    )
    assert chunks == ["北京是中国的首都。它有着悠久的历史。", "久的历史。故宫是著名的景点。"]


@pytest.mark.parametrize("strategy", ["recursive", "fixed"])
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@example(["报销须附发票。超过五千元须总监审批。Keep all receipts."], 20, 5)
@given(
    st.lists(
        st.sampled_from(["须附发票。", "五千元", "，", "Keep all.", " ", "\n", "\n\n", " " * 30, "x" * 30, "3.5"])
    ),
    st.integers(2, 40),
    st.integers(0, 20),
)
def test_chunks_are_short_substrings_that_lose_no_character(strategy, words, size, overlap):
    # Each Chinese character and each x is made unique, so that a repeat cannot stand in for a loss.
    text = "".join(chr(0x4E00 + at) if c == "x" or "一" <= c <= "龥" else c for at, c in enumerate("".join(words)))
    chunks = asyncio.run(cut(text, strategy=strategy, size=size, overlap=min(overlap, size // 2)))
    assert all(chunk in text and 0 < len(chunk) <= size for chunk in chunks)
    kept = iter("".join(chunks))
    assert all(character in kept for character in "".join(text.split()))


async def test_an_overlap_does_not_start_inside_a_figure():
    assert await cut("上限是12500元。超过须审批。", strategy="recursive", size=12, overlap=5) == [
        "上限是12500元。",
        "元。超过须审批。",
    ]


async def test_fixed_cuts_anywhere():
    assert await cut("abcdefghij", strategy="fixed", size=4, overlap=1) == ["abcd", "defg", "ghij"]


async def test_a_separator_parts_chunks_however_short():
    assert await cut("a\n===\nb======c d", strategy="separator", separator="===", size=2) == ["a", "b", "c", "d"]


async def test_semantic_cuts_where_the_subject_changes_and_does_without_an_embedder():
    parts = ["Hotels cost 450. Book a hotel early.", "Leave is 5 days. Ask first."]
    text, embedder = " ".join(parts), Topics()
    assert await cut(text, embedder, strategy="semantic") == parts
    embedder.down = True
    assert await cut(text, embedder, strategy="semantic") == await cut(text, strategy="semantic") == [text]


async def test_each_child_brings_a_larger_parent():
    blocks = parse_text("".join(f"第{n}条须附发票。" for n in range(50)))
    chunks = await split_with(blocks, SplitSettings(strategy="parent_child", size=20), None)
    assert all(chunk.text in chunk.parent and len(chunk.text) <= 20 and len(chunk.parent) <= 100 for chunk in chunks)
    assert 1 < len({chunk.parent for chunk in chunks}) < len(chunks) / 3


async def test_code_is_cut_into_units_with_their_comments():
    blocks = parse("a.py", f"import os\n\n\n{FUNCTION}\ndef other():\n    pass\n".encode())
    chunks = await split_with(blocks, SplitSettings(strategy="code"), None)
    assert [chunk.text for chunk in chunks] == ["import os", FUNCTION, "def other():\n    pass"]


def test_braces_close_a_unit():
    units = ["/**\n * One.\n */\nint one()\n{\n  return 1;\n}", "int two() {\n  return 2;\n}"]
    assert [block.text for block in parse("a.c", "\n".join(units).encode())] == units


def test_a_long_class_is_cut_between_methods():
    chunks = split(parse("a.py", ("class Payroll:\n" + "\n\n".join(METHODS)).encode()))
    assert len(chunks) > 1
    assert all(any(method in chunk.text for chunk in chunks) for method in METHODS)


@pytest.mark.parametrize("strategy", STRATEGIES)
async def test_every_strategy_keeps_answers_whole_rows_labelled_and_marks_in_place(strategy):
    blocks = [
        Block(type="text", text="Pay 18.", page=1, bbox=(1, 2, 3, 4), doubts=["18", "99"]),
        Block(type="text", text="Yes. " * 20, page=1, questions=["May I?"]),
        table([["城市", "上限"], ["杭州", "450"], ["成都", "400"]], page=2),
    ]
    prose, answer, *rows = await split_with(blocks, SplitSettings(strategy=strategy, size=20), Topics())
    assert (prose.page, prose.bbox, prose.doubts) == (1, (1, 2, 3, 4), ["18"])
    assert (answer.text, answer.questions) == (blocks[1].text, ["May I?"])
    assert [(row.text, row.parent) for row in rows] == [(line, blocks[2].text) for line in blocks[2].text.splitlines()]


def test_a_chunk_of_a_long_table_brings_the_rows_around_it():
    chunks = split([table([["城市", "上限"], *([f"城{n}", str(n)] for n in range(600))])])
    assert all(c.text in c.parent and 1000 < estimate_tokens(c.parent) <= 1200 for c in chunks)
    assert not chunks[5].parent.startswith(chunks[5].text) and not chunks[5].parent.endswith(chunks[5].text)


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"overlap": 5}, {"strategy": "fixed", "size": 20, "overlap": 20}, {"separator": "==="}]
)
def test_settings_that_cannot_work_are_refused(options):
    with pytest.raises(ValidationError):
        SplitSettings(**options)
