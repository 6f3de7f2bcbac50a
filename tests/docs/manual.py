"""The manual's pages, and the examples in them."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("README*.md"), *ROOT.glob("CONTRIBUTING.md"), *ROOT.glob("docs/**/*.md")]
PAGES = {page: page.read_text("utf-8") for page in sorted(FILES)}
WHOLE = "\n".join(PAGES.values())


def examples(language, page=None):
    """An example may be indented, as a step of a numbered list is."""
    found = re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page] if page else WHOLE, re.DOTALL)
    return [textwrap.dedent(example) for example in found]


def file_named_by(example):
    """An example of a workspace's file begins with its path."""
    return (found := re.match(r"# (?!src/)([\w/-]+\.(?:yaml|py))\n", example)) and found[1]


def run(command, folder):
    """In an environment with nothing but the `mishu` command."""
    environment = os.environ | {"HOME": str(folder), "MISHU_EMBEDDER_PROVIDER": "none"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
