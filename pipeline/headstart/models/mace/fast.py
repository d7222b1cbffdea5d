"""mace-torch's forward pass on the CPU kernels, with the library's own weights.

Features are a list with one block (atoms, 2l + 1, channels) for each degree l. Atoms are sorted by
element, so that an element's weights meet one run of rows and no one-hot vector is multiplied.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from headstart.models.graph import Graph
from headstart.models.kernels.linear import mix
from headstart.models.large_graphs import convolve_with_network
from headstart.models.mace.tables import contraction_weights, coupling_terms, polynomials

type Blocks = Sequence[torch.Tensor]


class FastMace:
    """Holds only tables that do not depend on the weights, and so has no state of its own."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._couplings = [coupling_terms(layer.conv_tp) for layer in network.interactions]
        self._polynomials = [polynomials(p.symmetric_contractions) for p in network.products]

    def energies(self, graph: Graph, kinds: torch.Tensor) -> torch.Tensor:
        """`kinds` holds each atom's place in the network's list of elements."""
        network = self._network
        elements = len(network.atomic_numbers)
        species, order = kinds.sort(stable=True)
        groups = torch.searchsorted(species, torch.arange(elements + 1))
        rank = order.argsort()
        pairs = rank[graph.pairs]
        # The library's vectors point at the receiver.
        harmonics = network.spherical_harmonics(-graph.vectors)
        distances = graph.vectors.norm(dim=1, keepdim=True)
        radial, _ = network.radial_embedding(distances, None, None, None)

        embedding = network.node_embedding.linear
        table = embedding.weight.view(elements, 1, -1)
        features: Blocks = [table * embedding.instructions[0].path_weight]
        atom_energies = []
        for depth, layer in enumerate(network.interactions):
            sent = _linear(layer.linear_up, features)
            if depth == 0:  # so far, there was one row for each element
                sent = [sent[0].index_select(0, species)]
            sums = convolve_with_network(
                sent,
                partial(_radial_network, layer.conv_tp_weights),
                list(layer.conv_tp_weights.parameters()),
                radial,
                pairs,
                harmonics,
                *self._couplings[depth],
            )
            by_path = [block.view(len(block), 2 * n + 1, -1) for n, block in enumerate(sums)]
            per_neighbour = 1 / float(layer.avg_num_neighbors)
            if depth == 0:
                messages = _linear_by_element(layer, by_path, groups, per_neighbour)
            else:
                messages = _linear(layer.linear, by_path, per_neighbour)

            product = network.products[depth]
            weights = torch.cat(contraction_weights(product.symmetric_contractions), dim=1)
            updated = _linear(product.linear, self._polynomials[depth](messages, weights, groups))
            if depth > 0:  # a residual block
                skipped = _by_element(layer.skip_tp, features[: len(updated)], groups)
                updated = [new + old for new, old in zip(updated, skipped, strict=True)]
            features = updated
            atom_energies.append(_readout(network.readouts[depth], features[0][:, 0]))
        return graph.sum_over_atoms(torch.stack(atom_energies).sum(0).index_select(0, rank))


def _linear(module: Any, blocks: Blocks, factor: float = 1.0) -> Blocks:
    """An `o3.Linear`, whose paths into one degree lie side by side in that degree's block."""
    return mix(blocks, module.weight, _scales(module, factor), module.irreps_out[0].mul)


def _by_element(module: Any, blocks: Blocks, groups: torch.Tensor) -> Blocks:
    """A fully connected tensor product with the one-hot vector of the element."""
    return mix(blocks, module.weight, _element_scales(module), module.irreps_out[0].mul, groups)


def _linear_by_element(layer: Any, blocks: Blocks, groups: torch.Tensor, factor: float) -> Blocks:
    """The first layer's two linear maps. With enough atoms, it is cheaper to join them first."""
    elements, channels = len(groups) - 1, blocks[0].shape[2]
    if sum(block.shape[:2].numel() for block in blocks) < len(blocks) * elements * channels:
        return _by_element(layer.skip_tp, _linear(layer.linear, blocks, factor), groups)
    firsts = layer.linear.weight.view(-1, channels, channels).unbind()
    scales = _scales(layer.linear, factor)
    joined = torch.cat(mix(firsts, layer.skip_tp.weight, scales, elements * channels))
    return mix(blocks, joined, _element_scales(layer.skip_tp), channels, groups)


def _scales(module: Any, factor: float) -> list[float]:
    """The paths into one degree share their normalisation."""
    return list({path.i_out: factor * path.path_weight for path in module.instructions}.values())


def _element_scales(module: Any) -> list[float]:
    return [path.path_weight / math.sqrt(2 * path.i_out + 1) for path in module.instructions]


def _radial_network(layers: Any, values: torch.Tensor) -> torch.Tensor:
    """Constant factors are carried into the next matrix product."""
    carried = 1.0
    for layer in layers:
        scale = carried / math.sqrt(layer.h_in * layer.var_in)
        (values,) = mix([values], layer.weight, [scale], layer.h_out)
        if layer.act is not None:
            values, carried = layer.act.f(values), layer.act.cst * math.sqrt(layer.var_out)
    return values


def _readout(module: Any, scalars: torch.Tensor) -> torch.Tensor:
    def dense(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
        weights = layer.weight.view(inputs.shape[1], -1) * layer.instructions[0].path_weight
        return torch.mm(inputs, weights)

    if hasattr(module, "linear"):
        return dense(module.linear, scalars)[:, 0]
    activation = module.non_linearity.acts[0]
    return dense(module.linear_2, activation(dense(module.linear_1, scalars)))[:, 0]
