"""`headstart manuscript`, with its files put through pdflatex and pandoc."""

import re
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from headstart.errors import InputError
from headstart.manuscript.folder import RECORD, write_files
from headstart.report.binding.bind import bind
from headstart.report.latex import latex_text
from headstart.report.points import PointIndex
from headstart.results.file import write_results
from tests.conftest import require_program
from tests.manual import code_blocks
from tests.report.studies import HOSTILE, RESULTS_PAGE, hostile_results, imported, make_site, run
from tests.studies import headstart
from tests.synthetic import rich_results

ARTICLE = r"""---
hide: [toc]
lang: en-GB
---

# An article

{% set error = mae("m1", "delta", 100) %}
{{ name("m1") }} errs by {{ error }} kcal/mol.[^note]
{% claim error < mae("m1", "direct", 100) %}The head start *helps*.{% endclaim %}
See [the results](results.md) and [the method](https://example.org/a_b).
{: .hs-subtitle }
## In detail {: #detail }

The error is $\epsilon_\mathrm{a} = {{ error }}$, with

$$
\epsilon = \frac{1}{n} \sum_i |e_i|
$$

!!! note "A box"

    It holds a table.

    {{ table("learning-curves", "delta") }}

{{ chart("learning-curves", "delta") }}

![A sketch](pictures/sketch.svg)

```text
!!! kept [as](it.md) {: .is }
```

[^note]: A footnote.
"""
SKETCH = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def study(folder, results, article=ARTICLE):
    make_site(folder, results, article)
    (folder / "site/pictures").mkdir()
    (folder / "site/pictures/sketch.svg").write_text(SKETCH)
    return folder


def written(folder, results):
    study(folder, results)
    numbers = code_blocks("manuscript", "toml")[0] + "firstName = 'name(\"m0\")'\n"
    (folder / "data/bindings.toml").write_text(numbers)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "site/pictures")
        headstart("manuscript", "../../paper")
    return folder / "paper"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return written(tmp_path_factory.mktemp("hostile"), hostile_results())


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    return written(
        tmp_path_factory.mktemp("rich"), rich_results(targets=("direct", "delta", "gfn1"))
    )


def program(name, *arguments, folder):
    command = [require_program(name), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def compiled(folder, tex):
    """The paper's text without spaces, and the log."""
    (folder / "paper.tex").write_text(tex)
    options = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    log = program("pdflatex", *options, "paper.tex", folder=folder)
    return "".join(program("pdftotext", "-raw", "paper.pdf", "-", folder=folder).split()), log


def test_every_figure_of_the_results_page_is_written(rich):
    shown = bind(
        RESULTS_PAGE, PointIndex(rich_results(targets=("direct", "delta", "gfn1")))
    ).figures
    forms = {"chart": ("figures", "pdf svg png"), "table": ("tables", "csv tex")}
    for figure in shown:
        folder, suffixes = forms[figure.kind]
        assert all((rich / folder / f"{figure.id}.{each}").is_file() for each in suffixes.split())
    frame = pd.read_csv(rich / "tables/table-learning-curves-delta.csv")
    assert frame.filter(like="kcal/mol").dtypes.map(str).unique().tolist() == ["float64"]


@pytest.mark.parametrize(("name", "points"), [("-delta", 240), ("-gfn1", 240), ("", 480)])
def test_a_chart_has_the_width_of_a_column_and_no_title(rich, name, points):
    chart = rich / f"figures/chart-learning-curves{name}"
    size = re.search(r"Page size: +([\d.]+)", program("pdfinfo", f"{chart}.pdf", folder=rich))
    assert float(size[1]) == pytest.approx(points, abs=0.5)
    [pixels] = struct.unpack(">I", chart.with_suffix(".png").read_bytes()[16:20])
    assert pixels == pytest.approx(points / 72 * 600, abs=2)
    title = (rich / "figures/chart-learning-curves-caption.tex").read_text().partition(".")[0]
    words = program("pdftotext", f"{chart}.pdf", "-", folder=rich)
    assert "kcal/mol" in words
    assert title not in words + chart.with_suffix(".svg").read_text()


@pytest.mark.parametrize("which", ["rich", "hostile"])
def test_the_manuals_paper_compiles_with_every_table_and_caption(request, which):
    paper = request.getfixturevalue(which)
    parts = [*sorted(paper.glob("tables/*.tex")), *sorted(paper.glob("figures/*.tex"))]
    inputs = "".join(f"\\input{{{part.relative_to(paper)}}}\n\n" for part in parts)
    [example] = code_blocks("manuscript", "latex")
    tex = example.replace(r"\end{document}", rf"\firstName{{}} {inputs} \end{{document}}")
    text, log = compiled(paper, tex.replace("booktabs,", "booktabs, geometry,"))
    error = re.search(r"bestError\}\{(.*?)\}", (paper / "numbers.tex").read_text())[1]
    assert f"errsby{error}kcal/mol" in text
    assert "Overfull \\vbox" not in log
    if which == "rich":
        assert "too wide" not in log
    if which == "hostile":
        assert "=HYPERLINK(1+1)" in text
        assert r"$\frac{a}{b}$\(x\)" in text


def test_any_name_stays_text_in_latex(tmp_path):
    names = [*HOSTILE, "ωB97M-V Δ-λ", "r²SCAN H₂O 10⁻³", "[x] *y ~z 50% !`", "Ångström ł é", "模"]
    rows = "".join(f"{latex_text(name)} \\\\\n" for name in names)
    body = rf"\begin{{tabular}}{{l}}{rows}\end{{tabular}}"
    text, _ = compiled(
        tmp_path, rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    for printed in (
        "<imgsrc=x",
        "a|b#{:.c}",
        "&amp;",
        "{%raw%}",
        "---",
        "ωB97M-V",
        "r2SCAN",
        "[x]*y",
    ):
        assert printed in text
    assert "[U+6A21]" in text


def test_the_article_is_plain_markdown(rich):
    article = (rich / "article.md").read_text()
    error = PointIndex(rich_results(targets=("direct", "delta", "gfn1"))).point("m1", "delta", 100)
    assert article.startswith('---\nlang: "en-GB"\n---\n\n# An article\n')
    assert f"errs by {error.mean:#.3g} kcal/mol.[^note]\nThe head start *helps*.\n" in article
    assert "See the results and [the method](https://example.org/a_b).\n\n## In" in article
    assert re.search(rf"\$\\epsilon_\\mathrm{{a}} = {{?{error.mean:#.3g}}}?\$", article)
    assert "\n\n> **A box**\n>\n> It holds a table." in article
    assert "```text\n!!! kept [as](it.md) {: .is }\n```" in article
    assert not re.search(r"data-hs|\{\{|\{%|&#|subtitle", article)
    pictures = re.findall(r"\]\(<?((?:figures|images)/[^)>]+)", article)
    assert [(rich / picture).is_file() for picture in pictures] == [True, True]


@pytest.mark.parametrize("which", ["rich", "hostile"])
def test_pandoc_makes_a_docx_that_verifies_as_a_copy(request, monkeypatch, which):
    paper = request.getfixturevalue(which)
    monkeypatch.chdir(paper)
    program("pandoc", "article.md", "-o", "article.docx", folder=paper)
    document = zipfile.ZipFile("article.docx").read("word/document.xml").decode()
    assert [document.count(tag) for tag in ("<m:oMath>", "<w:tbl>", "<w:drawing>")] == [2, 1, 2]
    headstart("verify", "article.docx")
    if which == "hostile":
        plain = program("pandoc", "article.docx", "-t", "plain", "--wrap=none", folder=paper)
        assert all(name in plain for name in HOSTILE)

    edited = re.sub(r"errs by \S+", "errs by 0.001", Path("article.md").read_text())
    Path("edited.md").write_text(edited)
    program("pandoc", "edited.md", "-o", "edited.docx", folder=paper)
    assert "0.001" in headstart("verify", "edited.docx", status=1).output


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return study(tmp_path, imported(run("a", "delta", 100, 2.0)), '{{ mae("a", "delta") }}\n')


def test_it_follows_the_articles_own_results_file(small):
    write_results(small / "data/other.parquet", imported(run("a", "delta", 100, 7.0)))
    article = small / "site/index.md"
    article.write_text(f"---\nresults: data/other.parquet\n---\n{article.read_text()}")
    (small / "data/bindings.toml").write_text('[numbers]\nerror = \'mae("a", "delta")\'')
    headstart("manuscript", "paper")
    assert (small / "paper/article.md").read_text() == "7.00\n"
    assert r"\newcommand{\error}{7.00}" in (small / "paper/numbers.tex").read_text()
    assert "7.00" in (small / "paper/tables/table-learning-curves-delta.tex").read_text()


def test_two_pictures_of_one_name_stay_two(small):
    (small / "pictures").mkdir()
    (small / "pictures/sketch.svg").write_text("another")
    (small / "site/index.md").write_text("![a](pictures/sketch.svg) ![b](../pictures/sketch.svg)")
    headstart("manuscript", "paper")
    linked = re.findall("<(.*?)>", (small / "paper/article.md").read_text())
    assert [(small / "paper" / name).read_text() for name in linked] == [SKETCH, "another"]


def test_an_article_saved_on_windows_gives_the_same(small):
    source = "---\nlang: en\n---\n!!! note\n\n    {{ size(100) }}. It is.\n"
    (small / "site/index.md").write_text(source, "utf-8-sig", newline="\r\n")
    headstart("manuscript", "paper")
    expected = '---\nlang: "en"\n---\n\n> **Note**\n>\n> 100\\. It is.\n'
    assert (small / "paper/article.md").read_text() == expected


def test_a_results_file_alone_gives_all_but_the_article(small):
    (small / "mkdocs.yml").unlink()
    shutil.rmtree(small / "site")
    assert "article.md" not in headstart("manuscript", "paper").output
    assert (small / "paper/figures/chart-learning-curves.pdf").is_file()


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("data/bindings.toml", "[numbers]\nerror_1 = '1'", "error_1: a LaTeX macro is named by"),
        ("data/bindings.toml", '[numbers]\nx = \'mae("b", "delta")\'', "unknown model 'b'"),
        ("data/bindings.toml", "[numbers]\nx = 'table(\"points\")'", "no number or name"),
        ("site/index.md", "{% claim 1 > 2 %}No.{% endclaim %}", "index.md:1: false claim"),
        ("site/index.md", "![A sketch](gone.png)", "gone.png cannot be read"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(small, file, text, message):
    (small / file).write_text(text)
    assert message in headstart("manuscript", "paper", status=2).output
    assert not (small / "paper").exists()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD}


def test_only_its_own_unedited_files_are_replaced_or_removed(tmp_path):
    write_files(tmp_path, {"new": b"1", "stale": b"1", "adopted": b"1"})
    (tmp_path / "adopted").write_bytes(b"edited")
    (tmp_path / "mine").write_bytes(b"mine")
    write_files(tmp_path, {"new": b"2"})
    after = {"new": b"2", "adopted": b"edited", "mine": b"mine"}
    assert contents(tmp_path) == after
    for name in ("adopted", "mine"):
        with pytest.raises(InputError, match=f"{name}: edited, or not written by headstart"):
            write_files(tmp_path, {"new": b"3", name: b"3"})
        assert contents(tmp_path) == after


def test_a_write_that_failed_halfway_can_be_repeated(tmp_path):
    write_files(tmp_path, {"a": b"1"})
    (tmp_path / "folder").write_text("in the way")
    with pytest.raises(InputError, match="cannot be written"):
        write_files(tmp_path, {"a": b"2", "folder/b": b"2"})
    write_files(tmp_path, {"a": b"3"})
    assert contents(tmp_path) == {"a": b"3", "folder": b"in the way"}


def test_every_way_to_write_a_picture_reaches_the_word_file(small):
    source = """---
title: A study
author:
  - name: First Author
    affiliation: An institute
date: 2026-03-01
---
It errs by {{ mae("a", "delta") }} kcal/mol.

<IMG alt='One [sketch]' src="pictures/sketch.svg" width="40%">

Here ![two][The Sketch], ![the sketch][], ![the sketch] and [![linked](pictures/sketch.svg)](a.md).
See [the results][own] and [a method], but not [this] or `![code][own]`.

[the sketch]: pictures/sketch.svg
[own]: results.md
[a method]: https://example.org/
"""
    (small / "site/index.md").write_text(source)
    headstart("manuscript", "paper")
    article = (small / "paper/article.md").read_text()
    assert article.count("(<images/pictures/sketch.svg>)") == 5
    assert "the results and [a method](https://example.org/), but not [this] or `![code]" in article
    program("pandoc", "article.md", "-o", "article.docx", folder=small / "paper")
    document = zipfile.ZipFile("paper/article.docx").read("word/document.xml").decode()
    assert document.count("<w:drawing>") == 5
    headstart("verify", "paper/article.docx")
