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


@pytest.mark.parametrize(
    "old",
    [
        "<s>400</s>",
        "<strike><b>400</b></strike>",
        '<span style="TEXT-DECORATION: underline line-through">400</span>',
        "<style>/* was */ .x, p > .was {color: red; text-decoration-line: line-through}</style><i class=was>400</i>",
        "<style>.gone {display: none !important}</style><i class=gone>400 </i>",
        '<i style="visibility:hidden">400</i>',
    ],
)
def test_struck_and_hidden_text_is_left_out(old):
    assert texts(f"<p>Up to {old}550") == ["Up to 550"]


def test_struck_text_keeps_its_neighbours_apart():
    assert texts("<p>10<s>-</s>20<p>上限<del>400</del>550元<p>4<del>0</del><ins>5</ins>0") == [
        "10 20",
        "上限550元",
        "450",
    ]


def test_what_a_click_or_a_wider_screen_shows_is_read():
    style = ".a, .answer, .b {display: none} .a.open {display: block} @media (min-width: 9em) {.wide {display: block}}"
    style += "@media print {p {display: none}}"
    assert texts(f"<style>{style}</style><p class=a>1<p class=answer>2<p class='b wide'>3<p class=b>4") == list("123")


def test_struck_cells_keep_their_columns():
    page = """<table><tr><th>City<th>Old<th>Cap<tr><td>Leeds<td style="text-decoration:line-through">80<td>90
        <tr style="text-decoration:line-through"><td>York<td>1<td>2<tr><td>Hull<td>60<td>70</table>"""
    assert texts(page) == ["City: Leeds; Cap: 90\nCity: Hull; Old: 60; Cap: 70"]


def test_a_form_gives_its_values():
    page = """<p>Amount<input value=2375><input type=hidden value=token><input type=password value=secret>
        <p>Office<select><option>Leeds<option selected>Derby</select><select><option value="">Choose</select>
        <p><input type=checkbox checked style="display:none">Sick<input type=radio>Other<input placeholder=Why>
        <p>Reason<textarea>Flu</textarea><input type=submit value=Send>"""
    assert texts(page) == ["Amount 2375", "Office Derby", "☑ Sick ☐ Other", "Reason Flu"]


def test_symbol_fonts_are_drawn():
    page = """<font face="Wingdings 2">R<span style="font-family:Arial">Rest</span></font>
        <span style='font-family:"Symbol",serif'>£</span>5"""
    assert texts(page) == ["☑Rest ≤5"]


def test_a_watermark_is_left_out_but_not_the_content_under_it():
    page = "<div class=has-watermark><div class=watermark><b>DRAFT</b><b>DRAFT</b></div><h1>Travel</h1>Words.</div>"
    assert texts(page) == ["Travel", "Words."]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("<tr><th>City<th>Cap<tr><th colspan=2>North<tr><td>Leeds<td>90", "City: Leeds; Cap: 90"),
        ("<tr><th>Year<th>Sales<tr><th>2025<th>134<tr><th>2026<td>150", "Year: 2026; Sales: 150"),
        ("<tr><td><th>Cap<tr><th>Leeds<td>90", "Leeds; Cap: 90"),
        ("<tr><th>Mon<td>Ann<td>Leeds<tr><th>Tue<td>Bo<td>York", "Tue; Bo; York"),
        ("<tr><th>Year<td>2025<td>2026<tr><th>Sales<td>1<td>2", "Year: Sales; 2025: 1; 2026: 2"),
        ("<tr><th>Host<td>Ann<th>Guest<td>Bo<tr><th>From<td>Leeds<th>To<td>York", "To: York"),
    ],
)
def test_header_cells_beside_rows_name_no_columns(rows, last):
    assert texts(f"<table>{rows}</table>")[0].splitlines()[-1] == last


@pytest.mark.parametrize(
    ("head", "shown"),
    [
        ('<base href="https://example.com/hr/">', "here (https://example.com/hr/form)"),
        ('<link rel=canonical href="https://example.com/hr/leave">', "here (https://example.com/hr/form)"),
        ("<!-- saved from url=(0028)https://example.com/hr/leave -->", "here (https://example.com/hr/form)"),
        ("", "here"),
    ],
)
def test_a_relative_link_is_resolved_where_the_page_names_its_address(head, shown):
    page = f'{head}<p>Apply <a href="form"><b>here</b></a>, <a href="#top">now</a>.'
    assert texts(page) == [f"Apply {shown}, now."]


def test_a_list_of_links_keeps_its_addresses_unless_it_is_a_menu():
    links = "<ul>" + "".join(f'<li><a href="https://example.com/{n}">Page {n}</a>' for n in range(4)) + "</ul>"
    found = texts(f"<div>{links}</div><h1>Forms</h1>{links}")
    assert (found[0], found[-1]) == ("- Page 0", "- Page 3 (https://example.com/3)")


def test_the_cross_references_of_a_wiki_lose_their_addresses():
    links = "".join(f'<a href="/wiki/Duck_{n}">duck {n}</a> and ' for n in range(60))
    (text,) = texts(f'<base href="https://example.com"><p>{links}<a href="/apply">this form</a>')
    assert text.count("https://") == 1
    assert text.endswith("this form (https://example.com/apply)")


def test_a_link_in_a_heading_is_given_under_it():
    assert texts('<h2><a href="https://example.com/a">Leave</a></h2>') == ["Leave", "Leave (https://example.com/a)"]


def test_list_items_keep_the_letters_and_numbers_that_they_are_given():
    assert texts("<ol type=a><li>Ask<li>Wait</ol><ol><li value=7>Pay<li>Go</ol>") == [
        "a. Ask",
        "b. Wait",
        "7. Pay",
        "8. Go",
    ]


def test_a_column_that_excel_hides_is_left_out():
    rows = "<tr><td>City<td>x<td>Old<td>Cap<tr><td>Rome<td>y<td>400<td>550"
    assert texts(f"<table><col><col span=2 style='display:none'><col>{rows}</table>") == ["City: Rome; Cap: 550"]


def test_a_picture_alone_in_a_cell_is_read_by_its_description():
    assert texts("<table><tr><th>Plan<th>SSO<tr><td>Pro<td><img alt=Yes src=y.png></table>") == ["Plan: Pro; SSO: Yes"]


def test_a_button_is_read_only_as_a_heading_or_a_link():
    page = (
        '<h2><button>How?</button></h2><a href="https://a.example/go"><button>Apply</button></a><button>Print</button>'
    )
    assert texts(page) == ["How?", "Apply (https://a.example/go)"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<p><span class="was">400</span><span class="now">550</span></p>', "400 550"),
        ('<p><span class="c1">45</span><span class="c1">00</span></p>', "4500"),
        ("<ol reversed><li>b</li><li>a</li></ol>", "2. b\n1. a"),
        ('<div class="menu">Noodles 12 yuan</div><div class="menu"><a href="/">Home</a></div>', "Noodles 12 yuan"),
    ],
)
def test_what_only_a_browser_would_make_plain(markup, text):
    assert "\n".join(block.text for block in parse("a.html", markup.encode())) == text
