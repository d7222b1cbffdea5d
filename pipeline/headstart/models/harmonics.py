"""Real spherical harmonics, for networks whose features turn with the molecule."""

import math

import torch


def harmonics(directions: torch.Tensor) -> torch.Tensor:
    """Real spherical harmonics up to l = 2, each degree of unit length."""
    x, y, z = directions.unbind(1)
    root = math.sqrt(3)
    second = (
        root * x * y,
        root * x * z,
        root * y * z,
        1.5 * z * z - 0.5,
        root / 2 * (x * x - y * y),
    )
    return torch.stack([torch.ones_like(x), x, y, z, *second], dim=1)
