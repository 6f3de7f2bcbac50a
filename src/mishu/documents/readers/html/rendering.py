"""Makes a page's tree say what a browser shows: no hidden or struck text, symbols as drawn, and a form's values."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mishu.documents.blocks import TICKED, UNTICKED
from mishu.documents.revisions import STRUCK, deleted
from mishu.documents.symbols import in_unicode, is_symbol_font

HIDDEN_COLUMN = "data-hidden-column"

_Style = dict[str, str]

_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|text-decoration|font-family|vertical-align|top)(?:-line)?\s*:\s*([^;!]{0,200})",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_NAME = r"[.#]?[^\W\d][\w-]*"
_COMPOUND = rf"{_NAME}(?:[.#][^\W\d][\w-]*){{0,3}}"
_SIMPLE_SELECTOR = re.compile(rf"{_COMPOUND}(?:(?: ?> ?| ){_COMPOUND}){{0,2}}")
# What a script unfolds on a click is content, like the rows folded in a sheet.
_FOLDED = re.compile("tab|pane|collaps|accordion|answer|faq|content|detail|more|toggle|fold|slide", re.IGNORECASE)
_MAX_SELECTORS = 200  # Each is a walk over the whole tree.
_TYPED = ("text", "number", "email", "tel", "url", "date", "time", "datetime-local", "month", "week", "range")
_NOT_TEXT = ("img", "math")


def render(tree: LexborHTMLParser, body: LexborNode) -> None:
    styled = _styles(tree, body)
    # Nodes are taken out of the tree but never freed, because `styled` still holds them.
    for node, style in styled.values():
        if node.mem_id == body.mem_id or style.get("display") != "none" or _is_tick_box(node):
            continue
        if node.tag == "col":  # as Excel hides a column
            node.attrs[HIDDEN_COLUMN] = "true"
        else:
            node.decompose(recursive=False)
    _fill_in(body)
    _part_figures(body)
    _count_down(body)
    fonts = {key: font for key, (_, style) in styled.items() if (font := style.get("font-family"))}
    for key, font in fonts.items():
        if is_symbol_font(font) and key != body.mem_id:
            _draw_symbols(styled[key][0], font, fonts)
    done: set[int] = set()
    for node, style in styled.values():
        if _is_raised(style) and node.tag == "span" and (power := node.first_child) and power.is_text_node:
            _rewrite(power, re.sub(r"^(?=\d+$)", "^", power.text_content or ""))  # 10^6 must not become 106
        if "line-through" in style.get("text-decoration", "") or style.get("visibility") == "hidden":
            _strike(node, done if node.mem_id != body.mem_id else {body.mem_id})


def _styles(tree: LexborHTMLParser, body: LexborNode) -> dict[int, tuple[LexborNode, _Style]]:
    """The few properties that change what is read, from tags, from simple rules and from inline styles."""
    styled: dict[int, tuple[LexborNode, _Style]] = {}

    def apply(node: LexborNode, style: _Style) -> None:
        if style:
            styled.setdefault(node.mem_id, (node, {}))[1].update(style)

    for node in body.css("font[face]"):
        apply(node, _declared(f"font-family:{node.attrs.get('face')}"))
    for selector, style in _rules(tree):
        for node in body.css(selector):
            apply(node, style)
    for node in body.css("del, s, strike"):
        apply(node, {"text-decoration": "line-through"})
    for node in body.css("[style]"):
        apply(node, _declared(node.attrs.get("style") or ""))
    return styled


def _declared(declarations: str) -> _Style:
    found = _DECLARATION.findall(declarations)
    return {name.lower(): value.split(",")[0].strip("'\" \t\n").lower() for name, value in found}


def _rules(tree: LexborHTMLParser) -> list[tuple[str, _Style]]:
    """Those that match something and can hide, strike or draw it, or undo that. The most specific come last."""
    sheets = (node.text() for node in tree.css("style") if "print" not in (node.attrs.get("media") or ""))
    found = [rule for sheet in sheets for rule in _parsed(sheet)]
    if not any(_changes_text(style) for _, style, _ in found):
        return []
    names = {f".{name}" for node in tree.css("[class]") for name in (node.attrs.get("class") or "").split()}
    names |= {f"#{node.id}" for node in tree.css("[id]")}
    # What any rule shows again, as on a wider screen or under the pointer, is not hidden.
    showing = [selector for selector, style, _ in found if _shows(style)]
    shown = {name for selector in showing for name in re.findall(r"[.#][\w-]+", selector.rsplit(" ", 1)[-1])}
    rules = []
    for selector, style, is_conditional in found:
        own = set(re.findall(r"[.#][\w-]+", selector))
        if is_conditional or not own <= names or not _SIMPLE_SELECTOR.fullmatch(selector):
            continue
        if own & shown or _FOLDED.search(selector):
            style = {name: value for name, value in style.items() if name not in ("display", "visibility")}
        if _changes_text(style):
            rules.append((selector, style))
    rules.sort(key=lambda rule: (rule[0].count("#"), rule[0].count(".")))
    on_some_screens = {selector for selector, style, is_conditional in found if is_conditional and _shows(style)}
    undoing = [name for name in on_some_screens & names if _SIMPLE_SELECTOR.fullmatch(name)]
    undone = [(", ".join(sorted(undoing)[:_MAX_SELECTORS]), {"display": "", "visibility": ""})] if undoing else []
    return rules[:_MAX_SELECTORS] + undone


def _parsed(sheet: str) -> Iterator[tuple[str, _Style, bool]]:
    """Each selector with its style, and whether it lies in a block such as `@media`."""
    opened: list[str] = []
    pieces = re.split("([{}])", _COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            opened.append(text.rpartition(";")[2])
        elif opened and (selectors := opened.pop()) and (style := _declared(text)):
            for selector in islice(selectors.split(","), _MAX_SELECTORS):
                yield " ".join(selector[:200].split()), style, bool(opened)


def _shows(style: _Style) -> bool:
    return style.get("display", "none") != "none" or style.get("visibility") == "visible"


def _changes_text(style: _Style) -> bool:
    is_hidden = style.get("display") == "none" or style.get("visibility") == "hidden"
    is_struck = "line-through" in style.get("text-decoration", "")
    return is_hidden or is_struck or _is_raised(style) or is_symbol_font(style.get("font-family"))


def _is_raised(style: _Style) -> bool:
    alignment = style.get("vertical-align")
    return alignment == "super" or (alignment == "baseline" and style.get("top", "").startswith("-"))


def _is_tick_box(node: LexborNode) -> bool:
    """Pages often hide the real box, and draw their own from its state."""
    return node.tag == "input" and (node.attrs.get("type") or "").lower() in ("checkbox", "radio")


def _fill_in(body: LexborNode) -> None:
    for node in body.css("input:not([hidden]), select:not([hidden])"):
        if _is_tick_box(node):
            text = TICKED if "checked" in node.attrs else UNTICKED
        elif node.tag == "select":
            text = _chosen(node)
        else:
            text = (node.attrs.get("value") or "") if (node.attrs.get("type") or "text").lower() in _TYPED else ""
        node.insert_before(f" {text} ")
        node.decompose(recursive=False)
    for node in body.css("textarea"):
        node.insert_before(" ")
        node.insert_after(" ")
    for node in body.css("[role=checkbox], [role=radio], [role=switch]"):
        if (state := node.attrs.get("aria-checked")) and node.tag != "input":
            node.insert_before(f" {TICKED if state == 'true' else UNTICKED} ")


def _part_figures(body: LexborNode) -> None:
    """Two figures with classes of their own, such as an old price and a new one, are set apart by a style sheet."""
    for node in body.css("span[class] + span[class]"):
        if not (before := node.prev) or before.tag != "span" or before.attrs.get("class") == node.attrs.get("class"):
            continue
        if re.fullmatch(r"\d{4}", before.text(deep=False)[-2:] + node.text(deep=False)[:2]):
            node.insert_before(" ")


def _count_down(body: LexborNode) -> None:
    for numbered in body.css("ol[reversed]"):
        items, start = [node for node in numbered.iter() if node.tag == "li"], numbered.attrs.get("start") or ""
        first = int(start) if re.fullmatch("[0-9]{1,6}", start) else len(items)
        for at, item in enumerate(items):
            item.attrs["value"] = item.attrs.get("value") or str(first - at)


def _chosen(select: LexborNode) -> str:
    options = select.css("option")
    chosen = [option for option in options if "selected" in option.attrs]
    if "multiple" not in select.attrs:
        chosen = chosen[-1:] or options[:1]
    # A prompt such as "Choose one" has an empty value, or cannot be chosen.
    values = (
        option for option in chosen if option.attributes.get("value", "its text") and "disabled" not in option.attrs
    )
    return ", ".join(option.text().strip() or option.attrs.get("label") or "" for option in values)


def _draw_symbols(root: LexborNode, font: str, fonts: dict[int, str]) -> None:
    pending = [root]
    while pending:
        for node in list(pending.pop().iter(include_text=True)):
            if node.is_text_node:
                _rewrite(node, in_unicode(node.text_content or "", font))
            elif node.mem_id not in fonts:
                pending.append(node)


def _strike(root: LexborNode, done: set[int]) -> None:
    """Its cells and list items stay, empty, so that the others keep their columns and numbers."""
    is_tracked = root.tag == "del" and root.next is not None and root.next.tag == "ins"
    pending = [root]
    while pending:
        if (node := pending.pop()).mem_id in done:
            continue
        done.add(node.mem_id)
        if node.is_text_node:
            _rewrite(node, deleted(node.text_content or "") if is_tracked else STRUCK)
        elif node.tag in _NOT_TEXT:
            node.decompose(recursive=False)
        else:
            pending += node.iter(include_text=True)


def _rewrite(node: LexborNode, text: str) -> None:
    if text:
        node.insert_before(text)
    node.decompose(recursive=False)
