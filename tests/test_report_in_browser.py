"""The page in a real Chromium, which no request may leave."""

import shutil

import pytest
from reported import BAD, FORMULA, GOOD, JOBS, MATHS, SCRIPT, TABLE, pipeline

import suffice

playwright = pytest.importorskip("playwright.sync_api", reason="Run: pip install playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="No chromium is on the PATH. Install it.")
VISIBLE = "#rows tbody tr:visible"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    path, explainer = (
        tmp_path_factory.mktemp("page") / "r.html",
        suffice.Explainer(pipeline(), TABLE),
    )
    suffice.report(explainer, TABLE, path, [MATHS, "sex"], title=f"</title>{SCRIPT}")
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    """It fails a test after which the page has logged, asked for or popped up anything."""
    page, events = browser.new_page(offline=True), []
    for kind in "console", "pageerror":
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: events.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    yield page
    page.close()
    assert events == [address]


def matching(page):
    return int(page.inner_text("#count").split(" of ")[1])


def test_names_stay_text(page):
    assert page.title() == page.inner_text("h1") == f"</title>{SCRIPT}"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert all(text in page.inner_text("#domain") for text in [SCRIPT, FORMULA, *JOBS])


def test_search_and_pages(page):
    assert (page.inner_text("#count"), page.locator(VISIBLE).count()) == ("1\u201310 of 288", 10)
    page.click("#next")
    assert page.locator(VISIBLE).first.inner_text().startswith("Row 10\n")
    page.fill("#search", "ROW 287")
    assert [text.split("\n")[0] for text in page.locator(VISIBLE).all_inner_texts()] == ["Row 287"]
    assert page.is_disabled("#next")
    for typed in f"{SCRIPT} ≤ 2", f"{SCRIPT} <= 2":
        page.fill("#search", typed)
        assert 0 < matching(page) < 288
        assert all(f"{SCRIPT} ≤ 2" in text for text in page.locator(VISIBLE).all_inner_texts())
    page.fill("#search", "287 row")
    assert page.inner_text("#count").endswith("of 1, by separate words")
    page.fill("#search", "(no such.*")
    assert (page.inner_text("#count"), page.locator(VISIBLE).count()) == ("No row matches", 0)


def test_filters_and_links(page):
    predictions = pipeline().predict(TABLE)
    for label in GOOD, BAD:
        page.select_option("#prediction", f'"{label}"')
        assert matching(page) == (predictions == label).sum()
    page.check("#only-open")
    assert page.inner_text("#count") == "No row matches"
    link = page.locator("#protected [data-find]")
    link.click()
    assert link.inner_text() == f"{matching(page)} of these 288 rows"


@pytest.mark.parametrize("width", [320, 1400])
def test_nothing_sticks_out(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_without_scripts_every_row_shows(browser, address):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto(address)
    assert page.locator(VISIBLE).count() == len(TABLE)
