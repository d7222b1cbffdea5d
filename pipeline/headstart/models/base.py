"""What a model must provide. Subclass `Network` or `Regressor`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import torch
from pydantic import JsonValue

from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.validation import Record


@dataclass(frozen=True)
class Examples:
    """Molecules to learn from."""

    molecules: Molecules
    targets_kcal: Floats
    """The composition fit is already subtracted."""
    charges: Floats | None = None
    """The baseline's charge on each atom, for a model that `uses_charges`."""

    def take(self, rows: Indices) -> Self:
        charges = None if self.charges is None else self.charges[self.molecules.atoms_of(rows)]
        return type(self)(self.molecules.take(rows), self.targets_kcal[rows], charges)


class Model(torch.nn.Module, ABC):
    """An energy model. All that it learns is in its `state_dict`, as tensors."""

    name: ClassVar[str]
    summary: ClassVar[str]
    """One sentence for the results page."""
    revision: ClassVar[int] = 1
    """Raise it when the model's results or cost change: its old runs become stale."""
    Settings: ClassVar[type[Record]] = Record
    libraries: ClassVar[tuple[str, ...]] = ()
    """Distributions whose versions each run records."""
    tuned: ClassVar[bool] = False
    uses_charges: ClassVar[bool] = False
    uses_electronic_structure: ClassVar[bool] = False
    """Whether it reads `Molecules.electronic`, and is charged for that GFN2-xTB calculation."""
    sees_charge_and_spin: ClassVar[bool] = False
    """False if two charge or spin states of one geometry can look the same to it."""

    def __init__(self, settings: Any, elements: tuple[int, ...], *, fast: bool) -> None:
        """`elements` are the training draw's. The caller has seeded torch.

        `fast` is true only where `has_fast_path(settings)` is. Both paths have one `state_dict`.
        """
        super().__init__()
        self.settings = settings
        self.elements = elements
        self.fast = fast
        self.details: dict[str, JsonValue] = {}
        """What the fit chose or counted. It is stored with the run."""

    @classmethod
    def has_fast_path(cls, settings: Any) -> bool:
        """Whether a faster implementation, for the CPU, covers these settings."""
        return False

    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.parameters() if weights.requires_grad)


class Batch(Protocol):
    """A network's input."""

    def to(self, device: torch.device) -> Self: ...


class Network[B: Batch](Model):
    """A model that the shared loop trains, on targets scaled to unit spread per √atom."""

    def calibrate(self, molecules: Molecules) -> None:
        """Store statistics of the training draw in buffers, before training."""

    def memory_units(self, sizes: Indices) -> Indices:
        """What molecules of these sizes hold during a step, in units of a pair of neighbours."""
        return 6 * sizes

    @abstractmethod
    def batcher(self, molecules: Molecules) -> Callable[[Indices], B]:
        """Featurise once, and return a function from rows of `molecules` to their batch."""

    @abstractmethod
    def forward(self, batch: B) -> torch.Tensor:
        """One energy for each molecule, shape (molecules,)."""


class Regressor(Model):
    """A model that fits itself, on the CPU."""

    @abstractmethod
    def fit(self, training: Examples, validation: Examples) -> None:
        """Choose hyperparameters and weights. Randomness comes from torch's seeded generator."""

    @abstractmethod
    def predict(self, molecules: Molecules, charges: Floats | None) -> Floats:
        """The target of each molecule, in kcal/mol."""

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Take on the `state_dict` of a fitted model."""
        self.load_state_dict(state)
