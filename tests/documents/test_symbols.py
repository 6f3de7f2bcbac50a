import pytest

from mishu.documents.symbols import in_unicode


@pytest.mark.parametrize(
    ("text", "font", "drawn"),
    [
        ("þ¨", "Wingdings", "☑☐"),
        ("\uf0fe \uf06f", "ABCDEF+Wingdings-Regular", "☑ ☐"),
        ("R£P", "Wingdings 2", "☑☐✓"),
        ("\uf0a35 mm", "SymbolMT", "≤5 μμ"),
        ("‚", "Wingdings", "②"),
        ("a", "Webdings", "✓"),
        ("4", "ZaDb", "✔"),
        ("R病假", "Wingdings 2", "☑病假"),
        ("R£ \uf0fe", "Segoe UI Symbol", "R£ ☑"),
    ],
)
def test_a_symbol_font_gives_what_it_draws(text, font, drawn):
    assert in_unicode(text, font) == drawn
