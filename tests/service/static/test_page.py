"""The web page, in a real browser against a real server."""

import csv
import json

import pytest
from playwright.sync_api import expect

from hdag_core import kernel_from_spec
from tests.support.outside import program, shared
from tests.support.page import (
    MARKUP,
    READER,
    check_access,
    press,
    questions,
    run_shown_command,
    settle,
    submit,
    tab_to,
    type_into,
    upload,
)

LONG = (
    "The committee said on Monday that the new railway bridge over the river would not open before next "
    "spring, because of rising costs and a lack of skilled workers."
)
OTHER = "Officials warned last week that the old road bridge across the river might close for repairs."


def feature(page, text):
    return page.locator("#features button").filter(has=page.get_by_text(text, exact=True))


def lit(page, side):
    return page.locator(f"#drawing-{side} .lit .title")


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
    tab_to(page, "#features button")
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


def test_a_ring_is_drawn_with_its_labels_and_a_loop_with_its_arrow(visit):
    page = visit("compare")
    page.get_by_role("button", name="Molecules").click()
    expect(page.locator("#drawing-a .edge-label")).to_have_text(["ring"] * 6 + ["single"])
    edges = [[0, 1], [1, 0], {"source": 1, "target": 1, "label": MARKUP}]
    submit(page, "compare", a={"nodes": [{"id": 0}, {"id": 1}], "edges": edges})
    expect(page.locator("#drawing-a .edge.arrow")).to_have_count(3)


def test_long_sentences_stay_legible_on_a_phone_and_are_coloured_by_their_shares(visit):
    page = visit("compare", 400, kernel="hdag")
    type_into(page, "#compare-a", LONG)
    type_into(page, "#compare-b", OTHER)
    press(page, "#compare-form .primary")
    picture = page.locator("#drawing-a svg")
    assert picture.evaluate("svg => svg.clientWidth / svg.viewBox.baseVal.width") == pytest.approx(
        1, abs=0.01
    )
    assert (width := picture.bounding_box()["width"]) < 400
    expect(page.locator("#words-b mark")).to_have_text(["that", "the", "bridge", "the", "river", "."])
    shares = [float(mark.get_attribute("title")) for mark in page.locator("#words-b mark").all()]
    assert sum(shares) == pytest.approx(float(page.text_content("#similarity")), abs=0.004)
    tab_to(page, "#features button")
    expect(page.locator("#words-b .lit")).to_have_text(["the", "the"])
    press(page, "[aria-label='Zoom into A']")
    assert picture.bounding_box()["width"] > 1.2 * width
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    submit(page, "compare", kernel="english")
    check_access(page)
    page.emulate_media(color_scheme="dark")
    check_access(page)


def test_the_address_holds_the_comparison_and_an_example_can_be_undone(visit):
    page = visit("compare")
    submit(page, "compare", a="a & b?#", b="a b", kernel="bag")
    value = page.text_content("#similarity")

    def undo_an_example():
        page.get_by_role("button", name="Trees").click()
        expect(page.locator("#compare-kernel")).to_have_value("sst")
        page.get_by_role("button", name="Back to my own").click()

    def come_back_from(link):
        page.get_by_role("link", name=link).click()
        page.go_back()

    for way in page.reload, undo_an_example, lambda: come_back_from("API"), lambda: come_back_from("Matrix"):
        way()
        expect(page.locator("#compare-a")).to_have_value("a & b?#")
        expect(page.locator("#compare-kernel")).to_have_value("bag")
        expect(page.locator("#similarity")).to_have_text(value)
        settle(page)


def test_the_kind_of_input_is_shown_and_can_be_changed(visit):
    page = visit("compare", kernel="hdag")
    tree = "(NP the big (N cat))"
    for typed, kind in (
        ("(Laughter)", "text"),
        ("1\tmilk\n2\teggs", "text"),
        ("(See (a)) it", "text"),
        (tree, "a tree"),
    ):
        page.fill("#compare-a", typed)
        expect(page.locator("#compare-a-kind option:checked")).to_have_text(f"{kind} (guessed)")
    for choice, given in ("", {"tree": tree}), ("text", tree):
        page.select_option("#compare-a-kind", choice)
        submit(page, "compare", b="(NP the (N cat))")
        expected = kernel_from_spec("hdag")(given, {"tree": "(NP the (N cat))"})
        assert page.text_content("#similarity") == f"{expected:.3f}"


def test_selected_words_are_marked(visit):
    page = visit("compare", a="A small spark caused it", b="b", kernel="hdag")
    for role, start, end in ("e1", 0, 1), ("e1", 13, 20), ("e2", 30, 32):
        page.locator("#compare-a").evaluate("(box, ends) => box.setSelectionRange(...ends)", [start, end])
        page.get_by_role("button", name=f"Mark {role}").first.press("Enter")
    expect(page.locator("#compare-a")).to_have_value("A <e1>small spark</e1> caused <e2>it</e2>")
    submit(page, "compare")
    expect(page.locator("#compare-form .notes")).to_contain_text("mark")


def test_the_options_of_a_kernel_have_controls(visit):
    page = visit("compare", a="x y z", b="x y", kernel='{"type": "sum", "terms": ["hdag"]}')
    page.click("#compare-form .kernel-options summary")
    page.get_by_label("normalize").last.uncheck()
    expect(page.locator("#similarity")).to_have_text("3.000")
    page.get_by_label("max_size").fill("1")
    page.keyboard.press("Tab")
    expect(page.locator("#similarity")).to_have_text("2.000")
    assert json.loads(page.input_value("#compare-kernel"))["terms"] == [
        {"type": "hdag", "normalize": False, "max_size": 1}
    ]


def test_an_error_names_its_box_and_takes_the_old_result_away(visit):
    page = visit("compare", kernel="hdag")
    for field, typed, message in [
        ("a", "(S (NP (N a (V b)))", "A: line 1, column 8"),
        ("b", '{"nodes": [', "B: this is read as JSON"),
        ("b", '{"nodes": [{"id": 1}], "edges": [[1, 2]]}', "no node has the id"),
        ("kernel", MARKUP, f"Kernel: unknown kernel '{MARKUP}'"),
        ("kernel", "sst", "The kernel does not suit A"),
    ]:
        submit(page, "compare", **{field: typed})
        expect(page.locator("[aria-invalid]")).to_have_id(f"compare-{field}")
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator("#comparison")).to_be_hidden()
        submit(page, "compare", **{field: "hdag"})
        expect(page.get_by_role("alert")).to_have_count(0)


def test_forty_lines_as_a_matrix_by_keyboard(visit):
    page, lines = visit("matrix", 400, kernel="hdag"), [*questions("test")[:39], MARKUP]
    type_into(page, "#matrix-rows", "\n".join(lines))
    press(page, "#matrix-form .primary")
    gram = kernel_from_spec("hdag").gram(lines)
    closest = max(gram[row, column] for row in range(40) for column in range(row))
    assert page.locator("#closest data").first.text_content() == f"{closest:.3f}"
    assert page.locator("#heat tbody tr").first.locator("td").nth(1).text_content() == f"{gram[0, 1]:.2f}"
    tab_to(page, "#heat td")
    for key in ["ArrowUp", *["PageDown"] * 3, *["ArrowRight"] * 12]:
        page.keyboard.press(key)
    expect(page.locator("#cell > *")).to_have_text(
        [f"{gram[30, 12]:.3f}", f"31. {lines[30]}", f"13. {lines[12]}"]
    )
    for label in page.locator("#heat thead th").nth(13), page.locator("#heat tbody th").nth(30):
        expect(label).to_be_in_viewport()
    assert run_shown_command(page, "matrix")["matrix"][0][1] == pytest.approx(gram[0, 1])
    page.keyboard.press("Enter")
    expect(page.locator("#similarity")).to_have_text(f"{gram[30, 12]:.3f}")
    check_access(visit("matrix", 400, rows="\n".join(lines[-12:]), kernel="hdag"))


def test_a_collection_is_made_searched_and_compared_by_keyboard(visit):
    page = visit("collections", 400)
    press(page, "[data-leads-to=index-file]")
    expect(page.locator("#index-file")).to_be_focused()
    upload(page, "index", shared("data/trec-qc/train.csv"))
    type_into(page, "#index-name", "trec")
    press(page, "#index-form .primary")
    expect(page.locator("#indexed")).to_contain_text("5,452 items")
    type_into(page, "#duplicates-least", "0.999", "Shift+Tab")
    press(page, "#duplicates-form .primary")
    first, second = page.locator("#pairs li").first.locator("[dir]").all_text_contents()
    assert first.split("?")[0] == second.split("?")[0] and first != second
    type_into(page, "#search-inputs", f"Who wrote Hamlet? {MARKUP}", "Shift+Tab")
    press(page, "#search-form .primary")
    expect(page.locator("#hits li").first).to_contain_text("Hamlet")
    value = page.locator("#hits data").first.text_content()
    check_access(page)
    press(page, "#hits a")
    expect(page.locator("#similarity")).to_have_text(value)
    expect(page.locator("#words-b")).to_contain_text("Hamlet")
    page.go_back()
    expect(page.locator("#hits li")).to_have_count(10)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "#drop")
    expect(page.locator("#search-collection")).not_to_contain_text("trec")
    expect(page.locator("#duplicates")).to_be_hidden()


def test_long_ids_large_values_and_pairs_are_shown_whole(visit, server):
    items = [{"id": 2**53 + n, "input": "the same"} for n in (1, 3)]
    server.client.post("/collections", json={"name": "tweets", "items": items})
    page = visit("collections", collection="tweets", inputs="same")
    submit(page, "duplicates")
    expect(page.locator("#pairs small")).to_have_text([f"id: {item['id']}" for item in items])
    pairs = [{"views": {"question": "Price?", "answer": answer}} for answer in ("low", "high")]
    examples = [
        {"input": pair, "label": price} for pair, price in zip(pairs, (141_000, 144_000), strict=True)
    ]
    kernel = {"type": "bag", "view": "answer"}
    server.client.post(
        "/models",
        json={"name": "prices", "examples": examples, "task": "regression", "kernel": kernel, "C": 1e4},
    )
    page = visit("models", model="prices", inputs="Price? | high")
    expect(page.locator(".verdict")).to_have_text("144000Price? | high")


def test_a_table_is_previewed_and_trained_on_once_and_its_evidence_is_marked(visit, server, tmp_path):
    program("jq")
    page, table = visit("models", model="demo"), tmp_path / "my moods.csv"
    rows = [
        "Said;Mood",
        f"so good;{MARKUP}",
        f"good café;{MARKUP}",
        "so dull;sad",
        "dull café;sad",
        "(no subject);sad",
    ]
    table.write_text("\r\n".join(rows), "cp1252")
    upload(page, "train", table)
    expect(page.locator("#train-form .preview")).to_contain_text("cp1252")
    page.fill("#train-encoding", "cp1252")
    page.keyboard.press("Tab")
    page.select_option("#train-text-column", "Said")
    page.select_option("#train-label-column", "Mood")
    expect(page.get_by_role("group", name="Read as 5 examples")).to_contain_text(f"good café{MARKUP}")
    page.fill("#train-name", "moods")
    page.fill("#train-kernel", '{"type": "sum", "terms": ["hdag", "bag"]}')
    page.dblclick("#train-form .primary", delay=150)
    expect(page.locator("#trained")).to_contain_text("version 1, on 5 examples")
    submit(page, "classify", inputs="😀 a GOOD, good and dull day")
    expect(page.locator(".verdict strong")).to_have_text(MARKUP)
    expect(page.locator("#predictions mark.for")).to_have_text(["GOOD", "good"])
    expect(page.locator("#predictions mark.against")).to_have_text(["dull"])
    expect(page.locator(".features.against span")).to_have_text(["dull"])
    page.locator(".features.against button").focus()
    expect(page.locator("#predictions .lit")).to_have_text(["dull"])
    page.click("#strongest summary")
    expect(page.locator("#strongest h3")).to_have_text([MARKUP, "sad"])
    expect(page.locator("#strongest").get_by_text("good", exact=True)).to_have_count(1)
    assert run_shown_command(page, "train", tmp_path)["version"] == 2

    table.write_text("\n".join([*rows, "très;café"]), "utf-8")
    submit(page, "train")
    expect(page.get_by_role("alert")).to_contain_text("choose it again")
    upload(page, "train", table)
    submit(page, "train")
    assert "café" in server.client.get("/models/moods?version=3").json()["classes"]


def test_a_model_is_reviewed_promoted_used_on_a_file_and_deleted_by_keyboard(visit, server, tmp_path):
    page, data = visit("models", 400), shared("data/trec-qc/test.csv")
    press(page, "[data-leads-to=train-file]")
    upload(page, "train", data)
    type_into(page, "#train-name", "trec")
    tab_to(page, "#train-promote")
    page.keyboard.press("Space")
    press(page, "#train-form .primary")
    summary = server.client.get("/models/trec?version=1").json()
    quality, worst = summary["quality"], summary["quality"]["errors"][0]
    assert summary["default"] is None and summary["training"]["auto"]
    expect(page.locator("#about .metrics")).to_contain_text(f"{quality['accuracy']:.3f} accuracy")
    counts = page.get_by_role("group", name="confusion matrix").locator("td.count").all_text_contents()
    assert [int(count or 0) for count in counts] == [count for row in quality["confusion"] for count in row]
    wrong = page.get_by_role("group", name="Likely wrong labels").locator("tbody tr").first
    expect(wrong).to_contain_text(f"line {worst['line']}{questions('test')[worst['line'] - 2]}")
    (asked := tmp_path / "new.csv").write_text(
        'id,text,label\n=1+1,Who wrote it?,HUM\n2,"Where, then?",NUM\n'
    )
    upload(page, "apply", asked)
    press(page, "#measure", "Shift+Tab")
    expect(page.locator("#applied")).to_contain_text("0.500 accuracy")
    check_access(page)
    press(page, "#apply-form .primary", "Shift+Tab")
    with page.expect_download() as download:
        press(page, "#applied a")
    answers = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["input_label"], row["label"]) for row in answers] == [
        ("'=1+1", "HUM", "HUM"),
        ("2", "NUM", "LOC"),
    ]
    press(page, "#promote", "Shift+Tab")
    assert server.client.get("/models/trec").json()["default"] == 1
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "#delete")
    expect(page.locator("#classify-model")).not_to_contain_text("trec")


def test_a_long_training_shows_progress_outlives_a_reload_and_can_be_cancelled(visit, server):
    page = visit("models")
    upload(page, "train", shared("data/trec-qc/train.csv"))
    page.fill("#train-name", "slow")
    page.fill("#train-kernel", '{"type": "hdag", "max_size": null, "map": "hdag"}')
    page.click("#train-form .primary")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    assert server.client.get("/models/slow").status_code == 404


def test_the_page_asks_for_the_key_and_tells_a_wrong_one_from_one_that_only_reads(page_without_key, server):
    page = page_without_key
    page.goto(server.url)
    for key, message in (("wrong", "needs an API key"), (READER, "key is wrong")):
        expect(page.get_by_role("alert")).to_contain_text(message)
        page.fill("#key", key)
        page.press("#key", "Enter")
    expect(page.locator("#features button").first).to_be_visible()
    expect(page.locator("#compare-kernel")).to_have_value("english")
    page.get_by_role("link", name="Models").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#delete")
    expect(page.get_by_role("alert")).to_contain_text("may only read")
    expect(page.locator("#train-kernel")).to_have_value("auto")
