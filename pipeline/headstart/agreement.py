"""When two calculations of one energy count as the same."""

import math

_TOLERANCE_KCAL = 0.01
_FLOAT32_STEPS = 2e-7


def energies_agree(one_kcal: float, other_kcal: float) -> bool:
    """There is room for another machine's rounding, even in float32, and for no more."""
    return math.isclose(one_kcal, other_kcal, rel_tol=_FLOAT32_STEPS, abs_tol=_TOLERANCE_KCAL)
