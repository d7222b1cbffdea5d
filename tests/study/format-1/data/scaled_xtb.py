"""A synthetic calculator with a file of weights."""

from pathlib import Path

from tblite.ase import TBLite


class Scaled(TBLite):
    def __init__(self, weights):
        super().__init__(verbosity=0)
        self.factor = float(Path(weights).read_text())

    def calculate(self, *arguments):
        super().calculate(*arguments)
        self.results["energy"] *= self.factor
