import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from headstart.results.file import write_results
from headstart.verify.typed import typed_numbers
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
        ["Verified."],
    ]


def test_a_build_by_zensical_passes_until_it_is_edited():
    shutil.rmtree("build")
    module("zensical", "build")
    assert faults() == []
    html = PAGE.read_text()
    for old, new, expected in [
        ("start helps", "start hurts", 'reads "hurts."'),
        ("<title>", "<title>No ", "outside its content"),
        ("</article>", "</article><p>Ours is best</p>", "Ours is best"),
        ("<p>We use", "<p hidden>We use", "hidden"),
    ]:
        PAGE.write_text(html.replace(old, new, 1))
        assert expected in messages()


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
        (r'(<td class="hs-right[^>]*>)\d', r"\g<1>77", "the figure table-learning-curves-delta"),
        (r'href="data:', 'href="data:x', "the figure table-learning-curves-delta"),
        (r'aria-description="', 'aria-description="Not ', "its markup has"),
        (r"<title>", "<title>0.1 ", 'outside its content it reads "0.1 '),
        (r"</article>", "</article><p>MAE is 0.01</p>", "MAE is 0.01"),
        (r"<p>We use", "<p hidden>We use", "its markup has <p hidden"),
        (r'(class="hs-number" href=")', r"\1elsewhere/", "elsewhere/"),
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
    described = study.description.model_copy(update={"notes": notes})
    write_results(RESULTS, replace(study, description=described))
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


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[QM9](https://doi.org/10.1038/x(1)) and [it][1]\n\n[1]: https://example.org/2", []),
        ('![a](b.png){: width="300" } <img width=3> &#8722; H<sub>2</sub>O[^1] `3`', []),
        ("1. One\n2. Two, up to\n250. Next", [(3, "250")]),
        (
            '{{ literal("3") }} {{ count("runs") * 2 }} {{ 1.5 }}\n{{ "7%" }}',
            [(1, "1.5"), (2, "7%")],
        ),
        ("{% set e = 0.52 %}\n{% set f = e %}{{ f | digits(2) }}", [(2, "0.52")]),
        (
            "{{ 5e-1 }} {{ 0.52 if true }} {{ maybe(mae, 'a', 9) or 7 }}",
            [(1, "0.5"), (1, "0.52"), (1, "7")],
        ),
        ("{{ 1 / 2 }} {{ 'about ' ~ 3 }} {{ x | default(4) }}", [(1, n) for n in "1234"]),
        ("{% for m, n in [('a', 100)] %}{{ m }} {{ size(n) }}\n{{ n }}{% endfor %}", [(2, "100")]),
        ("{% macro say(e) %}{{ e }}{% endmacro %}{{ say(0.52) }}", [(1, "0.52")]),
        ("{% set n = 500 %}{% claim 1 < 2 %}{{ 1 - mae('m0', 'delta', n) }}{% endclaim %}", []),
        ("{% set t = 0 %}{% set t = t + cost('a') %}{{ t }} {{ sizes()[0] if 1 else 'x' }}", []),
        ("# Top 3\n\n| a |\n|---|\n| [4.5](x.md) |\n\n[^1]: 6×", [(1, "3"), (5, "4.5"), (7, "6")]),
    ],
)
def test_typed_numbers(source, expected):
    assert list(typed_numbers(source)) == expected
