"""One training step: Adam, clipping and the running average, on one flat vector of weights."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from headstart.training.protocol import Protocol


class DivergedError(ArithmeticError):
    """Training ran away."""


class Optimiser:
    """The network's parameters become views of one vector, so a step is a handful of calls."""

    def __init__(self, network: torch.nn.Module, protocol: Protocol, total_steps: int) -> None:
        self.protocol = protocol
        self.total_steps = total_steps
        self.steps = 0
        self._parameters = [p for p in network.parameters() if p.requires_grad]
        self._weights = torch.nn.utils.parameters_to_vector(self._parameters).detach()
        torch.nn.utils.vector_to_parameters(self._weights, self._parameters)
        self._sums = self._weights.new_zeros(len(self._weights) + 1)
        self._gradient = self._weights.grad = self._sums[:-1]
        self._sizes = self._weights.new_zeros(total_steps)
        """Each step's loss plus the length of its gradient."""
        self._checked = 0
        self.device = self._weights.device
        self._average = self._weights.clone()
        self._adam = torch.optim.Adam([self._weights], fused=True)

    def gradient(self, loss: torch.Tensor) -> torch.Tensor:
        """One flat vector, with the loss itself at its end."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return torch.cat([part.reshape(-1) for part in (*gradients, loss.detach())])

    def step(self, gradients: Iterable[torch.Tensor]) -> None:
        """Descend the sum of `gradients`. It never waits for a GPU."""
        for part, gradient in enumerate(gradients):
            if part:
                self._sums += gradient
            else:
                self._sums.copy_(gradient)
        norm = self._gradient.dot(self._gradient).double().sqrt_()
        torch.add(norm, self._sums[-1], out=self._sizes[self.steps])
        self._gradient.mul_((self.protocol.gradient_clip / norm).clamp_(max=1))
        self._adam.param_groups[0]["lr"] = self.learning_rate()
        self._adam.step()
        # Without the warm-up, the random start would linger in the average.
        decay = min(self.protocol.weight_averaging, (1 + self.steps) / (10 + self.steps))
        self._average.lerp_(self._weights, 1 - decay)
        self.steps += 1
        if self._weights.is_cpu:
            self.require_finite()

    def require_finite(self) -> None:
        """Raise if any step ran away. It waits until a GPU has made them all."""
        for size in self._sizes[self._checked : self.steps].tolist():
            self._checked += 1
            if not math.isfinite(size):
                raise DivergedError(
                    f"the loss or its gradient is not finite at step {self._checked}"
                )

    def learning_rate(self) -> float:
        rising = round(self.protocol.warmup * self.total_steps)
        if self.steps < rising:
            return self.protocol.learning_rate * (self.steps + 1) / rising
        progress = (self.steps - rising) / (self.total_steps - rising)
        return self.protocol.learning_rate * (1 + math.cos(math.pi * progress)) / 2

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside, the network holds the averaged weights."""
        latest = self._weights.clone()
        self._weights.copy_(self._average)
        yield
        self._weights.copy_(latest)

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "average": self._average, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self._average.copy_(state["average"])
        self._adam.load_state_dict(state["adam"])
