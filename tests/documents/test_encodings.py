import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mishu.text import decode

SIMPLIFIED = [
    "城市,住宿上限\n杭州,450",
    "餐补35元",
    "年假",
    "报销须附发票。Keep all receipts.",
    "负责人：刘道骐",
]
TRADITIONAL = ["請假須知：病假須附證明", "餐補35元", "員工每年享有五天年假。", "城市,住宿上限\n臺北,450"]


@pytest.mark.parametrize("text", SIMPLIFIED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-32"])
def test_short_simplified_chinese_is_recognised(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", TRADITIONAL)
@pytest.mark.parametrize("encoding", ["big5", "gbk"])
def test_short_traditional_chinese_is_recognised(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["Keep all receipts.", "报销须附发票。", "杭州,450"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_needs_no_byte_order_mark(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["The café’s limit is €35.", "Résumé", "It’s “fine”", "Größe"])
def test_western_accents_are_not_taken_for_chinese(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("text", ["café", "Größe", "Привет", "5°", "±", "😀", "こんにちは", "é"])
def test_utf8_in_other_scripts_is_kept(text):
    assert decode(text.encode()) == text


def test_characters_beyond_gbk_are_read():
    assert decode("姓名：王𠮷".encode("gb18030")) == "姓名：王𠮷"


def test_chinese_after_a_long_ascii_start_decides_the_encoding():
    text = "plain words\n" * 5000 + "餐补三十五元"
    assert decode(text.encode("gbk")) == text


def test_a_cut_character_spoils_only_itself():
    assert decode("报销须附发票".encode()[:-1]) == "报销须附发\ufffd"


def test_a_declared_encoding_is_used_only_if_it_fits():
    assert decode("経費".encode("shift_jis"), "shift_jis") == "経費"
    assert decode("餐补标准".encode(), "gbk") == "餐补标准"
    assert decode("餐补标准".encode("gbk"), "no-such-encoding") == "餐补标准"


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary())
def test_any_bytes_give_text(data):
    decode(data).encode()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("部署,人数\n営業部,12", "cp932"), ("부서,인원\n영업부,12", "cp949"), ("Отдел продаж,12", "cp1251")],
)
def test_other_national_encodings_are_recognised(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_declared_encoding_stands_for_its_successor():
    assert decode("镕".encode("gbk"), "GB2312") == "镕"
    assert decode("経費".encode("iso2022_jp"), "ISO-2022-JP") == "経費"


@pytest.mark.parametrize(
    ("names", "encoding"), [("财务部 张三 杭州", "gbk"), ("営業部 山田 経理", "cp932"), ("Müller José", "cp1252")]
)
def test_a_few_names_among_much_ascii_decide_the_encoding(names, encoding):
    text = "".join(f"1,{name},user@example.com,2026-03-01,approved by the manager\n" for name in names.split())
    assert decode(text.encode(encoding)) == text


def test_a_character_cut_in_the_middle_of_a_file_spoils_only_itself():
    line = "报销须附发票，否则不予受理\n"
    assert decode(line.encode()[:-2] + b"\n" + line.encode() * 2) == line[:-2] + "\ufffd\n" + line * 2


@pytest.mark.parametrize("word", ["通知", "联通"])
def test_a_declared_encoding_is_believed_for_a_word_that_happens_to_be_valid_utf8(word):
    assert decode(word.encode("gbk"), "gb2312") == word
