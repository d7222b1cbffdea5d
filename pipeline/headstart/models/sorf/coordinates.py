"""The coordinates that eSORF gives an atom: how far apart each difference sets two atoms.

The weights were found by gradient descent on the marginal likelihood and the cross-validated
error, on pool molecules of QM9 and of the wB97M-V data together. They are the same for every data
set, since an element with few training atoms has no spread to be standardised by.
"""

import numpy as np
from ase.data import covalent_radii

from headstart.models.elements import electron_descriptors
from headstart.models.sorf.projection import Singles
from headstart.molecules.baselines.electronic import FEATURES
from headstart.molecules.structures import Floats, Molecules

_FCHL19_WEIGHTS = (0.055, 0.17)
"""For hydrogen, and for the other elements."""

# The departure beyond which a feature counts logarithmically, then the same two weights.
_SCALES = {
    "q_A": (0.3, 0.055, 0.058),
    "CN_A": (2.0, 5.2, 0.51),
    "dipm_A": (0.3, 0.28, 0.091),
    "qm_A": (0.9, 0.54, 0.091),
    "p_s": (0.2, 0.17, 0.44),
    "p_p": (0.3, 0.11, 0.15),
    "p_d": (0.05, 0.035, 0.047),
    "dipm_p": (0.2, 0.051, 0.069),
    "qm_s": (0.2, 0.13, 0.07),
    "response": (0.06, 3.4, 0.085),
    "gap": (10.0, 0.12, 0.13),
    "chem_pot": (6.0, 0.031, 0.031),
    "ext_CN": (9.0, 0.92, 0.22),
    "ext_q_A": (0.2, 0.3, 0.1),
    "ext_qm_A": (2.0, 0.061, 0.026),
    "ext_qm_e": (20.0, 0.23, 0.13),
    "E_eht": (0.09, 0.045, 0.041),
    "E_rep": (0.02, 0.43, 0.32),
    "E_ies_ixc": (0.01, 0.029, 0.011),
    "E_axc": (0.006, 0.77, 0.15),
    "E_aes": (0.003, 0.16, 0.042),
    "E_disp2": (0.0009, 0.021, 0.0087),
    "energy": (0.09, 0.19, 0.27),
    "valence": (0.3, 0.2, 0.11),
    "cubed_orders": (20.0, 6.4, 0.8),
    "strongest_order": (1.0, 0.27, 0.055),
    "partial_bonds": (0.3, 0.25, 0.19),
    "weak_bonds": (0.1, 0.13, 0.087),
    "bond_lengths": (1.0, 0.32, 0.09),
    "three_rings": (2.0, 1.6, 0.19),
    "neighbours_multiple_bonds": (3.0, 0.082, 0.16),
    "neighbours_s_electrons": (2.0, 0.65, 0.42),
    "polarity": (2.0, 0.15, 0.095),
    "coulomb_energy": (0.1, 0.41, 0.1),
    "potential": (0.3, 0.023, 0.026),
}
_TABLE = np.array([_SCALES[name] for name in FEATURES]).T
# These mean the same on any element. The others count from the element's own median.
_COMPARABLE = np.isin(
    FEATURES, ["q_A", "CN_A", "ext_CN", "ext_q_A", "E_rep", *FEATURES[FEATURES.index("valence") :]]
)
_VALENCE_SHELL_WEIGHT, _RADIUS_WEIGHT, _HYDROGEN_APART = 0.3, 0.15, 5.0


def within_element(molecules: Molecules, geometry: Singles, departures: Floats) -> Singles:
    """FCHL19's directions, the features less the element's medians, and a share of the spin."""
    weights = np.take(_FCHL19_WEIGHTS, molecules.numbers > 1)
    spin = np.repeat(molecules.unpaired / molecules.sizes, molecules.sizes)
    parts = [geometry * weights[:, None], _weighted(molecules, departures), spin[:, None]]
    return np.hstack(parts, dtype=np.float32)


def across_elements(
    molecules: Molecules, from_own: Floats, from_all: Floats, dimensions: int
) -> Singles:
    """The features, less the element's medians or all elements', and the place in the table."""
    numbers = molecules.numbers
    parts = [
        _weighted(molecules, np.where(_COMPARABLE, from_all, from_own)),
        _VALENCE_SHELL_WEIGHT * electron_descriptors()[numbers, -4:],
        _RADIUS_WEIGHT * covalent_radii[numbers, None],
        _HYDROGEN_APART * (numbers[:, None] == 1),
    ]
    used = np.hstack(parts, dtype=np.float32)
    return np.pad(used, ((0, 0), (0, dimensions - used.shape[1])))


def _weighted(molecules: Molecules, departures: Floats) -> Floats:
    knees, for_hydrogen, for_others = _TABLE
    weights = np.where(molecules.numbers[:, None] > 1, for_others, for_hydrogen)
    return np.asarray(weights * np.arcsinh(departures / knees))
