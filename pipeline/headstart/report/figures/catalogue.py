"""Every table and chart, by the name that a page asks for."""

from collections.abc import Callable, Sequence

from headstart.errors import InputError
from headstart.report.figures import charts, cost_tables, error_tables, method_tables
from headstart.report.figures.chart import Chart
from headstart.report.figures.table import Table
from headstart.report.points import Id, PointIndex, choose
from headstart.results.description import TARGETS, Target

CHARTS: dict[str, Callable[[PointIndex, Sequence[Target]], Chart]] = {
    "learning-curves": charts.learning_curves,
    "error-ratio": charts.error_ratio,
    "cost": charts.cost,
    "error-by-size": charts.error_by_size,
}
TARGET_TABLES: dict[str, Callable[[PointIndex, Target], Table]] = {
    "learning-curves": error_tables.learning_curves,
    "cost": cost_tables.cost,
    "frontier": cost_tables.frontier,
    "error-by-size": error_tables.error_by_size,
    "worst-molecules": error_tables.worst_molecules,
}
STUDY_TABLES: dict[str, Callable[[PointIndex], Table]] = {
    "error-ratio": error_tables.error_ratio,
    "data-factor": error_tables.data_factor,
    "extrapolation": error_tables.extrapolation,
    "points": error_tables.points,
    "study-cost": cost_tables.study_cost,
    "example": method_tables.example,
    "split": method_tables.split,
    "protocol": method_tables.protocol,
    "models": method_tables.models,
    "controls": method_tables.controls,
    "gaps": method_tables.gaps,
    "fingerprints": method_tables.fingerprints,
    "hardware": method_tables.hardware,
    "versions": method_tables.versions,
}


def chart(index: PointIndex, name: str, target: Id | None = None) -> Chart:
    make = CHARTS[choose("chart", name, CHARTS)]
    index.require(None, target)
    return make(index, index.targets if target is None else [choose("target", target, TARGETS)])


def table(index: PointIndex, name: str, target: Id | None = None) -> Table:
    if choose("table", name, [*TARGET_TABLES, *STUDY_TABLES]) in STUDY_TABLES:
        if target is not None:
            raise InputError(f'this table covers all targets: write table("{name}")')
        return STUDY_TABLES[name](index)
    if target is None:
        raise InputError(f'this table needs a target, as in table("{name}", "delta")')
    return TARGET_TABLES[name](index, choose("target", target, TARGETS))
