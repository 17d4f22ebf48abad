import io
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from playwright.sync_api import expect, sync_playwright

import covary
from helpers import blobs

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
NAMES = ["</script><b>bold</b>", "<!--", '=1+"2"', "$data", "e"]
LABELS = np.array(["<i>slanted</i>", "b", "c"])


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith("data:") or faults.append(request.url)
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def tour(page):
    X, y = blobs(300)
    tour = covary.grand_tour(pd.DataFrame(X + 1e6, columns=NAMES), LABELS[y], random_state=0)
    page.set_content(tour.to_html())
    return tour


def pixels(page, panel):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(f"document.getElementById('{panel}').toDataURL()")


def scrub(page, step):
    page.locator("#scrub").fill(str(step))
    pixels(page, "scatter")
    return np.transpose(page.evaluate("[[...viewer.scatter.xs], [...viewer.scatter.ys]]"))


def drag(page, panel, *places):
    box = page.locator(f"#{panel}").bounding_box()
    for order, (x, y) in enumerate(places):
        page.mouse.move(box["x"] + x, box["y"] + y)
        if order == 0:
            page.mouse.down()
    page.mouse.up()


def copied(page, button):
    page.click(button)
    return pd.read_csv(io.StringIO(page.input_value("#copied")), dtype=str)


def test_it_plays_pauses_and_shows_the_frames(page, tour):
    first = pixels(page, "scatter")
    page.wait_for_function("viewer.position > 3")
    page.click("#play")
    assert first != pixels(page, "scatter") == pixels(page, "scatter")
    places, points = scrub(page, 40), tour.project(40) * [1, -1]
    assert_allclose(places - places.mean(axis=0), points * 260 / tour._reach(), atol=1e-3)


def test_brushing_links_the_panels_and_rows_are_copied_exactly(page, tour):
    places, before = scrub(page, 0), pixels(page, "parallel")
    drag(page, "scatter", (2, 2), (270, 518))
    rows = copied(page, "#copy-rows").drop(columns="label").map(float).astype({"row": int})
    assert_array_equal(rows["row"], np.flatnonzero(places[:, 0] <= 270))
    assert_array_equal(rows.iloc[:, 1:], tour.rows[rows["row"]])
    assert rows.columns[3] == "'" + NAMES[2]
    assert pixels(page, "parallel") != before

    before = pixels(page, "scatter")
    drag(page, "parallel", (50, 2), (60, 215))
    column = tour.rows[:, 0]
    expected = np.flatnonzero(column >= (column.min() + column.max()) / 2)
    assert_array_equal(copied(page, "#copy-rows")["row"].astype(int), expected)
    assert pixels(page, "scatter") != before


def test_dragging_an_axis_turns_the_view(page, tour):
    scrub(page, 0)
    tip, middle, radius = page.evaluate(
        "[viewer.scatter.tipOf(viewer.frame, 3), viewer.scatter.middle, viewer.scatter.radius]"
    )
    drag(page, "scatter", tip, (middle[0] + 0.6 * radius, middle[1] - 0.3 * radius))
    frame = copied(page, "#copy-projection")[["x", "y"]].map(float).to_numpy()
    assert_allclose(frame[3], [0.6, 0.3], atol=0.01)
    assert_allclose(frame.T @ frame, np.eye(2), atol=1e-12)


def test_names_stay_text_in_the_legend_and_the_hover(page, tour):
    places, box = scrub(page, 0), page.locator("#scatter").bounding_box()
    row = places[:, 0].argmax()
    page.mouse.move(box["x"] + places[row, 0] + 1, box["y"] + places[row, 1])
    expect(page.locator("#tip")).to_contain_text(f"Row {row}: {tour.labels[row]}")
    expect(page.locator("#tip")).to_contain_text(NAMES[0])
    page.get_by_text(LABELS[0], exact=True).click()
    expect(page.locator("#status")).to_have_text("100 of 300 rows selected")
    assert page.locator("b, i").count() == 0


def test_a_hundred_thousand_rows_and_a_sample_of_more(page):
    page.set_content(covary.grand_tour(*blobs(120_000), random_state=0).to_html())
    page.wait_for_function("viewer.position > 3")
    expect(page.locator("#status")).to_have_text("0 of 100000 rows selected (a sample of 120000)")


def test_a_report_in_a_notebook_holds_a_working_tour(page):
    X, y = blobs(200)
    page.set_content(covary.explore(pd.DataFrame(X, columns=NAMES), LABELS[y])._repr_html_())
    report = page.frame_locator("iframe")
    expect(report.locator("h2").last).to_have_text("Tour")
    report.locator("iframe").scroll_into_view_if_needed()
    expect(report.frame_locator("iframe").locator("#status")).to_have_text("0 of 200 rows selected")
    assert report.locator("i, script").count() == report.locator("b", has_text="bold").count() == 0
