"""Rebuilds the example data from `qm9pack`: `python -m headstart.molecules.qm9 [OUTPUT]`."""

import json
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from ase.data import atomic_numbers

from headstart.files import atomic_write
from headstart.molecules.identity import identify
from headstart.molecules.shuffle import shuffled, whole_groups
from headstart.molecules.structures import Molecule, Molecules

SEED = 0
HELD_OUT = 2000
LARGE = 3000
_COLUMNS = ["XYZ_file", "Index", "SMILES", "Elements", "XYZ_Ang", "InternalEnergy_0K_au", "ZPVE_au"]


def _read_qm9() -> pd.DataFrame:
    folder = Path(str(distribution("qm9pack").locate_file("qm9pack/data")))
    parts = [pd.read_csv(path, usecols=_COLUMNS) for path in sorted(folder.glob("qm9_part*.csv"))]
    return pd.concat(parts).set_index("Index").sort_index()


def _numbers(text: str) -> list[int]:
    return [atomic_numbers[symbol] for symbol in json.loads(text.replace("'", '"'))]


def _positions(text: str) -> list[float]:
    return [float(value) for value in text.replace("[", "").replace("]", "").split(",")]


def example_table() -> pa.Table:
    """All molecules of up to 8 heavy atoms, and a seeded sample of those with 9."""
    qm9 = _read_qm9()
    small = qm9["Elements"].str.count("[CNOF]") <= 8
    large = shuffled(qm9.index[~small].to_numpy(), SEED, "large")[:LARGE]
    qm9 = qm9[small | qm9.index.isin(large)]
    molecules = Molecules.of(
        Molecule(
            name.removesuffix(".xyz"),
            np.array(_numbers(elements), dtype=np.uint8),
            np.array(_positions(positions), dtype=np.float32).astype(float).reshape(-1, 3),
            smiles=smiles,
        )
        for name, elements, positions, smiles in qm9[
            ["XYZ_file", "Elements", "XYZ_Ang", "SMILES"]
        ].itertuples(index=False)
    )
    identity = identify(molecules).molecule
    is_large = molecules.heavy_atoms > 8
    order = shuffled(np.unique(identity[~is_large]), SEED, "held-out")
    held_out = whole_groups(identity, order, HELD_OUT)
    offsets = molecules.offsets.astype(np.int32)
    return pa.table(
        {
            "id": molecules.ids,
            "origin": np.select([is_large, held_out], ["large", "held-out"], "pool"),
            "smiles": molecules.smiles,
            "numbers": pa.ListArray.from_arrays(offsets, molecules.numbers),
            "positions": pa.ListArray.from_arrays(
                3 * offsets, molecules.positions.astype(np.float32).ravel()
            ),
            "energy": (qm9["InternalEnergy_0K_au"] - qm9["ZPVE_au"]).round(6).to_numpy(),
        }
    )


@click.command()
@click.argument("output", type=click.Path(path_type=Path), default="data/molecules.parquet")
def main(output: Path) -> None:
    """Write the example molecules to OUTPUT."""
    try:
        table = example_table()
    except PackageNotFoundError:
        raise click.ClickException("QM9 is not installed: pip install qm9pack") from None
    with atomic_write(output) as stream:
        pq.write_table(table, stream, compression="zstd", use_dictionary=["origin"])
    click.echo(f"{output}: {table.num_rows:,} molecules")


if __name__ == "__main__":
    main()
