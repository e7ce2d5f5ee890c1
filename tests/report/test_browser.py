"""The pages in real browsers."""

import re
import shutil

import pytest
from msgspec.structs import replace

import discover
from discover.cli import main
from discover.report.folder import write_report
from discover.study.experiments.synthetic_models import TOKENIZER, Binder
from tests.helpers.browsers import Chromium, firefox
from tests.helpers.models import SWAP, LastCity, homes
from tests.helpers.reports import odd_run

pytestmark = pytest.mark.slow

WIDTHS = [390, 520, 700, 768, 901, 1024, 1280, 1440]
WIDE_FONT = (
    """() => { document.body.style.fontFamily = "Verdana, 'DejaVu Sans Mono', monospace" }"""
)
UNFOLD = "() => document.querySelectorAll('details').forEach(fold => fold.open = true)"
WORDS_IN_VIEW = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
    let range = new Range(), count = 0
    while (texts.nextNode()) {
        const text = texts.currentNode
        if (text.parentElement.closest("figure")) continue
        for (const word of text.data.matchAll(/\\S+/g)) {
            range.setStart(text, word.index)
            range.setEnd(text, word.index + word[0].length)
            const box = range.getBoundingClientRect()
            count += box.width > 0 && box.bottom <= innerHeight
        }
    }
    return count
}"""
FAULTS = """() => {
    const faults = [], box = node => node.getBoundingClientRect()
    const note = (kind, node) => faults.push(`${kind}: ${node.textContent.trim().slice(0, 60)}`)
    for (const element of document.querySelectorAll("main *:not(svg *)")) {
        const holder = element.parentElement.closest("td, th, .scroll, article, aside, main")
        const edge = Math.min(innerWidth, box(holder).right)
        if (box(element).right > edge + 1) note("cut off", element)
        const holdsText = element.matches("td, th, li, dd, p, caption")
        if (holdsText && element.scrollWidth > element.clientWidth + 1) note("spills", element)
    }
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
    const range = new Range()
    while (texts.nextNode()) {
        const text = texts.currentNode
        if (!text.parentElement.closest("table") || text.parentElement.closest("svg")) continue
        for (const word of text.data.matchAll(/(?<!\\S)([A-Za-z]{2,20}|[0-9.]{2,9})(?!\\S)/g)) {
            range.setStart(text, word.index)
            range.setEnd(text, word.index + word[0].length)
            const parts = [...range.getClientRects()].filter(part => part.width)
            if (new Set(parts.map(part => part.top)).size > 1) note(`splits ${word[0]}`, text)
        }
    }
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4
    for (const figure of document.querySelectorAll("svg")) {
        const frame = box(figure), labels = [...figure.querySelectorAll("text")]
        labels.map(box).forEach((its, i, boxes) => {
            if (boxes.slice(0, i).some(other => meet(its, other))) note("labels meet", labels[i])
            if (its.left < frame.left - 2 || its.right > frame.right + 2) note("outside", labels[i])
            if (Math.max(its.height, its.width) < 11) note("too small", labels[i])
        })
    }
    return faults.slice(0, 10)
}"""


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


@pytest.fixture(scope="module", params=["Chromium", "Firefox"])
def either(request, tmp_path_factory):
    if request.param == "Chromium":
        yield Chromium(request.getfixturevalue("browser"))
    else:
        with firefox(tmp_path_factory.mktemp("profile")) as browser:
            yield browser


def without_answers():
    return Binder, [{"sentence": row["sentence"], "roles": row["roles"]} for row in homes(160)]


def beyond_the_model():
    rows = homes(160)
    for question in (question for row in rows for question in row["questions"]):
        question["answer"] = " lives"
    return Binder, rows


def with_void_claims():
    rows = homes(160)
    for row in rows:
        row["answer"] = row.pop("questions")[1]["answer"]
        row["sentence"] += " The last is"
    return LastCity, rows


AUDITS = {
    "nothing causal was tested": without_answers,
    "must be able to do the task": beyond_the_model,
    "the labels did the task": with_void_claims,
}


def assert_nothing_is_clipped(browser, page):
    browser.open(page.as_uri())
    browser.evaluate(UNFOLD)
    for font in ("usual", "wide"):
        for width in WIDTHS:
            browser.resize(width)
            assert browser.evaluate("() => innerWidth") == width
            assert browser.evaluate(FAULTS) == [], (width, font)
        browser.evaluate(WIDE_FONT)


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    pages = {}
    for said, make in AUDITS.items():
        (kind, rows), out = make(), tmp_path_factory.mktemp("audit")
        edits = [SWAP] * (make is not without_answers)
        discover.audit_lm(kind(), rows, out, tokenizer=TOKENIZER, edits=edits)
        pages[said] = out / "index.html"
    return pages


def test_no_page_is_clipped_at_any_width_or_in_a_wide_font(either, folder, audits):
    for name in ("index.html", "run-1.html"):
        assert_nothing_is_clipped(either, folder / name)
    for said, page in audits.items():
        assert_nothing_is_clipped(either, page)
        assert said in either.evaluate("() => document.querySelector('#details').innerText")
        picture = "() => document.querySelector('aside svg').getBoundingClientRect().bottom"
        assert either.evaluate(picture) < 800


def test_a_first_screen_has_at_most_250_words_outside_its_figures(browser, audits):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    for path in audits.values():
        page.goto(path.as_uri())
        assert 40 < page.evaluate(WORDS_IN_VIEW) <= 250


def test_the_check_finds_a_table_that_cannot_stack(either, audits):
    either.open(next(iter(audits.values())).as_uri())
    either.resize(390)
    either.evaluate(UNFOLD)
    either.evaluate(
        "() => document.querySelectorAll('.scroll').forEach(its => its.className = 'scroll')"
    )
    assert any(fault.startswith("cut off") for fault in either.evaluate(FAULTS))


@pytest.mark.parametrize("name", ["index.html", "run-1.html"])
@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_a_page_fetches_nothing_and_its_links_work(browser, folder, name, width, scheme):
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))
    page.goto((folder / name).as_uri())
    assert seen == [(folder / name).as_uri()]
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    plain = "links => links.filter(a => getComputedStyle(a).textDecorationLine == 'none').length"
    assert page.locator("a").evaluate_all(plain) == 0
    for target in (link.get_attribute("href") for link in page.locator("a").all()):
        file, _, anchor = target.partition("#")
        assert (folder / file).is_file() if file else page.locator(f"#{anchor}").count() == 1


def test_a_folded_table_opens_from_the_keyboard_and_always_prints(browser, folder):
    page = browser.new_page(java_script_enabled=False)
    page.goto((folder / "run-1.html").as_uri())
    first, second = page.locator("article > .folded").all()[:2]
    assert not first.is_visible()
    page.locator("summary").first.press("Enter")
    assert (first.is_visible(), second.is_visible()) == (True, False)
    page.emulate_media(media="print")
    assert second.is_visible()
    page.set_viewport_size({"width": 700, "height": 1000})  # Of A4, within its margins
    assert page.evaluate(f"({FAULTS})().filter(fault => !fault.startsWith('too small'))") == []


def test_verdicts_can_be_read_with_styles_blocked(browser, folder):
    html = (folder / "run-1.html").read_text(encoding="utf-8")
    policy = "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'\">"
    page = browser.new_page(java_script_enabled=False)
    page.set_content(html.replace("<head>", f"<head>{policy}"))
    headings = page.locator("article h3").all_inner_texts()
    assert [heading.split()[1] for heading in headings] == ["holds", "fails", "holds"]
    assert not re.search(r"<(path|use|text|g)\b[^>]* style=", html)
