"""`[data] reactions`: sums of structures' energies, whose errors are scored too."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ase.data import chemical_symbols

from headstart.errors import InputError, listing
from headstart.molecules.dataset import DataSet
from headstart.molecules.ids import NO_ROW, find_rows
from headstart.molecules.structures import Indices
from headstart.paths import typed_path
from headstart.tables.reading import UserTable, read_table

_ALIASES = {
    **dict.fromkeys(("reaction id", "reaction name", "rxn"), "reaction"),
    **dict.fromkeys(("structure", "species", "molecule"), "id"),
    **dict.fromkeys(("coeff", "coef", "stoichiometry"), "coefficient"),
}
_ROUNDED_SHARE = 1e-3
"""Of the atoms that take part, this share may be unbalanced: a third may be written 0.333."""
_ROUNDED_AT_MOST = 0.1


@dataclass(frozen=True)
class ScoredReaction:
    """A balanced reaction. Coefficients are negative for what it consumes."""

    name: str
    set: str | None
    structures: tuple[int, ...]
    coefficients: tuple[float, ...]


@dataclass(frozen=True)
class Reactions:
    """All that a table lists."""

    listed: tuple[ScoredReaction, ...]
    """Their structures are rows of the data set, or `NO_ROW` for one that is set aside."""

    def __len__(self) -> int:
        return len(self.listed)

    def within(self, test: Indices) -> Iterator[ScoredReaction]:
        """Those that lie wholly in these rows, with their structures as places among them."""
        place_of = {row: place for place, row in enumerate(test.tolist())}
        for each in self.listed:
            if all(row in place_of for row in each.structures):
                places = tuple(place_of[row] for row in each.structures)
                yield ScoredReaction(each.name, each.set, places, each.coefficients)


def read_reactions(dataset: DataSet, folder: Path) -> Reactions | None:
    """None if the study names no table. `folder` is the study file's."""
    if dataset.settings.reactions is None:
        return None
    path = folder / typed_path(dataset.settings.reactions)
    table = read_table(path, ["reaction", "id", "coefficient"], ["set"], aliases=_ALIASES)
    names = _filled(table, "reaction", table.texts("reaction"), "Name the reaction in every row.")
    ids = _filled(table, "id", table.texts("id"), "Name a structure, or delete the row.")
    cure = "Give a number, which is negative for a reactant."
    coefficients = _filled(table, "coefficient", table.numbers("coefficient"), cure)
    rows = _rows_of(dataset, table, ids)

    lines_of: dict[tuple[str, str | None], list[int]] = {}
    set_of: dict[str, str | None] = {}
    for line, (name, stated) in enumerate(zip(names, table.texts("set"), strict=True)):
        set_of[name] = stated or set_of.get(name)  # two sets may each number theirs from 1
        lines_of.setdefault((name, set_of[name]), []).append(line)
    listed = []
    for (name, stated), lines in lines_of.items():
        terms = [(ids[line], coefficients[line]) for line in lines]
        if min(Counter(terms).values()) > 1:
            problem = f"{name!r} is listed twice. Delete the copy, or give it a name of its own."
            raise table.fault(lines[-1], "reaction", problem)
        if not any(coefficients[line] for line in lines):
            raise table.fault(lines[0], "coefficient", f"is zero in all of {name!r}. {cure}")
        structures = tuple(rows[line] for line in lines)
        listed.append(
            ScoredReaction(name, stated, structures, tuple(factor for _, factor in terms))
        )
    _check_balance(dataset, table, listed, [lines[0] for lines in lines_of.values()])
    return Reactions(tuple(listed))


def _filled[V](table: UserTable, column: str, values: list[V | None], cure: str) -> list[V]:
    if None in values:
        raise table.fault(values.index(None), column, f"is empty. {cure}")
    return [value for value in values if value is not None]


def _rows_of(dataset: DataSet, table: UserTable, ids: list[str]) -> list[int]:
    rows = find_rows([*dataset.molecules.ids, *dataset.isolated_ids, *dataset.excluded_ids], ids)
    if unknown := np.flatnonzero(rows == NO_ROW).tolist():
        names = [repr(name[:60]) for name in dict.fromkeys(ids[line] for line in unknown)]
        raise table.fault(
            unknown[0],
            "id",
            f"{dataset.source} has no structure, or several, called {listing(names)}. "
            f"Its ids are such as {dataset.molecules.ids[0]!r}. Correct the id, or delete the "
            "reaction's rows.",
        )
    return [row if row < len(dataset.molecules) else NO_ROW for row in rows.tolist()]


def _check_balance(
    dataset: DataSet, table: UserTable, reactions: list[ScoredReaction], first_lines: list[int]
) -> None:
    """A reaction with a structure that is set aside is never scored, so it goes unchecked."""
    molecules, elements = dataset.molecules, dataset.molecules.elements
    rows = np.array([row for each in reactions for row in each.structures])
    factors = np.array([factor for each in reactions for factor in each.coefficients])
    starts = np.cumsum([0, *(len(each.structures) for each in reactions[:-1])])
    held = np.column_stack([dataset.composition[rows, : len(elements)], molecules.charge[rows]])
    terms = factors[:, None] * held
    excess = np.add.reduceat(terms, starts)
    allowed = np.minimum(_ROUNDED_SHARE * np.add.reduceat(abs(terms), starts), _ROUNDED_AT_MOST)
    uneven = (abs(excess) > allowed) & ~np.logical_or.reduceat(rows == NO_ROW, starts)[:, None]
    if faulty := np.flatnonzero(uneven.any(axis=1)).tolist():
        first, kinds = faulty[0], [*(chemical_symbols[z] for z in elements), "charge"]
        left = [f"{excess[first, k]:+g} {kinds[k]}" for k in np.flatnonzero(uneven[first])]
        others = f" ({len(faulty) - 1:,} more are not either)" if len(faulty) > 1 else ""
        raise InputError(
            f"{table.path}, {table.places[first_lines[first]]}: the reaction "
            f"{reactions[first].name!r} is not balanced{others}: it leaves {listing(left)}. Give "
            "reactants negative coefficients and products positive ones, with a row for each."
        )
