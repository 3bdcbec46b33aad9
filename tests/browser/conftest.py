"""Real JupyterLab, started by `radkit notebooks`, and Chromium to look at it."""

import pytest

from tests.browser.lab import Page, chromium, jupyter_lab


@pytest.fixture(scope="session")
def server():
    with jupyter_lab() as started:
        yield started


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def lab(server, browser):
    with Page(server, browser) as page:
        yield page
    assert page.elsewhere == [], "the page asked for something that is not on the server"
