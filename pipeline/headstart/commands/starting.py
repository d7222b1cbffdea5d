"""`init` and `import`: a study folder, and runs that were trained elsewhere."""

from pathlib import Path

import click

from headstart.commands.options import FILE
from headstart.paths import RESULTS

_sheet = click.option(
    "--sheet", metavar="NAME", help="The sheet, if a workbook has several tables."
)
_study = click.option("--study", type=FILE, help="A study file with titles, names and methods.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "table", type=FILE, help="A table of your runs, or a results file.")
@_study
@_sheet
@click.option(
    "--bundle", is_flag=True, help="Give the workflow a copy of headstart, wherever it came from."
)
def init(
    folder: Path, table: Path | None, study: Path | None, sheet: str | None, bundle: bool
) -> None:
    """Make a study folder that builds at once."""
    import shlex

    from headstart.scaffold.article import starter_article
    from headstart.scaffold.folder import create_folder

    if (study or sheet) and not table:
        raise click.UsageError("--study and --sheet describe a table. Name it with --from.")
    done = create_folder(folder, table, study, article=starter_article, sheet=sheet, bundle=bundle)
    click.echo("\n".join(done))
    click.echo(f"Next:\n  cd {shlex.quote(str(folder))}\n  mkdocs serve")


@click.command("import")
@click.argument("table", type=FILE)
@_study
@click.option(
    "--output",
    type=FILE,
    help=f"[default: {RESULTS.name} beside the study file, or {RESULTS}]",
)
@_sheet
@click.option("--replace", is_flag=True, help="Replace runs that exist with other results.")
@click.option(
    "--same-study", is_flag=True, help="Vouch that the table and the file share one test set."
)
def import_(
    table: Path,
    study: Path | None,
    output: Path | None,
    sheet: str | None,
    replace: bool,
    same_study: bool,
) -> None:
    """Make or extend a results file from a table of runs.

    TABLE is CSV, TSV, xlsx, JSON or parquet. It needs the columns model, target (direct or delta),
    train_size and mae (kcal/mol).
    """
    from headstart.importing.joining import import_table
    from headstart.study.file import read_study

    output = output or (study.with_name(RESULTS.name) if study else RESULTS)
    spec = read_study(study) if study else None
    done = import_table(table, output, spec, sheet=sheet, replace=replace, same_study=same_study)
    click.echo("\n".join(done.remarks(output)))


COMMANDS: list[click.Command] = [init, import_]
