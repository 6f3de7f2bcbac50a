"""The manual as a site."""

import functools
import re
import shutil
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import async_playwright, expect

from tests.console.conftest import QUIET, Console
from tests.docs.manual import PAGES, ROOT, run

DOCS = ROOT / "docs"
NAMES = sorted(page.relative_to(DOCS).as_posix() for page in PAGES if page.is_relative_to(DOCS))


def test_the_navigation_and_the_first_page_lead_to_every_page():
    assert sorted(re.findall(r"\S+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))) == NAMES
    assert set(NAMES) - set(re.findall(r"\]\((.*?\.md)", PAGES[DOCS / "index.md"])) == {"index.md"}


def test_what_belongs_to_a_numbered_step_is_indented_as_the_site_needs():
    """After a blank line, fewer than four spaces end the list."""
    outside_examples = {name: re.sub(r"(?s)(```)\w+\n.*?```", r"\1", PAGES[DOCS / name]) for name in NAMES}
    assert [name for name, text in outside_examples.items() if re.search(r"\n\n {1,3}\S", text)] == []


@pytest.mark.slow
async def test_search_finds_english_and_chinese_and_asks_no_other_host(chromium, tmp_path, stack):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    run([sys.executable, "-m", "zensical", "build", "--strict"], tmp_path)
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), files))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    playwright = await stack.enter_async_context(async_playwright())
    browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
    stack.push_async_callback(browser.close)
    page = await browser.new_page()
    tab = Console(page, f"http://127.0.0.1:{server.server_port}")

    # The Chinese words stand only in the middle of a sentence, with no space on either side.
    for words, target in (("pooler", "settings/"), ("茶店", "tutorial.zh/"), ("镜像", "tutorial.zh/")):
        await page.goto(tab.url + "/")
        await page.locator(".md-search__button").click()
        await page.get_by_placeholder("Search").fill(words)
        await expect(page.locator(f"a[href*='/{target}?h=']").first).to_be_visible()
    assert tab.problems == []
