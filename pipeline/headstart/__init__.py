"""Learning-curve studies of molecular energy models, published from one validated file."""
