"""Small data sets for tests, cut from the example data."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from ase.data import chemical_symbols
from scipy.spatial.transform import Rotation

from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.dataset import load_dataset
from headstart.molecules.settings import DataSettings
from headstart.molecules.split import load_split
from headstart.molecules.split_settings import SplitSettings
from headstart.molecules.structures import Molecule
from headstart.units import KCAL_PER_HARTREE
from tests.conftest import ROOT

EXAMPLE = ROOT / "data" / "molecules.parquet"
WATER = Molecule(
    "water", np.array([8, 1, 1], np.uint8), np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])
)
HYDROXYL = Molecule("hydroxyl", WATER.numbers[:2], WATER.positions[:2], unpaired=1)
HYDROXIDE = replace(HYDROXYL, id="hydroxide", charge=-1, unpaired=0)


@cache
def _example():
    return pq.read_table(EXAMPLE)


def qm9_rows(count=40, step=3):
    """Distinct small molecules as dictionaries. Every fifth is held out."""
    rows = _example().take(list(range(0, count * step, step))).to_pylist()
    return [
        {**row, "origin": "held-out" if index % 5 == 4 else "pool"}
        for index, row in enumerate(rows)
    ]


def molecule_of(row):
    positions = np.reshape(row["positions"], (-1, 3))
    return Molecule(
        row["id"], np.array(row["numbers"], np.uint8), positions, smiles=row.get("smiles")
    )


def row_of(molecule, energy, **columns):
    return {
        "id": molecule.id,
        "origin": "pool",
        "numbers": molecule.numbers.tolist(),
        "positions": molecule.positions.ravel().tolist(),
        "energy": energy,
        **columns,
    }


def disguised(row, name, seed=0, noise=0.0, **columns):
    """The same molecule rotated, moved, reordered and renamed, without its SMILES."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(row["numbers"]))
    positions = Rotation.random(rng=random).apply(np.reshape(row["positions"], (-1, 3))[order]) + 3
    positions += random.normal(scale=noise, size=positions.shape)
    numbers = np.array(row["numbers"])[order]
    changes = {"numbers": numbers.tolist(), "positions": positions.ravel().tolist()}
    return {**row, "id": name, "smiles": None, **changes, **columns}


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    names = dict.fromkeys(name for row in rows for name in row)
    pq.write_table(pa.table({name: [row.get(name) for row in rows] for name in names}), path)


def xyz_text(rows):
    lines = []
    for row in rows:
        scalars = {
            k: v for k, v in row.items() if k not in ("numbers", "positions") and v is not None
        }
        lines += [str(len(row["numbers"])), " ".join(f'{k}="{v}"' for k, v in scalars.items())]
        for z, xyz in zip(row["numbers"], np.reshape(row["positions"], (-1, 3)), strict=True):
            lines.append(" ".join([chemical_symbols[z], *map(str, xyz)]))
    return "\n".join(lines) + "\n"


def load_file(folder, molecules, **settings):
    settings = DataSettings(molecules=molecules, **{"unit": "hartree", **settings})
    return load_dataset(settings, folder, folder / "cache")


def load(folder, rows, **settings):
    write_parquet(folder / "molecules.parquet", rows)
    return load_file(folder, "molecules.parquet", **settings)


def split_of(folder, dataset, **settings):
    rule = {} if {"column", "test_share"} & {*settings} else {"test_origins": ["held-out"]}
    settings = SplitSettings(**{**rule, "validation": 5, **settings})
    return load_split(dataset, settings, folder / "cache")


def baseline_of(folder, dataset=None, need_charges=False, **settings):
    settings = BaselineSettings(**settings)
    return open_baseline(settings, dataset, folder, folder / "cache", need_charges=need_charges)


def atom_lines(row):
    return "".join(f"{line}\n" for line in xyz_text([row]).splitlines()[2:])


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def assert_holds(dataset, rows, within=0.0):
    """The elements, positions and energies of these rows, in their order."""
    assert len(dataset.molecules) == len(rows)
    for molecule, row in zip(dataset.molecules, rows, strict=True):
        assert molecule.numbers.tolist() == row["numbers"]
        np.testing.assert_allclose(molecule.positions.ravel(), row["positions"], 0, within)
    hartrees = dataset.energy_kcal / KCAL_PER_HARTREE
    np.testing.assert_allclose(hartrees, [row["energy"] for row in rows], 1e-13)


def sdf_record(row, fields=(), marks="", header="", bonds=()):
    """`marks` are lines such as `M  RAD`. Without `bonds`, no atom lacks a hydrogen."""
    text = f"{row['id']}\n{header}\n\n{len(row['numbers']):3}{len(bonds):3}{'  0' * 8}999 V2000\n"
    valence = 0 if bonds else 15
    for z, (x, y, up) in zip(row["numbers"], np.reshape(row["positions"], (-1, 3)), strict=True):
        text += f"{x:10.4f}{y:10.4f}{up:10.4f} {chemical_symbols[z]:3} 0{'  0' * 4}{valence:3}\n"
    text += "".join(f"{first:3}{second:3}{order:3}  0\n" for first, second, order in bonds)
    data = {"energy": row["energy"], **dict(fields)}
    listed = "".join(f">  <{name}>\n{value}\n\n" for name, value in data.items())
    return f"{text}{marks}M  END\n{listed}$$$$\n"
