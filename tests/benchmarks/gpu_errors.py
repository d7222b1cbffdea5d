"""SchNet's test error on each device and path, over several seeds.

A seed has the same molecules, first weights and batches everywhere, so that only rounding differs.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from headstart.training.learner import Learner, Recipe
from headstart.training.protocol import Protocol
from headstart.workers.machine import tune_process, usable_cores
from tests.studies import qm9_examples

WAYS = [("cpu", False), ("cpu", True), ("cuda", False), ("cuda", True)]
POOL, VALIDATION, TEST = 3000, 200, 1000


def held_out_error(way, seed, size):
    every, (device, fast) = qm9_examples(POOL), way
    test, validation, pool = np.split(np.arange(POOL), [TEST, TEST + VALIDATION])
    training = every.take(np.random.default_rng(seed).permutation(pool)[:size])
    recipe = Recipe(model="schnet", protocol=Protocol(device=device), fast=fast, seed=seed)
    learner = Learner.build(recipe, every.molecules.elements)
    learner.fit(training, every.take(validation))
    held = every.take(test)
    return np.abs(learner.predict(held.molecules) - held.targets_kcal).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--size", type=int, default=250)
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    tune_process()
    with ProcessPoolExecutor(usable_cores(), spawn, tune_process) as processes:
        runs = product(WAYS, range(options.seeds))
        futures = [processes.submit(held_out_error, *run, options.size) for run in runs]
        errors = np.reshape([future.result() for future in futures], (len(WAYS), -1))
    print("| Device | Path | Error, kcal/mol | Against the first, % (SE) | Range, % |")
    print("|---|---|--:|--:|--:|")
    for (device, fast), row in zip(WAYS, errors, strict=True):
        changes = 100 * (row / errors[0] - 1)
        standard_error = changes.std(ddof=1) / np.sqrt(len(changes))
        print(
            f"| {device} | {'fast' if fast else 'stock'} | {row.mean():.3f} "
            f"| {changes.mean():+.2f} ({standard_error:.2f}) "
            f"| {changes.min():+.2f} to {changes.max():+.2f} |"
        )


if __name__ == "__main__":
    main()
