"""A results file in a notebook: every template function, and each table and chart."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate

from headstart.paths import RESULTS, in_study_folder
from headstart.report import vocabulary
from headstart.report.figures import catalogue
from headstart.report.points import PointIndex
from headstart.results.description import Description, RunId
from headstart.results.file import read_results
from headstart.results.schema import Run

if TYPE_CHECKING:
    import altair
    import pandas


def _method[**P, T](
    function: Callable[Concatenate[PointIndex, P], T],
) -> Callable[Concatenate["StudyResults", P], T]:
    @wraps(function)
    def method(self: "StudyResults", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return function(self._index, *args, **kwargs)

    return method


class StudyResults:
    """A study's results. Each function that a page may bind is a method here.

    Errors are in kcal/mol and costs in core-hours. A number is a float that also knows its unit.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = PointIndex(read_results(path))

    def __repr__(self) -> str:
        results = self._index.results
        counts = {
            "finished": results.finished,
            "failed": results.failed,
            "missing": results.missing,
        }
        runs = ", ".join(f"{len(runs):,} {state}" for state, runs in counts.items() if runs)
        return f"<StudyResults {self.description.title!r}: {runs or 'no runs'}>"

    @property
    def description(self) -> Description:
        """All that the file says of the study, besides its runs."""
        return self._index.description

    @property
    def runs(self) -> tuple[Run, ...]:
        """One for each row of the file."""
        return self._index.results.runs

    @property
    def failed(self) -> tuple[Run, ...]:
        """The runs that failed, each with its cause."""
        return self._index.results.failed

    @property
    def missing(self) -> tuple[RunId, ...]:
        """The runs that the study asks for and that have not been done."""
        return self._index.results.missing

    def table(self, name: str, target: str | None = None) -> "pandas.DataFrame":
        """A table of the results page, as plain numbers with their units in the headings."""
        return catalogue.table(self._index, name, target).frame()

    def chart(self, name: str, target: str | None = None) -> "altair.ConcatChart":
        """A chart of the results page, which a notebook shows and `.save()` writes."""
        from headstart.report.figures.drawing import altair_chart

        return altair_chart(catalogue.chart(self._index, name, target))

    # Named one by one, so that editors and type checkers know them.
    mae = _method(vocabulary.accuracy.mae)
    interval = _method(vocabulary.accuracy.interval)
    rmse = _method(vocabulary.accuracy.rmse)
    bias = _method(vocabulary.accuracy.bias)
    seeds = _method(vocabulary.accuracy.seeds)
    curve = _method(vocabulary.accuracy.curve)
    slope = _method(vocabulary.accuracy.slope)
    reference_mae = _method(vocabulary.accuracy.reference_mae)
    reference_range = _method(vocabulary.accuracy.reference_range)
    gain = _method(vocabulary.accuracy.gain)
    extrapolation_ratio = _method(vocabulary.accuracy.extrapolation_ratio)
    group_mae = _method(vocabulary.groups.group_mae)
    share_within = _method(vocabulary.groups.share_within)
    control_change = _method(vocabulary.accuracy.control_change)
    best = _method(vocabulary.rankings.best)
    worst = _method(vocabulary.rankings.worst)
    ranking = _method(vocabulary.rankings.ranking)
    leaders = _method(vocabulary.rankings.leaders)
    best_point = _method(vocabulary.rankings.best_point)
    worst_point = _method(vocabulary.rankings.worst_point)
    baselines = _method(vocabulary.baselines.baselines)
    error_ratio = _method(vocabulary.worth.error_ratio)
    error_ratios = _method(vocabulary.worth.error_ratios)
    data_factor = _method(vocabulary.worth.data_factor)
    label_factor = _method(vocabulary.worth.label_factor)
    matched_error = _method(vocabulary.worth.matched_error)
    data_saved = _method(vocabulary.worth.data_saved)
    labels_saved = _method(vocabulary.worth.labels_saved)
    cost_saved = _method(vocabulary.worth.cost_saved)
    break_even = _method(vocabulary.worth.break_even)
    best_direct = _method(vocabulary.worth.best_direct)
    cheapest_win = _method(vocabulary.worth.cheapest_win)
    smallest_win = _method(vocabulary.worth.smallest_win)
    size_for = _method(vocabulary.reach.size_for)
    labels_for = _method(vocabulary.reach.labels_for)
    cost_for = _method(vocabulary.reach.cost_for)
    projected_size = _method(vocabulary.reach.projected_size)
    cost = _method(vocabulary.costs.cost)
    full_cost = _method(vocabulary.costs.full_cost)
    frontier = _method(vocabulary.costs.frontier)
    baseline_cost = _method(vocabulary.costs.baseline_cost)
    study_cost = _method(vocabulary.costs.study_cost)
    labels = _method(vocabulary.whole_cost.labels)
    label_cost = _method(vocabulary.whole_cost.label_cost)
    single_point_cost = _method(vocabulary.whole_cost.single_point_cost)
    total_cost = _method(vocabulary.whole_cost.total_cost)
    prediction_cost = _method(vocabulary.whole_cost.prediction_cost)
    name = _method(vocabulary.study.name)
    models = _method(vocabulary.study.models)
    targets = _method(vocabulary.study.targets)
    sizes = _method(vocabulary.study.sizes)
    size = _method(vocabulary.study.size)
    count = _method(vocabulary.study.count)
    info = _method(vocabulary.study.info)
    reads = _method(vocabulary.study.reads)
    parameters = _method(vocabulary.study.parameters)
    setting = _method(vocabulary.study.setting)
    example = _method(vocabulary.study.example)
    difference = _method(vocabulary.study.difference)
    early_stops = _method(vocabulary.costs.early_stops)
    still_improving = _method(vocabulary.convergence.still_improving)
    beats = _method(vocabulary.claims.beats)
    tied = _method(vocabulary.claims.tied)
    beats_all = _method(vocabulary.claims.beats_all)
    at_every_size = _method(vocabulary.claims.at_every_size)
    head_start_helps = _method(vocabulary.claims.head_start_helps)
    on_frontier = _method(vocabulary.claims.on_frontier)
    span = _method(vocabulary.printing.span)
    literal = _method(vocabulary.printing.literal)


def load_results(path: str | Path | None = None) -> StudyResults:
    """Open and validate a results file: by default, that of the study folder you are in."""
    return StudyResults(Path(path) if path else in_study_folder(RESULTS))
