"""The review page as people use it: the real command, in headless Chromium."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.batch import PATIENCE_S, started

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 760}
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser
        browser.close()


@contextmanager
def review_page(browser, out, *options, viewport=LAPTOP):
    """Fails on any script error, and on any request that leaves the page's own server."""
    with (
        started("review", "--out", out, "--port", 0, *options) as server,
        browser.new_context(viewport=viewport) as context,
    ):
        announcement = server.stdout.readline()
        address = re.search(r"(http://[^/]+/)\S*", announcement)
        assert address, announcement + server.stdout.read()
        page, errors, requested = context.new_page(), [], []
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address[0])
        settle(page)
        yield page
        assert errors == []
        assert all(url.startswith((address[1], "data:")) for url in requested)


def settle(page):
    page.locator('main[aria-busy="false"]').wait_for()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)
