"""Training and prediction of each network, beside its peer.

Every contestant has a fresh process, and they take turns on the same molecules. Times are CPU
time. A peer is its library's forward pass on prebuilt batches, with its usual optimiser. Ours is
the study's own step, which also builds the batch, clips the gradient and averages the weights.
The speed-up is against the peer with glibc's allocator tuned as our workers tune theirs.
"""

import argparse
import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from headstart.models.base import Examples
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.workers.batches import ONE_THREAD
from headstart.workers.machine import processor_name, tune_process
from tests.benchmarks import contestants

DATA = Path(__file__).parents[2] / "data"
# Each file, and the least number of atoms of the molecules that are taken from it.
DATA_SETS = {"QM9": ("molecules.parquet", 1), "larger": ("wb97mv/molecules.extxyz.gz", 25)}
PEER_OF = {"mace": "mace", "schnet": "schnet", "spookynet": "schnet", "mpnn": "schnet"}
# The peer's name, the rounds left out and counted, and the least number of molecules in a round.
PEERS = {"mace": ("mace-torch", 0, 3, 1), "schnet": ("SchNetPack", 1, 5, 64)}
RUN_MOLECULES, RUN_EPOCHS, FEW_EPOCHS = 1000, 50, 4
RUN_BATCHES = (64, 16)  # chemprop's default, and the study's


def shuffled_examples(file, least_atoms):
    """The targets are synthetic, since they do not change the time."""
    molecules = read_new_table(DATA / file, DataSettings()).molecules
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(molecules.sizes >= least_atoms))
    return Examples(molecules.take(rows), random.normal(size=len(rows)))


def fresh_processes(stack, ours):
    """The peer as installed, the peer with the allocator tuned, and `ours` tuned processes."""
    spawn = multiprocessing.get_context("spawn")
    preparations = [None, *[tune_process] * (1 + ours)]
    return [stack.enter_context(ProcessPoolExecutor(1, spawn, each)) for each in preparations]


def print_row(work, data, batch, peer, ours, installed, tuned):
    """Each contestant has a list of seconds per molecule, one for each round."""
    cells = [work, data, batch, speed_up(tuned, ours), f"{1e3 * statistics.median(ours):.3g}"]
    cells += [f"{1e3 * statistics.median(tuned):.3g} ({peer})", speed_up(installed, ours)]
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def speed_up(theirs, ours):
    ratios = np.divide(theirs, ours)
    spread = f" ({ratios.min():.1f} to {ratios.max():.1f})" if len(ratios) > 1 else ""
    return f"{np.median(ratios):.1f}×{spread}"


def compare_steps(peer, models, data_sets, batches):
    name, unsettled, rounds, least = PEERS[peer]
    entrants = [(peer, False), (peer, False), *((model, True) for model in models)]
    with ExitStack() as stack:
        processes = fresh_processes(stack, len(models))
        for data, every in data_sets.items():
            for batch in batches:
                examples = every.take(np.arange(batch * max(1, least // batch)))
                elements = every.molecules.elements
                for process, entrant in zip(processes, entrants, strict=True):
                    process.submit(
                        contestants.prepare, *entrant, elements, examples, batch
                    ).result()
                seconds = [
                    [process.submit(contestants.one_round).result() for process in processes]
                    for _ in range(unsettled + rounds)
                ]
                by_work = np.transpose(seconds[unsettled:]) / len(examples.molecules)
                for place, model in enumerate(models):
                    for work, (installed, tuned, *ours) in zip(
                        ("training", "prediction"), by_work, strict=True
                    ):
                        label = f"{model}, {work}"
                        print_row(label, data, batch, name, ours[place], installed, tuned)


def compare_chemprop_runs(data_sets):
    """The first run of each process is timed whole, from its start. The others show the pace."""
    runs = [contestants.chemprop_train, contestants.chemprop_train, contestants.our_chemprop_run]
    whole = True
    with ExitStack() as stack:
        processes = fresh_processes(stack, 1)
        for data, every in data_sets.items():
            parts, smiles = contestants.parts_with_smiles(every, RUN_MOLECULES)
            count = len(parts[0].molecules)
            for batch in RUN_BATCHES:
                epochs = RUN_EPOCHS if whole else FEW_EPOCHS
                installed, tuned, ours = (
                    process.submit(run, parts, smiles, batch, epochs).result()
                    for process, run in zip(processes, runs, strict=True)
                )
                place = (data, batch, "chemprop train")
                if whole:
                    totals = ([clock[-1] / count / epochs] for clock in (ours, installed, tuned))
                    print_row(f"chemprop, a run of {count:,} × {epochs} epochs", *place, *totals)
                paces = (np.diff(clock[:-1]) / count for clock in (ours, installed, tuned))
                print_row("chemprop, each further epoch", *place, *paces)
                whole = False


def main():
    every_model = [*PEER_OF, "chemprop"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=every_model, default=every_model)
    parser.add_argument("--batches", nargs="+", type=int, default=[8, 32])
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)
    data_sets = {data: shuffled_examples(*DATA_SETS[data]) for data in options.data}

    print(f"One core of {processor_name()}. Milliseconds are per molecule and pass.")
    for data, every in data_sets.items():
        molecules = every.molecules
        print(f"{data}: {molecules.sizes.mean():.0f} atoms, {len(molecules.elements)} elements.")
    print(
        "\n| Work | Data | Batch | Speed-up (range) | Ours, ms | Peer, ms "
        "| Against the peer as installed |\n" + "|---" * 7 + "|"
    )
    for peer in PEERS:
        if models := [m for m in options.models if PEER_OF.get(m) == peer]:
            compare_steps(peer, models, data_sets, options.batches)
    if "chemprop" in options.models:
        compare_chemprop_runs(data_sets)


if __name__ == "__main__":
    main()
