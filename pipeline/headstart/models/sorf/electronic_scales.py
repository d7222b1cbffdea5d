"""How far apart a difference in each feature sets two atoms of one element, for eSORF.

The weights were found by gradient descent on the marginal likelihood and the cross-validated
error, on pool molecules of QM9 and of the wB97M-V data together. They are the same for every data
set, since an element with few training atoms has no spread to be standardised by.
"""

import numpy as np

from headstart.molecules.baselines.electronic import FEATURES
from headstart.molecules.structures import Floats, Mask

FCHL19_WEIGHTS = (0.039, 0.18)
"""For hydrogen, and for the other elements."""

# The departure beyond which a feature counts logarithmically, then the same two weights.
_SCALES = {
    "q_A": (0.3, 0.048, 0.056),
    "CN_A": (2.0, 7.1, 0.33),
    "dipm_A": (0.3, 0.31, 0.056),
    "qm_A": (0.9, 0.51, 0.059),
    "p_s": (0.2, 0.13, 0.43),
    "p_p": (0.3, 0.098, 0.13),
    "p_d": (0.05, 0.025, 0.034),
    "dipm_p": (0.2, 0.064, 0.087),
    "qm_s": (0.2, 0.19, 0.083),
    "response": (0.06, 4.5, 0.12),
    "gap": (10.0, 0.12, 0.12),
    "chem_pot": (6.0, 0.04, 0.034),
    "ext_CN": (9.0, 1.1, 0.28),
    "ext_q_A": (0.2, 0.51, 0.12),
    "ext_qm_A": (2.0, 0.076, 0.022),
    "ext_qm_e": (20.0, 0.22, 0.11),
    "E_eht": (0.09, 0.05, 0.045),
    "E_rep": (0.02, 0.49, 0.41),
    "E_ies_ixc": (0.01, 0.034, 0.013),
    "E_axc": (0.006, 0.75, 0.12),
    "E_aes": (0.003, 0.14, 0.029),
    "E_disp2": (0.0009, 0.048, 0.013),
    "energy": (0.09, 0.22, 0.26),
    "valence": (0.3, 0.26, 0.14),
    "cubed_orders": (20.0, 7.9, 0.83),
    "strongest_order": (1.0, 0.35, 0.056),
    "partial_bonds": (0.3, 0.28, 0.23),
    "weak_bonds": (0.1, 0.12, 0.12),
    "bond_lengths": (1.0, 0.27, 0.11),
    "three_rings": (2.0, 2.7, 0.17),
    "neighbours_multiple_bonds": (3.0, 0.15, 0.22),
    "neighbours_s_electrons": (2.0, 0.81, 0.37),
    "polarity": (2.0, 0.17, 0.12),
    "coulomb_energy": (0.1, 0.35, 0.094),
    "potential": (0.3, 0.016, 0.022),
}
_TABLE = np.array([_SCALES[name] for name in FEATURES]).T


def electronic_coordinates(departures: Floats, heavy: Mask) -> Floats:
    """From each atom's features less its element's medians. Both are (atoms, features)."""
    knees, for_hydrogen, for_others = _TABLE
    return np.asarray(
        np.arcsinh(departures / knees) * np.where(heavy[:, None], for_others, for_hydrogen)
    )
