"""Driving the web page."""

import csv
import json
import os
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.outside import shared

KEY, READER = "the-key", "only-reads"
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


def questions(part):
    with shared(f"data/trec-qc/{part}.csv").open() as file:
        return [row["text"] for row in csv.DictReader(file)]


def settle(page):
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def submit(page, form, **fields):
    for name, value in fields.items():
        page.fill(f"#{form}-{name}", value if isinstance(value, str) else json.dumps(value))
    page.click(f"#{form}-form button.primary")
    settle(page)


def upload(page, form, path):
    page.set_input_files(f"#{form}-file", path)
    settle(page)


def tab_to(page, selector, key="Tab"):
    """By the keyboard alone."""
    for _ in range(80):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press(key)
    pytest.fail(f"the keyboard does not reach {selector}")


def type_into(page, selector, text, key="Tab"):
    tab_to(page, selector, key)
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def press(page, selector, key="Tab"):
    tab_to(page, selector, key)
    page.keyboard.press("Enter")
    settle(page)


def check_access(page):
    """The page is no wider than its window, and axe-core finds nothing serious."""
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    violations = Axe().run(page).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    assert not [
        (found["id"], found["nodes"][0]["html"], found["nodes"][0]["failureSummary"]) for found in serious
    ]


def run_shown_command(page, form, folder=None):
    command = page.locator(f"#{form}-form .curl pre").text_content()
    assert KEY not in command
    environment = os.environ | {"HDAG_API_KEY": KEY, "no_proxy": "*"}
    return json.loads(subprocess.check_output(["bash", "-c", command], env=environment, cwd=folder))
