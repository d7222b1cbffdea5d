"""How far apart a difference in each feature sets two atoms of one element, for eSORF.

The weights were found by gradient descent on the marginal likelihood and the cross-validated
error, on pool molecules of QM9 and of the wB97M-V data together. They are the same for every data
set, since an element with few training atoms has no spread to be standardised by.
"""

import numpy as np

from headstart.molecules.baselines.electronic import FEATURES
from headstart.molecules.structures import Floats, Mask

FCHL19_WEIGHTS = (0.042, 0.19)
"""For hydrogen, and for the other elements."""

# The departure beyond which a feature counts logarithmically, then the same two weights.
_SCALES = {
    "q_A": (0.3, 0.045, 0.055),
    "CN_A": (2.0, 5.6, 0.41),
    "dipm_A": (0.3, 0.26, 0.069),
    "qm_A": (0.9, 0.56, 0.081),
    "p_s": (0.2, 0.2, 0.55),
    "p_p": (0.3, 0.08, 0.11),
    "p_d": (0.05, 0.021, 0.028),
    "dipm_p": (0.2, 0.046, 0.062),
    "qm_s": (0.2, 0.19, 0.092),
    "response": (0.06, 7.7, 0.13),
    "gap": (10.0, 0.089, 0.1),
    "chem_pot": (6.0, 0.046, 0.039),
    "ext_CN": (9.0, 1.1, 0.27),
    "ext_q_A": (0.2, 0.4, 0.12),
    "ext_qm_A": (2.0, 0.074, 0.024),
    "ext_qm_e": (20.0, 0.19, 0.12),
    "E_eht": (0.09, 0.032, 0.03),
    "E_rep": (0.02, 0.48, 0.4),
    "E_ies_ixc": (0.01, 0.023, 0.0091),
    "E_axc": (0.006, 0.78, 0.16),
    "E_aes": (0.003, 0.12, 0.034),
    "E_disp2": (0.0009, 0.02, 0.0085),
    "energy": (0.09, 0.13, 0.16),
    "valence": (0.3, 0.27, 0.11),
    "cubed_orders": (20.0, 6.2, 0.82),
    "strongest_order": (1.0, 0.27, 0.053),
    "partial_bonds": (0.3, 0.31, 0.2),
    "weak_bonds": (0.1, 0.14, 0.099),
    "bond_lengths": (1.0, 0.2, 0.086),
    "three_rings": (2.0, 1.7, 0.16),
    "neighbours_multiple_bonds": (3.0, 0.098, 0.14),
    "neighbours_s_electrons": (2.0, 0.51, 0.32),
    "polarity": (2.0, 0.15, 0.1),
    "coulomb_energy": (0.1, 0.29, 0.086),
    "potential": (0.3, 0.019, 0.024),
}
_TABLE = np.array([_SCALES[name] for name in FEATURES]).T


def electronic_coordinates(departures: Floats, heavy: Mask) -> Floats:
    """From each atom's features less its element's medians. Both are (atoms, features)."""
    knees, for_hydrogen, for_others = _TABLE
    return np.asarray(
        np.arcsinh(departures / knees) * np.where(heavy[:, None], for_others, for_hydrogen)
    )
