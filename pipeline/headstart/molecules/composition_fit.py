"""The linear composition fit that is subtracted from both targets."""

from collections.abc import Collection
from typing import Self

import numpy as np
from ase.data import chemical_symbols
from pydantic import JsonValue

from headstart.errors import InputError, listing
from headstart.molecules.composition import charge_states, composition, outside, spanning_rows
from headstart.molecules.structures import Floats, Mask, Molecules
from headstart.validation import Record


class CompositionFit(Record):
    """An energy for each element, and for each charge state where there are several."""

    elements: tuple[int, ...]
    charge_states: tuple[int, ...]
    coefficients_kcal: tuple[float, ...]
    spanning: tuple[tuple[int, ...], ...]
    """They span the training draw's compositions. The fit determines only their combinations."""

    @classmethod
    def fit(cls, molecules: Molecules, energy_kcal: Floats) -> Self:
        counts = composition(molecules)
        coefficients = np.linalg.lstsq(counts.astype(np.float64), energy_kcal.astype(np.float64))[0]
        spanning = counts[spanning_rows(counts, np.arange(len(counts)))]
        if len(spanning) == counts.shape[1]:  # a saved model then gives away no formula
            spanning = np.eye(len(spanning), dtype=counts.dtype)
        return cls(
            elements=molecules.elements,
            charge_states=charge_states(molecules),
            coefficients_kcal=coefficients.tolist(),
            spanning=spanning.tolist(),
        )

    def predict(self, molecules: Molecules) -> Floats:
        """In kcal/mol. Refuses a molecule that the training draw says nothing about."""
        refuse_unseen_elements(molecules, self.elements)
        for state in set(charge_states(molecules)).difference(self.charge_states):
            _refuse(molecules, molecules.charge == state, f"the total charge {state}")
        counts = composition(molecules, self.elements, self.charge_states)
        undetermined = outside(np.array(self.spanning, dtype=np.int16), counts)
        _refuse(molecules, undetermined, "these proportions of elements in any combination")
        return np.asarray((counts * np.array(self.coefficients_kcal)).sum(axis=1))

    def to_json(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json")

    @classmethod
    def from_json(cls, values: object) -> Self:
        return cls.model_validate(values)


def refuse_unseen_elements(molecules: Molecules, seen: Collection[int]) -> None:
    """No fit and no model knows anything of an element that its training draw lacked."""
    for element in sorted(set(molecules.elements).difference(seen)):
        holds = molecules.total(molecules.numbers == element) > 0
        _refuse(molecules, holds, f"the element {chemical_symbols[element]}")


def _refuse(molecules: Molecules, faulty: Mask, what: str) -> None:
    if faulty.any():
        raise InputError(
            f"No energy can be given for {listing(molecules.ids[faulty].tolist())}: the training "
            f"molecules do not have {what}. Leave them out, or train on molecules like them."
        )
