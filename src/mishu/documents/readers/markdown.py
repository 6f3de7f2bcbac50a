"""Markdown. Paragraphs, lists and code stay as written, so links keep their addresses and quotes match the file."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mishu.documents.blocks import Block, paragraph
from mishu.documents.faq import answers_in_grid, with_answers
from mishu.documents.readers.plain import text_of
from mishu.documents.tables import table

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.{0,4000}?)\n---\n", re.DOTALL)
_MARKUP = re.compile(r"<(?:!--|(?:table|div|p|h[1-6]|details|script|style)\b)", re.IGNORECASE)
_MAX_INLINE_LENGTH = 2000  # Beyond it, unmatched brackets make inline parsing slow.


def read(data: bytes) -> list[Block]:
    text = text_of(data)
    blocks = []
    # Its closing line would otherwise underline it as a heading.
    if front := _FRONT_MATTER.match(text):
        blocks.append(paragraph(front[1]))
        text = text[front.end() :]
    lines = text.split("\n")
    inline = MarkdownIt("commonmark")
    done = 0
    for tokens in _top_level(MarkdownIt("commonmark").enable("table").disable("inline").parse(text)):
        start, end = tokens[0].map or (done, done)
        blocks.append(paragraph("\n".join(lines[done:start]).strip()))  # link definitions have no token
        blocks += _blocks(tokens, "\n".join(lines[start:end]).strip(), inline)
        done = end
    return with_answers([*blocks, paragraph("\n".join(lines[done:]).strip())])


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for index, token in enumerate(tokens):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start : index + 1]
            start = index + 1


def _blocks(tokens: list[Token], source: str, inline: MarkdownIt) -> list[Block]:
    match tokens[0].type:
        case "hr":
            return []
        case "heading_open":
            return [paragraph(_plain(tokens[1].content, inline), int(tokens[0].tag[1]))]
        case "table_open":
            return _table(tokens, inline)
        case "html_block" if _MARKUP.match(source):
            from mishu.documents.readers.html import read_markup

            return read_markup(source)
        case "paragraph_open" if source.startswith("$$") and source.endswith("$$") and source.count("$$") == 2:
            return [Block(type="formula", text=source.strip("$").strip())]
    return [paragraph(source)]


def _table(tokens: list[Token], inline: MarkdownIt) -> list[Block]:
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_plain(token.content, inline, addresses=True))
    # The syntax demands a header row, so writers put one even on a table of labels and values.
    return answers_in_grid(rows) or [table(rows)]


def _plain(source: str, inline: MarkdownIt, addresses: bool = False) -> str:
    if len(source) > _MAX_INLINE_LENGTH or not re.search(r"[*_`\[<&\\]", source):
        return source
    parts, address = [], ""
    for token in inline.parseInline(source)[0].children or []:
        if token.type == "link_open":
            address = str(token.attrs["href"]) if addresses and token.markup != "autolink" else ""
        elif token.type == "link_close":
            parts.append(f" ({address})" if address else "")
        elif token.type == "html_inline" and re.match(r"</?(?:a|b|br|em|font|i|span|strong|u)\b", token.content):
            parts.append(" " if token.content.startswith("<br") else "")
        else:
            parts.append(" " if token.type.endswith("break") else token.content)
    return "".join(parts)
