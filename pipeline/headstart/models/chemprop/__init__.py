"""chemprop's network, and the bond graphs that it reads."""
