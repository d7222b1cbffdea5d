"""The built site in Chromium, served from a sub-path."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require_program
from tests.report.studies import HOSTILE, build, hostile_results, make_site, with_gaps

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ARTICLE = """# An article

{{ name("m0") }} reaches {{ mae("m0", "delta", 100) }} kcal/mol,
with a bias of {{ bias("m0", "delta", 100) }}.

{{ chart("learning-curves") }}
"""
PHONE = {"width": 375, "height": 700}
CONTRAST = """(selector) => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => (part / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const paper = light(getComputedStyle(document.body).backgroundColor);
  const inks = [...document.querySelectorAll(selector)].map((e) => light(getComputedStyle(e).fill));
  return Math.min(...inks.map((ink) => Math.max(ink / paper, paper / ink)));
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def browser():
    program = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    results = with_gaps(hostile_results(), ("m3", "delta", 500), ("m2", "direct", 500))
    folder = make_site(tmp_path_factory.mktemp("study"), results, ARTICLE)
    done = build(folder, "--strict", "-d", "www/group/study")
    assert done.returncode == 0, done.stderr
    handler = partial(QuietHandler, directory=folder / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/group/study/"
        server.shutdown()


@pytest.fixture
def visit(browser, site):
    """Any request outside the sub-path, failed request or console error fails the test."""

    @contextmanager
    def opened(path, **options):
        troubles = []

        def refuse(route):
            troubles.append(route.request.url)
            route.abort()

        with browser.new_context(**options) as context:
            context.route(lambda url: not url.startswith(site), refuse)
            page = context.new_page()
            page.on("console", lambda note: note.type == "error" and troubles.append(note.text))
            page.on("pageerror", troubles.append)
            page.on("response", lambda reply: reply.status >= 400 and troubles.append(reply.url))
            page.goto(site + path)
            yield page
        assert troubles == []

    return opened


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_legible_and_accessible(visit, scheme):
    with visit("results/", color_scheme=scheme) as page:
        theme = "slate" if scheme == "dark" else "default"
        expect(page.locator("body")).to_have_attribute("data-md-color-scheme", theme)
        assert page.evaluate(CONTRAST, ".hs-panel text") > 4.5
        assert page.evaluate(CONTRAST, ".hs-dot") > 2
        assert page.evaluate("window.hacked") is None
        if scheme == "light":
            unfold(page)
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        page.emulate_media(media="print")
        inks = page.evaluate("getComputedStyle(document.querySelector('text[transform]')).fill")
        assert inks == "rgb(89, 97, 107)"


@pytest.mark.parametrize("path", ["", "results/"])
def test_a_phone_needs_no_sideways_scroll_and_can_read_the_charts(visit, path):
    with visit(path, viewport=PHONE) as page:
        unfold(page)
        page.locator("p .hs-number").last.focus()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        tip = page.locator(".hs-tip").bounding_box()
        assert 0 <= tip["x"] <= PHONE["width"] - tip["width"]
        texts = page.locator(".hs-panel text").evaluate_all(
            """(texts) => texts.map((text) => {
              const frame = text.ownerSVGElement.getBoundingClientRect();
              const box = text.getBoundingClientRect();
              const size = parseFloat(getComputedStyle(text).fontSize);
              const scale = frame.width / text.ownerSVGElement.viewBox.baseVal.width;
              return [size * scale, box.left >= frame.left && box.right <= frame.right];
            })"""
        )
        assert min(size for size, _ in texts) >= 11
        assert all(inside for _, inside in texts)


def test_a_number_explains_itself_and_leads_to_its_table(visit):
    with visit("") as page:
        page.locator(".hs-number").first.hover()
        expect(page.locator(".hs-tip")).to_contain_text("m0/delta/100 (seeds 0, 1, 2)")
        page.keyboard.press("Escape")
        expect(page.locator(".hs-tip")).to_be_hidden()
        page.locator(".hs-dot").first.hover()
        expect(page.locator(".hs-tip")).to_contain_text(HOSTILE[0])

        page.locator(".hs-legend [role=button]").first.press("Enter")
        assert page.locator('.hs-dot.hs-dimmed[data-hs-model="0"]').count() == 0
        assert page.locator('.hs-dot.hs-dimmed[data-hs-model="1"]').count() == 4

        bias = page.locator(".hs-number").last
        printed = bias.inner_text()
        bias.click()
        expect(page.locator("#table-points")).to_be_in_viewport()
        expect(page.locator("#table-points")).to_contain_text(printed)


def test_everything_works_without_javascript(visit):
    with visit("results/", java_script_enabled=False) as page:
        assert page.locator(".hs-panel:visible").count() == 7
        expect(page.locator("#table-learning-curves-delta")).to_contain_text("failed")
        number = page.locator("p .hs-number").last
        number.focus()
        assert "Failed runs" in number.evaluate("(e) => getComputedStyle(e, '::after').content")
        links = {"#chart-cost .hs-download": b"<svg", "#table-models .hs-download": b"Model,Id"}
        for selector, start in (links | {".md-button[download]": b"PAR1"}).items():
            with page.expect_download() as started:
                page.locator(selector).click()
            assert start in started.value.path().read_bytes()[:20]
