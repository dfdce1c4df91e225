import shutil

import pytest

sync_api = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def opened(written):
    """The page in Chromium, with all that it logged and asked for."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    events = {"console": [], "pageerror": [], "request": [], "dialog": []}
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1240, "height": 900})
        for name, seen in events.items():
            page.on(name, lambda event, seen=seen: seen.append(event))
        page.goto(written.path.as_uri())
        yield page, events
        browser.close()


def test_the_page_logs_nothing_and_asks_for_nothing(opened, written):
    page, events = opened
    assert [each.url for each in events["request"] if not each.url.startswith("data:")] == [written.path.as_uri()]
    assert not events["console"] + events["pageerror"] + events["dialog"]
    assert page.locator("script, iframe, object, link[rel=stylesheet]").count() == 0


def test_every_image_decodes(opened, written):
    script = "Promise.all([...document.images].map(image => image.decode().then(() => image.naturalWidth)))"
    widths = opened[0].evaluate(script)
    assert len(widths) == len(written.figures) > 10
    assert min(widths) > 300


def test_mathematics_is_laid_out(opened):
    """A subscript is smaller than its base, lower, and to its right."""
    script = "all => all.map(each => [...each.children].map(part => part.getBoundingClientRect().toJSON()))"
    pairs = opened[0].eval_on_selector_all(".equations msub", script)
    assert len(pairs) > 10
    for base, below in pairs:
        assert below["width"] > 0 and below["left"] > base["left"] and below["top"] > base["top"]
    arities = "all => all.map(each => [each.localName, each.childElementCount])"
    found = {tuple(each) for each in opened[0].eval_on_selector_all("msub, msup, msubsup", arities)}
    assert found <= {("msub", 2), ("msup", 2), ("msubsup", 3)}


def test_markup_in_a_title_stays_text(opened):
    assert opened[0].locator("#fit-1 h2").inner_text() == "<b>Landings</b>"


def test_every_link_has_its_target(opened):
    script = "all => all.map(link => document.querySelector(link.hash) !== null)"
    found = opened[0].eval_on_selector_all("a", script)
    assert found and all(found)


@pytest.mark.parametrize("width", [1240, 400])
def test_the_page_does_not_scroll_sideways(opened, width):
    opened[0].set_viewport_size({"width": width, "height": 900})
    assert opened[0].evaluate("document.documentElement.scrollWidth") <= width


def test_labels_in_tables_and_equations_stay_text(opened, fit_text, landings, ports, tmp_path):
    import fishmodel

    frame = landings.rename(columns={"effort": "<i>$e$"})
    fit = fit_text("responses:\n  y:\n    formula: y ~ 0 + port + `<i>$e$`", frame)
    page = opened[0].context.browser.new_page()
    page.goto(fishmodel.report(fit, tmp_path / "page.html", panels=2).path.as_uri())
    assert page.locator("script, i").count() == 0
    assert all(port in page.locator("#fit-1-estimates").inner_text() for port in ports)
    assert "<i>$e$" in page.locator(".equations").text_content()
