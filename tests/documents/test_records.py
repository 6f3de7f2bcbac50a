import pytest

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse, split

RECORDS = ['{"city": "杭州", "cap": {"hotel": 450.50}}', '{"city": "成都", "tags": ["a", "b"], "cap": {"hotel": null}}']


@pytest.mark.parametrize(("name", "text"), [("a.json", f"[{','.join(RECORDS)}]"), ("a.jsonl", "\n\n".join(RECORDS))])
def test_a_list_of_objects_is_a_table_with_numbers_as_written(name, text):
    (table,) = parse(name, text.encode("utf-16"))
    assert table.rows == [["city", "cap.hotel", "tags"], ["杭州", "450.50", ""], ["成都", "", "a; b"]]


def test_nested_values_keep_their_path():
    text = '{"caps": [{"city": "Oslo"}], "policy": {"active": true}}'
    chunks = split(parse("a.json", text.encode()))
    assert [(chunk.headings, chunk.text) for chunk in chunks] == [
        ((), "policy.active: true"),
        (("caps",), "city: Oslo"),
    ]


def test_a_mistake_is_refused_with_its_line():
    with pytest.raises(UnreadableFile, match="not valid JSON at line 2"):
        parse("a.jsonl", b'{"a": 1}\n{"a": }')


@pytest.mark.parametrize("depth", [150, 100_000])
def test_deep_nesting_is_refused(depth):
    with pytest.raises(TooLarge, match="nested more than 100 deep"):
        parse("a.json", b"[" * depth + b"]" * depth)
