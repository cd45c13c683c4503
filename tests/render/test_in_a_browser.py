import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import pt2pc_ray as pt

pytestmark = pytest.mark.slow
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    """Offline; any request, dialog or script error fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        opened, problems = browser.new_context(offline=True, viewport={"width": 1200, "height": 800}).new_page(), []
        opened.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or problems.append(request.url),
        )
        opened.on("pageerror", lambda error: problems.append(error))
        opened.on("dialog", lambda dialog: problems.append(dialog))
        yield opened
        browser.close()
    assert problems == []


def test_the_viewer_turns_zooms_and_lights_parts(page, cli, run, tmp_path):
    named = shutil.copytree(run.path, tmp_path / NAME)
    cli("generate", named, "--tree", "chair(seat_single_surface, leg*4)", "-n", 3, "--out", tmp_path / "out")
    page.goto((tmp_path / "out" / "view.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("h1")).to_have_text(NAME)

    page.locator("#tree li", has_text="leg.2").hover()
    page.wait_for_function("new Set(view.data.slice(1).map(part => part.marker.color)).size === 2")
    expect(page.locator("li.lit")).to_have_text(["leg.2"])

    for x in range(600, 920, 8):
        page.mouse.move(x, 400)
        page.wait_for_timeout(120)
        if page.locator("li.lit").count():
            break
    expect(page.locator("li.lit").last).to_contain_text(
        ("leg", "seat")[page.locator("li.lit", has_text="seat").count() > 0]
    )

    def drag():
        page.mouse.move(400, 60)
        page.mouse.down()
        page.mouse.move(600, 120, steps=4)
        page.mouse.up()

    page.mouse.move(400, 60)
    for action in (drag, lambda: page.mouse.wheel(0, -400), page.locator("#picks button").nth(2).click):
        page.wait_for_timeout(700)
        before = page.locator("#view").screenshot()
        action()
        page.wait_for_timeout(700)
        assert page.locator("#view").screenshot() != before


def test_the_report_shows_names_as_text_and_every_picture(page, chairs, run, scorers, tmp_path):
    pt.evaluate({NAME: run}, chairs, tmp_path, samples=16, split=["val", "test"], **scorers)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("tbody th").first).to_contain_text(NAME)
    assert page.locator("table").count() == 2 and "not on the paper's scale" in page.inner_text("body")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 5
