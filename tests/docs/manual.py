"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text("utf-8") for page in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])}
WHOLE = "\n".join(PAGES.values())


def examples(language, page=None):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page] if page else WHOLE, re.DOTALL)


def file_named_by(example):
    """An example of a workspace's file begins with its path."""
    return (found := re.match(r"# ([\w/]+\.(?:yaml|py))\n", example)) and found[1]
