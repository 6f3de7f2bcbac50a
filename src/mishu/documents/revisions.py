"""What reviewers leave in a file: struck-out text, which is left out, and comments, which are marked as such."""

import re

from mishu.documents.blocks import UNSPACED, Block, paragraph

STRUCK = "\x1f"  # Python counts it as white space.
"""A reader puts this where it left text out, and calls `closed_up` on the whole paragraph or cell."""

_GAP = re.compile(f"(?:(?<! ) +)?{STRUCK}[ {STRUCK}]*")
_COMMENT = "[Comment"
_MAX_QUOTE = 80


def closed_up(text: str) -> str:
    """The text without its `STRUCK` marks. What stood on either side of one stays two words or figures."""

    def joint(gap: re.Match[str]) -> str:
        before, after = text[max(0, gap.start() - 2) : gap.start()], text[gap.end() : gap.end() + 2]
        if not before[-1:].strip() or not after[:1].strip():
            return ""
        if re.match(r"[.,;:!?)]\s?$|[.,;:!?)]\s", after):
            return ""
        would_join = re.search(r"(?:\w|\d[.,])$", before) and re.match(r"\w|[.,]\d", after)
        return " " if " " in gap[0] or (would_join and not UNSPACED.search(before[-1] + after[0])) else ""

    return _GAP.sub(joint, text) if STRUCK in text else text


def deleted(text: str) -> str:
    """What a tracked deletion leaves. One inside a word or figure corrects it, as 4000 to 400, so it leaves no gap."""
    return STRUCK if re.search(r"\S\s|\s\S", text) else ""


def comment(text: str, author: str = "", about: str = "") -> Block:
    """`about` is the text or the cell that the comment is attached to."""
    if not (text := text.strip()):
        return paragraph("")
    author, about = " ".join(author[:_MAX_QUOTE].split()), " ".join(about.split())
    quote = about if len(about) <= _MAX_QUOTE else about[:_MAX_QUOTE].rsplit(" ", 1)[0].rstrip("0123456789.,") + "…"
    return paragraph(_COMMENT + (f" by {author}" if author else "") + (f" on “{quote}”" if quote else "") + f"] {text}")


def is_comment(block: Block) -> bool:
    return block.text.startswith(_COMMENT)
