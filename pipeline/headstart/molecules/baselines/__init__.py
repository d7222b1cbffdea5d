"""Cheap energies and atomic charges, computed once for each geometry."""

from headstart.molecules.baselines.baseline import Baseline, BaselineValues
from headstart.molecules.baselines.opening import open_baseline

__all__ = ["Baseline", "BaselineValues", "open_baseline"]
