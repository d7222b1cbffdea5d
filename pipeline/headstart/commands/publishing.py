"""The commands that need only the base install: init, import, verify and diff."""

from pathlib import Path

import click

from headstart.layout import RESULTS

_FILE = click.Path(dir_okay=False, path_type=Path)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_sheet = click.option(
    "--sheet", metavar="NAME", help="The sheet, if a workbook has several tables."
)
_study = click.option("--study", type=_FILE, help="A study file with titles, names and methods.")
_config = click.option("--config", type=_EXISTING_FILE, help="The site.  [default: mkdocs.yml]")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "table", type=_FILE, help="A table of your runs, or a results file.")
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

    from headstart.report.starter import starter_article
    from headstart.study.scaffold import create_folder

    if (study or sheet) and not table:
        raise click.UsageError("--study and --sheet describe a table. Name it with --from.")
    done = create_folder(folder, table, study, article=starter_article, sheet=sheet, bundle=bundle)
    click.echo("\n".join(done))
    click.echo(f"Next:\n  cd {shlex.quote(str(folder))}\n  mkdocs serve")


@click.command("import")
@click.argument("table", type=_FILE)
@_study
@click.option(
    "--output",
    type=_FILE,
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
    from headstart.study.importing import import_table
    from headstart.study.spec import read_study

    output = output or (study.with_name(RESULTS.name) if study else RESULTS)
    spec = read_study(study) if study else None
    done = import_table(table, output, spec, sheet=sheet, replace=replace, same_study=same_study)
    click.echo("\n".join(done.remarks(output)))


@click.command()
@click.argument("article", type=_FILE, required=False)
@click.option("--results", type=_FILE, help=f"[default: the site's, {RESULTS}]")
@_config
@click.option(
    "--build",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The built site.  [default: build]",
)
@click.option("--source", type=_FILE, help="What ARTICLE is a copy of.  [default: site/index.md]")
@click.option("--bindings", type=_FILE, help="Ties for articles.  [default: data/bindings.toml]")
@click.option("--complete", is_flag=True, help="Count missing and failed runs as faults.")
@_json
def verify(as_json: bool, complete: bool, **paths: Path | None) -> None:
    """Check the results file, the site, or an outside article.

    Without ARTICLE: the file, the site's sources, the built site, and the articles that the
    bindings file lists. With it: the file and that HTML, Markdown or text.
    """
    from headstart.report.verify import checking, findings

    if paths["source"] and not paths["article"]:
        raise click.UsageError("--source needs the ARTICLE that is a copy of it.")
    if paths["build"] and paths["article"]:
        raise click.UsageError("Check either ARTICLE or --build.")
    checks = checking.verify(checking.Request(complete=complete, **paths))
    click.echo(_dumped(findings.as_json(checks)) if as_json else findings.as_text(checks))
    if any(check.faults for check in checks):
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("old", type=_FILE)
@click.argument("new", type=_FILE)
@_config
@_json
def diff(old: Path, new: Path, config: Path | None, as_json: bool) -> None:
    """Show which runs, numbers and claims changed."""
    from dataclasses import asdict

    from headstart.report.diff import as_text, changes, pages_of
    from headstart.results.file import read_results

    found = changes(read_results(old), read_results(new), pages_of(config))
    click.echo(_dumped([asdict(change) for change in found]) if as_json else as_text(found))


def _dumped(value: object) -> str:
    import json

    return json.dumps(value, indent=2)


COMMANDS: list[click.Command] = [init, import_, verify, diff]
