"""Gathers a manuscript's files from a study folder, and writes them."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from headstart.errors import InputError
from headstart.manuscript import latex
from headstart.manuscript.article import plain_article
from headstart.manuscript.folder import write_files
from headstart.manuscript.pictures import PANELS_IN_A_COLUMN, chart_files
from headstart.paths import RESULTS, SITE_CONFIG, in_study_folder
from headstart.report.binding.bind import bind
from headstart.report.binding.front_matter import results_file
from headstart.report.figures import catalogue
from headstart.report.figures.anchors import every_table
from headstart.report.figures.chart import Chart
from headstart.report.figures.plotter import plot
from headstart.report.figures.table import Table
from headstart.report.latex import latex_text
from headstart.report.points import PointIndex, load_index
from headstart.report.unavailable import maybe
from headstart.verify.bindings import BINDINGS, read_bindings
from headstart.verify.project import read_project
from headstart.verify.texts import read_text

# LaTeX's own rule. It keeps names that start with "end" for closing environments.
_MACRO = re.compile(r"(?!end)[A-Za-z]+")


def _every_chart(index: PointIndex) -> Iterator[Chart]:
    """One with a panel for each of many targets also comes target by target, a column wide."""
    for name in catalogue.CHARTS:
        if chart := maybe(catalogue.chart, index, name):
            yield chart
            if len(chart.panels) > 1 and len(index.targets) > PANELS_IN_A_COLUMN:
                parts = (maybe(catalogue.chart, index, name, target) for target in index.targets)
                yield from filter(None, parts)


def _figure_files(figures: list[Chart | Table]) -> Iterator[tuple[str, bytes]]:
    charts = [figure for figure in figures if isinstance(figure, Chart)]
    for panel in (panel for chart in charts for panel in chart.panels):
        plot(panel)  # the second core draws ahead
    for table in (figure for figure in figures if isinstance(figure, Table)):
        yield f"tables/{table.id}.csv", table.csv().encode("utf-8-sig")
        yield f"tables/{table.id}.tex", latex.table_tex(table).encode()
    for chart in charts:
        yield from ((f"figures/{name}", content) for name, content in chart_files(chart))
        caption = latex_text(f"{chart.title}. {chart.note}")
        yield f"figures/{chart.id}-caption.tex", f"{caption}%\n".encode()


def _macro(name: str, expression: str, index: PointIndex, file: Path) -> str:
    place = f"{file}: [numbers] {name}"
    if not _MACRO.fullmatch(name):
        raise InputError(
            f"{place}: a LaTeX macro is named by letters only, and not end…, as in bestError."
        )
    inner = expression.strip().removeprefix("{{").removesuffix("}}")
    bound = bind(f"{{{{ {inner} }}}}", index)
    if bound.faults or not bound.values:
        reason = bound.faults[0].message if bound.faults else "this is no number or name"
        raise InputError(f"{place}: {reason}")
    printed = html.unescape(re.sub(r"<[^<>]*>", "", bound.markdown))
    return latex.macro_tex(name, printed, bound.values[0].label or inner)


def _numbers(index: PointIndex, file: Path, required: bool) -> str:
    numbers = read_bindings(file).numbers if required or file.is_file() else {}
    heading = "% Written by `headstart manuscript`, from [numbers] in the bindings file.\n"
    return heading + "".join(_macro(*each, index, file) for each in numbers.items())


def _picture(path: Path, article: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{article}: its picture {path} cannot be read ({error.strerror}). Mend the link."
        ) from None


def write_manuscript(
    folder: Path,
    article: Path | None = None,
    results: Path | None = None,
    config: Path | None = None,
    bindings: Path | None = None,
) -> list[Path]:
    """Writes charts, tables, `numbers.tex` and `article.md` into `folder`, and lists them.

    What is not given is taken from the study folder that the working folder lies in.
    """
    site = config or in_study_folder(SITE_CONFIG)
    project = read_project(site) if config or site.is_file() else None
    article = article or (project.article if project else None)
    source = read_text(article) if article else ""
    default = project.results if project else in_study_folder(RESULTS)
    index = load_index(results or results_file(source, site.parent, default))

    named = bindings or (site.parent / BINDINGS if project else in_study_folder(BINDINGS))
    files = {"numbers.tex": _numbers(index, named, required=bool(bindings)).encode()}
    everything: list[Chart | Table] = [*_every_chart(index), *every_table(index)]
    figures = {figure.id: figure for figure in everything}
    if article:
        bound = bind(source, index, str(article))
        bound.raise_faults()
        figures |= {each.id: each.content for each in bound.figures if "--" not in each.id}
        markdown, images = plain_article(source, bound, article.parent)
        files["article.md"] = markdown.encode()
        files |= {name: _picture(path, article) for name, path in images.items()}
    files.update(_figure_files(list(figures.values())))
    write_files(folder, files)
    return [folder / name for name in files]
