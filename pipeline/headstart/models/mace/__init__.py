"""MACE: mace-torch's modules and weights, with a faster forward pass."""
