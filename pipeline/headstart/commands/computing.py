"""The commands that run a study and use its models."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from headstart.errors import InputError
from headstart.paths import RESULTS

if TYPE_CHECKING:
    from headstart.study.recording import Ledger
    from headstart.workers.progress import Display

FILE = click.Path(dir_okay=False, path_type=Path)
STUDY = RESULTS.with_name("study.toml")
INTERRUPTED = 130
_MODULES_OF_EXTRA = {
    "compute": ("torch", "ase", "numba", "rdkit", "rich", "tblite"),
    "cluster": ("distributed",),
}

output_option = click.option(
    "--output", type=FILE, help="The results file.  [default: results.parquet beside the study]"
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Local processes.  [default: one for each core]"
)


def _require(extra: str) -> None:
    if not all(find_spec(module) for module in _MODULES_OF_EXTRA[extra]):
        raise InputError(
            f"this command needs the extra `{extra}`. Install headstart again with it; from its "
            f"folder, that is: pip install '.[{extra}]'"
        )


@contextmanager
def _working(workers: int | None, scheduler: str | None = None) -> Iterator["Display"]:
    _require("compute")
    if scheduler:
        _require("cluster")
        if workers:
            raise InputError("--workers counts local processes; with --scheduler, leave it out.")
    from rich.console import Console

    from headstart.workers.machine import keep_kernels_apart
    from headstart.workers.pool import dask_workers, local_workers
    from headstart.workers.progress import Display

    keep_kernels_apart()
    try:
        with dask_workers(scheduler) if scheduler else local_workers(workers) as pool:
            yield Display(pool, Console(stderr=True))
    except KeyboardInterrupt:
        click.echo("\nInterrupted. Nothing finished is lost; the same command goes on.", err=True)
        sys.exit(INTERRUPTED)


def _open_ledger(study_file: Path, output: Path | None, display: "Display") -> "Ledger":
    from headstart.study.file import read_study

    study = read_study(study_file)  # a slip is reported before the slow imports

    from headstart.paths import cache_beside
    from headstart.study.planning import check_study
    from headstart.study.prepared import load_ground
    from headstart.study.recording import Ledger

    check_study(study)
    path = output or study_file.with_name(RESULTS.name)
    return Ledger(path, load_ground(study, cache_beside(path), display.batch_map))


@click.command()
@click.argument("study", type=FILE, default=STUDY)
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
def run(
    study: Path,
    output: Path | None,
    workers: int | None,
    scheduler: str | None,
    only: tuple[str, ...],
    dry_run: bool,
    replace_stale: bool,
    prune: bool,
) -> None:
    """Compute the runs that the results file lacks, and retry failed ones.

    STUDY is data/study.toml by default.
    """
    from headstart.study.file import read_study
    from headstart.study.selection import select

    planned = list(read_study(study).planned())
    wanted = select(planned, only) if only else planned
    with _working(workers, scheduler) as display:
        ledger = _open_ledger(study, output, display)

        from headstart.study.dry_run import report_what_is_left
        from headstart.study.runner import run_study

        if dry_run:
            report_what_is_left(ledger, wanted, display)
            return
        if backup := ledger.set_aside(stale=replace_stale, unplanned=prune):
            display.say(f"Runs were set aside. The file as it was is {backup}.")
        if failed := run_study(ledger, wanted, display):
            display.say(f"{len(failed):,} failed, and the same command retries them:")
            for row in failed:
                display.say(f"  {row.id}: {row.failure}")
            sys.exit(1)


@click.command()
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option("--output", type=FILE, default=RESULTS, help="Runs that it holds are kept.")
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
@click.argument("run_name", metavar="RUN")
@click.argument("molecules", type=click.Path(path_type=Path))
@click.option("--results", type=FILE, default=RESULTS, help="The file that holds the run.")
@click.option("--unit", help="The unit to print.  [default: that of the study's data]")
@click.option(
    "--length-unit",
    type=click.Choice(["angstrom", "bohr"], case_sensitive=False),
    help="That of MOLECULES.  [default: that of the study's data]",
)
@workers_option
def predict(
    run_name: str,
    molecules: Path,
    results: Path,
    unit: str | None,
    length_unit: str | None,
    workers: int | None,
) -> None:
    """Print total energies of new molecules as CSV.

    RUN is MODEL/TARGET/SIZE[/SEED[/CONTROL]], such as mpnn/delta/1000.
    """
    with _working(workers) as display:
        from headstart.study.predicting import predict_table

        click.echo(
            predict_table(results, run_name, molecules, unit, length_unit, display.batch_map),
            nl=False,
        )


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--study", type=FILE, default=STUDY)
@output_option
@workers_option
def export(folder: Path, study: Path, output: Path | None, workers: int | None) -> None:
    """Write the split, draws and targets for your own training code."""
    with _working(workers) as display:
        ledger = _open_ledger(study, output, display)

        from headstart.study import harness

        written = harness.export(ledger, folder, display.batch_map)
    click.echo(f"{folder}: the molecules, and {len(written) - 1:,} tables of targets.")


@click.command()
@click.argument("run_name", metavar="RUN")
@click.argument("predictions", type=FILE)
@click.option("--core-hours", type=click.FloatRange(0, min_open=True), help="Its training cost.")
@click.option("--study", type=FILE, default=STUDY)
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
    from headstart.study.selection import parse_run

    run_id = parse_run(run_name)
    with _working(workers) as display:
        ledger = _open_ledger(study, output, display)

        from headstart.study.harness import score_predictions

        row = score_predictions(
            ledger, run_id, predictions, core_hours, display.batch_map, replace=replace
        )
    click.echo(f"{row.id}: {row.mae:.3g} kcal/mol, added to {ledger.path}.")


COMMANDS = [run, merge, predict, export, score]
