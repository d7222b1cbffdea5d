"""SORF beside qmllib's exact local kernel, on a large draw, and beside eSORF.

The first two use the example's pool alone. The large draw is synthetic: pool molecules repeated
with small displacements, and charges set by element. The last runs a study on each shipped data
set, and so scores their test sets: tune nothing on it.
"""

import argparse
import json
import resource
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from time import process_time

import numpy as np
from qmllib.kernels import get_local_kernel, get_local_symmetric_kernels

import headstart
from headstart.models.sorf.fchl19 import Fchl19, blocks_among, with_qmllib
from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.composition_fit import CompositionFit
from headstart.training.learner import Learner, Recipe, one_thread
from headstart.workers.machine import processor_name
from tests.conftest import GSCDB, GSCDB_SPLIT, ROOT
from tests.studies import qm9_examples

VALIDATION = 500
WIDTHS = (2.0, 4.0, 8.0)
PENALTIES = 10.0 ** np.arange(-8, 0)
STUDIES = {
    "QM9": (
        ROOT / "data" / "molecules.parquet",
        {"test_origins": ["held-out", "large"], "validation": 500, "extrapolation_above": 8},
    ),
    "GSCDB": (GSCDB / "molecules.extxyz.gz", GSCDB_SPLIT),
}


def both_targets(size, scored):
    """For each target: training, validation and scored examples, with GFN2-xTB's charges."""
    every = qm9_examples(size + VALIDATION + scored)
    with tempfile.TemporaryDirectory() as folder:
        baseline = open_baseline(BaselineSettings(), None, Path(folder), Path(folder))
        values = baseline.compute(every.molecules)
    parts = np.split(np.arange(len(every.molecules)), [size, size + VALIDATION])
    energies = {"direct": every.targets_kcal, "delta": every.targets_kcal - values.energy_kcal}
    targets = {}
    for target, energy in energies.items():
        fit = CompositionFit.fit(every.molecules.take(parts[0]), energy[parts[0]])
        residuals = energy - fit.predict(every.molecules)
        examples = replace(every, targets_kcal=residuals, charges=values.charges)
        targets[target] = [examples.take(rows) for rows in parts]
    return targets


def run_sorf(training, validation, scored, seed=0):
    """CPU seconds to tune, fit and predict, and the mean absolute error."""
    start = process_time()
    recipe = Recipe(model="sorf", fast=True, seed=seed)
    learner = Learner.build(recipe, training.molecules.elements)
    learner.fit(training, validation)
    predicted = learner.predict(scored.molecules, scored.charges)
    return process_time() - start, np.abs(predicted - scored.targets_kcal).mean()


def compile_kernels():
    run_sorf(*[qm9_examples(20)] * 3)


def padded(molecules, elements, atoms):
    settings = Fchl19()
    widths = settings.block_widths(len(elements))
    block_of_column = np.repeat(np.arange(len(widths)), widths)
    vectors = np.zeros((len(molecules), atoms, settings.length(len(elements))))
    for molecule, own in zip(molecules, vectors, strict=True):
        blocks = blocks_among(np.flatnonzero(np.isin(elements, molecule.numbers)), len(elements))
        filled = with_qmllib(molecule, settings)
        own[: len(filled), np.isin(block_of_column, blocks)] = filled
    return vectors, [molecule.numbers.astype(np.int32) for molecule in molecules]


def leave_one_out(width, spectrum, targets):
    """For each penalty: the error, the width and the coefficients."""
    values, vectors = spectrum
    for penalty in PENALTIES:
        coefficients = vectors @ (targets @ vectors / (values + penalty))
        error = np.abs(coefficients / (vectors**2 @ (1 / (values + penalty)))).mean()
        yield error, width, coefficients


def run_exact(targets):
    """CPU seconds for one target, and each target's error.

    It is tuned by leaving one out, which needs no further kernel. Both targets share the width
    that suits them best together, and so one kernel.
    """
    start = process_time()
    training, _, scored = (part.molecules for part in targets["direct"])
    atoms = max(training.sizes.max(), scored.sizes.max())
    known, known_numbers = padded(training, training.elements, atoms)
    choices = []
    kernels = get_local_symmetric_kernels(known, known_numbers, list(WIDTHS))
    for width, kernel in zip(WIDTHS, kernels, strict=True):
        spectrum = np.linalg.eigh(kernel)
        trials = (leave_one_out(width, spectrum, t.targets_kcal) for t, _, _ in targets.values())
        choices.append([min(each, key=lambda trial: trial[0]) for each in trials])
    best = min(choices, key=lambda choice: np.prod([error for error, _, _ in choice]))
    new, new_numbers = padded(scored, training.elements, atoms)
    kernel = get_local_kernel(known, new, known_numbers, new_numbers, best[0][1])
    errors = {
        target: np.abs(kernel @ coefficients - parts[2].targets_kcal).mean()
        for (target, parts), (_, _, coefficients) in zip(targets.items(), best, strict=True)
    }
    return process_time() - start, errors


def row(label, ours, peer, ratios, digits):
    spread = f"{min(ratios):.{digits}f}–{max(ratios):.{digits}f}"
    ratio = f"{statistics.median(ratios):.{digits}f}×"
    figures = f"{statistics.median(ours):.3g} | {peer:.3g}"
    print(f"| {label} | {figures} | {ratio} | {spread} |", flush=True)


def against_exact(size, scored, repeats):
    targets = both_targets(size, scored)
    compile_kernels()
    with one_thread():
        exact_seconds, exact_errors = run_exact(targets)
    print(f"| Fit {size:,}, predict {scored:,} | SORF | Exact kernel | Ratio | Range |")
    print("|---|---|---|---|---|")
    for target, parts in targets.items():
        seconds, errors = np.transpose([run_sorf(*parts, seed) for seed in range(repeats)])
        speed, exact = exact_seconds / seconds, exact_errors[target]
        row(f"CPU s, {target}", seconds, exact_seconds, speed, 0)
        row(f"Error in kcal/mol, {target}", errors, exact, errors / exact, 2)


def large_draw(size):
    """CPU seconds, and the peak memory of this process in GB."""
    real = qm9_examples(10_000)
    training = real.take(VALIDATION + np.arange(size) % (len(real.molecules) - VALIDATION))
    positions = training.molecules.positions
    positions += np.random.default_rng(0).normal(scale=0.01, size=positions.shape)
    validation = real.take(np.arange(VALIDATION))
    compile_kernels()
    seconds, _ = run_sorf(training, validation, validation)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def scaling(sizes):
    print("\n| Molecules | CPU, s | ms each | Peak, GB |")
    print("|---|---|---|---|")
    for size in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak = fresh.submit(large_draw, size).result()
        figures = f"{seconds:.0f} | {1e3 * seconds / size:.2f} | {peak:.2f}"
        print(f"| {size:,} | {figures} |", flush=True)


def run_both_models(data, sizes, repeats):
    file, split = STUDIES[data]
    tables = {
        "data": {"molecules": str(file), "unit": "hartree"},
        "split": split,
        "grid": {
            "models": ["sorf", "esorf"],
            "targets": ["direct", "delta"],
            "sizes": sizes,
            "seeds": list(range(repeats)),
        },
    }
    lines = [f'title = "{data}"']
    for name, table in tables.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text("\n".join(lines))
        return headstart.run(Path(folder, "study.toml"), workers=1)


def against_esorf(sizes, repeats):
    """Means over the seeds. The time is a run's own: all but the plain GFN2-xTB that both read."""
    print("\n| Data | Target | Size | Of | SORF | eSORF | Ratio |\n" + "|---" * 7 + "|")
    for data in STUDIES:
        results = run_both_models(data, sizes, repeats)
        for target, size in product(("delta", "direct"), sizes):
            sorf, esorf = (figures(results, data, m, target, size) for m in ("sorf", "esorf"))
            for name in sorf:
                cells = f"{sorf[name]:.3g} | {esorf[name]:.3g} | {esorf[name] / sorf[name]:.2f}×"
                print(f"| {data} | {target} | {size:,} | {name} | {cells} |", flush=True)
    alone = float(results.reference_mae("delta", subset="conformers"))
    print(f"\nOn {data}'s conformers, GFN2-xTB alone has an error of {alone:.3g} kcal/mol.")


def figures(results, data, model, target, size):
    runs = [r for r in results.runs if (r.model, r.target, r.train_size) == (model, target, size)]
    subsets = {"Error, kcal/mol": "all"} | ({"Conformers": "conformers"} if data == "GSCDB" else {})
    errors = {
        name: float(results.mae(model, target, size, subset=s)) for name, s in subsets.items()
    }
    return errors | {"Training, CPU s": statistics.mean(run.train_cpu_seconds for run in runs)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", type=int, default=1000, help="0 skips the exact kernel")
    parser.add_argument("--predict", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3, help="seeds of each model")
    parser.add_argument("--large", type=int, nargs="*", default=[25_000, 100_000])
    parser.add_argument("--esorf", type=int, nargs="*", default=[250, 1000], metavar="SIZE")
    options = parser.parse_args()
    print(f"One core of {processor_name()}.\n")
    if options.fit:
        against_exact(options.fit, options.predict, options.repeats)
    if options.large:
        scaling(options.large)
    if options.esorf:
        against_esorf(options.esorf, options.repeats)


if __name__ == "__main__":
    main()
