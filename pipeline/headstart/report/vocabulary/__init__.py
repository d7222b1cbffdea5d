"""Every name that a page may bind. Each function is the one definition of its quantity.

A function takes the index first, and pages call it without. Its docstring is its line in the
manual's reference.
"""

from collections.abc import Callable

from headstart.report.quantity import spoken
from headstart.report.vocabulary import (
    accuracy,
    baselines,
    claims,
    convergence,
    costs,
    groups,
    printing,
    rankings,
    reach,
    study,
    whole_cost,
    worth,
)

SECTIONS: dict[str, list[Callable[..., object]]] = {
    "Errors": [
        *(accuracy.mae, accuracy.interval, accuracy.rmse, accuracy.bias, accuracy.seeds),
        *(accuracy.curve, accuracy.slope, accuracy.reference_mae, accuracy.reference_range),
        *(accuracy.gain, accuracy.extrapolation_ratio, groups.group_mae, groups.share_within),
        accuracy.control_change,
    ],
    "Rankings": [
        *(rankings.best, rankings.worst, rankings.ranking, rankings.leaders),
        *(rankings.best_point, rankings.worst_point, baselines.baselines),
    ],
    "The head start": [
        *(worth.error_ratio, worth.error_ratios, worth.data_factor, worth.label_factor),
        *(worth.matched_error, worth.data_saved, worth.labels_saved, worth.cost_saved),
        *(worth.break_even, worth.best_direct, worth.cheapest_win, worth.smallest_win),
    ],
    "A wanted error": [reach.size_for, reach.labels_for, reach.cost_for, reach.projected_size],
    "Cost": [
        *(costs.cost, costs.full_cost, costs.frontier, costs.baseline_cost, costs.study_cost),
        *(whole_cost.labels, whole_cost.label_cost, whole_cost.single_point_cost),
        *(whole_cost.total_cost, whole_cost.prediction_cost),
    ],
    "The study": [
        *(study.name, study.models, study.targets, study.sizes, study.size, study.count),
        *(study.info, study.reads, study.parameters, study.setting),
        *(study.example, study.difference, costs.early_stops, convergence.still_improving),
    ],
    "Helpers for claims": [
        *(claims.beats, claims.tied, claims.beats_all, claims.at_every_size),
        *(claims.head_start_helps, claims.on_frontier),
    ],
    "Others": [printing.span, printing.literal],
}
QUANTITIES = {each.__name__: each for functions in SECTIONS.values() for each in functions}
FILTERS: dict[str, Callable[..., object]] = {
    "digits": printing.digits,
    "spoken": spoken,
    "round": printing.decimals,
    "percent": printing.percent,
    "to": printing.to,
    "float": printing.as_float,
    "int": printing.as_int,
}
