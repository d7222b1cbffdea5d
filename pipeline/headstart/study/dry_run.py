"""`headstart run --dry-run`: what is left to do, and what it will cost."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from headstart.errors import InputError
from headstart.molecules.draws import needed_rows
from headstart.results.description import RunId
from headstart.study.estimate import REGRESSOR_PROBE_MOLECULES, probe
from headstart.study.planning import recipe_of
from headstart.study.recording import Ledger, describe_stale, sizes_by_seed
from headstart.study.runner import estimator_for, lacking
from headstart.workers.batches import Crash
from headstart.workers.progress import Display, duration

BASELINE_SAMPLE = 24


def report_what_is_left(ledger: Ledger, wanted: Sequence[RunId], display: Display) -> None:
    """Changes no results file. Models with no finished run are timed for a moment."""
    ground, results = ledger.ground, ledger.read()
    if stale := ledger.stale(results):
        display.say(f"{ledger.path}: {describe_stale(stale)}")
    todo = lacking(ledger, results, wanted)
    display.say(f"{len(todo):,} of {len(wanted):,} runs are left to do.")
    if not todo:
        return

    estimator = estimator_for(ledger, results)
    recipes = {run: recipe_of(ground.study, run) for run in todo}
    untimed = {r.pace: r for r in recipes.values() if estimator.cpu_seconds(r, 1) is None}
    sample_size = min(max(run.train_size for run in todo), REGRESSOR_PROBE_MOLECULES)
    rows = np.random.default_rng(0).permutation(ground.split.pool)[:sample_size]
    probes = [(recipe, ground.dataset.molecules.take(rows)) for recipe in untimed.values()]
    for position, timing in display.batch_map(
        probe, probes, label="Timing the models", total=len(probes)
    ):
        if isinstance(timing, Crash):
            raise InputError(f"{probes[position][0].model} could not be timed: {timing.cause}.")
        estimator.add(probes[position][0], timing)

    seconds = {run: estimator.cpu_seconds(recipes[run], run.train_size) or 0.0 for run in todo}
    baseline_seconds = _baseline_seconds(ledger, todo, display)
    display.console.print(_table(seconds, baseline_seconds))
    total, workers = sum(seconds.values()) + baseline_seconds, max(display.workers.count(), 1)
    display.say(
        f"About {total / 3600:.3g} core-hours if no run stops early: "
        f"{duration(max(total / workers, *seconds.values()))} on {workers} "
        f"worker{'s' * (workers > 1)}."
    )


def _baseline_seconds(ledger: Ledger, todo: Sequence[RunId], display: Display) -> float:
    """The time for a sample, times the molecules that are needed and not yet cached."""
    dataset, split, baseline = ledger.ground.dataset, ledger.ground.split, ledger.ground.baseline
    needed = needed_rows(dataset, split, sizes_by_seed(todo))
    if not (uncached := baseline.missing(dataset.molecules.take(needed))):
        return 0.0
    sample = np.random.default_rng(0).permutation(needed)[:BASELINE_SAMPLE]
    timed = baseline.compute(dataset.molecules.take(sample), display.batch_map)
    return uncached * float(np.mean(timed.cpu_seconds + timed.charge_cpu_seconds))


def _table(seconds: dict[RunId, float], baseline_seconds: float) -> Table:
    table = Table("Model", "Target", box=box.SIMPLE_HEAD)
    table.add_column("Size", justify="right")
    table.add_column("Seeds")
    table.add_column("Core-hours", justify="right")
    by_model: dict[str, dict[RunId, list[RunId]]] = {}
    for run in sorted(seconds):
        by_model.setdefault(run.model, {}).setdefault(run._replace(seed=0), []).append(run)
    for model, points in by_model.items():
        for point, runs in points.items():
            table.add_row(
                Text(model if point.variant == "main" else f"{model} ({point.variant})"),
                point.target,
                f"{point.train_size:,}",
                ", ".join(str(run.seed) for run in runs),
                f"{sum(seconds[run] for run in runs) / 3600:.3f}",
            )
        hours = sum(time for run, time in seconds.items() if run.model == model) / 3600
        table.add_row(Text(f"{model}, in all"), "", "", "", f"{hours:.3f}", style="bold")
        table.add_section()
    table.add_row("Baseline", "", "", "", f"{baseline_seconds / 3600:.3f}", style="bold")
    return table
