"""The real site generators, as users run them."""

import filecmp
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest
from bs4 import BeautifulSoup

from headstart.report import cache
from headstart.report.points import PointIndex
from headstart.results.file import write_results
from tests.report.studies import ENVIRONMENT, build, make_site
from tests.synthetic import synthetic_results

ARTICLE = """---
hide: [toc]
---

# About {{ name("m0") }}

It reaches {{ mae("m0", "delta") }}.
{% claim mae("m1", "delta") < mae("m0", "delta") %}The other is better.{% endclaim %}

{{ chart("learning-curves") }}

{{ table("learning-curves", "delta") }}
"""
FALSE = ARTICLE.replace(" < ", " > ")
OLD, NEW = (synthetic_results(2, ("delta",), random_seed=seed) for seed in (0, 1))


def marked(html):
    return BeautifulSoup(html, "html.parser").select("article :is([data-hs-value], figure)")


def shown(results):
    return f"{PointIndex(results).point('m0', 'delta').mean:#.3g}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("study"), OLD, ARTICLE)
    done = build(folder, "--strict")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def site(built, tmp_path):
    return shutil.copytree(built, tmp_path / "study", symlinks=True)


def test_two_builds_give_the_same_pages_with_or_without_the_cache(built, site):
    assert build(site, "-d", "cached").returncode == 0
    shutil.rmtree(site / ".cache")
    assert build(site, "-d", "fresh").returncode == 0
    for page in ("index.html", "results/index.html"):
        for again in ("cached", "fresh"):
            assert filecmp.cmp(built / "build" / page, site / again / page, shallow=False)


def test_a_prose_edit_draws_no_chart(site):
    (site / "site/index.md").write_text(ARTICLE + "\nMore words.\n")
    done = build(site, python=["-X", "importtime"])
    imports = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyarrow" in imports
    assert not imports & {"altair", "vl_convert", "pandas"}
    assert "More words." in (site / "build/index.html").read_text()
    assert filecmp.cmp(site / "build/results.parquet", site / "data/results.parquet", False)


@pytest.mark.parametrize("generator", ["mkdocs", "zensical"])
def test_a_false_claim_fails_the_build_with_file_line_and_values(site, generator):
    (site / "site/index.md").write_text(FALSE)
    done = build(site, generator=generator)
    output = done.stdout + done.stderr
    assert done.returncode != 0
    assert "site/index.md:8: false claim" in output
    assert (
        f'mae("m0", "delta") = {PointIndex(OLD).point("m0", "delta").mean:#.5g} kcal/mol' in output
    )
    assert generator == "zensical" or "Traceback" not in output


def test_a_damaged_results_file_fails_the_build_despite_the_cache(site):
    file = site / "data/results.parquet"
    file.write_bytes(file.read_bytes()[:-100])
    done = build(site)
    assert done.returncode != 0
    assert "truncated" in done.stderr
    assert "Traceback" not in done.stderr


def test_zensical_gives_the_same_numbers_and_follows_the_file(built, site):
    shutil.rmtree(site / "build")
    done = build(site, generator="zensical")
    assert done.returncode == 0, done.stderr
    for page in ("index.html", "results/index.html"):
        ours, theirs = (marked((each / "build" / page).read_text()) for each in (built, site))
        assert [each.text for each in ours] == [each.text for each in theirs] != []
    assert filecmp.cmp(site / "build/results.parquet", site / "data/results.parquet", False)
    assert marked((site / "build/index.html").read_text())[1]["href"].startswith("results/#")

    write_results(site / "data/results.parquet", NEW)
    assert build(site, generator="zensical").returncode == 0
    assert marked((site / "build/index.html").read_text())[1].text == shown(NEW)
    assert filecmp.cmp(site / "build/results.parquet", site / "data/results.parquet", False)


def until(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError):
            if answer := condition():
                return answer
        time.sleep(0.2)
    pytest.fail("the server did not get there in time")


def test_serve_follows_the_results_file_and_recovers_from_a_false_claim(site):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def page(path="", having=""):
        html = build_opener(ProxyHandler({})).open(f"http://{address}/{path}", timeout=60).read()
        return having.encode() in html and marked(html)

    log = site / "serve.log"
    command = [sys.executable, "-m", "mkdocs", "serve", "-a", address]
    with (
        log.open("w") as stream,
        subprocess.Popen(command, cwd=site, env=ENVIRONMENT, stderr=stream) as server,
    ):
        try:
            _, number, chart, table = until(page)
            assert number.text == shown(OLD) != shown(NEW)
            write_results(site / "data/results.parquet", NEW)
            _, number, new_chart, new_table = until(lambda: page(having=f">{shown(NEW)}</a>"))
            assert (new_chart != chart, new_table != table) == (True, True)
            assert new_table in page("results/")

            (site / "site/index.md").write_text(FALSE)
            until(lambda: "index.md:8: false claim" in log.read_text())
            (site / "site/index.md").write_text(ARTICLE + "\nMended.\n")
            until(lambda: page(having="Mended."))
        finally:
            server.terminate()


def test_the_cache_is_keyed_on_inputs_and_templates_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "TEMPLATES", shutil.copytree(cache.TEMPLATES, tmp_path / "own"))
    store = cache.Cache(tmp_path / "cache")
    assert store.fetch("a", lambda: "first") == store.fetch("a", lambda: "second") == "first"
    assert store.fetch("b", lambda: "other input") == "other input"
    for entry in store.folder.iterdir():
        entry.write_text(entry.read_text().replace("first", "edited"))
    assert store.fetch("a", lambda: "remade") == "remade"
    (cache.TEMPLATES / "results.md").write_text("changed")
    assert store.fetch("a", lambda: "other template") == "other template"
