"""One file for each architecture, and the kernels that make them fast."""
