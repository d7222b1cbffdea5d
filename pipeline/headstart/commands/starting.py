"""`init`, `import` and `manual`: a study folder, runs that were trained elsewhere, and help."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from headstart.commands.options import FILE
from headstart.extras import require_extra
from headstart.paths import RESULTS, SITE_CONFIG, STUDY, in_study_folder

_sheet = click.option(
    "--sheet", metavar="NAME", help="The sheet, if a workbook has several tables."
)
_study = click.option("--study", type=FILE, help="A study file with titles, names and methods.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--data",
    metavar="PATH",
    help="Your molecules: a file, a folder, a pattern or hf://datasets/...",
)
@click.option("--energy", metavar="COLUMN", help="With --data: the reference energies.")
@click.option("--unit", metavar="UNIT", help="With --data: hartree, eV, kcal/mol or kJ/mol.")
@click.option("--length-unit", metavar="UNIT", help="With --data: bohr, if it is not angstrom.")
@click.option(
    "--table", metavar="FILE", help="With --data: more columns, joined by id or file name."
)
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="With --data: any other key of [data], such as multiplicity=spin.",
)
@click.option("--from", "runs", type=FILE, help="A table of your runs, or a results file.")
@_study
@_sheet
@click.option(
    "--bundle", is_flag=True, help="Give the workflow a copy of headstart, wherever it came from."
)
def init(
    folder: Path,
    data: str | None,
    settings: tuple[str, ...],
    runs: Path | None,
    study: Path | None,
    sheet: str | None,
    bundle: bool,
    **named: str | None,
) -> None:
    """Make a study folder that builds at once.

    It is for your molecules (--data), for runs that you have (--from), or else holds the example.
    """
    keys: dict[str, object] = {key: value for key, value in named.items() if value is not None}
    if data is not None and runs:
        raise click.UsageError("Give --data for molecules to run on, or --from for finished runs.")
    if (study or sheet) and not runs:
        raise click.UsageError("--study and --sheet describe a table of runs. Name it with --from.")
    if (keys or settings) and data is None:
        option = next(iter(keys), "set").replace("_", "-")
        raise click.UsageError(f"--{option} describes molecules. Name them with --data.")

    from headstart.scaffold import beginnings
    from headstart.scaffold.folder import check_free, create_folder

    if data is not None:
        check_free(folder, [STUDY, RESULTS, beginnings.ARTICLE, SITE_CONFIG])  # before any question
        require_extra("compute")
        from headstart.scaffold.own_molecules import study_of_molecules
        from headstart.scaffold.survey import parse_key

        given = {"molecules": data, **dict(sorted(keys.items()))}
        for line in settings:
            given |= parse_key(line)
        ask = _prompt if sys.stdin.isatty() else None
        beginning = beginnings.from_study(*study_of_molecules(folder, given, ask))
    elif runs:
        beginning = beginnings.from_runs(folder, runs, study, sheet)
    else:
        beginning = beginnings.from_example()
    click.echo("\n".join(create_folder(folder, beginning, bundle=bundle)))
    quoted = f'"{folder}"' if os.name == "nt" else shlex.quote(str(folder))
    steps = [f"cd {quoted}"] * (folder != Path()) + ["headstart run"] * (data is not None)
    click.echo("\n  ".join(["Next:", *steps, "mkdocs serve"]))


def _prompt(question: str, choices: Sequence[str]) -> str:
    if not choices:
        return str(click.prompt(question))
    kind = click.Choice(choices, case_sensitive=len({*map(str.casefold, choices)}) < len(choices))
    return str(click.prompt(f"{question} ({', '.join(choices)})", type=kind, show_choices=False))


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
@click.option("--prune", is_flag=True, help="Remove the runs that the table lacks, keeping a copy.")
def import_(
    table: Path,
    study: Path | None,
    output: Path | None,
    sheet: str | None,
    replace: bool,
    same_study: bool,
    prune: bool,
) -> None:
    """Make or extend a results file from a table of runs.

    TABLE is CSV, TSV, xlsx, JSON or parquet, also as W&B or MLflow export it. It needs the columns
    model, target (direct, delta or a baseline of the study file), train_size and mae (kcal/mol).
    """
    from headstart.importing.joining import import_table
    from headstart.study.file import read_study

    output = output or (study.with_name(RESULTS.name) if study else in_study_folder(RESULTS))
    spec = read_study(study) if study else None
    done = import_table(
        table, output, spec, sheet=sheet, replace=replace, same_study=same_study, prune=prune
    )
    click.echo("\n".join(done.remarks(output)))


@click.command()
@click.argument("page", required=False)
def manual(page: str | None) -> None:
    """Open the manual in your browser, or print one PAGE, such as own-data."""
    from headstart.scaffold.manual import manual_server, page_names, page_text

    if page:
        click.echo(page_text(page), nl=False)
        return
    click.echo(f"`headstart manual PAGE` prints one of: {', '.join(page_names())}.")
    with manual_server() as server, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{server.server_port}/manual/"
        click.echo(f"The manual is at {address} until you press Ctrl-C.")
        if sys.stdout.isatty():
            click.launch(address)
        server.serve_forever()


COMMANDS: list[click.Command] = [init, import_, manual]
