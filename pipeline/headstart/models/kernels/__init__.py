"""Compiled CPU kernels, with their gradients."""
