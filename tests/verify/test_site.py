import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from headstart.files import toml_fingerprint
from headstart.results.file import read_results, write_results
from headstart.scaffold.beginnings import from_example
from tests.conftest import ROOT
from tests.report.studies import described
from tests.verify.studies import (
    ARTICLE,
    faults,
    headstart,
    make_folder,
    messages,
    module,
    results,
    scaled,
)

RESULTS = Path("data/results.parquet")
PAGE = Path("build/index.html")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("study"))
    module("mkdocs", "build", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def folder(built, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(built, tmp_path / "study", symlinks=True))


def test_a_fresh_build_passes():
    done = headstart("verify")
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        ["ok", "data/results.parquet:"],
        ["ok", "site:"],
        ["ok", "build:"],
        ["Verified.", "Checked:"],
    ]
    assert re.search(r"the built site\. Not checked: .*copies elsewhere\.$", done.stdout)


def test_it_works_from_a_subfolder(monkeypatch):
    monkeypatch.chdir("site")
    done = headstart("verify")
    assert (done.exit_code, "ok      ../build:" in done.stdout) == (0, True)
    assert (
        "No run" in headstart("diff", "../data/results.parquet", "../build/results.parquet").stdout
    )


@pytest.mark.parametrize("arguments", ["", "results.parquet", "--results results.parquet"])
def test_a_download_is_checked_on_its_own(arguments, tmp_path, monkeypatch):
    shutil.copy(RESULTS, tmp_path)
    monkeypatch.chdir(tmp_path)
    last = headstart("verify", *arguments.split()).stdout.splitlines()[-1]
    assert last.startswith("Verified. Checked: results.parquet against itself. Not checked:")
    assert "a site's pages" in last


I18N = """
  - i18n:
      languages:
        - { locale: en, default: true, name: English }
        - { locale: de, name: Deutsch }
"""


@pytest.mark.parametrize(
    ("plugin", "page"), [("\n  - offline", "index.de.html"), (I18N, "de/index.html")]
)
def test_a_plugin_may_move_the_pages(plugin, page):
    Path("site/index.de.md").write_text('Der Fehler ist {{ mae("m0", "delta") }} kcal/mol.')
    Path("mkdocs.yml").write_text(Path("mkdocs.yml").read_text() + f"\nplugins:{plugin}")
    module("mkdocs", "build")
    assert faults() == []
    built = Path("build", page)
    built.write_text(built.read_text().replace("Fehler ist", "Fehler ist nicht"))
    assert {fault["path"] for fault in faults()} == {built.as_posix()}


def test_a_page_is_held_to_its_own_results_file():
    other = scaled(results(), "m0", "delta", 9)
    write_results(Path("data/other.parquet"), other)
    claim = '{% claim mae("m0", "delta") > mae("m0", "direct") %}It hurts.{% endclaim %}'
    Path("site/other.md").write_text(f"---\nresults: data/other.parquet\n---\n\n{claim}\n")
    module("mkdocs", "build")
    Path("copy.txt").write_text("It hurts.")
    assert faults() == faults("site/other.md") == []
    assert faults("copy.txt", "--source", "site/other.md") == []
    changes = headstart("diff", RESULTS, "data/other.parquet").stdout
    assert ("site/other.md:5" in changes, "site/index.md" in changes) == (True, False)

    split = other.description.split.model_copy(update={"pool": 10**6})
    write_results(Path("data/other.parquet"), described(other, split=split))
    assert [f["path"] for f in faults() if f["level"] == "file"] == ["data/other.parquet"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (ARTICLE + "It is {{ mae('m0', 'delta') }} eV.", "eV"),
        (ARTICLE + "It took {{ study_cost() }} minutes.", "minutes"),
        (ARTICLE + "By {{ 1 - mae('m0', 'delta') / mae('m0', 'direct') }}%.", "percent"),
        (ARTICLE + "It is { mae('m0', 'delta') }}.", "{{"),
        (ARTICLE.replace("title: Synthetic", "title: Down to 0.1"), "0.1 is typed"),
        (ARTICLE + '<img src="a.png" alt="Down to 0.1">', "0.1 is typed"),
        ("The error is **0.1** kcal/mol.", "0.1 is typed"),
        ("It is {{ mae('m0', 'delta') } kcal/mol.", "}}"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_false_page_fails(page, expected):
    shutil.rmtree("build")
    Path("site/second.md").write_text(page)
    assert expected in messages()


def test_the_sites_description_may_hold_no_result():
    shutil.rmtree("build")
    with Path("mkdocs.yml").open("a") as config:
        config.write("\nsite_description: Down to 0.1 kcal/mol in 2024\n")
    assert [fault["message"][:41] for fault in faults()] == [
        "site_description has the typed result 0.1"
    ]


def test_a_page_or_a_folder_may_be_marked_as_no_article():
    shutil.rmtree("build")
    Path("site/help/old").mkdir(parents=True)
    Path("site/help/.meta.yml").write_text("article: false")
    Path("site/help/old/a.md").write_text("Aim for 1 kcal/mol.")
    Path("site/b.md").write_text("---\narticle: false\n---\nAim for 1 kcal/mol.")
    done = headstart("verify")
    assert (done.exit_code, "2 pages marked `article: false`" in done.stdout) == (0, True)
    Path("site/help/old/a.md").write_text("---\narticle: true\n---\nAim for 1 kcal/mol.")
    assert [fault["path"] for fault in faults()] == ["site/help/old/a.md"]


@pytest.mark.parametrize(
    ("has_fingerprint", "edit", "expected"),
    [
        (True, "# A comment", None),
        (True, "[split]\nseed = 1", "it was edited since"),
        (True, "[", "no valid study file"),
        (False, "", None),
        (False, "[protocol]\nepochs = 600", "protocol.epochs"),
        (False, "[grid]\nsizes = [100, 500, 900]", "grid.sizes"),
        (False, "[models.m0]\nname = 'Model B'", "models.m0.name"),
    ],
)
def test_a_study_file_that_the_results_do_not_reflect_is_told(has_fingerprint, edit, expected):
    shutil.rmtree("build")
    fingerprint = toml_fingerprint({"title": "A synthetic study"}) if has_fingerprint else None
    write_results(RESULTS, described(results(), study_fingerprint=fingerprint))
    Path("data/study.toml").write_text(f'title = "A synthetic study"\n{edit}')
    last = headstart("verify").stdout.splitlines()[-1]
    assert ("data/study.toml, which the results do not reflect" in last) == bool(expected)
    assert [expected in fault["message"] for fault in faults("--complete")] == [True] * bool(
        expected
    )


def test_results_that_differ_from_the_study_file_that_they_name_fail():
    shutil.rmtree("build")
    Path("data/study.toml").write_text("models.m0.name = 'Model B'")
    fingerprint = toml_fingerprint({"models": {"m0": {"name": "Model B"}}})
    write_results(RESULTS, described(results(), study_fingerprint=fingerprint))
    assert "differ in models.m0.name" in messages()


def test_a_build_by_zensical_passes_until_it_is_edited():
    shutil.rmtree("build")
    module("zensical", "build")
    assert faults() == []
    html = PAGE.read_text()
    for old, new, expected in [
        ("start helps", "start hurts", 'reads "hurts."'),
        ("<title>", "<title>No ", "outside its content"),
        ("</article>", "</article><p>Ours is best</p>", "Ours is best"),
        ("<p>We use", "<p hidden>We use", 'reads ""'),
    ]:
        PAGE.write_text(html.replace(old, new, 1))
        assert expected in messages()


def test_the_example_built_by_zensical_under_a_sub_path_passes():
    shutil.rmtree("build")
    shutil.copy(ROOT / RESULTS, RESULTS)
    shutil.copy(ROOT / "site/results.md", "site")
    Path("site/index.md").write_bytes(from_example().files[Path("site/index.md")])
    Path("site/about.md").write_text('See [the tables](results/) and <img src="a.png" alt="">.')
    # As in a folder from `init`, the site has the name of the study.
    name = json.dumps(read_results(RESULTS).description.title)
    config = Path("mkdocs.yml").read_text().replace("site_name: headstart", f"site_name: {name}")
    address = "site_url: https://example.org/group/study/"
    Path("mkdocs.yml").write_text(f"{config}\n{address}\nnav: [Article: index.md, results.md]\n")
    module("zensical", "build")
    assert faults() == faults("build/index.html") == []


def test_a_build_goes_stale_with_the_results():
    write_results(RESULTS, scaled(results(), "m1", "delta", 0.9))
    found = faults()
    assert {fault["level"] for fault in found} == {"build"}
    assert {fault["path"] for fault in found} == {"build/index.html", "build/results.parquet"}


@pytest.mark.parametrize(
    ("pattern", "replacement", "expected"),
    [
        (r">5,000<", ">6,000<", 'it reads "6,000", where "5,000" is due'),
        (r"no figures\.", "no figures. We are 9 times better.", "9 times better"),
        (
            r'(<td [^>]*class="hs-right[^>]*>)\d',
            r"\g<1>77",
            "the figure table-learning-curves-delta",
        ),
        (r'href="data:', 'href="data:x', "the figure table-learning-curves-delta"),
        (r'aria-description="', 'aria-description="Not ', "its markup has"),
        (r"<title>", "<title>0.1 ", 'outside its content it reads "0.1 '),
        (r"</article>", "</article><p>MAE is 0.01</p>", "MAE is 0.01"),
        (r"<p>We use", "<p hidden>We use", 'it reads "", where "We use'),
        (r'(data-hs-value=")', r"\1elsewhere/", "elsewhere/"),
        (r"</head>", "<style>p { display: none }</style></head>", "its markup has <style>"),
    ],
)
def test_an_edited_build_fails(pattern, replacement, expected):
    html, count = re.subn(pattern, replacement, PAGE.read_text(), count=1)
    PAGE.write_text(html)
    assert count == 1
    assert expected in messages()


def test_lost_and_leftover_pages_fail():
    PAGE.rename("build/old.html")
    assert [fault["path"] for fault in faults()] == ["build/index.html", "build/old.html"]


def test_every_fault_of_the_sources_is_listed_with_its_line():
    added = 'It is 3.2.\n{{ mea("m0") }}\n{% claim count("runs") < 0 %}No.{% endclaim %}\n'
    Path("site/index.md").write_text(ARTICLE + added)
    Path("site/plain.md").write_text("A page that binds nothing may say 42.")
    first = ARTICLE.count("\n") + 1
    found = {f["line"] - first: f["message"] for f in faults() if f["level"] == "sources"}
    assert sorted(found) == [0, 1, 2]
    assert "3.2 is typed" in found[0]
    assert "unknown name 'mea'" in found[1]
    assert "false claim" in found[2]


def test_the_authors_notes_may_hold_no_typed_number():
    shutil.rmtree("build")
    study = results()
    notes = {"split": 'Of {{ count("test") }} molecules,\nall are within 0.52 kcal/mol.'}
    write_results(RESULTS, described(study, notes=notes))
    assert [(f["path"], f["line"], f["message"][:4]) for f in faults()] == [
        ("notes.split", 2, "0.52")
    ]


def test_gaps_are_reported_and_fail_only_on_request():
    shutil.rmtree("build")
    study = results()
    crashed = {"status": "failed", "failure": "out of memory", "mae": None, "errors": None}
    runs = (study.runs[0].model_copy(update=crashed), *study.runs[1:-1])
    write_results(RESULTS, replace(study, runs=runs))
    done = headstart("verify")
    assert done.exit_code == 0
    assert "m0/delta/100/0 failed: out of memory" in done.stdout
    assert "m1/direct/500/1 is missing" in done.stdout
    assert len(faults("--complete")) == 2


def test_another_file_is_held_to_the_site_only_on_request():
    write_results(Path("other.parquet"), scaled(results(), "m0", "delta", 9))
    assert faults("--results", "other.parquet") == []
    assert "false claim" in messages("--results", "other.parquet", "--config", "mkdocs.yml")


def test_a_site_that_binds_nothing_is_refused_only_if_it_is_meant():
    Path("mkdocs.yml").write_text("site_name: Other\ndocs_dir: site\nsite_dir: build")
    assert "binds no numbers" in headstart("verify").stderr
    assert faults("--results", RESULTS) == []


@pytest.mark.parametrize("config", ["site_name: [", "site_name: x\ndocs_dir: none", "- 1"])
def test_a_bad_site_is_bad_input(config):
    Path("mkdocs.yml").write_text(config)
    done = headstart("verify")
    assert (done.exit_code, done.stderr[:18]) == (2, "Error: mkdocs.yml:")
