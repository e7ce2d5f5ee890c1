"""The pages in real browsers."""

import re
import shutil

import pytest
from msgspec.structs import replace

from discover.cli import main
from discover.report.folder import write_report
from tests.report.test_report import odd_run

OVERLAPS = """figure => {
    const frame = figure.getBoundingClientRect()
    const boxes = [...figure.querySelectorAll("text")].map(text => text.getBoundingClientRect())
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1
    return boxes.filter((box, i) => boxes.slice(0, i).some(other => meet(box, other))
        || box.left < frame.left - 1 || box.right > frame.right + 1 || box.height < 11).length
}"""
CUT_OFF = """() => [...document.querySelectorAll("main *:not(svg *)")].filter(element =>
    element.getBoundingClientRect().right > innerWidth + 1).map(element => element.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs the extra `dev`")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    write_report(replace(odd_run(), primer="tpr"), folder / "a")
    main(["report", str(folder / "a"), str(folder / "a"), "--out", str(folder)])
    return folder


@pytest.mark.parametrize("name", ["index.html", "run-1.html"])
@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_nothing_is_cut_off_and_no_labels_meet(browser, folder, name, width, scheme):
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))
    page.goto((folder / name).as_uri())
    assert seen == [(folder / name).as_uri()]
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width == 390:
        assert page.evaluate(CUT_OFF) == []
    assert not any(figure.evaluate(OVERLAPS) for figure in page.locator("svg").all())
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    for target in (link.get_attribute("href") for link in page.locator("a").all()):
        file, _, anchor = target.partition("#")
        assert (folder / file).is_file() if file else page.locator(f"#{anchor}").count() == 1


def test_a_folded_table_opens_from_the_keyboard_and_always_prints(browser, folder):
    page = browser.new_page(java_script_enabled=False)
    page.goto((folder / "run-1.html").as_uri())
    first, second = page.locator(".folded").all()[:2]
    assert not first.is_visible()
    page.locator("summary").first.press("Enter")
    assert (first.is_visible(), second.is_visible()) == (True, False)
    page.emulate_media(media="print")
    assert second.is_visible()


def test_verdicts_can_be_read_with_styles_blocked(browser, folder):
    html = (folder / "run-1.html").read_text(encoding="utf-8")
    policy = "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'\">"
    page = browser.new_page(java_script_enabled=False)
    page.set_content(html.replace("<head>", f"<head>{policy}"))
    headings = page.locator("article h3").all_inner_texts()
    assert [heading.split()[1] for heading in headings] == ["holds", "fails", "holds"]
    assert not re.search(r"<(path|use|text|g)\b[^>]* style=", html)
