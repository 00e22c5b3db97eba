"""Real browsers, whose pages must load nothing from elsewhere and break no rule of their security policy."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import unavailable

HOSTILE = '</script><img src=x onerror="document.title=1"><a href="//x.invalid">&amp;{x}</a><!--'
PATIENCE = 60_000
"""Milliseconds. It only ends a test that would hang."""
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 664}

# Neither browser may look up a name, so neither can call its maker.
CHROMIUM = {
    "args": [
        *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
}
FIREFOX = {
    # This channel drives an ordinary Firefox, where Playwright's default needs its own build.
    "channel": "moz-firefox",
    "firefox_user_prefs": {
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    },
}
BROWSERS = {
    "chromium": (["chromium", "chromium-browser", "google-chrome"], CHROMIUM),
    "firefox": (["firefox-esr", "firefox"], FIREFOX),
}
in_each_browser = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.browsers)], indirect=True
)


@contextmanager
def launched(name):
    """It runs an event loop in this thread, so keep it no longer than a module."""
    commands, options = BROWSERS[name]
    if not (path := next(filter(None, map(shutil.which, commands)), None)):
        unavailable(f"there is no {name} on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, getattr(playwright, name).launch(executable_path=path, **options) as browser:
        yield browser


@contextmanager
def visit(browser, url, size=DESKTOP, **options):
    page, faults, home = browser.new_page(viewport=size, **options), [], url.partition("#")[0]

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
        assert not any(word in page.inner_text("body") for word in ("NaN", "undefined", "null", "[object"))
        assert faults == []
    finally:
        page.close()


def settle(page):
    """Wait until every answer has come and every chart is drawn."""
    expect(page.locator("main h1:not(.empty)")).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)
    for chart in page.locator(".chart:visible").all():
        traces(chart)
    page.evaluate("scrollTo(0, 0)")


def traces(chart):
    """What a chart shows, once it is drawn."""
    chart.scroll_into_view_if_needed()
    expect(chart.locator("svg.main-svg").first).to_be_attached()
    return chart.evaluate("element => element.data")


def figure(within, title):
    return within.locator("figure", has_text=title).first.locator(".chart")


def cut_off(page):
    """The texts that reach beyond the screen's sides, even where scrolling would bring them in."""
    return page.locator("header *, main :is(h1, h2, p, td, li, label, button, .tile, .chart)").evaluate_all(
        """elements => elements
            .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
            .map(each => each.textContent)"""
    )


def barriers(page):
    """What axe finds, by all its default rules: WCAG A and AA, and its best practices."""
    found = Axe().run(page).response["violations"]
    return [(rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]]
