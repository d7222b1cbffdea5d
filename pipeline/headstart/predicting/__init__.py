"""Trained models, and total energies of new molecules from them."""
