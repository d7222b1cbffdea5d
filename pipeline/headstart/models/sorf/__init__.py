"""Ridge regression on random features of each atom's surroundings."""
