"""What an error can be scored on: test structures, conformer energies and reaction energies."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from headstart.report.uncertainty import Floats
from headstart.results.description import Description, Reaction
from headstart.results.scores import extrapolation_mask

Subset = Literal["all", "interpolation", "extrapolation", "conformers", "reactions"]
SUBSETS: tuple[Subset, ...] = get_args(Subset)
DIFFERENCES: tuple[Subset, ...] = ("conformers", "reactions")
Numbers = NDArray[np.intp]


class Scored(NamedTuple):
    """The structures or the reactions of a subset."""

    errors: Callable[[NDArray[np.floating[Any]]], NDArray[np.floating[Any]]]
    """Their signed errors, from those of all test structures."""
    units: Numbers
    """Those that share a number are not independent."""

    def absolute(self, seeds: Sequence[NDArray[np.floating[Any]]]) -> Floats:
        """The absolute error of each, averaged over the seeds."""
        mean: Floats = np.abs([self.errors(each) for each in seeds]).mean(axis=0, dtype=np.float64)
        return mean


def _from_zero(numbers: Numbers | list[int]) -> Numbers:
    return np.unique(numbers, return_inverse=True)[1]


def _structures(mask: NDArray[np.bool_], units: Numbers) -> Scored:
    return Scored(lambda errors: errors[mask], _from_zero(units[mask]))


def _conformers(molecules: Numbers, units: Numbers) -> Scored:
    mask = np.bincount(molecules)[molecules] > 1
    own = _from_zero(molecules[mask])
    counts = np.bincount(own)

    def relative(errors: NDArray[np.floating[Any]]) -> Floats:
        kept = errors[mask].astype(np.float64)
        return kept - (np.bincount(own, kept) / counts)[own]

    return Scored(relative, _from_zero(units[mask]))


def _linked(groups: Iterable[Sequence[int]]) -> Numbers:
    """One number for all the groups that a chain of shared members joins."""
    parents: dict[int, int] = {}

    def root(member: int) -> int:
        while (parent := parents.setdefault(member, member)) != member:
            parents[member] = member = parents[parent]
        return member

    firsts = []
    for first, *others in groups:
        firsts.append(first)
        for other in others:
            parents[root(other)] = root(first)
    return _from_zero([root(first) for first in firsts])


def _reactions(reactions: Sequence[Reaction], units: Numbers) -> Scored:
    places = np.array([place for each in reactions for place in each.structures], dtype=np.intp)
    coefficients = np.array([number for each in reactions for number in each.coefficients])
    owners = np.repeat(np.arange(len(reactions)), [len(each.structures) for each in reactions])
    return Scored(
        lambda errors: np.bincount(owners, coefficients * errors[places]),
        _linked(units[list(each.structures)].tolist() for each in reactions),
    )


def scored_subsets(description: Description) -> dict[Subset, Scored]:
    """Those that the file can tell apart. Some may be empty."""
    if not description.test_set:
        return {}
    molecules = _from_zero(list(description.test_set.molecules))
    # A split by structure asks about new structures of the same molecules, not about new molecules.
    by_structure = description.split and description.split.by == "structure"
    units = np.arange(len(molecules)) if by_structure else molecules
    subsets: dict[Subset, Scored] = {
        "all": Scored(lambda errors: errors, units),
        "conformers": _conformers(molecules, units),
        "reactions": _reactions(description.reactions, units),
    }
    if (large := extrapolation_mask(description)) is not None:
        subsets["interpolation"] = _structures(~large, units)
        subsets["extrapolation"] = _structures(large, units)
    return subsets
