"""A real browser, whose pages must load nothing from elsewhere and break no rule of their security policy."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import unavailable

HOSTILE = '</script><img src=x onerror="document.title=1"><a href="//x.invalid">&amp;{x}</a><!--'
PATIENCE = 60_000
"""Milliseconds. It only ends a test that would hang."""


@contextmanager
def chromium():
    """It runs an event loop in this thread, so keep it no longer than a module."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        unavailable("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def visit(browser, url, height=1600):
    page, faults, home = browser.new_page(viewport={"width": 1280, "height": height}), [], url.partition("#")[0]

    def on_console(message):
        # An error status of the API is logged too, and is no fault of the page.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", on_console)
    page.on("request", lambda request: request.url.startswith((home, "data:")) or faults.append(request.url))
    try:
        page.goto(url)
        yield page
        assert page.locator("main img, main script, .chart a").count() == 0
        assert not any(word in page.inner_text("body") for word in ("NaN", "undefined", "[object"))
        assert faults == []
    finally:
        page.close()


def traces(chart):
    """What a chart shows, once it is drawn."""
    chart.scroll_into_view_if_needed()
    expect(chart.locator("svg.main-svg").first).to_be_attached()
    return chart.evaluate("element => element.data")


def figure(within, title):
    return within.locator("figure", has_text=title).first.locator(".chart")
