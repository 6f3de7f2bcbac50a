import pytest

from mishu.core import UnreadableFile
from mishu.documents import Chunk, parse, split

CLEAN = "城市,住宿上限\n杭州,450\n"
CHUNKS = [Chunk(text="城市: 杭州; 住宿上限: 450")]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16", "utf-16-le", "utf-8-sig"])
def test_every_encoding_gives_the_same_chunks(encoding):
    assert split(parse("a.csv", CLEAN.encode(encoding))) == CHUNKS


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "，", ", ")),
        "sep=;\r\n城市;住宿上限\r\n杭州;450",
        "\n城市,住宿上限,,\n,,,\n杭州,450,,\n\n",
        '"城市","住宿上限"\n"杭州",="450"',
    ],
)
def test_every_way_of_saving_gives_the_same_chunks(text):
    assert split(parse("A.CSV", text.encode())) == CHUNKS


def test_a_title_is_not_taken_for_the_header():
    assert split(parse("a.csv", f"差旅标准\n{CLEAN}".encode())) == [
        CHUNKS[0].model_copy(update={"headings": ("差旅标准",)})
    ]


def test_labels_down_the_side_go_with_their_values():
    assert "补贴: 300" in parse("a.csv", "岗位,司机\n补贴,300".encode())[0].text


def test_decimal_commas_do_not_cut_cells():
    assert parse("a.csv", b"item;price\ntea;1,5\ncake;2,25")[0].rows[2] == ["cake", "2,25"]


def test_a_two_row_header_survives_the_loss_of_its_merges():
    (table,) = parse("a.csv", "城市,2026年,\n,预算,实际\n南京,3,4".encode())
    assert table.text == "城市: 南京; 2026年/预算: 3; 2026年/实际: 4"


def test_group_names_above_the_header_and_units_below_it_go_with_each_value():
    (table,) = parse("a.csv", "地点,,标准,\n省,市,住宿,餐补\n,,元/晚,元/天\n浙江,杭州,450,35".encode())
    assert table.text == "地点/省: 浙江; 地点/市: 杭州; 标准/住宿/元/晚: 450; 标准/餐补/元/天: 35"


def test_a_quote_left_open_is_refused_with_its_line():
    with pytest.raises(UnreadableFile, match="line 2 is never closed"):
        parse("a.csv", b'item,price\n"tea,1\ncake,2')
