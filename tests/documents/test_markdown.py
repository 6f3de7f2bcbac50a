from mishu.documents import parse


def read(source):
    return [(block.type, block.text) for block in parse("a.md", source.encode())]


def test_both_kinds_of_heading_have_levels_and_plain_text():
    blocks = parse("a.md", b"Travel\n===\n\n## **Hotel** caps ##")
    assert [(block.level, block.text) for block in blocks] == [(1, "Travel"), (2, "Hotel caps")]


def test_code_lists_and_links_stay_as_written():
    parts = ["```\n# comment\n\nrun <name>\n```", "1. See [the form][f].\n2. Sign.", "[f]: https://example.com/form"]
    assert read("\n\n".join(parts)) == [("text", part) for part in parts]


def test_front_matter_is_not_a_heading():
    assert read("---\ntitle: Travel\n---\nWords.") == [("text", "title: Travel"), ("text", "Words.")]


def test_a_table_becomes_a_grid():
    [block] = parse("a.md", "|城市|上限|\n|-|-|\n|**杭州**|450<br>含早\\|晚|".encode())
    assert block.rows == [["城市", "上限"], ["杭州", "450 含早|晚"]]


def test_an_html_table_is_read_and_a_comment_is_not():
    source = "<!-- draft -->\n\n<table><tr><th>City<th>Cap<tr><td>Leeds<td>90</table>"
    assert read(source) == [("table", "City: Leeds; Cap: 90")]


def test_display_maths_is_a_formula():
    assert read("$$\na + b\n$$") == [("formula", "a + b")]


def test_deep_quoting_loses_nothing():
    assert read(">" * 5000 + " words")[0][1].endswith("words")


def test_struck_text_is_left_out_everywhere_but_in_code():
    source = "# Cap ~~2025~~\n\nIs ~~400~~550 <del>or 1</del> `~~a~~`\n\n- ~~Gone~~\n- Run\n  ```\n  ~~b~~\n  ```"
    assert [text for _, text in read(source)] == ["Cap", "Is 550 `~~a~~`", "- Run\n  ```\n  ~~b~~\n  ```"]
    assert read("|City|Cap|\n|-|-|\n|Leeds|~~400~~550|") == [("table", "City: Leeds; Cap: 550")]


def test_a_task_list_has_tick_boxes():
    assert read("- [x] Sick\n- [ ] Other") == [("text", "- ☑ Sick\n- ☐ Other")]


def test_a_table_with_an_empty_header_has_none():
    assert read("| | | |\n|-|-|-|\n|Ann|Sales|Leeds|\n|Bo|Legal|York|") == [
        ("table", "Ann; Sales; Leeds\nBo; Legal; York")
    ]


def test_a_link_by_reference_keeps_its_address_in_a_table():
    source = "|Form|Link|\n|-|-|\n|Leave|[here][f]|\n\n[f]: https://example.com/form"
    assert read(source)[0] == ("table", "Form: Leave; Link: here (https://example.com/form)")
