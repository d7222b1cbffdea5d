"""Every name that a page may bind. Each function is the one definition of its quantity.

A function takes the index first; pages call it without them.
"""

from collections.abc import Callable

from headstart.report.vocabulary import accuracy, claims, costs, printing, study, worth

_FUNCTIONS: list[Callable[..., object]] = [
    *(accuracy.mae, accuracy.interval, accuracy.seeds, accuracy.rmse, accuracy.bias),
    *(accuracy.reference_mae, accuracy.reference_range, accuracy.gain, accuracy.slope),
    *(accuracy.extrapolation_ratio, accuracy.control_change),
    *(accuracy.curve, accuracy.ranking, accuracy.best, accuracy.worst, accuracy.leaders),
    *(accuracy.best_point, accuracy.worst_point),
    *(worth.error_ratio, worth.error_ratios, worth.data_factor),
    *(worth.cheapest_win, worth.smallest_win),
    *(costs.cost, costs.full_cost, costs.baseline_cost, costs.study_cost),
    *(costs.frontier, costs.early_stops),
    *(study.count, study.size, study.sizes, study.models, study.targets, study.name, study.info),
    *(study.parameters, study.setting, study.example, study.difference),
    *(claims.beats, claims.tied, claims.beats_all, claims.at_every_size),
    *(claims.head_start_helps, claims.on_frontier),
    *(printing.literal, printing.span),
]
QUANTITIES = {function.__name__: function for function in _FUNCTIONS}
FILTERS: dict[str, Callable[..., object]] = {
    "digits": printing.digits,
    "round": printing.decimals,
    "percent": printing.percent,
    "to": printing.to,
    "float": printing.as_float,
    "int": printing.as_int,
}
