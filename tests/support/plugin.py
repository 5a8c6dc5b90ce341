"""Fixtures for end-to-end tests: a real server, and a real browser."""

import os
import shutil
from pathlib import Path

import pytest
from django.db import connections

from tests.support.server import Stack


@pytest.fixture(scope="session")
def stack():
    """One server for the whole run. Tests keep apart by each making a project; one that kills things starts its own."""
    with Stack() as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # Playwright keeps an event loop open in this thread, which Django would take for asynchronous code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        candidates = ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
        program = next(filter(None, map(shutil.which, candidates)), None)
        if program is None:
            pytest.skip("No Chromium: install your system's package, or run `.venv/bin/playwright install chromium`")
        with playwright.chromium.launch(executable_path=Path(program)) as chromium:
            yield chromium
        # Under that loop Django keeps a second connection, which nothing can reach once the loop has gone.
        connections.close_all()


@pytest.fixture
def console_errors():
    """What the browser has reported as errors. A test that provokes one on purpose checks and clears this list."""
    return []


@pytest.fixture
def page(browser, console_errors):
    def record(message):
        if message.type == "error":
            console_errors.append(f"{message.text} ({message.location['url']})")

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(20_000)
        context.on("console", record)
        context.on("weberror", lambda event: console_errors.append(str(event.error)))
        yield context.new_page()
    assert console_errors == []
