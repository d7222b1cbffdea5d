"""Each reader against a bare loop over its library, at a tenth of the size and in full.

    python -m tests.benchmarks.readers [--structures 100000] [CASE ...]

The bare loop keeps each structure's elements, positions and energy. The files are synthetic:
QM9's molecules, repeated. Times are CPU seconds, the least of three where a run is short.
"""

import argparse
import gzip
import tempfile
import time
import zlib
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import ase.db
import ase.io
import h5py
import lmdb
import numpy as np
from ase.io.jsonio import encode
from rdkit import Chem

from headstart.molecules.readers.files import read_frames
from headstart.molecules.readers.source import locate
from headstart.molecules.settings import DataSettings
from headstart.molecules.side_table import join_table
from headstart.tables.reading import read_table
from tests.molecules.helpers import atom_lines, qm9_rows, sdf_record

ROWS = qm9_rows(100, 200)
CONFORMERS = 20
"""In a group of an HDF5 file. SPICE has 50."""


def repeated(make, count):
    return islice(cycle([make(row) for row in ROWS]), count)


def xyz_frame(comment):
    return lambda row: f"{len(row['numbers'])}\n{comment.format(row['energy'])}\n{atom_lines(row)}"


def positions_of(row):
    return np.reshape(row["positions"], (-1, 3))


def write_crest(path, count):
    path.write_text("".join(repeated(xyz_frame("  {}"), count)))


def write_extxyz(path, count):
    comment = 'Properties=species:S:1:pos:R:3 energy={} charge=0 pbc="F F F"'
    path.write_text("".join(repeated(xyz_frame(comment), count)))


def bare_xyz(path):
    return [(each.numbers, each.positions, each.info) for each in ase.io.iread(path)]


def write_folder(path, count):
    names = [f"{k // 1000}/{k}.xyz" for k in range(count)]
    for name, text in zip(names, repeated(xyz_frame(""), count), strict=True):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    lines = zip(names, repeated(lambda row: row["energy"], count), strict=True)
    path.with_suffix(".csv").write_text("file,energy\n" + "".join(f"{n},{e}\n" for n, e in lines))


def bare_folder(path):
    table = read_table(path.with_suffix(".csv"), ["file", "energy"])
    energies = dict(zip(table.texts("file"), table.numbers("energy"), strict=True))
    found = ((file, ase.io.read(file, format="xyz")) for file in sorted(path.glob("*/*.xyz")))
    return [(a.numbers, a.positions, energies[f"{f.parent.name}/{f.name}"]) for f, a in found]


def write_sdf(path, count):
    records = repeated(partial(sdf_record, header=f"{'3D':>22}"), count)
    path.write_bytes(gzip.compress("".join(records).encode(), 1))


def bare_sdf(path):
    with gzip.open(path) as stream:
        return [
            (
                [atom.GetAtomicNum() for atom in each.GetAtoms()],
                each.GetConformer().GetPositions(),
                each.GetProp("energy"),
            )
            for each in Chem.ForwardSDMolSupplier(stream, sanitize=False, removeHs=False)
        ]


def write_hdf5(path, count):
    with h5py.File(path, "w") as file:
        for number, row in enumerate(repeated(dict, count // CONFORMERS)):
            group, stack = file.create_group(str(number)), [positions_of(row)] * CONFORMERS
            group["atomic_numbers"], group["conformations"] = row["numbers"], np.float32(stack)
            group["energy"], group["gradient"] = [row["energy"]] * CONFORMERS, np.float32(stack)


def bare_hdf5(path):
    with h5py.File(path) as file:
        names = ("atomic_numbers", "conformations", "energy")
        return [[group[name][()] for name in names] for group in file.values()]


def write_npz(path, count):
    row = ROWS[-1]
    stack = np.tile(positions_of(row), (count, 1, 1))
    np.savez(path, z=row["numbers"], R=stack, F=stack, energy=np.full(count, row["energy"]))


def bare_npz(path):
    with np.load(path) as arrays:
        return [arrays[name] for name in ("z", "R", "energy")]


def write_aselmdb(path, count):
    """Record by record, since the library's own `write` is quadratic."""

    def packed(row):
        values = {"numbers": np.array(row["numbers"]), "positions": positions_of(row)}
        values |= {"cell": np.zeros((3, 3)), "pbc": np.zeros(3, bool), "energy": row["energy"]}
        return zlib.compress(encode(values | {"data": {"charge": 0, "spin": 1}}).encode())

    with lmdb.open(str(path), subdir=False, map_size=2**32) as file, file.begin(write=True) as put:
        for number, record in enumerate(repeated(packed, count), 1):
            put.put(str(number).encode(), record)
        put.put(b"nextid", zlib.compress(str(count + 1).encode()))


def bare_aselmdb(path):
    rows = ase.db.connect(path, readonly=True).select()
    return [(row.numbers, row.positions, row.energy, row.data) for row in rows]


CASES = {
    "crest": ("m.xyz", write_crest, bare_xyz),
    "extxyz": ("m.extxyz", write_extxyz, bare_xyz),
    "folder+table": ("m", write_folder, bare_folder),
    "sdf.gz": ("m.sdf.gz", write_sdf, bare_sdf),
    "hdf5": ("m.h5", write_hdf5, bare_hdf5),
    "npz": ("m.npz", write_npz, bare_npz),
    "aselmdb": ("m.aselmdb", write_aselmdb, bare_aselmdb),
}


def ours(path):
    source, settings = locate(path.name, path.parent), DataSettings(unit="hartree")
    frames = read_frames(source, settings)
    if path.is_dir():
        assert join_table(path.with_suffix(".csv"), frames, source, settings).has_row.all()
    return frames


def seconds(read, path):
    times = []
    while len(times) < 3 and sum(times) < 1:
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--structures", type=int, default=100_000)
    arguments = parser.parse_args()
    print("case           a tenth     full  growth     bare  ours/bare")
    for case in arguments.cases:
        name, write, bare = CASES[case]
        times = []
        for count in (100, arguments.structures // 10, arguments.structures):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, name), count)
                if count == 100:  # pays for the imports
                    assert len(ours(path).sizes) == count
                    bare(path)
                    continue
                times.append(seconds(ours, path))
                peer = seconds(bare, path) if len(times) == 2 else None
        small, full = times
        ratio = full / peer
        print(f"{case:13} {small:8.3f} {full:8.3f} {full / small:6.1f}x {peer:8.3f} {ratio:9.2f}x")


if __name__ == "__main__":
    main()
