"""The web page, in a real browser against a real server."""

import json
import os
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.outside import program
from tests.support.servers import Server

pytestmark = pytest.mark.xdist_group("page")

KEY = "the-key"
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("page"), api_key=KEY) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page_without_key(browser, server):
    """Fails its test if the page throws, asks another host for anything, or makes an element of a label."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    yield page
    assert not faults
    assert not page.locator("img").count()
    page.close()


@pytest.fixture
def visit(page_without_key, server):
    page_without_key.add_init_script(f"sessionStorage.setItem('hdag-api-key', '{KEY}')")

    def open_view(view):
        page_without_key.goto(f"{server.url}/#{view}")
        expect(page_without_key.locator(f"#{view} .result")).to_be_visible()
        settle(page_without_key)
        return page_without_key

    return open_view


def settle(page):
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def submit(page, form, **fields):
    for name, value in fields.items():
        page.fill(f"#{form}-{name}", value if isinstance(value, str) else json.dumps(value))
    page.click(f"#{form}-form button.primary")
    settle(page)


def feature(page, text):
    return page.locator("#features button").filter(has=page.get_by_text(text, exact=True))


def lit(page, side):
    return page.locator(f"#drawing-{side} .lit .title")


def run_shown_command(page, form, folder=None):
    command = page.locator(f"#{form}-form .curl pre").text_content()
    assert KEY not in command
    environment = os.environ | {"HDAG_API_KEY": KEY, "no_proxy": "*"}
    return json.loads(subprocess.check_output(["bash", "-c", command], env=environment, cwd=folder))


def test_pointing_at_a_feature_lights_its_nodes_in_both_graphs(visit):
    page = visit("compare")
    expect(page.locator("#drawing-a .title").get_by_text("president")).to_be_visible()
    page.get_by_role("button", name="Graphs").click()
    feature(page, "who, NP<minister>").hover()
    for side in "ab":
        expect(lit(page, side)).to_have_text(["who", "NP", "minister"])
    outer, inner = (page.locator(f"#drawing-a [data-id={name}] rect").bounding_box() for name in ("np", "n"))
    for start, length in (("x", "width"), ("y", "height")):
        assert outer[start] < inner[start] < inner[start] + inner[length] < outer[start] + outer[length]
    page.locator("h1").hover()
    expect(lit(page, "a")).to_have_count(0)


def test_trees_keep_their_order_and_features_are_reached_by_keyboard(visit):
    page = visit("compare")
    page.get_by_role("button", name="Trees").press("Enter")
    settle(page)
    lefts = [page.locator(f"#drawing-a [data-id='{leaf}']").bounding_box()["x"] for leaf in (2, 5, 7)]
    assert lefts == sorted(lefts)
    page.locator("#compare-form summary").press("Tab")
    expect(lit(page, "a")).not_to_have_count(0)


def test_each_term_of_a_sum_has_its_own_drawing(visit):
    page = visit("compare")
    views = {"views": {"words": "cats sleep", "tree": {"tree": "(S (N dogs))"}, "place": {"vector": [1]}}}
    terms = [
        {"type": kind, "view": view} for kind, view in zip(["bag", "st", "rbf"], views["views"], strict=True)
    ]
    submit(page, "compare", a=views, b=views, kernel={"type": "sum", "terms": terms})
    expect(page.locator("#terms button")).to_have_text(
        ["words · bag: 1.000", "tree · st: 1.000", "place · rbf: 1.000"]
    )
    page.locator("#terms button").nth(1).click()
    feature(page, "(N dogs)").hover()
    expect(lit(page, "b")).to_have_text(["N", "dogs"])
    page.locator("#terms button").nth(2).click()
    expect(page.locator("#features span")).to_have_text(["(rbf kernel)"])
    expect(page.locator("#drawing-a")).to_contain_text("Nothing to draw")


def test_overlapping_containers_and_crossing_edges_are_drawn(visit):
    page = visit("compare")
    nodes = [{"id": name, "attributes": [name]} for name in "abc"]
    nodes += [{"id": "p", "contains": ["a", "b"]}, {"id": "q", "contains": ["b", "c"]}]
    graph = {"nodes": nodes, "edges": [["a", "b"], ["a", "q"], ["c", "q"]]}
    submit(page, "compare", a=graph, b={"nodes": []}, kernel="hdag")
    expect(page.locator("#drawing-a .node")).to_have_count(5)
    expect(page.locator("#drawing-a .edge.arrow")).to_have_count(3)
    expect(page.locator("#drawing-a .edge.membership")).to_have_count(1)
    expect(page.locator("#drawing-b")).to_have_text("This input is empty.")


def test_labels_stay_text_in_the_page_and_in_the_command(visit, tmp_path):
    program("curl")
    page = visit("compare")
    label = f"{MARKUP}'$(touch made)'"
    graph = {"nodes": [{"id": MARKUP, "attributes": [label]}]}
    submit(page, "compare", a=graph, b=graph, kernel="hdag")
    expect(page.locator("#features")).to_contain_text(label)
    expect(page.locator("#drawing-a")).to_contain_text(label)
    assert run_shown_command(page, "compare", tmp_path)["features"][0]["feature"] == json.dumps(label)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("a", "(S (N a)", "never closed"),
        ("b", '{"nodes": [', "starts like JSON"),
        ("b", '{"nodes": [{"id": 1}], "edges": [[1, 2]]}', "no node has the id"),
        ("kernel", MARKUP, f"unknown kernel '{MARKUP}'"),
    ],
)
def test_an_error_stands_beside_its_field_until_it_is_mended(visit, field, typed, message):
    page = visit("compare")
    submit(page, "compare", **{field: typed})
    expect(page.locator("[aria-invalid]")).to_have_id(f"compare-{field}")
    expect(page.get_by_role("alert")).to_contain_text(message)
    submit(page, "compare", **{field: "hdag"})
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_cell_of_the_matrix_opens_its_comparison(visit):
    page = visit("matrix")
    expect(page.locator("#heat button")).to_have_count(36)
    submit(page, "matrix", rows=f"a b\n\n{MARKUP}\na c b\n", kernel={"type": "sequence", "normalize": False})
    expect(page.locator("#heat th[scope=row]")).to_have_text(["1. a b", f"2. {MARKUP}", "3. a c b"])
    assert run_shown_command(page, "matrix")["matrix"][0][2] == 2.5
    page.locator("#heat button").first.focus()
    for key in ("ArrowUp", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#similarity")).to_have_text("2.500")
    expect(page.locator("#compare-b")).to_have_value("a c b")


def test_a_model_is_trained_from_a_csv_and_its_evidence_is_marked(visit, tmp_path):
    program("jq")
    page = visit("models")
    expect(page.locator(".verdict strong")).to_have_text("time")
    table = tmp_path / "my moods.csv"
    rows = ["Text;Label", f"so good;{MARKUP}", f"good café;{MARKUP}", "so dull;sad", "dull café;sad"]
    table.write_text("\r\n".join(rows), "cp1252")
    page.set_input_files("#train-file", table)
    submit(page, "train", name="moods", kernel="hdag")
    expect(page.locator("#train-form").get_by_role("alert")).to_contain_text("set Encoding")
    submit(page, "train", encoding="windows-1252")
    expect(page.locator("#trained")).to_contain_text("4 examples in 2 classes")
    submit(page, "classify", inputs="😀 a GOOD, good and dull day")
    expect(page.locator(".verdict strong")).to_have_text(MARKUP)
    expect(page.locator("mark.for")).to_have_text(["GOOD", "good"])
    expect(page.locator("mark.against")).to_have_text(["dull"])
    page.locator(".features.against button").first.focus()
    expect(page.locator(".marked .lit")).to_have_text(["dull"])
    page.click("#strongest summary")
    expect(page.locator("#strongest h2")).to_have_text([MARKUP, "sad"])
    table.write_text("\r\n".join(rows), "utf-8-sig")
    assert run_shown_command(page, "train", tmp_path)["version"] == 2


def test_the_page_asks_for_the_key_and_then_goes_on(page_without_key, server):
    page = page_without_key
    page.goto(server.url)
    for key, message in (("wrong", "needs an API key"), (KEY, "needs another API key")):
        expect(page.get_by_role("alert")).to_contain_text(message)
        page.fill("#key", key)
        page.press("#key", "Enter")
    expect(page.locator("#features button").first).to_be_visible()


@pytest.mark.parametrize("view", ["compare", "matrix", "models"])
def test_each_view_fits_a_narrow_screen(visit, page_without_key, view):
    page_without_key.set_viewport_size({"width": 360, "height": 700})
    assert visit(view).evaluate("document.documentElement.scrollWidth") == 360
