"""What the manual names exists, and what exists is in the manual."""

import re
import typing

import typer
from pydantic import BaseModel

from mishu.app import open_services
from mishu.app.settings import Settings
from mishu.cli import app
from mishu.gateway import create_app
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
    assert [name for name in known if f"`{name}" not in PAGES[ROOT / "docs/commands.md"]] == []


async def test_routes(plain_workspace):
    def shapes(paths):
        return {re.sub(r"\{.*?\}", "{}", path) for path in paths if path.startswith("/v1/")}

    async with open_services(plain_workspace.path) as services:
        served = shapes(create_app(services).openapi()["paths"])
    assert shapes(re.findall(r"(?:GET|POST|PUT|PATCH|DELETE) (/v1/[\w/{}]+)", WHOLE)) == served


def names_in(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield from (field.alias or name, *names_in(field.annotation))
    for inner in typing.get_args(kind):
        yield from names_in(inner)


def test_every_setting_is_named():
    code = " ".join(re.findall(r"`([^`\n]+)`", WHOLE) + examples("yaml"))
    assert set(names_in(Settings)) - set(re.findall(r"\w+", code)) == set()
