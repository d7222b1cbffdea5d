"""The commands that use a trained model."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from headstart.commands.options import FILE, workers_option
from headstart.interface.models import load_model
from headstart.interface.running import working
from headstart.paths import RESULTS

results_option = click.option(
    "--results", type=FILE, help=f"The file that holds the run.  [default: {RESULTS}]"
)


@click.command()
@click.argument("model", metavar="MODEL")
@click.argument("molecules", type=click.Path(path_type=Path))
@results_option
@click.option("--table", type=FILE, help="More columns, such as charges or a baseline's energies.")
@click.option("--unit", help="The unit to print.  [default: that of the study's data]")
@click.option(
    "--length-unit",
    type=click.Choice(["angstrom", "bohr"], case_sensitive=False),
    help="That of MOLECULES.  [default: that of the study's data]",
)
@click.option(
    "--trust-calculator", is_flag=True, help="Let a saved model run the ASE calculator it names."
)
@workers_option
def predict(
    model: str,
    molecules: Path,
    results: Path | None,
    table: Path | None,
    unit: str | None,
    length_unit: str | None,
    trust_calculator: bool,
    workers: int | None,
) -> None:
    """Print total energies of new molecules as CSV.

    MODEL is a saved model, or a run: MODEL/TARGET/SIZE[/SEED[/CONTROL]], such as mpnn/delta/1000.
    """
    # A calculator is also built in this process, and many print while they load.
    with working(workers) as display, redirect_stdout(sys.stderr):
        trained = load_model(model, results, trust_calculator=trust_calculator)

        from headstart.predicting.files import predicted_csv

        text = predicted_csv(
            trained, molecules, display.batch_map, table=table, unit=unit, length_unit=length_unit
        )
    click.echo(text, nl=False)


@click.command()
@click.argument("run_name", metavar="RUN")
@click.argument("file", type=FILE)
@results_option
def save(run_name: str, file: Path, results: Path | None) -> None:
    """Write a run's model as one file, which predicts without the study."""
    model = load_model(run_name, results)
    model.save(file)
    click.echo(f"{file}: the model of {model.run}.")


COMMANDS = [predict, save]
