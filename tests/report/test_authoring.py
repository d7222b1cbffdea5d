"""What an author sees in Chromium: under a real `mkdocs serve`, and on a host."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from headstart.results.file import write_results
from tests.conftest import ROOT
from tests.report.studies import ENVIRONMENT, build, chromium, hosted, imported, make_site, run

ARTICLE = """---
hide: [toc]
---

# An article

It reaches {{ mae("a", "delta") }} kcal/mol.

{% claim mae("a", "delta") < mae("a", "direct") %}The head start helps.{% endclaim %}

The last words.
"""
PATIENCE = 120_000


def study(error):
    return imported(run("a", "delta", 100, error), run("a", "direct", 100, 9.0))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def site(tmp_path):
    folder = make_site(tmp_path / "study", study(1.25), ARTICLE)
    (folder / "site/results.md").write_text('# Results\n\nOf {{ name("a") }}.\n')  # draws no chart
    return folder


def shows(page, selector, text):
    expect(page.locator(selector).first).to_contain_text(text, timeout=PATIENCE)


@contextmanager
def previewed(site, page):
    """Opens the preview once. All that follows reaches the page by live reload."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [sys.executable, "-m", "mkdocs", "serve", "--strict", "-a", "{}:{}".format(*address)]
    log = site / "serve.log"
    with (
        log.open("w") as stream,
        subprocess.Popen(command, cwd=site, env=ENVIRONMENT, stderr=stream) as server,
    ):
        try:
            while "Serving on" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            page.goto("http://{}:{}/".format(*address))
            yield log
        finally:
            server.terminate()


def test_the_preview_shows_each_fault_in_place_and_goes_on(site, page):
    article = site / "site/index.md"
    article.write_text(ARTICLE.replace(" < ", " > "))
    with previewed(site, page) as log:
        shows(page, ".hs-faults", "site/index.md:9: false claim")
        shows(page, "p:has-text('The head start helps.') .hs-fault", "= 1.2500 kcal/mol")
        shows(page, "article", "The last words.")
        assert "site/index.md:9: false claim" in log.read_text()

        for old, new, position, cause in [
            ('{{ mae("a"', '{{ mae("PaiN"', "7:12", "unknown model 'PaiN'"),
            ('{{ mae("a"', "{{ mae(“a”", "7:19", "curly quote"),
            ("kcal/mol.", r"$\fracc 12$", "7:36", "cannot be typeset"),
            ("It reaches", "It reaches {% set x = typo() %}", "7:12", "unknown name 'typo'"),
        ]:
            article.write_text(ARTICLE.replace(old, new), "utf-8")
            shows(page, "p:has-text('It reaches') .hs-fault", cause)
            shows(page, ".hs-faults", f"site/index.md:{position}:")

        page.goto(f"{page.url}results/")
        shows(page, ".hs-faults", "site/index.md:7:12")
        article.write_text(ARTICLE)
        expect(page.locator(".hs-faults")).to_have_count(0, timeout=PATIENCE)


def test_the_preview_waits_for_each_results_file_and_follows_it(site, page):
    results, other = site / "data/results.parquet", site / "more/other.parquet"
    results.unlink()
    with previewed(site, page):
        shows(page, ".hs-faults", "results.parquet")
        shows(page, "article", "It reaches … kcal/mol.")
        write_results(results, study(2.5))
        shows(page, ".hs-number", "2.50")

        named = ARTICLE.replace("hide: [toc]", "results: more/other.parquet")
        (site / "site/index.md").write_text(named)
        shows(page, ".hs-faults", "site/index.md:2")
        for error in ("3.75", "4.25"):
            write_results(other, study(float(error)))
            shows(page, "article [data-hs-value]", error)
        other.write_bytes(other.read_bytes()[:-100])
        shows(page, ".hs-faults", "truncated")


def test_formulas_are_typeset_with_no_other_host_and_fit_a_phone(site, page):
    long = " + ".join(f"x_{{{n}}}" for n in range(30))
    (site / "site/index.md").write_text(
        f'# Errors\n\nSo $\\frac{{{{{{ mae("a", "delta") }}}}}}{{N}}$ at $5 or $10.\n\n$${long}$$\n'
    )
    assert build(site, "--strict").returncode == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    with hosted(site / "build") as address:
        page.goto(address)
        above, below = (page.locator(f"mfrac {tag}").bounding_box() for tag in ("mn", "mi"))
        assert above["y"] + above["height"] <= below["y"]
        assert page.locator("mfrac mn").text_content() == "1.25"
        seen = page.locator("article").inner_text()
        assert ("at $5 or $10." in seen, "frac" in seen) == (True, False)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert all(request.startswith((address, "data:")) for request in requests)


@pytest.mark.parametrize("generator", ["mkdocs", "zensical"])
def test_the_404_page_is_styled_under_a_sub_path_and_leads_home(site, page, generator):
    assert build(site, generator=generator).returncode == 0
    with hosted(site / "build") as address:
        page.goto(f"{address}no/such/page/")
        expect(page.locator(".md-header")).to_have_css("position", "sticky")
        expect(page.locator("header .md-logo")).to_have_attribute("href", address, timeout=PATIENCE)
        page.locator(".md-tabs a", has_text="Results").click()
        shows(page, "article", "Of A.")


def test_search_finds_options_and_identifiers_in_the_manual(site, page):
    shutil.copytree(ROOT / "site/manual", site / "site/manual")
    assert build(site).returncode == 0
    with hosted(site / "build") as address:
        for query, word in [("--dry-run", "dry"), ("max_atoms", "max_atoms"), ("Excel", "Excel")]:
            page.goto(address)
            page.locator("[data-md-component=search-query]").press_sequentially(query)
            shows(page, f".md-search-result__item:has(mark:has-text('{word}'))", word)
            expect(page.locator(".md-search-result__meta")).to_contain_text("matching document")
