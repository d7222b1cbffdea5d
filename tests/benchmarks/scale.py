"""A million molecules read, identified and split, and the baseline beside bare tblite.

The large data set is synthetic: each structure is one to four QM9 molecules side by side, with
their SMILES joined and their energies added. It has about 40 atoms a structure, and at most 76.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.dataset import load_dataset
from headstart.molecules.settings import DataSettings
from headstart.molecules.split import load_split
from headstart.molecules.split_settings import SplitSettings
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER_HARTREE
from headstart.workers.machine import tune_process
from headstart.workers.pool import local_workers

DATA = Path(__file__).parents[2] / "data"
SETTINGS = DataSettings(molecules="molecules.parquet", unit="hartree")
SHARD = 50_000


def on(workers):
    return lambda function, batches, **_: workers.map(function, batches)


def write_shards(qm9, count, folder):
    random = np.random.default_rng(0)
    (folder / SETTINGS.molecules).mkdir()
    for start in range(0, count, SHARD):
        rows = min(SHARD, count - start)
        picks = random.integers(len(qm9.molecules), size=(rows, 4))
        used = np.arange(4) < random.choice([1, 2, 3, 4], p=[0.02, 0.58, 0.3, 0.1], size=(rows, 1))
        used &= qm9.molecules.sizes[picks].cumsum(axis=1) <= 76
        parts = qm9.molecules.take(picks[used])
        positions = parts.positions + 20.0 * np.repeat(used.nonzero()[1], parts.sizes)[:, None]
        positions += random.normal(scale=0.01, size=positions.shape)
        first = np.concatenate([[0], used.sum(axis=1).cumsum()])
        offsets = parts.offsets[first].astype(np.int32)
        smiles = pa.ListArray.from_arrays(first.astype(np.int32), parts.smiles).to_pylist()
        table = {
            "id": [f"synthetic-{row}" for row in range(start, start + rows)],
            "origin": np.where(random.random(rows) < 0.047, "held-out", "pool"),
            "smiles": [".".join(each) for each in smiles],
            "numbers": pa.ListArray.from_arrays(offsets, parts.numbers),
            "positions": pa.ListArray.from_arrays(3 * offsets, positions.ravel()),
            "energy": (qm9.energy_kcal[picks] * used).sum(axis=1) / KCAL_PER_HARTREE,
        }
        pq.write_table(pa.table(table), folder / SETTINGS.molecules / f"{start:09}.parquet")


def read_only(folder, count):
    assert pq.read_table(folder / SETTINGS.molecules).num_rows == count


def read_and_split(folder, count):
    tune_process()
    with local_workers(2) as workers:
        dataset = load_dataset(SETTINGS, folder, folder / "cache", on(workers))
    settings = SplitSettings(
        test_origins=("held-out",),
        on_overlap="drop-from-pool",
        validation=count // 210,
        extrapolation_above=36,
    )
    split = load_split(dataset, settings, folder / "cache")
    assert len(split.pool) > 0.9 * count


def watched(function, *arguments):
    """Wall seconds, CPU seconds and peak GB of a fresh process with all its workers."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    start, peak, cpu = time.perf_counter(), 0, {}
    process.start()
    parent = psutil.Process(process.pid)
    while process.is_alive():
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        process.join(0.05)
    assert process.exitcode == 0
    return time.perf_counter() - start, sum(cpu.values()), peak / 1e9


def scale(qm9, count, folder):
    write_shards(qm9, count, folder)
    print(f"| {count:,} structures | Wall, s | CPU, s | Peak, GB | Target at 1,050,000 |")
    print("|---|---|---|---|---|")
    for label, function, target in (
        ("pyarrow reads the files", read_only, ""),
        ("Read, check, identify and split", read_and_split, "300 s, 4 GB"),
        ("The same, cached", read_and_split, "seconds"),
    ):
        wall, cpu, peak = watched(function, folder, count)
        print(f"| {label} | {wall:.1f} | {cpu:.1f} | {peak:.2f} | {target} |", flush=True)


def bare_tblite(molecules):
    from tblite.interface import Calculator

    for molecule in molecules:
        calculator = Calculator(
            "GFN2-xTB", molecule.numbers, molecule.positions / ANGSTROM_PER_BOHR
        )
        calculator.set("verbosity", 0)
        result = calculator.singlepoint()
        result.get("energy"), result.get("charges")


def timed(clock, function, *arguments):
    start = clock()
    function(*arguments)
    return clock() - start


def baseline(qm9, count, repeats, folder):
    molecules = qm9.molecules.take(
        np.random.default_rng(0).choice(len(qm9.molecules), count, False)
    )

    def compute(molecules, *batch_map):
        cache = Path(tempfile.mkdtemp(dir=folder))
        open_baseline(BaselineSettings(), None, folder, cache).compute(molecules, *batch_map)

    overhead, speedup = [], []
    with local_workers(1) as one, local_workers(2) as two:
        for batch_map in ((), (on(one),), (on(two),)):  # imports are no part of it
            compute(molecules.take(range(64)), *batch_map)
        for _ in range(repeats):
            with threadpool_limits(1):  # or the peer is charged for its threads' waiting
                bare = timed(time.process_time, bare_tblite, molecules)
            overhead.append(timed(time.process_time, compute, molecules) / bare)
            alone, both = (timed(time.perf_counter, compute, molecules, on(w)) for w in (one, two))
            speedup.append(alone / both)
    each_ms = 1e3 * bare / count
    print(f"\n| GFN2-xTB, {count} QM9 molecules of {each_ms:.1f} ms | Ratio | Range | Target |")
    print("|---|---|---|---|")
    for label, ratios, target in (
        ("CPU time against bare tblite", overhead, "at most 1.1×"),
        ("Speed-up from a second worker", speedup, "at least 1.8×"),
    ):
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| {label} | {statistics.median(ratios):.2f}× | {spread} | {target} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--molecules", type=int, default=1_050_000, help="0 skips this part")
    parser.add_argument("--baselines", type=int, default=640, help="0 skips this part")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tune_process()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        qm9 = load_dataset(SETTINGS, DATA, folder / "qm9")
        if options.molecules:
            scale(qm9, options.molecules, folder)
        if options.baselines:
            baseline(qm9, options.baselines, options.repeats, folder)


if __name__ == "__main__":
    main()
