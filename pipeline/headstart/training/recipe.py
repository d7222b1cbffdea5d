"""What a worker is told to build and train. Needs no compute library."""

from typing import Self

from headstart.files import fingerprint
from headstart.results.description import Settings
from headstart.training.protocol import Protocol
from headstart.validation import Record


class Recipe(Record):
    """All that decides what a model learns from given examples."""

    model: str
    """The id under which its code is installed."""
    settings: Settings = {}
    protocol: Protocol = Protocol()
    fast: bool = False
    seed: int = 0

    @property
    def pace(self) -> str:
        """Recipes that share this run the same code, at the same speed for each molecule."""
        protocol = self.protocol
        return fingerprint(
            self.model, self.settings, self.fast, protocol.batch_size, protocol.device
        )

    def briefly(self, epochs: int) -> Self:
        """The same steps, but few, and too small to diverge."""
        brief = {"epochs": epochs, "min_steps": 0, "validations": 1, "learning_rate": 1e-9}
        return self.model_copy(update={"protocol": self.protocol.model_copy(update=brief)})
