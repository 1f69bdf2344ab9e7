from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.outside import program
from tests.support.page import KEY, READER, settle
from tests.support.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("page"), api_key=KEY, read_only_api_key=READER) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page_without_key(browser, server):
    """Fails its test if the page throws, asks another host for anything, or makes an element of a label."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    yield page
    assert not faults
    assert not page.locator("img").count()
    page.close()


@pytest.fixture
def visit(page_without_key, server):
    page_without_key.add_init_script(f"sessionStorage.setItem('hdag-api-key', '{KEY}')")

    def open_view(view, width=1280, **state):
        page_without_key.set_viewport_size({"width": width, "height": 800})
        page_without_key.goto(f"{server.url}/#{view}?{urlencode(state)}")
        expect(page_without_key.locator(f"#{view} .result")).to_be_visible()
        settle(page_without_key)
        return page_without_key

    return open_view
