"""Markdown. What is not struck out stays as written, so links keep their addresses and quotes match the file."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mishu.documents.blocks import TICKED, UNTICKED, Block, paragraph
from mishu.documents.faq import answers_in_grid, with_answers
from mishu.documents.field_names import is_field_name
from mishu.documents.pictures import picture_at
from mishu.documents.readers.plain import text_of
from mishu.documents.revisions import STRUCK, closed_up
from mishu.documents.tables import table

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.{0,4000}?)\n---\n", re.DOTALL)
_MARKUP = re.compile(r"<(?:!--|(?:table|div|p|h[1-6]|details|script|style|form|[ou]l|del|s|strike)\b)", re.IGNORECASE)
_MAX_INLINE_LENGTH = 2000  # Beyond it, unmatched brackets make inline parsing slow.
# Code and escapes are matched first, so that the marks inside them are passed over.
_INLINE = re.compile(
    r"\\.|(?<!`)(?P<ticks>`{1,3})(?!`)(?:(?!\n\n).){1,500}?(?<!`)(?P=ticks)(?!`)"
    r"|(?P<struck>(?<!~)~~(?![\s~])(?:(?!~~|\n\n).)++(?<!\s)~~"
    r"|<(?P<tag>del|s|strike|(?:span|font)(?=[^<>]{0,300}(?:line-through|display: ?none)))(?:\s[^<>]*)?>"
    r"(?:(?!</?(?P=tag)\b).)*+</(?P=tag)>|<!--(?:(?!<!--|-->).)*+-->)"
    r"|!\[(?P<description>[^\[\]]*)\]\((?P<picture>data:[^()\s]*)\)"
    r"|^(?P<item>[ \t>]*(?:[-*+]|\d+[.)]) +)\[(?P<tick>[ x])\](?= )",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_STRUCK_ITEM = re.compile(rf"^[ \t>]*(?:[-*+]|\d+[.)]) +(?:[{TICKED}{UNTICKED}] )?{STRUCK} *$\n?", re.MULTILINE)

_InlineParser = Callable[[str], list[Token]]


def read(data: bytes) -> list[Block]:
    text = text_of(data)
    blocks = []
    # Its closing line would otherwise underline it as a heading.
    if front := _FRONT_MATTER.match(text):
        blocks.append(paragraph(front[1]))
        text = text[front.end() :]
    lines = text.split("\n")
    definitions: dict[str, object] = {}
    inline = partial(MarkdownIt("commonmark").parseInline, env=definitions)
    done = 0
    for tokens in _top_level(MarkdownIt("commonmark").enable("table").disable("inline").parse(text, definitions)):
        start, end = tokens[0].map or (done, done)
        blocks.append(paragraph("\n".join(lines[done:start]).strip()))  # link definitions have no token
        blocks += _blocks(tokens, lines[start:end], inline)
        done = end
    return with_answers([*blocks, paragraph("\n".join(lines[done:]).strip())])


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for index, token in enumerate(tokens):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start : index + 1]
            start = index + 1


def _blocks(tokens: list[Token], lines: list[str], inline: _InlineParser) -> list[Block]:
    source = "\n".join(lines).strip()
    match tokens[0].type:
        case "hr":
            return []
        case "heading_open":
            return [paragraph(_plain(_shown(tokens[1].content, []), inline), int(tokens[0].tag[1]))]
        case "table_open":
            return _table(tokens, inline)
        case "html_block" if _MARKUP.match(source):
            from mishu.documents.readers.html import read_markup

            return read_markup(source)
        case "paragraph_open" if source.startswith("$$") and source.endswith("$$") and source.count("$$") == 2:
            return [Block(type="formula", text=source.strip("$").strip())]
    first = (tokens[0].map or [0])[0]
    code = {at for token in tokens if token.type in ("fence", "code_block") and token.map for at in range(*token.map)}
    parts: list[str] = []
    pictures: list[Block] = []
    for is_code, run in groupby(enumerate(lines, first), lambda line: line[0] in code):
        part = "\n".join(line for _, line in run)
        parts.append(part if is_code else _shown(part, pictures))
    return [paragraph("\n".join(parts).strip()), *pictures]


def _shown(source: str, pictures: list[Block]) -> str:
    """Without what is struck out, and with tick boxes drawn. The pictures that it embeds go to `pictures`."""

    def replaced(found: re.Match[str]) -> str:
        if found["picture"]:
            pictures.append(picture_at(found["picture"], found["description"]))
        if found["tick"]:
            return found["item"] + (UNTICKED if found["tick"] == " " else TICKED)
        return STRUCK if found["struck"] or found["picture"] else found[0]

    return closed_up(_STRUCK_ITEM.sub("", _INLINE.sub(replaced, source)))


def _table(tokens: list[Token], inline: _InlineParser) -> list[Block]:
    pictures: list[Block] = []
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_plain(_shown(token.content, pictures), inline, addresses=True))
    # The syntax demands a header row, so writers put one even on a table of labels and values, or leave it empty.
    has_none = len(rows) > 1 and not any(rows[0]) and not any(map(is_field_name, rows[1]))
    return [*(answers_in_grid(rows) or [table(rows, 0 if has_none else None)]), *pictures]


def _plain(source: str, inline: _InlineParser, addresses: bool = False) -> str:
    if len(source) > _MAX_INLINE_LENGTH or not re.search(r"[*_`\[<&\\]", source):
        return source
    parts, address = [], ""
    for token in inline(source)[0].children or []:
        if token.type == "link_open":
            address = str(token.attrs["href"]) if addresses and token.markup != "autolink" else ""
        elif token.type == "link_close":
            parts.append(f" ({address})" if address else "")
        elif token.type == "html_inline" and re.match(r"</?(?:a|b|br|em|font|i|span|strong|u)\b", token.content):
            parts.append(" " if token.content.startswith("<br") else "")
        else:
            parts.append(" " if token.type.endswith("break") else token.content)
    return "".join(parts)
