"""Cheap energies and atomic charges, computed once for each geometry."""
