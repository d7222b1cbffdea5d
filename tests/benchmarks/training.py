"""Training and prediction of each network, beside its peer.

Every contestant has a fresh process, and they take turns on the same molecules. Times are CPU
time. A peer is its library's forward pass on prebuilt batches, with its usual optimiser. Ours is
the study's own step, which also builds the batch, clips the gradient and averages the weights.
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

QM9 = Path(__file__).parents[2] / "data" / "molecules.parquet"
LARGER_FROM_ATOMS = 25
# The peer, and the least speed-up in training and in prediction.
TARGETS = {
    "mace": ("mace", 12, 10),
    "schnet": ("schnet", 2, None),
    "spookynet": ("schnet", 1 / 0.7, None),
    "mpnn": ("schnet", 4, None),
}
# The peer's name, the rounds left out and counted, and the least number of molecules in a round.
PEERS = {"mace": ("mace-torch", 0, 3, 1), "schnet": ("SchNetPack", 1, 5, 64)}
RUN_MOLECULES, RUN_EPOCHS, FEW_EPOCHS = 1000, 50, 4
RUN_BATCHES = (64, 16)  # chemprop's default, and the study's


def shuffled_examples(path, least_atoms):
    """The targets are synthetic, since they do not change the time."""
    molecules = read_new_table(path, DataSettings()).molecules
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(molecules.sizes >= least_atoms))
    return Examples(molecules.take(rows), random.normal(size=len(rows)))


def fresh_processes(stack, ours):
    """The peer as installed, the peer with the allocator tuned, and `ours` tuned processes."""
    spawn = multiprocessing.get_context("spawn")
    preparations = [None, *[tune_process] * (1 + ours)]
    return [stack.enter_context(ProcessPoolExecutor(1, spawn, each)) for each in preparations]


def print_row(work, data, batch, peer, ours, installed, tuned, target):
    """Each contestant has a list of seconds per molecule, one for each round."""
    cells = [work, data, batch, f"{1e3 * statistics.median(ours):.3g}"]
    cells.append(f"{1e3 * statistics.median(installed):.3g} ({peer})")
    for theirs in (installed, tuned):
        ratios = np.divide(theirs, ours)
        spread = f" ({ratios.min():.1f} to {ratios.max():.1f})" if len(ratios) > 1 else ""
        cells.append(f"{np.median(ratios):.1f}×{spread}")
    met = target and np.median(np.divide(installed, ours)) >= target
    cells.append(f"{target:.3g}×: {'met' if met else 'MISSED'}" if target else "")
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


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
                    for work, (installed, tuned, *ours), target in zip(
                        ("training", "prediction"), by_work, TARGETS[model][1:], strict=True
                    ):
                        label = f"{model}, {work}"
                        print_row(label, data, batch, name, ours[place], installed, tuned, target)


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
                    print_row(f"chemprop, a run of {count:,} × {epochs} epochs", *place, *totals, 2)
                paces = (np.diff(clock[:-1]) / count for clock in (ours, installed, tuned))
                print_row("chemprop, each further epoch", *place, *paces, 2)
                whole = False


def main():
    every_model = [*TARGETS, "chemprop"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=every_model, default=every_model)
    parser.add_argument("--batches", nargs="+", type=int, default=[8, 32])
    parser.add_argument(
        "--larger",
        type=Path,
        metavar="FILE",
        help=f"more molecules, of which those with {LARGER_FROM_ATOMS} atoms or more are used",
    )
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)
    data_sets = {"QM9": shuffled_examples(QM9, 1)}
    if options.larger:
        data_sets["larger"] = shuffled_examples(options.larger, LARGER_FROM_ATOMS)

    print(f"One core of {processor_name()}. Milliseconds are per molecule and pass.")
    for data, every in data_sets.items():
        molecules = every.molecules
        print(f"{data}: {molecules.sizes.mean():.0f} atoms, {len(molecules.elements)} elements.")
    print(
        "\n| Work | Data | Batch | Ours, ms | Peer, ms | Speed-up (range) "
        "| With the peer's allocator tuned | Target |\n" + "|---" * 8 + "|"
    )
    for peer in PEERS:
        if models := [m for m in options.models if m in TARGETS and TARGETS[m][0] == peer]:
            compare_steps(peer, models, data_sets, options.batches)
    if "chemprop" in options.models:
        compare_chemprop_runs(data_sets)


if __name__ == "__main__":
    main()
