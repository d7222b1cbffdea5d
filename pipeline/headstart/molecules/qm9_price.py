"""Times PySCF on a sample of the example's molecules: `python -m headstart.molecules.qm9_price`."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from headstart.files import atomic_write
from headstart.molecules.shuffle import shuffled
from headstart.molecules.structures import Floats, Indices
from headstart.units import KCAL_PER
from headstart.workers.machine import processor_name
from headstart.workers.meter import Meter

SEED = 0


def single_point(numbers: Indices, positions: Floats) -> tuple[float, float]:
    """The energy in hartree at QM9's level, and its CPU seconds on one thread."""
    import pyscf.dft

    with threadpool_limits(1):
        meter = Meter()
        atoms = list(zip(numbers.tolist(), positions.reshape(-1, 3).tolist(), strict=True))
        molecule = pyscf.M(atom=atoms, basis="6-31g(2df,p)", verbose=0)
        # B3LYP as Gaussian defines it. Without density fitting, the price would be needlessly high.
        calculation = pyscf.dft.RKS(molecule, xc="b3lypg").density_fit()
        energy = calculation.kernel()
    if not calculation.converged:
        raise click.ClickException("A calculation did not converge, so its time is no price.")
    return float(energy), meter.cpu_seconds


@click.command()
@click.argument("molecules", type=click.Path(exists=True), default="data/molecules.parquet")
@click.argument("output", type=click.Path(path_type=Path), default="data/label_price.csv")
@click.option("--count", type=click.IntRange(2), default=30, help="The size of the sample.")
def main(molecules: str, output: Path, count: int) -> None:
    """Write the cost of each label of a seeded sample of the pool to OUTPUT."""
    try:
        program = f"PySCF {version('pyscf')}"
    except PackageNotFoundError:
        raise click.ClickException("PySCF is not installed: pip install pyscf") from None
    table = pd.read_parquet(molecules)
    pool = np.flatnonzero(table["origin"] == "pool")
    rows = []
    for each in table.iloc[shuffled(pool, SEED, "label price")[:count]].to_dict("records"):
        energy, seconds = single_point(each["numbers"], each["positions"])
        off_kcal = (energy - each["energy"]) * KCAL_PER["hartree"]
        rows.append((each["id"], len(each["numbers"]), round(seconds, 2), round(off_kcal, 3)))
        click.echo(f"{each['id']}: {seconds:.1f} s, {off_kcal:+.2f} kcal/mol from QM9")
    prices = pd.DataFrame(rows, columns=["id", "atoms", "cpu_seconds", "kcal_above_qm9"])
    with atomic_write(output) as stream:
        prices.assign(program=program, processor=processor_name()).to_csv(stream, index=False)
    mean, error = prices["cpu_seconds"].agg(["mean", "sem"])
    click.echo(f"label_cpu_seconds = {mean:.1f} # standard error {error:.1f}")


if __name__ == "__main__":
    main()
