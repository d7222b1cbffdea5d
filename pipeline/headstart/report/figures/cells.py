"""Cells that several tables use."""

from headstart.report.figures.rendering import look
from headstart.report.figures.table import Cell, Entry
from headstart.report.points import Key, PointIndex
from headstart.report.quantity import maybe
from headstart.report.vocabulary.accuracy import interval, mae

BORROWED = "†"
_BORROWED_NOTE = (
    f"{BORROWED} One seed. Its interval borrows the relative spread between seeds from the "
    "model's nearest size whose seeds differ."
)


def model_cell(index: PointIndex, model: str) -> Cell:
    return Cell(index.models[model].name, look=look(index, model))


def gap_cell(index: PointIndex, key: Key) -> Cell:
    """For a point without a result. One that was never planned is simply empty."""
    state = index.gaps.get(key)
    return Cell(state, mark=state) if state else Cell()


def seed_remark(index: PointIndex, *keys: Key) -> str:
    """For a figure from points of which some lack a seed."""
    states = {index.gaps[key] for key in keys if key in index.gaps and key in index.points}
    return ", ".join(f"seed {state}" for state in sorted(states))


def error_cell(index: PointIndex, key: Key) -> Cell:
    if key not in index.points:
        return gap_cell(index, key)
    model, target, size, variant = key
    seeds = len(index.points[key].runs)
    limits = maybe(interval, index, model, target, size, variant=variant)
    sign, remark = BORROWED if limits and seeds == 1 else "", seed_remark(index, key)
    return Cell(mae(index, model, target, size, variant=variant), limits, sign=sign, remark=remark)


def interval_notes(rows: list[list[Entry]]) -> list[str]:
    cells = [cell for row in rows for cell in row if isinstance(cell, Cell)]
    notes = ["Small figures give the 95% interval."] * any(cell.interval for cell in cells)
    return notes + [_BORROWED_NOTE] * any(cell.sign == BORROWED for cell in cells)
