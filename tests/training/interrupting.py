from headstart.training.checkpoint import Checkpoint


class StopAtStep(Checkpoint):
    """Saves at one step, and is then interrupted."""

    def __init__(self, path, step):
        super().__init__(path)
        self.countdown = step

    @property
    def due(self):
        self.countdown -= 1
        return self.countdown == 0

    def save(self, state):
        super().save(state)
        raise KeyboardInterrupt
