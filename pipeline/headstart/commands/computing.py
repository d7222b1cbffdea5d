"""The commands that run a study, and that let other code take part in it."""

import sys
from pathlib import Path
from typing import Any

import click

from headstart.commands.options import FILE, usual, workers_option
from headstart.interface.running import working
from headstart.paths import RESULTS, STUDY

output_option = click.option(
    "--output", type=FILE, help="The results file.  [default: results.parquet beside the study]"
)
study_option = click.option("--study", type=FILE, default=usual(STUDY), show_default=str(STUDY))


@click.command()
@click.argument("study", type=FILE, default=usual(STUDY))
@output_option
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
@click.option(
    "--only",
    metavar="FILTER",
    multiple=True,
    help="Some runs only: 'model=schnet,mace size=100', 'sorf/delta' or 'part=2/8'.",
)
@click.option("--dry-run", is_flag=True, help="List what is left, with its cost in core-hours.")
@click.option("--replace-stale", is_flag=True, help="Set stale runs aside, and redo them.")
@click.option("--prune", is_flag=True, help="Set aside runs that the study no longer asks for.")
@click.option(
    "--restore-models", is_flag=True, help="Train finished runs again if their model is gone."
)
def run(study: Path, workers: int | None, scheduler: str | None, **options: Any) -> None:
    """Compute the runs that the results file lacks, and retry failed ones.

    STUDY is data/study.toml by default.
    """
    from headstart.study.file import read_study

    with working(workers, scheduler) as display:
        from headstart.study.runner import RunOptions, run_study

        if run_study(read_study(study), RunOptions(**options), display):
            sys.exit(1)


@click.command()
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option(
    "--output",
    type=FILE,
    default=usual(RESULTS),
    show_default=str(RESULTS),
    help="Runs that it holds are kept.",
)
@click.option("--replace", is_flag=True, help="Where two files disagree, take the later one.")
def merge(files: tuple[Path, ...], output: Path, replace: bool) -> None:
    """Join results files of one study, as from a job array."""
    from headstart.results.merge import merge_files

    merged = merge_files(files, output, replace=replace)
    click.echo(
        f"{output}: {len(merged.finished):,} runs finished, {len(merged.failed):,} failed, "
        f"{len(merged.missing):,} missing."
    )


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@study_option
@output_option
@workers_option
def export(folder: Path, study: Path, output: Path | None, workers: int | None) -> None:
    """Write the split, draws and targets for your own training code."""
    with working(workers) as display:
        from headstart.study import exporting
        from headstart.study.file import read_study
        from headstart.study.runner import open_results_file

        written = exporting.export(open_results_file(read_study(study), output, display), folder)
    click.echo(f"{folder}: the molecules, and {len(written) - 1:,} tables of targets.")


@click.command()
@click.argument("run_name", metavar="RUN")
@click.argument("predictions", type=FILE)
@click.option("--core-hours", type=click.FloatRange(0, min_open=True), help="Its training cost.")
@study_option
@output_option
@click.option("--replace", is_flag=True, help="Replace the run if the file has it.")
@workers_option
def score(
    run_name: str,
    predictions: Path,
    core_hours: float | None,
    study: Path,
    output: Path | None,
    replace: bool,
    workers: int | None,
) -> None:
    """Add a run from your own code's predictions on the exported test set.

    RUN is MODEL/TARGET/SIZE[/SEED]. PREDICTIONS is a table with the columns id and prediction.
    """
    from headstart.results.names import parse_run

    run_id = parse_run(run_name)
    with working(workers) as display:
        from headstart.study.file import read_study
        from headstart.study.runner import open_results_file
        from headstart.study.scoring import score_predictions

        file = open_results_file(read_study(study), output, display)
        row = score_predictions(file, run_id, predictions, core_hours, replace=replace)
    click.echo(f"{row.id}: {row.mae:.3g} kcal/mol, added to {file.path}.")


COMMANDS = [run, merge, export, score]
