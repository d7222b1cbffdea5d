"""The built site in Chromium, served from a sub-path."""

import re
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.report.studies import (
    HOSTILE,
    build,
    chromium,
    described,
    hosted,
    hostile_results,
    make_site,
    with_gaps,
)
from tests.synthetic import rich_results

ARTICLE = """# An article

{{ name("m0") }} reaches {{ mae("m0", "delta", 100) }} kcal/mol,
with a bias of {{ bias("m0", "delta", 100) }}.

{{ chart("learning-curves") }}
"""
RICH_ARTICLE = """# An article

{% set direct, delta = mae("m0", "direct", 100), mae("m0", "delta", 100) %}
It errs by {{ delta }} kcal/mol, which is {{ (1 - delta / direct) | percent }} less.
Another has a root-mean-square error of {{ rmse("m5", "pbe0", 2500) }} kcal/mol.

{% claim delta < direct %}The head start helps.{% endclaim %}

{{ chart("learning-curves", "delta") }}

{{ chart("cost", "delta") }}

| Option | Meaning |
|---|---|
| `--dry-run`, `extrapolation_above` | Some words that take the room of the first column. |
"""
LONG_NAME = "Equivariant message passing, wide ({})"
expect.set_options(timeout=30_000)  # for a busy machine
PHONE = {"width": 360, "height": 700}
FINGER = {"viewport": PHONE, "has_touch": True, "is_mobile": True}
IS_ON_TOP = """(element) => {
  const box = element.getBoundingClientRect();
  const xs = [box.left + 3, box.right - 3];
  return xs.every((x) => element.contains(document.elementFromPoint(x, box.top + box.height / 2)));
}"""
CONTRAST = """(selector) => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => (part / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const paper = light(getComputedStyle(document.body).backgroundColor);
  const inks = [...document.querySelectorAll(selector)].map((e) => light(getComputedStyle(e).fill));
  return Math.min(...inks.map((ink) => Math.max(ink / paper, paper / ink)));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def long_named_results():
    results = rich_results(models=6)
    models = [
        model.model_copy(update={"name": LONG_NAME.format(model.id)})
        for model in results.description.models
    ]
    return described(results, models=tuple(models))


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """A study with hostile names and gaps, and under rich/ one with everything and long names."""
    served = tmp_path_factory.mktemp("www")
    hostile = with_gaps(hostile_results(), ("m3", "delta", 500), ("m2", "direct", 500))
    for path, results, article in [
        ("", hostile, ARTICLE),
        ("rich", long_named_results(), RICH_ARTICLE),
    ]:
        folder = make_site(tmp_path_factory.mktemp("study"), results, article)
        done = build(folder, "--strict", "-d", served / path)
        assert done.returncode == 0, done.stderr
    with hosted(served) as address:
        yield address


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
        assert page.evaluate(CONTRAST, ".hs-dot:not(.hs-hollow)") > 2
        assert page.evaluate("window.hacked") is None
        if scheme == "light":
            unfold(page)
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        page.emulate_media(media="print")
        inks = page.evaluate("getComputedStyle(document.querySelector('text[transform]')).fill")
        assert inks == "rgb(89, 97, 107)"


@pytest.mark.parametrize("path", ["", "results/", "rich/results/"])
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
        page.locator(".hs-dot").first.hover(force=True)
        expect(page.locator(".hs-tip")).to_contain_text(HOSTILE[0])

        page.locator(".hs-legend [role=button]").first.press("Enter")
        assert page.locator('.hs-dot.hs-dimmed[data-hs-model="0"]').count() == 0
        assert page.locator('.hs-dot.hs-dimmed[data-hs-model="1"]').count() == 4

        bias = page.locator(".hs-number").last
        printed = bias.inner_text()
        bias.click()
        page.wait_for_url("**/results/#*")
        expect(page.locator("#table-points td:target")).to_be_in_viewport()
        expect(page.locator("#table-points td:target")).to_have_text(printed)


def test_everything_works_without_javascript(visit):
    with visit("results/", java_script_enabled=False) as page:
        assert page.locator("#chart-learning-curves .hs-panel:visible").count() == 2
        expect(page.locator("#table-learning-curves-delta")).to_contain_text("failed")
        number = page.locator("p .hs-number").last
        number.focus()
        assert "Failed runs" in number.evaluate("(e) => getComputedStyle(e, '::after').content")
        links = {"#chart-cost .hs-download": b"<svg", "#table-models .hs-download": b"Model,Id"}
        for selector, start in (links | {".md-button[download]": b"PAR1"}).items():
            with page.expect_download() as started:
                page.locator(selector).click()
            assert start in started.value.path().read_bytes()[:20]


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def marks(page, place):
    return page.locator(".hs-chart").first.locator(f'.hs-dot[data-hs-model="{place}"]')


def test_the_nearest_shown_mark_answers_and_names_those_that_it_covers(visit):
    with visit("rich/") as page:
        tip, (under, over) = page.locator(".hs-tip"), (marks(page, n).last for n in (0, 1))
        expect(page.locator(".hs-legend").first).to_contain_text("Click or tap names")
        place = under.get_attribute("transform")
        over.evaluate("(mark, place) => mark.setAttribute('transform', place)", place)
        page.mouse.move(*centre(under))
        for model in ("m0", "m1"):
            expect(tip).to_contain_text(LONG_NAME.format(model))

        page.locator(".hs-legend [role=button]").first.click()
        x, y = centre(under)
        page.mouse.move(x - 12, y + 9)
        expect(tip.locator("strong")).to_contain_text(LONG_NAME.format("m0"))
        expect(tip).not_to_contain_text(LONG_NAME.format("m1"))
        page.mouse.move(x - 200, y + 60)
        expect(tip).to_be_hidden()


def test_a_tap_beside_a_mark_reads_it(visit):
    with visit("rich/", **FINGER) as page:
        page.locator(".hs-legend [role=button]").nth(2).tap()
        x, y = centre(marks(page, 2).first)
        page.touchscreen.tap(x + 12, y + 10)
        expect(page.locator(".hs-tip strong")).to_contain_text(LONG_NAME.format("m2"))
        page.locator("h1").tap()
        expect(page.locator(".hs-tip")).to_be_hidden()


def test_the_keyboard_reaches_every_mark(visit):
    with visit("rich/") as page:
        chart, read = page.locator(".hs-chart").first, set()
        keys = chart.locator(".hs-legend [role=button]")
        keys.last.focus()
        page.keyboard.press("Tab")
        for key in ["Home", "ArrowRight", "ArrowRight", "ArrowDown"] * keys.count():
            page.keyboard.press(key)
            read.add(page.locator(".hs-tip[role=status] strong").inner_text())
        assert len(read) == chart.locator(".hs-dot").count()
        page.keyboard.press("Tab")
        expect(chart.locator(".hs-active")).to_have_count(0)


def test_the_charging_rule_stands_on_the_cost_chart_and_in_its_tooltip(visit):
    with visit("rich/") as page:
        panel = page.locator(".hs-panel").last
        rule = panel.get_attribute("data-hs-note")
        assert "baseline" in rule
        expect(panel).to_contain_text(rule)
        page.mouse.move(*centre(panel.locator(".hs-dot").first))
        expect(page.locator(".hs-tip small")).to_have_text(rule)


def test_a_calculated_number_shows_its_sum_and_a_claim_its_evidence(visit):
    with visit("rich/") as page:
        tip, numbers = page.locator(".hs-tip"), page.locator(".hs-number")
        delta, share = numbers.nth(0).inner_text(), numbers.nth(1).inner_text()
        numbers.nth(1).hover()
        expect(tip).to_contain_text(re.compile(rf"1 − {delta} ÷ [\d.]+ = {share}"))
        expect(tip).to_contain_text(f"100 structures: {delta} kcal/mol")
        page.locator("[data-hs-claim]").focus()
        expect(tip).to_contain_text("Checked against the results file")
        expect(tip).to_contain_text(f"100 structures: {delta} kcal/mol")
        expect(tip).not_to_contain_text("delta < direct")


def assert_landed_on(page, printed):
    page.wait_for_url("**/results/#*")
    cell = page.locator("td:target")
    expect(cell).to_contain_text(printed)
    expect(cell).to_be_in_viewport(ratio=0.9)
    expect(cell).to_have_css("outline-style", "solid")
    figure = page.locator("figure", has=cell)
    heading = figure.locator("thead th").nth(cell.evaluate("(cell) => cell.cellIndex"))
    for part in (cell, heading, figure.locator("tr:has(:target) th"), figure.locator("figcaption")):
        page.wait_for_function(IS_ON_TOP, arg=part.element_handle())


def test_a_link_opens_a_folded_table_and_lands_on_its_cell_under_the_headings(visit):
    with visit("rich/") as page:
        number = page.locator(".hs-number").nth(2)
        printed = number.inner_text()
        number.click()
        assert_landed_on(page, printed)
        assert page.locator("details:has(td:target) tbody tr").count() > 40


def test_a_tap_explains_a_number_before_it_follows_the_link(visit):
    with visit("rich/", **FINGER) as page:
        number, article = page.locator(".hs-number").nth(2), page.url
        printed = number.inner_text()
        number.tap()
        expect(page.locator(".hs-tip")).to_contain_text("Root-mean-square error")
        assert page.url == article
        page.locator(".hs-tip a").tap()
        assert_landed_on(page, printed)
        page.go_back()
        page.locator("[data-hs-claim]").tap()
        expect(page.locator(".hs-tip")).to_contain_text("Checked against the results file")


@pytest.mark.parametrize("path", ["results/", "rich/results/"])
def test_every_number_and_permalink_leads_somewhere(visit, path):
    with visit(path) as page:
        lost = page.locator(".hs-number, .hs-permalink").evaluate_all(
            "(all) => all.map((a) => a.hash.slice(1)).filter((id) => !document.getElementById(id))"
        )
        assert lost == []
        assert page.locator(".hs-permalink").count() == page.locator(".hs-figure").count()
        ids = page.locator("article [id]").evaluate_all("(all) => all.map((each) => each.id)")
        assert len(ids) == len(set(ids))


def test_long_names_leave_a_phone_room_for_whole_numbers(visit):
    with visit("rich/results/", viewport=PHONE) as page:
        unfold(page)
        faults = page.locator(".hs-scroll").evaluate_all(
            """async (boxes) => {
              const faults = [];
              await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
              for (const box of boxes) {
                const [first, ...others] = box.querySelectorAll("thead th");
                if (!others.length) continue;
                const scrolls = box.scrollWidth > box.clientWidth + 1;
                const { id } = box.closest("figure");
                if (scrolls && first.offsetWidth > box.clientWidth / 2) faults.push(id);
                for (const left of [17, 60, 133, 9999]) {
                  box.scrollLeft = left;
                  const edge = first.getBoundingClientRect().right;
                  const numbers = others.filter((cell) => cell.matches(".hs-right"));
                  const cut = numbers.map((cell) => cell.getBoundingClientRect())
                    .filter((cell) => cell.left < edge - 4 && cell.right > edge + 4);
                  if (cut.length) faults.push([id, left]);
                }
              }
              return faults;
            }"""
        )
        assert faults == []


@pytest.mark.parametrize("width", [1280, 1920])
def test_a_desktop_shows_every_column(visit, width):
    with visit("rich/results/", viewport={"width": width, "height": 900}) as page:
        unfold(page)
        cut = page.locator(".hs-scroll").evaluate_all(
            """(boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth + 1)
              .map((box) => box.closest("figure").id)"""
        )
        assert cut == []


def test_an_authors_table_breaks_no_identifier(visit):
    with visit("rich/", viewport={"width": 240, "height": 700}) as page:
        codes = page.locator("table:not([class]) code")
        expect(codes).to_have_text(["--dry-run", "extrapolation_above"])
        heights = codes.evaluate_all("(all) => all.map((code) => code.offsetHeight)")
        assert max(heights) < 25
