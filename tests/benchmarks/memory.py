"""A worker's peak memory on large molecules, and SORF's on many elements.

Every row has a fresh process, prepared as a worker is. All molecules and targets are synthetic.
"""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from time import process_time
from unittest import mock

import numpy as np
from ase.build import bulk, molecule
from ase.data import covalent_radii

from headstart.models.base import Examples
from headstart.molecules.structures import Molecule, Molecules
from headstart.training.learner import Learner, Recipe
from headstart.training.protocol import Protocol
from headstart.workers.machine import processor_name, tune_process

NETWORKS = ["mace", "schnet", "spookynet", "mpnn", "chemprop"]
BATCH = 16
# What each row is set beside: the same code without the limits that bound its memory.
UNBOUNDED = {
    "network": ["training.loop.MEMORY_UNITS_PER_PASS", "models.large_graphs._MOST_PAIRS_HELD"],
    "sorf": ["models.sorf.model._ELEMENTS_WITH_EVERY_BLOCK"],
}


def water(atoms):
    """A ball at the density of the liquid, which is also a protein's."""
    one = molecule("H2O")
    sites = 3.1 * (np.indices((12, 12, 12)).reshape(3, -1).T - 5.6)
    sites = sites[np.argsort(np.linalg.norm(sites, axis=1))[: atoms // 3]]
    return np.tile(one.numbers, len(sites)), (sites[:, None] + one.positions).reshape(-1, 3)


def diamond(atoms):
    """A ball of the solid with the most atoms in a volume, and so the most pairs."""
    positions = bulk("C", cubic=True).repeat(9).positions
    order = np.argsort(np.linalg.norm(positions - positions.mean(axis=0), axis=1))
    return np.full(atoms, 6), positions[order[:atoms]]


def large_molecules(matter, atoms):
    return Molecules.of(Molecule(str(row), *matter(atoms)) for row in range(BATCH))


def many_elements(count, size=76):
    """Ethanol with its oxygen replaced by one element, and a hydrogen by another."""
    random, others = np.random.default_rng(0), np.setdiff1d(np.arange(3, 87), [6])[: count - 2]
    molecules = []
    for row in range(size):
        atoms = molecule("CH3CH2OH")
        atoms.numbers[[2, 8]] = others[row % len(others)], random.choice(others)
        for bond in ((1, 2), (0, 8)):
            atoms.set_distance(*bond, covalent_radii[atoms.numbers[list(bond)]].sum(), fix=0)
        molecules.append(Molecule(str(row), atoms.numbers, atoms.positions))
    return Molecules.of(molecules)


def fit_and_predict(model, molecules, unbounded):
    """CPU seconds, and the peak memory of this process in GB. A network makes two steps."""
    targets = (-1.0) ** np.arange(len(molecules))
    examples = Examples(molecules, targets, np.zeros(len(molecules.numbers)))
    protocol = Protocol(epochs=2, min_steps=0, validations=1, batch_size=BATCH)
    recipe = Recipe(model=model, fast=True, protocol=protocol)
    with ExitStack() as stack:
        for limit in unbounded:
            stack.enter_context(mock.patch(f"headstart.{limit}", 10**9))
        learner = Learner.build(recipe, molecules.elements)
        start = process_time()
        learner.fit(examples, examples if model == "sorf" else examples.take(np.arange(1)))
        learner.predict(molecules, examples.charges)
    return process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def cells(model, molecules, unbounded=()):
    with ProcessPoolExecutor(1, get_context("spawn"), tune_process) as fresh:
        seconds, peak = fresh.submit(fit_and_predict, model, molecules, unbounded).result()
    return f"{peak:.2f} GB, {seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--elements", type=int, nargs="*", default=[40, 80])
    options = parser.parse_args()
    print(f"One core of {processor_name()}.\n")
    print(f"| {BATCH} molecules | Water, 500 atoms | The same, all at once ", end="")
    print("| Water, 2,000 | Diamond, 2,000 |\n" + "|---" * 5 + "|")
    for model in options.models:
        small = large_molecules(water, 500)
        row = [cells(model, small), cells(model, small, UNBOUNDED["network"])]
        row += [cells(model, large_molecules(matter, 2000)) for matter in (water, diamond)]
        print(f"| {model} | {' | '.join(row)} |", flush=True)
    print("\n| SORF, 76 molecules | The blocks of FCHL19 that occur | Every block |\n|---|---|---|")
    for count in options.elements:
        molecules = many_elements(count)
        every = cells("sorf", molecules, UNBOUNDED["sorf"]) if count <= 40 else "not run"
        print(f"| {count} elements | {cells('sorf', molecules)} | {every} |", flush=True)


if __name__ == "__main__":
    main()
