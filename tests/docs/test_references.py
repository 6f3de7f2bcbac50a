"""What the manual names exists."""

import re

import typer

from mishu.cli import app
from tests.docs.manual import PAGES, ROOT, WHOLE, examples


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def commands(group, name="mishu"):
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}


def test_commands_and_their_options():
    known = dict(commands(typer.main.get_command(app)))
    used = re.findall(r"`(mishu [a-z][^`]*)`", WHOLE) + re.findall(r"\bmishu [a-z][^#\n]*", "".join(examples("sh")))
    for line in used:
        fitting = [flags for name, flags in known.items() if line.startswith(name) or name.startswith(f"{line} ")]
        assert any(set(re.findall(r"--[a-z-]+", line)) <= flags for flags in fitting), line


def test_routes():
    def shapes(text):
        found = re.findall(r"(?:GET|POST|PUT|PATCH|DELETE) (/v1/[\w/{}]+)", text)
        return {re.sub(r"\{.*?\}", "{}", path) for path in found}

    assert shapes(WHOLE) == shapes(PAGES[ROOT / "docs/reference/routes.md"]) != set()


def test_every_setting_is_described():
    rows = re.findall(r"^\| `.*", PAGES[ROOT / "docs/reference/settings.md"], re.MULTILINE)
    assert rows and [row for row in rows if not row.endswith(". |")] == []
