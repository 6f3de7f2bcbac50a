import pytest

from mishu.core import TooLarge
from mishu.documents import parse


def texts(markup):
    return [block.text for block in parse("a.html", markup.encode())]


def test_the_site_around_the_content_is_dropped():
    page = """<header>Acme</header><nav>Home</nav><div class="sidebar">Links</div><script>run()</script>
        <h1>Travel<span class="mw-editsection">[edit]</span></h1><p hidden>Old</p><p style="display: none">Old</p>
        <p>Keep <b>all</b> receipts.<sup><a href="#note">[1]</a></sup></p><footer>Copyright</footer>"""
    assert texts(page) == ["Travel", "Keep all receipts."]


def test_only_the_main_element_and_the_title_are_read():
    assert texts("<div>Offers</div><h1>Travel</h1><main><p>Words.</main>") == ["Travel", "Words."]


def test_a_wrapper_named_for_its_sidebar_is_still_read():
    assert texts('<form><div class="sidebar"><h1>Travel</h1>Words.</div></form>') == ["Travel", "Words."]


def test_headings_keep_their_level_around_inner_blocks():
    assert [block.level for block in parse("a.html", b"<h2><div>Hotels</div></h2>Words.")] == [2, None]


def test_lists_breaks_and_code_keep_their_shape():
    page = "<ol start=3><li><p>Ask<ul><li>early</ul><li>Go<br>home</ol><pre>a\n  b</pre>10<sup>6</sup>"
    assert texts(page) == ["3. Ask", "- early", "4. Go\nhome", "a\n  b", "10^6"]


def test_a_line_break_in_the_source_adds_no_space_to_chinese():
    assert texts("<p>报销须\n  附发票 and\nmore") == ["报销须附发票 and more"]


def test_merged_cells_are_repeated():
    page = """<table><tr><th rowspan=2>区域<th rowspan=2>城市<th colspan=2>2026年<tr><th>预算<th>实际
        <tr><td rowspan=2>华东<td>上海<td>1<td>2<tr><td>南京<td>3<td>4</table>"""
    assert texts(page)[0].splitlines()[1] == "区域: 华东; 城市: 南京; 2026年/预算: 3; 2026年/实际: 4"


def test_header_cells_that_start_rows_are_labels():
    assert texts("<table><tr><th>Class<td>Aves<tr><th>Order<td>Anseriformes") == ["Class: Aves\nOrder: Anseriformes"]


def test_a_table_that_arranges_the_page_is_read_as_text():
    assert texts("<table><tr><td><h1>Travel</h1><td><p>Words.</table>") == ["Travel", "Words."]


@pytest.mark.parametrize(
    ("charset", "encoding", "text"), [("gb2312", "gbk", "镕喆"), ("shift_jis", "shift_jis", "経費")]
)
def test_the_declared_charset_is_honoured(charset, encoding, text):
    assert parse("a.html", f'<meta charset="{charset}"><p>{text}'.encode(encoding))[0].text == text


def test_nesting_deeper_than_python_recurses_is_read():
    assert texts("<div>" * 3000 + "Words.") == ["Words."]


@pytest.mark.parametrize(
    "markup",
    [
        "<div>" * 50_000,
        "<span><div></span>" * 50_000,
        "".join(f"<p><b id={number}>x</p>" for number in range(3000)),
        "<p " + " ".join(f"a{number}" for number in range(50_000)) + ">",
        "<table>" + "<tr><td colspan=1000 rowspan=1000>a<td>b" * 1000,
    ],
    ids=["depth", "misnested", "unclosed", "attributes", "spans"],
)
def test_markup_that_multiplies_the_work_is_refused(markup):
    with pytest.raises(TooLarge):
        texts(markup)
