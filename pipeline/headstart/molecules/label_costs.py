"""`[data] label_cpu_seconds`: what each reference energy cost."""

import numpy as np

from headstart.molecules.structures import Floats
from headstart.molecules.table import MoleculeTable

_KEY = "[data] label_cpu_seconds"


def label_costs(table: MoleculeTable) -> Floats | None:
    """CPU seconds for each structure, or None if the study does not say."""
    stated = table.settings.label_cpu_seconds
    if stated is None:
        return None
    if not isinstance(stated, str):
        return np.full(len(table.molecules), float(stated))
    seconds = table.seconds(stated, _KEY)
    cure = f"Give its CPU seconds there, or set {_KEY} to one number for all."
    table.refuse(~np.isfinite(seconds), f"no cost in the column {stated!r}", cure)
    table.refuse(seconds < 0, f"a negative cost in the column {stated!r}", cure)
    return seconds
