"""The real site generators, as users run them."""

import filecmp
import re
import shutil
from itertools import product
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from bs4 import BeautifulSoup

from headstart.report import cache
from headstart.report.building.naming import UNNAMED
from headstart.report.points import PointIndex
from headstart.results.file import write_results
from tests.conftest import ROOT
from tests.report.studies import RESULTS_PAGE, SUB_PATH, build, described, make_site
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
GENERATORS = ["mkdocs", "zensical"]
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


def imports_of_a_build(site):
    done = build(site, python=["-X", "importtime"])
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_prose_edit_draws_no_chart_and_a_cached_page_imports_nothing_heavy(site):
    edit_settings(site, "site_name: .*", f"site_name: {UNNAMED}")
    (site / "site/index.md").write_text(ARTICLE + "\nMore words. $x^2$\n")
    imports = imports_of_a_build(site)
    assert "pyarrow" in imports
    assert not imports & {"altair", "vl_convert", "pandas"}
    assert not imports_of_a_build(site) & {"numpy", "pyarrow", "pydantic", "latex2mathml"}
    assert "More words." in (site / "build/index.html").read_text()
    assert filecmp.cmp(site / "build/results.parquet", site / "data/results.parquet", False)


@pytest.mark.parametrize("generator", GENERATORS)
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


def edit_settings(site, old, new):
    settings = (site / "mkdocs.yml").read_text()
    assert re.search(old, settings)
    (site / "mkdocs.yml").write_text(re.sub(old, new, settings, count=1))


def built_page(site, path):
    return BeautifulSoup((site / "build" / path).read_text("utf-8"), "html.parser")


def target(site, path, link):
    """The file that a link on a built page leads to. The site stands under a sub-path."""
    address = urlsplit(urljoin(SUB_PATH + path, link["href"])).path
    assert address.startswith(SUB_PATH), link
    file = site / "build" / unquote(address.removeprefix(SUB_PATH))
    return file / "index.html" if file.is_dir() else file


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_example_has_no_link_that_leaves_the_site_or_leads_nowhere(tmp_path, generator):
    shutil.copytree(ROOT / "site", tmp_path / "site")
    (tmp_path / "data/wb97mv").mkdir(parents=True)
    for name in ("mkdocs.yml", "data/results.parquet", "data/wb97mv/results.parquet"):
        shutil.copy(ROOT / name, tmp_path / name)
    for _ in range(1 + (generator == "zensical")):  # which has a cache of its own
        done = build(tmp_path, "--strict", generator=generator)
        assert done.returncode == 0, done.stdout + done.stderr
    for study, page in product(("", "wb97mv/"), ("index.html", "results/index.html")):
        path, tables = study + page, f"{study}results/index.html"
        ids = {each["id"] for each in built_page(tmp_path, tables).select("[id]")}
        links = built_page(tmp_path, path).select("article a[href]")
        own = [link for link in links if not urlsplit(link["href"]).scheme]
        assert all(target(tmp_path, path, link).is_file() for link in own)
        numbers = [link for link in own if "hs-number" in link.get("class", ())]
        assert {target(tmp_path, path, link) for link in numbers} == {tmp_path / "build" / tables}
        assert {urlsplit(link["href"]).fragment for link in numbers} <= ids
    assert filecmp.cmp(tmp_path / "build/results.parquet", ROOT / "data/results.parquet", False)


def test_zensical_builds_a_folder_with_a_link_and_says_what_one_without_needs(site):
    line = re.search(r"build: !!.*\[\]", (site / "mkdocs.yml").read_text())[0]
    edit_settings(site, r" *build: !!.*\n", "")
    edit_settings(site, "theme:", "watch: [data/results.parquet]\ntheme:")
    done = build(site, generator="zensical")
    assert done.returncode != 0
    assert line in done.stderr
    (site / "site/results.parquet").symlink_to("../data/results.parquet")
    for generator in GENERATORS:
        assert build(site, generator=generator).returncode == 0
        assert filecmp.cmp(site / "build/results.parquet", site / "data/results.parquet", False)


@pytest.mark.parametrize(
    ("generator", "plugin"), [("mkdocs", ""), ("mkdocs", "offline"), ("zensical", "offline")]
)
def test_a_page_follows_its_own_results_file(site, generator, plugin):
    edit_settings(site, "plugins:", "plugins:" + f"\n  - {plugin}" * bool(plugin))
    write_results(site / "data/other.parquet", NEW)
    write_results(site / "data/third.parquet", NEW)
    (site / "site/more").mkdir()
    for name, file, text in [
        ("more/other", "other", '{{ mae("m0", "delta") }}'),
        ("more/all tables", "other", RESULTS_PAGE),
        ("third", "third", '{{ mae("m0", "delta") }}'),
    ]:
        (site / f"site/{name}.md").write_text(f"---\nresults: data/{file}.parquet\n---\n{text}\n")
    done = build(site, generator=generator)
    assert done.returncode == 0, done.stderr
    ending = ".html" if plugin else "/index.html"
    for article, tables, results, file in [
        ("index.html", f"results{ending}", OLD, "results"),
        (f"more/other{ending}", f"more/all tables{ending}", NEW, "other"),
    ]:
        number = built_page(site, article).select_one("a.hs-number")
        assert number.text == shown(results)
        assert target(site, article, number) == site / "build" / tables
        page = built_page(site, tables)
        download = target(site, tables, page.select_one("a[download][href$='results.parquet']"))
        assert filecmp.cmp(download, site / f"data/{file}.parquet", False)
        assert f"headstart diff data/{file}.parquet again.parquet" in page.article.text
        back = page.article.find("a", string=re.compile("article"))
        assert target(site, tables, back) == site / "build" / article
    alone = built_page(site, f"third{ending}").select_one("[data-hs-value]")
    assert (alone.name, alone.text) == ("span", shown(NEW))


@pytest.mark.parametrize("structure", ["suffix", "folder"])
def test_a_translation_leads_to_the_results_in_its_language(site, structure):
    languages = "[{locale: en, default: true, name: English}, {locale: de, name: Deutsch}]"
    plugin = f"plugins:\n  - i18n: {{docs_structure: {structure}, languages: {languages}}}"
    edit_settings(site, "plugins:", plugin)
    german = site / "site/index.de.md"
    if structure == "folder":
        shutil.move(site / "site", site / "en")
        (german := site / "site/de/index.md").parent.mkdir(parents=True)
        shutil.move(site / "en", site / "site/en")
    german.write_text('# Fehler\n\nEr ist {{ mae("m0", "delta") }} kcal/mol.\n')
    done = build(site)
    assert done.returncode == 0, done.stderr
    for folder in ("", "de/"):
        article, tables = f"{folder}index.html", f"{folder}results/index.html"
        number = built_page(site, article).select_one("a.hs-number")
        assert target(site, article, number) == site / "build" / tables
        page = built_page(site, tables)
        download = target(site, tables, page.select_one("a[download][href$='results.parquet']"))
        assert filecmp.cmp(download, site / "data/results.parquet", False)
        back = page.article.find("a", string=re.compile("article"))
        assert target(site, tables, back) == site / "build" / article


def test_a_clash_with_the_macros_plugin_fails_the_build_and_its_cure_works(site):
    edit_settings(site, "plugins:", "plugins:\n  - macros")
    done = build(site)
    assert done.returncode != 0
    assert 'site/index.md:5:9: {{ name("m0") }}: a plugin, such as macros' in done.stderr
    (site / "site/index.md").write_text("{% claim true %}Its error page quotes me.{% endclaim %}")
    assert "site/index.md:1:1: {% claim true %}: a plugin" in build(site).stderr
    (site / "site/index.md").write_text(ARTICLE)
    edit_settings(site, "- macros", "- macros: {render_by_default: false}")
    (site / "site/about.md").write_text("---\nrender_macros: true\n---\nIn {{ config.site_dir }}\n")
    assert build(site, "--strict").returncode == 0
    assert built_page(site, "index.html").select_one("a.hs-number").text == shown(OLD)
    assert f"In {site / 'build'}" in built_page(site, "about/index.html").text


@pytest.mark.parametrize("generator", GENERATORS)
def test_titles_and_descriptions_follow_the_results(site, generator):
    title = 'New <b> & "better"'
    edit_settings(site, "site_name: .*", f"site_name: {UNNAMED}")
    write_results(site / "data/results.parquet", described(OLD, title=title))
    (site / "site/plain.md").write_text(
        "# On $x^2$\n\nIt's R&D, and long enough to be a summary.\n"
    )
    (site / "site/own.md").write_text(
        '---\ntitle: At {{ mae("m0", "delta") }}\n'
        'description: Of {{ info("title") }}\n---\n# Head\n'
    )
    done = build(site, generator=generator)
    assert done.returncode == 0, done.stderr
    for path, tab, description in [
        (
            "index.html",
            f"About {OLD.description.models[0].name}",
            f"It reaches {shown(OLD)}. The other is better.",
        ),
        ("plain/index.html", "On x2", "It's R&D, and long enough to be a summary."),
        ("own/index.html", f"At {shown(OLD)}", f"Of {title}"),
    ]:
        page = built_page(site, path)
        assert page.title.text == f"{tab} - {title}"
        assert page.select_one(".md-header__topic").text.strip() == title
        assert "{{" not in page.body.text
        assert page.select_one("meta[name=description]")["content"] == description
    assert built_page(site, "404.html").title.text == title


def test_arithmatex_keeps_its_formulas_if_the_site_loads_a_typesetter(site):
    (site / "site/index.md").write_text(
        '$e = {{ mae("m0", "delta") }}$\n\n$$\n\\frac{{a}}{2}\n$$\n'
    )
    edit_settings(site, "  - footnotes", "  - footnotes\n  - pymdownx.arithmatex: {generic: true}")
    assert build(site).returncode == 0
    assert [each["display"] for each in built_page(site, "index.html").select("math")] == [
        "inline",
        "block",
    ]
    edit_settings(site, "theme:", "extra_javascript: [mathjax.js]\ntheme:")
    assert build(site).returncode == 0
    assert [each.text for each in built_page(site, "index.html").select(".arithmatex, math")] == [
        f"\\(e = {{{shown(OLD)}}}\\)",
        "\\[\n\\frac{{a}}{2}\n\\]",
    ]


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
