"""Cells that several tables use."""

from dataclasses import replace

from headstart.report.facts import Facts, Key
from headstart.report.figures.rendering import look
from headstart.report.figures.table import Cell, Entry
from headstart.report.quantity import maybe
from headstart.report.vocabulary.accuracy import interval, mae

BORROWED = "†"
_BORROWED_NOTE = (
    f"{BORROWED} One seed. Its interval borrows the relative spread between seeds from the "
    "model's nearest size that has several."
)


def model_cell(facts: Facts, model: str) -> Cell:
    return Cell(facts.models[model].name, look=look(facts, model))


def gap_cell(facts: Facts, key: Key) -> Cell:
    """For a point without a result. One that was never planned is simply empty."""
    state = facts.gaps.get(key)
    return Cell(state, mark=state) if state else Cell()


def error_cell(facts: Facts, key: Key) -> Cell:
    if key not in facts.points:
        return gap_cell(facts, key)
    model, target, size, variant = key
    seeds = len(facts.points[key].runs)
    limits = maybe(interval, facts, model, target, size, variant=variant)
    cell = Cell(mae(facts, model, target, size, variant=variant), limits)
    if key in facts.gaps:
        cell = replace(cell, remark=f"seed {facts.gaps[key]}")
    return replace(cell, sign=BORROWED) if limits and seeds == 1 else cell


def interval_notes(rows: list[list[Entry]]) -> list[str]:
    cells = [cell for row in rows for cell in row if isinstance(cell, Cell)]
    notes = ["Small figures give the 95% interval."] * any(cell.interval for cell in cells)
    return notes + [_BORROWED_NOTE] * any(cell.sign == BORROWED for cell in cells)
