"""A few structures that stand for many, when a baseline is asked to give its answers again."""

from collections.abc import Sequence

import numpy as np

from headstart.molecules.structures import Molecules

_AT_LEAST = 3


def witnesses(molecules: Molecules, rows: Sequence[int], covered: set[object]) -> list[int]:
    """Rows with every element, charge and spin that `covered` lacks. Those are added to it.

    The first time, the largest structure and some others are among them too.
    """
    candidates = np.asarray(rows, dtype=np.int64)
    some = molecules.take(candidates)
    chosen = [] if covered else [int(some.sizes.argmax()), *range(min(_AT_LEAST, len(some)))]
    places = np.arange(len(some))
    for what, values, owners in (
        ("element", some.numbers, some.owner),
        ("charge", some.charge, places),
        ("unpaired", some.unpaired, places),
    ):
        for value in np.unique(values).tolist():
            holders = owners[values == value]
            if (what, value) not in covered and not np.isin(chosen, holders).any():
                chosen.append(int(holders[0]))
            covered.add((what, value))
    return [int(candidates[place]) for place in sorted({*chosen})]
