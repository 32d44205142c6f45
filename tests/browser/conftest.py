"""A real Chromium: the one on PATH, or else the one that `playwright install chromium` fetched."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from optimcheck.reports import html

NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, NAMES)), None)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(chromium, tmp_path):
    """Open a report's page. The test fails if it logs anything, or asks for any other file."""
    contexts, complaints = [], []

    def open_page(report, fragment="", **options):
        path = tmp_path / "report.html"
        path.write_text(html.render(report), encoding="utf-8")
        contexts.append(chromium.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", lambda r: r.is_navigation_request() or complaints.append(r.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
