"""`headstart run --dry-run`: what is left to do, and what it will cost."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from headstart.errors import InputError
from headstart.molecules.baselines.opening import with_electronic_structure
from headstart.molecules.draws import Draws
from headstart.molecules.structures import Molecules
from headstart.results.description import RunId
from headstart.results.schema import Results
from headstart.study.job import time_briefly
from headstart.study.pending import estimator_for
from headstart.study.planning import RunPlan, sizes_by_seed
from headstart.study.prepared import PreparedStudy
from headstart.study.recording import ResultsFile
from headstart.study.settling import draw_sizes, with_deciding_runs
from headstart.study.stale_recipes import describe_stale
from headstart.workers.batches import Crash
from headstart.workers.progress import Display, duration

BASELINE_SAMPLE = 24
NETWORK_SAMPLE = 128
REGRESSOR_SAMPLE = 1000


def report_what_is_left(
    file: ResultsFile, results: Results | None, wanted: Sequence[RunId], display: Display
) -> None:
    """Changes no results file. Models with no finished run are timed for a moment."""
    prepared = file.prepared
    if stale := file.staleness.reasons(results):
        display.say(f"{file.path}: {describe_stale(stale)}")
    todo = file.lacking(results, wanted)
    display.say(f"{len(todo):,} of {len(wanted):,} runs are left to do.")
    if not todo:
        return

    estimator, plans = estimator_for(file, results), [prepared.plans[run] for run in todo]
    untimed = {plan.recipe.pace: plan for plan in plans if estimator.cpu_seconds(plan) is None}
    largest = max(run.train_size for run in todo)
    trials = [(plan, _sample(prepared, plan, largest, display)) for plan in untimed.values()]
    for position, timing in display.batch_map(
        time_briefly, trials, label="Timing the models", total=len(trials)
    ):
        if isinstance(timing, Crash):
            raise InputError(f"{trials[position][0].id.model} could not be timed: {timing.cause}.")
        estimator.add(trials[position][0], timing)

    seconds = {plan.id: estimator.cpu_seconds(plan) or 0.0 for plan in plans}
    baseline_seconds = _baseline_seconds(prepared, file.frozen_draws(results), plans, display)
    display.console.print(_table(seconds, baseline_seconds))
    total, workers = sum(seconds.values()) + baseline_seconds, max(display.workers.count(), 1)
    display.say(
        f"About {total / 3600:.3g} core-hours if no run stops early: "
        f"{duration(max(total / workers, *seconds.values()))} on {workers} "
        f"worker{'s' * (workers > 1)}."
    )


def _sample(prepared: PreparedStudy, plan: RunPlan, largest: int, display: Display) -> Molecules:
    size = min(largest, NETWORK_SAMPLE if plan.card.is_network else REGRESSOR_SAMPLE)
    rows = Draws(prepared.dataset, prepared.split, ()).draw(plan.id.seed, size)
    molecules = prepared.dataset.molecules.take(rows)
    if plan.card.reads == "electronic structure":
        store = prepared.electronic_structure
        return with_electronic_structure(store, molecules, display.batch_map)[0]
    return molecules


def _baseline_seconds(
    prepared: PreparedStudy, draws: Draws, plans: Sequence[RunPlan], display: Display
) -> float:
    """For each calculation, the time for a sample, times what is needed and not yet cached."""

    def needed_and_sample(sizes: dict[int, list[int]]) -> tuple[Molecules, Molecules]:
        rows = draws.used_by(sizes)
        sample = np.random.default_rng(0).permutation(rows)[:BASELINE_SAMPLE]
        return prepared.dataset.molecules.take(rows), prepared.dataset.molecules.take(sample)

    total, runs = 0.0, with_deciding_runs(prepared, [plan.id for plan in plans])
    for target, baseline in prepared.baselines.items():
        needed, sample = needed_and_sample(draw_sizes(prepared, target, runs))
        if uncached := baseline.missing(needed):
            timed = baseline.compute(sample, display.batch_map)
            own_seconds = 0 if baseline.column_unit else timed.cpu_seconds
            total += uncached * float(np.mean(own_seconds + timed.charge_cpu_seconds))
    if reading := [plan.id for plan in plans if plan.card.reads == "electronic structure"]:
        (needed, sample), store = (
            needed_and_sample(sizes_by_seed(reading)),
            prepared.electronic_structure,
        )
        if uncached := store.missing(needed):
            total += (
                uncached
                * with_electronic_structure(store, sample, display.batch_map)[1]
                / len(sample)
            )
    return total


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
    table.add_row("Baselines", "", "", "", f"{baseline_seconds / 3600:.3f}", style="bold")
    return table
