"""What the networks know about the periodic table."""

import numpy as np
from ase.data import chemical_symbols

from headstart.errors import InputError
from headstart.models.base import Model
from headstart.molecules.structures import Floats

RADON = 86
SUBSHELLS = "1s 2s 2p 3s 3p 4s 3d 4p 5s 4d 5p 6s 4f 5d 6p".split()  # noqa: SIM905
_CAPACITY = {"s": 2, "p": 6, "d": 10, "f": 14}
# Ground states that depart from the filling order: each move takes one electron from, to.
_MOVES = {
    **dict.fromkeys((24, 29), (("4s", "3d"),)),
    **dict.fromkeys((41, 42, 44, 45, 47), (("5s", "4d"),)),
    46: (("5s", "4d"), ("5s", "4d")),
    **dict.fromkeys((57, 58, 64), (("4f", "5d"),)),
    **dict.fromkeys((78, 79), (("6s", "5d"),)),
}


def require_elements_up_to(heaviest: int, model: Model) -> None:
    if beyond := [chemical_symbols[number] for number in model.elements if number > heaviest]:
        raise InputError(
            f"{model.name} covers the elements up to {chemical_symbols[heaviest]}: "
            f"leave out the molecules with {', '.join(beyond)}, or this model."
        )


def electron_descriptors() -> Floats:
    """(87, 20): Z, the subshell occupations and the valence s, p, d and f counts, each up to 1."""
    table = np.array([_descriptor(number) for number in range(RADON + 1)], dtype=float)
    scaled: Floats = table / table.max(axis=0)
    return scaled


def _descriptor(number: int) -> list[int]:
    held, left, period = {}, number, 1
    for subshell in SUBSHELLS:
        held[subshell] = min(left, _CAPACITY[subshell[1]])
        if left and subshell[1] == "s":
            period = int(subshell[0])
        left -= held[subshell]
    for source, target in _MOVES.get(number, ()):
        held[source] -= 1
        held[target] += 1
    valence = (f"{period}s", f"{period}p", f"{period - 1}d", f"{period - 2}f")
    return [number, *held.values(), *(held.get(subshell, 0) for subshell in valence)]
