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
        self._gradient = self._weights.grad = torch.zeros_like(self._weights)
        self._average = self._weights.clone()
        self._adam = torch.optim.Adam([self._weights], fused=True)

    def step(self, losses: Iterable[torch.Tensor]) -> None:
        """Descend the sum of `losses`. Each one's activations are freed before the next is made."""
        total = 0.0
        for part, loss in enumerate(losses):
            gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
            flat = [gradient.reshape(-1) for gradient in gradients]
            if part:
                self._gradient += torch.cat(flat)
            else:
                torch.cat(flat, out=self._gradient)
            total += loss.item()
        norm = math.sqrt(self._gradient.dot(self._gradient))
        if not math.isfinite(norm + total):
            raise DivergedError(f"the loss or its gradient is not finite at step {self.steps + 1}")
        if norm > self.protocol.gradient_clip:
            self._gradient.mul_(self.protocol.gradient_clip / norm)
        self._adam.param_groups[0]["lr"] = self.learning_rate()
        self._adam.step()
        # Without the warm-up, the random start would linger in the average.
        decay = min(self.protocol.weight_averaging, (1 + self.steps) / (10 + self.steps))
        self._average.lerp_(self._weights, 1 - decay)
        self.steps += 1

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
