"""Whether training had levelled off when it ended."""

from headstart.report.points import Id, PointIndex
from headstart.report.quantity import Quantity
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary.costs import runs_of, whose
from headstart.results.schema import Run

LAST_SHARE = 0.2
LEVEL_PERCENT = 2
RULE = (
    f"A run was still improving if it used up its epochs, and the last {LAST_SHARE:.0%} of its "
    f"steps lowered its best validation error by more than {LEVEL_PERCENT}%."
)


def history(run: Run) -> list[tuple[int, float]]:
    """Steps and validation errors, without those that were not finite."""
    pairs = zip(run.history_steps or (), run.history_mae or (), strict=True)
    return [(step, error) for step, error in pairs if step and error]


def late_gain(run: Run) -> float | None:
    """By how many percent the last steps lowered the best validation error."""
    if not (scored := history(run)):
        return None
    early = [error for step, error in scored if step <= (1 - LAST_SHARE) * scored[-1][0] + 0.5]
    return 100 * (1 - min(error for _, error in scored) / min(early)) if early else None


def was_improving(run: Run) -> bool:
    return not run.early_stopped and (late_gain(run) or 0) > LEVEL_PERCENT


def judged_runs(index: PointIndex, model: Id | None = None) -> list[Run]:
    """The finished runs with enough of a history to tell."""
    return [r for r in runs_of(index, model) if r.status == "ok" and late_gain(r) is not None]


def still_improving(index: PointIndex, model: Id | None = None) -> Quantity:
    """How many runs used up their epochs while the last 20% of their steps still lowered the best
    validation error by more than 2%.
    """
    if not (runs := judged_runs(index, model)):
        raise UnavailableError("the runs record no history of their validation error.")
    improving = tuple(run.id for run in runs if was_improving(run))
    label = f"Runs that were still improving, among {whose(index, model)}"
    return Quantity(len(improving), label=label, anchor="table-convergence", runs=improving)
