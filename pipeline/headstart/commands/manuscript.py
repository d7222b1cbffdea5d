"""`manuscript`."""

from pathlib import Path

import click

from headstart.commands.options import EXISTING_FILE, FILE
from headstart.paths import RESULTS


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--article", type=EXISTING_FILE, help="A bound page.  [default: site/index.md]")
@click.option("--results", type=FILE, help=f"[default: the article's, or {RESULTS}]")
@click.option("--config", type=EXISTING_FILE, help="The site.  [default: mkdocs.yml]")
@click.option("--bindings", type=FILE, help="Names the macros.  [default: data/bindings.toml]")
def manuscript(folder: Path, **paths: Path | None) -> None:
    """Write figures, tables and numbers for a paper.

    Into DIR go every chart as PDF, SVG and PNG, every table as CSV and LaTeX, the article as
    Markdown for pandoc, and numbers.tex. A file of yours is never overwritten.
    """
    from headstart.manuscript.writing import write_manuscript

    written = [path.relative_to(folder) for path in write_manuscript(folder, **paths)]
    charts = sum(path.name.endswith("-caption.tex") for path in written)
    tables = sum(path.match("tables/*.csv") for path in written)
    single = sorted(path.name for path in written if len(path.parts) == 1)
    click.echo(f"{folder}: {', '.join(single)}, figures/ ({charts}) and tables/ ({tables}).")


COMMANDS: list[click.Command] = [manuscript]
