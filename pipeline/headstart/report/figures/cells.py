"""Cells that several tables use."""

from collections.abc import Iterable, Sequence

from headstart.report.figures.looks import look
from headstart.report.figures.table import Cell, Entry, Heading
from headstart.report.figures.wording import is_marked, reader_note
from headstart.report.points import Key, PointIndex
from headstart.report.quantity import Quantity, Range
from headstart.report.subsets import Subset
from headstart.report.unavailable import maybe
from headstart.report.vocabulary.accuracy import interval_of, mae
from headstart.results.description import DIRECT, MAIN, Target

BORROWED, READER, WIDE = "†", "‡", "§"
WIDEST_INTERVAL = 100
"""Upper over lower end. A wider one says nothing that a reader could use."""
_NOTES = {
    BORROWED: "One seed: the noise of training is that of the model's other sizes.",
    WIDE: "The seeds are too few, and too far apart, for a useful interval.",
}


def model_cell(index: PointIndex, model: str, target: Target | None = None) -> Cell:
    """Given its target, a model that does not learn from scratch there is marked."""
    sign = READER if target and is_marked(index, Key(model, target, 0)) else ""
    return Cell(index.models[model].name, look=look(index, model), sign=sign)


def target_cell(key: Key) -> Cell:
    return Cell(key.target, remark="" if key.variant == MAIN else f"control {key.variant}")


def gap_cell(index: PointIndex, key: Key) -> Cell:
    """For a point without a result. One that was never planned is simply empty."""
    state = index.gaps.get(key)
    return Cell(state, mark=state) if state else Cell()


def seed_remark(index: PointIndex, *keys: Key) -> str:
    """For a figure from points of which some lack a seed."""
    states = {index.gaps[key] for key in keys if key in index.gaps and key in index.points}
    return ", ".join(f"seed {state}" for state in sorted(states))


def is_useful(limits: Range) -> bool:
    return limits.high.value <= WIDEST_INTERVAL * limits.low.value


def interval_cell(index: PointIndex, number: Quantity, limits: Range | None, *keys: Key) -> Cell:
    """For a number that comes from these points."""
    remark = seed_remark(index, *keys)
    if limits and not is_useful(limits):
        return Cell(number, sign=WIDE, remark=remark)
    is_borrowed = limits and any(len(index.points[key].runs) == 1 for key in keys)
    return Cell(number, limits, sign=BORROWED if is_borrowed else "", remark=remark)


def error_cell(index: PointIndex, key: Key, subset: Subset = "all") -> Cell:
    if key not in index.points:
        return gap_cell(index, key)
    if (error := maybe(mae, index, *key[:3], subset, key.variant)) is None:
        return Cell()
    return interval_cell(index, error, maybe(interval_of, error), key)


def size_headings(sizes: Iterable[int], what: str) -> list[Heading]:
    return [Heading(f"{size:,}", f"{what} at {size} training structures") for size in sizes]


def sign_notes(index: PointIndex, rows: Sequence[Sequence[Entry]]) -> list[str]:
    """Explains the intervals and the signs that these rows hold."""
    cells = [cell for row in rows for cell in row if isinstance(cell, Cell)]
    models = list(index.models)
    readers = [models[c.look.place] for c in cells if c.look and c.sign == READER]
    notes = _NOTES | {READER: reader_note(index, (Key(m, DIRECT, 0) for m in readers))}
    return [
        *["Small figures give the 95% interval."] * any(cell.interval for cell in cells),
        *(f"{sign} {note}" for sign, note in notes.items() if any(c.sign == sign for c in cells)),
    ]
