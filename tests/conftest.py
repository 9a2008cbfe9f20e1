"""Fixtures that several folders of tests share."""

import os
import shutil

import pytest

# No GPU, and none of the traffic that Chromium starts by itself.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, or with SEPARATRIX_BROWSER=firefox that. Open a context of your own for each test."""
    name = os.environ.get("SEPARATRIX_BROWSER", "chromium")
    if (program := shutil.which(name)) is None:
        reason = f"there is no `{name}` on PATH, so the pages cannot be tested in a browser"
        if "CI" in os.environ:
            pytest.fail(reason)
        pytest.skip(reason)

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if name == "chromium":
            launched = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        else:  # this channel drives Mozilla's own build, by WebDriver BiDi
            launched = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        yield launched
        launched.close()
