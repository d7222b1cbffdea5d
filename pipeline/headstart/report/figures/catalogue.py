"""Every table and chart, by the name that a page asks for.

The docstring of each is its line in the manual's reference.
"""

from collections.abc import Callable, Sequence

from headstart.errors import InputError
from headstart.report.figures import (
    charts,
    cost_charts,
    cost_tables,
    error_tables,
    failure_tables,
    method_tables,
    worth_tables,
)
from headstart.report.figures.chart import Chart
from headstart.report.figures.table import Table
from headstart.report.points import Id, PointIndex, choose, remembered
from headstart.results.description import Target

CHARTS: dict[str, Callable[[PointIndex, Sequence[Target]], Chart]] = {
    "learning-curves": charts.learning_curves,
    "baselines": charts.baselines,
    "error-ratio": charts.error_ratio,
    "cost": cost_charts.cost,
    "total-cost": cost_charts.total_cost,
    "error-by-size": charts.error_by_size,
    "conformers": charts.conformers,
    "reactions": charts.reactions,
    "convergence": charts.convergence,
}
TARGET_TABLES: dict[str, Callable[[PointIndex, Target], Table]] = {
    "learning-curves": error_tables.learning_curves,
    "cost": cost_tables.cost,
    "frontier": cost_tables.frontier,
    "error-by-size": failure_tables.error_by_size,
    "error-by-element": failure_tables.error_by_element,
    "error-by-charge": failure_tables.error_by_charge,
    "error-by-origin": failure_tables.error_by_origin,
    "conformers": error_tables.conformers,
    "reactions": error_tables.reactions,
    "reaction-sets": failure_tables.reaction_sets,
    "worst-molecules": failure_tables.worst_molecules,
}
"""Those that need a target."""
JOINT_TABLES: dict[str, Callable[[PointIndex, Sequence[Target]], Table]] = {
    "baselines": worth_tables.baselines,
    "savings": worth_tables.savings,
    "error-ratio": worth_tables.error_ratio,
    "data-factor": worth_tables.data_factor,
    "label-factor": worth_tables.label_factor,
    "size-for": worth_tables.size_for,
    "total-cost": cost_tables.total_cost,
    "extrapolation": error_tables.extrapolation,
    "share-within": error_tables.share_within,
    "convergence": failure_tables.convergence,
    "points": error_tables.points,
}
"""Those of all targets, or of one."""
STUDY_TABLES: dict[str, Callable[[PointIndex], Table]] = {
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
"""Those that take no target."""


def _targets(index: PointIndex, target: Target | None) -> list[Target]:
    index.require(None, target)
    return index.targets if target is None else [target]


@remembered
def _chart(index: PointIndex, name: str, target: Target | None) -> Chart:
    return CHARTS[name](index, _targets(index, target))


@remembered
def _table(index: PointIndex, name: str, target: Target | None) -> Table:
    if name in JOINT_TABLES:
        return JOINT_TABLES[name](index, _targets(index, target))
    if name in STUDY_TABLES:
        if target is not None:
            raise InputError(f'this table covers all targets: write table("{name}")')
        return STUDY_TABLES[name](index)
    if target is None:
        raise InputError(f'this table needs a target, as in table("{name}", "delta")')
    return TARGET_TABLES[name](index, target)


def chart(index: PointIndex, name: str, target: Id | None = None) -> Chart:
    """One of the [charts](#charts), of all targets or of one."""
    known = choose("chart", name, CHARTS)
    return _chart(index, known, None if target is None else index.target(target))


def table(index: PointIndex, name: str, target: Id | None = None) -> Table:
    """One of the [tables](#tables)."""
    known = choose("table", name, [*TARGET_TABLES, *JOINT_TABLES, *STUDY_TABLES])
    return _table(index, known, None if target is None else index.target(target))
