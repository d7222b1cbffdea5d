"""The tables of a study, and the cell among them that shows a number."""

from collections.abc import Iterator
from contextlib import suppress

from headstart.errors import InputError
from headstart.report.figures import catalogue
from headstart.report.figures.table import Table
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity
from headstart.report.unavailable import maybe

_PREFIX = "table-"


def every_table(index: PointIndex) -> Iterator[Table]:
    """Those that the results allow, each built when its turn comes."""
    whole = [(name, None) for name in [*catalogue.JOINT_TABLES, *catalogue.STUDY_TABLES]]
    by_target = [(name, target) for name in catalogue.TARGET_TABLES for target in index.targets]
    for name, target in [*whole, *by_target]:
        if table := maybe(catalogue.table, index, name, target):
            yield table


class Anchors:
    def __init__(self, index: PointIndex) -> None:
        self._index = index
        self._tables: dict[str, Table | None] = {}

    def of(self, number: Quantity) -> str:
        """The id of its cell, or else of the first cell among its inputs, or else of its table."""
        inputs = number.working.inputs if number.working else ()
        cells = (at for each in (number, *inputs) if (at := self._place(each)) != each.anchor)
        return next(cells, number.anchor)

    def _place(self, number: Quantity) -> str:
        if number.anchor not in self._tables:
            self._tables[number.anchor] = self._table(number.anchor)
        table = self._tables[number.anchor]
        return table.anchor_of(number) if table else number.anchor

    def _table(self, anchor: str) -> Table | None:
        """Its id is its name, and then perhaps its target."""
        name = anchor.removeprefix(_PREFIX)
        targets = [t for t in self._index.description.targets if name.endswith(f"-{t}")]
        readings = [(name, None), *((name.removesuffix(f"-{t}"), t) for t in targets)]
        for reading in readings * anchor.startswith(_PREFIX):
            with suppress(InputError):
                if (table := catalogue.table(self._index, *reading)).id == anchor:
                    return table
        return None
